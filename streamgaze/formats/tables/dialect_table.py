"""A table whose dialect is known: its rows by role, whose they are, and the unit of its time."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice, pairwise

import numpy as np
import polars as pl
from msgspec.structs import astuple

from streamgaze.errors import FileFormatError, StudyError
from streamgaze.formats import text
from streamgaze.formats.ordering import Key
from streamgaze.formats.tables import trial_columns
from streamgaze.formats.tables.blocks import Table
from streamgaze.formats.tables.dialect import PLAIN, Dialect, mapped
from streamgaze.formats.text import Header
from streamgaze.formats.units import PER_SECOND
from streamgaze.formats.vendors.dialects import VENDORS
from streamgaze.record.variables import Value
from streamgaze.settings.reading import FileSettings

_KEYS = ("participant", "trial", "stimulus", "recording", "section", "session")
_CONTENT = ("time", "message", "x", "left_x", "right_x")
_ROWS_FOR_VARIABLES = 50_000
_SLOWEST_HZ, _FASTEST_HZ = 8, 4000


class DialectTable(Table):
    def __init__(self, source: text.Source, files: FileSettings) -> None:
        super().__init__(source, files.encoding, files.decimal_comma)
        self._files = files
        self.header, dialect = self._recognise()
        self.dialect = replace(dialect, lost=(files.lost,)) if dialect.hand_made and files.lost is not None else dialect
        self.hand_made = dialect.hand_made
        found = {
            role: names if isinstance(names, int) else self.header.only(self.path, *dialect.patterns(role))
            for role, names in dialect.columns.items()
        }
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
                again = pl.col("time").cast(pl.String).eq_missing(self.header.names[self.columns["time"]])
                rows = rows.with_columns(*self._unpaired(rows), section=again.cum_sum() + sections)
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
            participant, trial, stimulus, recording, section, session = key
            stimulus = None if stimulus in self.dialect.no_stimulus else stimulus
            yield Key(participant, trial, stimulus, (recording, section), session or recording), start, end

    def variables_in(self, rows: pl.DataFrame, start: int, end: int) -> dict[str, Value]:
        commas = self._files.decimal_comma or self.header.separator != ","
        names, columns = self.header.names, self._variable_columns.items()
        cells = ((names[column], trial_columns.first_filled(rows[role][start:end])) for role, column in columns)
        return {name: value for name, cell in cells if (value := trial_columns.value_in(cell, commas)) is not None}

    @cached_property
    def _variable_columns(self) -> dict[str, int]:
        spare = trial_columns.candidates(self.header, set(self.columns.values()))
        if not (spare and self.hand_made) or self.dialect.kind == "responses":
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
        return {role: spare[role] for role in trial_columns.steady(rows, list(spare), keys)}

    @cached_property
    def per_second(self) -> float:
        """The time column's unit. Units lie a factor of 1000 apart, so a tracker's rate leaves only one possible."""
        name = self.header.names[self.columns["time"]].casefold().replace("μ", "u")
        named = re.search(r"[\W_](s|ms|us|ns)\W?$", name)
        if unit := self.dialect.time_unit or (named and named[1]):
            return PER_SECOND[unit]
        if not self.hand_made:
            times = chain.from_iterable(self.numbers(rows, "time", lenient=True) for rows in self.rows())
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

    def _recognise(self) -> tuple[Header, Dialect]:
        columns = self._files.columns
        for header in self.headers():
            for dialect in [*([mapped(columns)] if columns else []), *VENDORS, *PLAIN]:
                if dialect.fits(header, self.lines):
                    return header, dialect
        if columns:
            raise text.lacking(self.path, self.headers(), filter(None, astuple(columns)))
        widest = max(islice(self.headers(), 50), key=lambda header: len(header.names), default=Header([]))
        raise FileFormatError(
            f"{self.path} is in no format that streamgaze knows; its columns are: {text.shown(widest.names)}. A table "
            "needs time_ms, x_px, y_px (samples); onset_ms, duration_ms, x_px, y_px (fixations); aoi without these "
            "(sequences); or signal, response. Rename the columns, or name them under [files.columns] in the study."
        )
