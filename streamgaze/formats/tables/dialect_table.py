"""A table whose dialect is known: its rows by role, whose they are, and the unit of its time."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice, pairwise

import numpy as np
import polars as pl
from msgspec.structs import astuple

from streamgaze.data import Floats
from streamgaze.errors import FileFormatError, NotARecordingError, StudyError
from streamgaze.formats import other_files, text
from streamgaze.formats.ordering import Key
from streamgaze.formats.tables import trial_columns
from streamgaze.formats.tables.blocks import Table
from streamgaze.formats.tables.dialect import IDS, PLAIN, Dialect, mapped, named_in
from streamgaze.formats.tables.odd_rows import OddRows
from streamgaze.formats.text import Header
from streamgaze.formats.units import PER_SECOND
from streamgaze.formats.vendors.dialects import VENDORS
from streamgaze.record.variables import Value
from streamgaze.settings.reading import FileSettings

_KEYS = ("participant", "trial", "stimulus", "recording", "section", "session", "period")
ROUNDED = r"\d[eE]\+\d\d"  # as a spreadsheet shows, and saves, a number of over 11 digits
_CONTENT = ("time", "message", "x", "left_x", "right_x")
_ROWS_FOR_VARIABLES = 50_000
_SLOWEST_HZ, _FASTEST_HZ = 8, 4000


class DialectTable(Table):
    def __init__(
        self,
        source: text.Source,
        files: FileSettings,
        known: tuple[Header, Dialect] | None = None,
        unlike: Dialect | None = None,
    ) -> None:
        """`unlike` is a dialect that its header fits, and that its rows have ruled out."""
        super().__init__(source, files.encoding, files.decimal_comma)
        self._files = files
        self.header, dialect = known or self._recognise(unlike)
        self.dialect, self.hand_made = dialect, dialect.hand_made
        self.lost = dialect.lost + ((files.lost,) if dialect.hand_made and files.lost is not None else ())
        self.keeps_long_rows = dialect.kind in ("samples", "fixations", "measures")
        self.odd_rows = OddRows()
        self.notes: set[str] = set()
        found = {role: self._column(role) for role in dialect.columns}
        for role, name in named_in(files.columns).items():
            if (column := self.header.only(self.path, name)) is not None:
                found[role] = column if role in (*IDS, "eye", "message", "aoi") else found.get(role)
            elif not (files.columns and files.columns.time):
                self.notes.add(f"It lacks the column that [files.columns] names as {role}.")
        for role, patterns in IDS.items():
            if found.get(role) is None and (column := self.header.only(self.path, *patterns)) not in found.values():
                found[role] = column
        self._tests = {}
        for role, tests in (("is_gaze", dialect.sample_rows), ("is_message", dialect.message_rows)):
            if pattern := next(filter(self.header.find, tests), None):
                found[role], self._tests[role] = self.header.find(pattern)[0], tests[pattern]
        self.columns = {role: n for role, n in found.items() if n is not None and n < len(self.header.names)}
        for role in self.columns:
            if role.endswith("x") and role != "index" and f"{role[:-1]}y" not in self.columns:
                name = self.header.names[self.columns[role]]
                raise FileFormatError(f"{self.path} has the column {name!r}, but no y to go with it. Export both.")

    def rows(self) -> Iterator[pl.DataFrame]:
        """Blocks that aren't empty, with a column for each role."""
        sections = 0
        for rows in self.blocks(self.header, self.columns | self._variable_columns):
            if self.hand_made:
                rows = self.filled(rows, self.header, self.columns)
            elif len(rows):
                # Loggers that write the header again for each stretch of recording also start their clock again.
                again = self._is_title("time")
                whole = pl.all_horizontal(self._is_title(role) for role in ("time", "left_x") if role in self.columns)
                rows = rows.with_columns(*self._unpaired(rows), section=whole.cum_sum() + sections)
                sections = rows["section"][-1]
                filled = (
                    pl.col(role).cast(pl.String).str.contains(r"[^\s`]") for role in _CONTENT if role in self.columns
                )
                rows = rows.filter(~again & pl.any_horizontal(filled))
            if len(rows):
                yield rows

    def passes(self, test: str) -> pl.Expr:
        """Whether a row `is_gaze` or `is_message`. Without a column that tells, any row may be."""
        if test not in self._tests:
            return pl.lit(True)
        return pl.col(test).cast(pl.String).fill_null("").str.strip_chars().str.contains(f"(?i){self._tests[test]}")

    def stretches(self, rows: pl.DataFrame) -> Iterator[tuple[Key, int, int]]:
        """Each run of rows with one key, and where it starts and ends."""
        roles = [role for role in _KEYS if role in rows.columns]
        changes = (pl.col(role).ne_missing(pl.col(role).shift()) for role in roles)
        starts = rows.select("line", *roles, at=pl.int_range(pl.len()))
        starts = starts.filter(pl.any_horizontal(pl.col("at") == 0, *changes))
        names = [self.names(starts, role) if role in roles else [None] * len(starts) for role in _KEYS]
        for (start, end), *key in zip(pairwise([*starts["at"], len(rows)]), *names, strict=True):
            participant, trial, stimulus, recording, section, session, period = key
            yield Key(participant, trial, stimulus, (recording, section, period), session or recording), start, end

    def names(self, rows: pl.DataFrame, role: str) -> list[str | None]:
        names, none = super().names(rows, role), self.dialect.no_name
        return [None if name in none else name for name in names] if none and role in ("stimulus", "aoi") else names

    def numbers(self, rows: pl.DataFrame, role: str, lenient: bool = False) -> Floats:
        numbers = super().numbers(rows, role, lenient)
        for pattern, scale in self.dialect.scales.items():
            numbers *= scale if self.columns.get(role) in self.header.find(pattern) else 1.0
        return numbers

    def variables_in(self, rows: pl.DataFrame, start: int, end: int) -> dict[str, Value]:
        commas = self._files.decimal_comma or self.header.separator != ","
        names, columns = self.header.names, self._variable_columns.items()
        cells = ((names[column], trial_columns.first_filled(rows[role][start:end])) for role, column in columns)
        return {name: value for name, cell in cells if (value := trial_columns.value_in(cell, commas)) is not None}

    def unsteady_in(self, rows: pl.DataFrame, known: set[str]) -> set[str]:
        """The variables that change within a trial in these rows, though they didn't at the file's start."""
        names = {
            role: name for role, n in self._variable_columns.items() if (name := self.header.names[n]) not in known
        }
        keys = [role for role in _KEYS if role in rows.columns]
        return {names[role] for role in trial_columns.unsteady(rows, list(names), keys)} if names else set()

    def unread_columns(self) -> list[str]:
        taken = {*self.columns.values(), *self._variable_columns.values()}
        return [self.header.names[column] for column in trial_columns.candidates(self.header, taken).values()]

    @cached_property
    def _variable_columns(self) -> dict[str, int]:
        own = self.dialect.own_columns
        taken = {column for role, column in self.columns.items() if role not in ("eye", "period")}
        taken |= {n for n, key in enumerate(self.header.keys) if own and re.fullmatch(own.replace(" ", ""), key)}
        spare = trial_columns.candidates(self.header, taken)
        if not (spare and (self.hand_made or own)) or self.dialect.kind == "responses":
            return {}
        first: list[pl.DataFrame] = []
        for rows in self.blocks(self.header, self.columns | spare):
            first.append(self.filled(rows, self.header, self.columns))
            if sum(map(len, first)) > _ROWS_FOR_VARIABLES:
                break
        if not first:
            return {}
        rows = pl.concat(first).head(-1 if self.torn_line else sum(map(len, first))).head(_ROWS_FOR_VARIABLES)
        keys = [role for role in _KEYS if role in self.columns]
        if keys and self.dialect.kind == "measures":  # which may be sorted by AOI
            rows = rows.sort(keys)
        return {role: spare[role] for role in trial_columns.steady(rows, list(spare), keys)}

    @cached_property
    def per_second(self) -> float:
        return self.per_second_of("time")

    def per_second_of(self, role: str) -> float:
        """A column's unit. Units lie a factor of 1000 apart, so a tracker's rate leaves only one possible."""
        name = self.header.names[self.columns[role]].casefold().replace("μ", "u")
        named = re.search(r"[\W_](s|ms|us|ns)\W?$", name)
        if unit := self.dialect.time_unit or (named and named[1]):
            return PER_SECOND[unit]
        if not self.hand_made:
            times = chain.from_iterable(self.numbers(rows, role, lenient=True) for rows in self.rows())
            steps = np.diff(list(islice(times, 1000)))
            step = np.median(steps[steps > 0]) if (steps > 0).any() else 1.0
            for per_second in PER_SECOND.values():
                if 1 / _FASTEST_HZ <= step / per_second <= 1 / _SLOWEST_HZ:
                    return per_second
        if self._files.time_unit:
            return PER_SECOND[self._files.time_unit]
        raise StudyError(
            f"{self.path} doesn't say what its time is measured in. Add to the study file:\n"
            '[files]\ntime_unit = "ms"  # or "s", "us" or "ns"'
        )

    def _column(self, role: str) -> int | None:
        if isinstance(position := self.dialect.columns[role], int):
            return position
        patterns = self.dialect.patterns(role)
        if role == "time" and len(patterns) > 1:  # one clock may have survived a spreadsheet that rounded another
            rows = [text.cells_of(line, self.header.separator) for line in self.lines[self.header.line :][:20]]
            rounded = {n for row in rows for n, cell in enumerate(row) if re.search(ROUNDED, cell)}
            patterns = (*(pattern for pattern in patterns if rounded.isdisjoint(self.header.find(pattern))), *patterns)
        return self.header.only(self.path, *patterns)

    def _is_title(self, role: str) -> pl.Expr:
        return pl.col(role).cast(pl.String).eq_missing(self.header.names[self.columns[role]])

    def _texts(self, header: Header, quoted: bool) -> Iterator[str]:
        line, may_tear = header.line + 1, self.dialect.messages_tear_rows and self.columns.get("message") == 1
        for block in super()._texts(header, quoted):
            yield self.odd_rows.mended(block, line, len(header.names)) if may_tear else block
            line += block.count("\n") if may_tear else 0

    def _unpaired(self, rows: pl.DataFrame) -> Iterator[pl.Expr]:
        """Scripts that save the Tobii SDK's data as it comes put a point in one cell, as (x, y)."""
        for x, y in (("left_x", "left_y"), ("right_x", "right_y")):
            if x in self.columns and self.columns[x] == self.columns[y]:
                for group, role in enumerate((x, y)):
                    cell = pl.col(role)
                    yield (
                        cell.str.extract(r"^[(\[\s]*([^,\s]+)[,\s]+([^,\s)\]]+)", group + 1).fill_null(cell)
                        if rows.schema[role] == pl.String
                        else cell.list.get(group, null_on_oob=True)
                    )

    def _recognise(self, unlike: Dialect | None) -> tuple[Header, Dialect]:
        columns = self._files.columns if self._files.columns and self._files.columns.time else None
        for header in self.headers():
            for dialect in [*([mapped(columns)] if columns else []), *VENDORS, *PLAIN]:
                if dialect is not unlike and dialect.fits(header, self.lines):
                    return header, dialect
        error = other_files.refusal(self.path, self.lines, list(self.headers()))
        if columns:
            has_some = any(header.find(*mapped(columns).patterns(axis)) for header in self.headers() for axis in "xy")
            if has_some or not isinstance(error, NotARecordingError):
                raise text.lacking(self.path, self.headers(), filter(None, astuple(columns)))
        raise error
