"""The one reader of all tables: our own, the vendors', and those that a study file maps."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import polars as pl
from msgspec.structs import astuple

from streamgaze.commands import Finish, Respond, SetParticipant
from streamgaze.errors import FileFormatError, StudyError
from streamgaze.formats import cells, stated, text
from streamgaze.formats.base import Item, Recording
from streamgaze.formats.dialect import PLAIN, Dialect, mapped
from streamgaze.formats.messages import Message
from streamgaze.formats.rows import Table
from streamgaze.formats.text import Header
from streamgaze.formats.trials import MAX_TIME_S, Key, Piece, in_order, plan_trials, rows_of
from streamgaze.formats.units import PER_SECOND, ToPixels, to_pixels
from streamgaze.formats.vendors import VENDORS
from streamgaze.gaze import Fixations, Floats, Samples
from streamgaze.settings.study import StudySettings

_KEYS = ("participant", "trial", "stimulus", "recording", "section")


class TableRecording(Recording):
    def __init__(self, path: Path, settings: StudySettings) -> None:
        super().__init__(path, settings)
        files = settings.files
        self._table = Table(path, files.encoding, files.decimal_comma)
        self._header, dialect = self._recognise()
        if dialect.hand_made and files.lost is not None:
            dialect = replace(dialect, lost=(files.lost,))
        self._dialect, self._table.hand_made = dialect, dialect.hand_made
        self._columns = self._find_columns()
        self.format, self.kind, self.scene_camera = dialect.format, dialect.kind, dialect.scene_camera
        self._preamble = "" if dialect.hand_made else "\n".join(self._table.lines)
        self.screen = stated.screen_in(self._preamble)
        self.size_px = stated.size_in(self._preamble) or self._size_in_columns()

    @property
    def participant(self) -> str:
        named = re.search(r"^## Subject:[\t,;](.*)", self._preamble, re.MULTILINE)
        return (named and text.name_in(self.path, named[1].strip("\t,;"))) or super().participant

    def _recognise(self) -> tuple[Header, Dialect]:
        files = self.settings.files
        for header in self._table.headers():
            for dialect in [*([mapped(files)] if files.columns else []), *VENDORS, *PLAIN]:
                if dialect.fits(header) and self._counts_up(header, dialect.counts_up):
                    return header, dialect
        if files.columns:
            raise text.lacking(self.path, self._table.headers(), filter(None, astuple(files.columns)))
        widest = max(islice(self._table.headers(), 20), key=lambda header: len(header.names), default=Header([]))
        raise FileFormatError(
            f"{self.path} is in no format that streamgaze knows; its columns are: {text.shown(widest.names)}. A table "
            "needs time_ms, x_px, y_px (samples); onset_ms, duration_ms, x_px, y_px (fixations); aoi without these "
            "(sequences); or signal, response. Rename the columns, or name them under [files.columns] in the study."
        )

    def _counts_up(self, header: Header, pattern: str | None) -> bool:
        if pattern is None:
            return True
        column = header.find(pattern)[0]
        rows = (line.split(header.separator) for line in self._table.lines[header.line :])
        values = [row[column] for row in rows if len(row) > column]
        return bool(values) and sum(a == b for a, b in pairwise(values)) <= len(values) // 10

    def _find_columns(self) -> dict[str, int]:
        dialect, header = self._dialect, self._header
        found = {
            role: names if isinstance(names, int) else header.only(self.path, *dialect.patterns(role))
            for role, names in dialect.columns.items()
        }
        self._row_tests = {}
        for role, tests in (("is_sample", dialect.sample_rows), ("is_message", dialect.message_rows)):
            if pattern := next(filter(header.find, tests), None):
                found[role], self._row_tests[role] = header.find(pattern)[0], tests[pattern]
        return {role: column for role, column in found.items() if column is not None and column < len(header.names)}

    def _size_in_columns(self) -> tuple[float, float] | None:
        columns = {role: self._columns[role] for role in ("width", "height", "size") if role in self._columns}
        for rows in islice(self._table.blocks(self._header, columns), 1 if columns else 0):
            for row in rows.select(*columns).drop_nulls().head(1).rows():
                return stated.size_in("Recording resolution " + " x ".join(map(str, row)))
        return None

    def _items(self, in_pixels: bool) -> Iterator[Item]:
        if self.kind == "responses":
            return self._responses()
        convert = to_pixels(self, self._dialect.units, self._dialect.origin) if in_pixels else ToPixels()
        plan = None
        if "message" in self._columns:
            plan = plan_trials(self, self._pieces(convert), self._dialect.trial_start)
        keyed = {"trial", "stimulus"} & set(self._columns) and any(
            key.trial or key.stimulus for rows in self._blocks() for key, _, _ in self._stretches(rows)
        )
        return in_order(self, self._checked(self._pieces(convert)), plan, bool(keyed))

    def _blocks(self) -> Iterator[pl.DataFrame]:
        sections = 0
        for rows in self._table.blocks(self._header, self._columns):
            if self._dialect.hand_made:
                rows = self._table.filled(rows, self._header, self._columns)
            else:
                # Loggers that write the header again for each stretch of recording also start their clock again.
                again = pl.col("time").cast(pl.String).eq_missing(self._header.names[self._columns["time"]])
                rows = rows.with_columns(section=again.cum_sum() + sections)
                sections = rows["section"][-1] if len(rows) else sections
                rows = rows.filter(~again & pl.any_horizontal(pl.col(*self._columns).is_not_null()))
            if len(rows):
                yield rows

    def _stretches(self, rows: pl.DataFrame) -> Iterator[tuple[Key, int, int]]:
        """Each run of rows with one key, and where it starts and ends."""
        roles = [role for role in _KEYS if role in rows.columns]
        if not roles:
            yield Key(), 0, len(rows)
            return
        changes = pl.any_horizontal(pl.col(role).ne_missing(pl.col(role).shift()) for role in roles)
        starts = rows.select(*roles, at=pl.int_range(pl.len())).filter(changes | (pl.col("at") == 0))
        names = [self._table.names(starts, role) if role in roles else [None] * len(starts) for role in _KEYS]
        for (start, end), *key in zip(pairwise([*starts["at"], len(rows)]), *names, strict=False):
            participant, trial, stimulus, recording, section = key
            stimulus = None if stimulus in self._dialect.no_stimulus else stimulus
            yield Key(participant, trial, stimulus, (recording, section)), start, end

    def _pieces(self, convert: ToPixels) -> Iterator[Piece]:
        for block in self._blocks():
            messages = self._messages(block)
            rows = self._gaze_rows(block)
            if len(rows):
                gaze, lines = self._gaze(rows), rows["line"].to_numpy()
                gaze = convert(gaze)
                self._table.check_numbers()
                for key, start, end in self._stretches(rows):
                    # Those that came before the stretch or within it; the plan puts each at its own time.
                    while messages and messages[-1][0] < lines[start]:
                        yield messages.pop()[1]
                    yield Piece(key, rows_of(gaze, start, end))
            yield from (piece for _, piece in reversed(messages))

    def _gaze_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        if "is_sample" in rows.columns:
            return rows.filter(self._passes("is_sample"))
        return rows

    def _passes(self, test: str) -> pl.Expr:
        return pl.col(test).cast(pl.String).fill_null("").str.strip_chars().str.contains(f"(?i){self._row_tests[test]}")

    def _gaze(self, rows: pl.DataFrame) -> Samples | Fixations:
        if self.kind == "sequences":
            return Fixations(aoi=self._table.names(rows, "aoi"))
        time_s = self._table.numbers(rows, "time") / self._per_second
        self._table.refuse(rows, ~(np.abs(time_s) < MAX_TIME_S), "time", "is missing or no time. Remove the row")
        if self.kind == "samples":
            return cells.samples_in(self._table, rows, self._dialect, time_s)
        unit = self._dialect.duration_unit
        return cells.fixations_in(
            self._table, rows, self._dialect, time_s, PER_SECOND[unit] if unit else self._per_second
        )

    def _messages(self, rows: pl.DataFrame) -> list[tuple[int, Piece]]:
        """With their lines, last first."""
        if "message" not in rows.columns:
            return []
        words = [pl.col(role).cast(pl.String) for role in ("message", "message_value") if role in rows.columns]
        said = pl.concat_str(words, separator=" ", ignore_nulls=True).str.strip_prefix("# Message:").str.strip_chars()
        rows = rows.filter(self._passes("is_message")) if "is_message" in rows.columns else rows
        rows = rows.with_columns(message=said).filter(pl.col("message") != "")
        if not len(rows):
            return []
        times = self._table.numbers(rows, "message_time" if "message_time" in rows.columns else "time", lenient=True)
        return [
            (rows["line"][row], Piece(key, Message(float(times[row]) / self._per_second, rows["message"][row])))
            for key, start, end in self._stretches(rows)
            for row in range(start, end)
            if not np.isnan(times[row])
        ][::-1]

    @cached_property
    def _per_second(self) -> float:
        """The time column's unit. Units lie a factor of 1000 apart, so a tracker's rate leaves only one possible."""
        dialect, files = self._dialect, self.settings.files
        named = re.search(
            r"[\[(_ ](s|ms|us|ns)[\])]?$", self._header.names[self._columns["time"]].casefold().replace("μ", "u")
        )
        if unit := dialect.time_unit or (files.time_unit if dialect.hand_made else None) or (named and named[1]):
            return PER_SECOND[unit]
        if not dialect.hand_made and self.kind == "samples":
            first = (self._table.numbers(self._gaze_rows(rows), "time") for rows in self._blocks())
            steps: Floats = np.diff(next((times for times in first if len(times) > 1), [0.0]))
            step = np.median(steps[steps > 0]) if (steps > 0).any() else 1.0
            for per_second in PER_SECOND.values():
                if 1 / 4000 <= step / per_second <= 1 / 8:
                    return per_second
        if files.time_unit:
            return PER_SECOND[files.time_unit]
        raise StudyError(
            f"{self.path} doesn't say what its time is measured in. Add to the study file:\n"
            '[files]\ntime_unit = "ms"  # or "s", "us" or "ns"'
        )

    def _checked(self, pieces: Iterator[Piece]) -> Iterator[Piece]:
        """Refuse a table whose rows were sorted or merged so that its trials would be misread."""
        seen: set[Key] = set()
        last, last_s = None, -np.inf
        for piece in pieces:
            key, data = piece
            if self._dialect.hand_made and not isinstance(data, Message):
                if last and (key.participant is None) != (last.participant is None):
                    raise FileFormatError(f"{self.path} names a participant in some rows only. Fill in every row.")
                if key != last:
                    if key in seen and (key.trial or not {"trial", "stimulus"} & set(self._columns)):
                        raise self._unsorted(key, "are not together")
                    seen.add(key)
                    last, last_s = key, -np.inf
                if isinstance(data, Fixations) and data.onset_s is not None:
                    if data.onset_s[0] < last_s or (data.onset_s[1:] < data.onset_s[:-1]).any():
                        raise self._unsorted(key, "go back in time")
                    last_s = data.onset_s[-1]
            yield piece

    def _unsorted(self, key: Key, problem: str) -> FileFormatError:
        return FileFormatError(
            f"{self.path}: the rows of participant {key.participant or self.participant}, trial {key.trial or 1} "
            f"{problem}. Sort the table by participant, trial and time, and give each trial a name of its own."
        )

    def _responses(self) -> Iterator[Item]:
        participant = None
        for rows in self._blocks():
            signals, responses = (self._table.truths(rows, role).to_list() for role in ("signal", "response"))
            self._table.refuse(rows, np.array([signal is None for signal in signals]), "signal", "is empty. Fill it in")
            for key, start, end in self._stretches(rows):
                if (name := key.participant or self.participant) != participant:
                    yield from [Finish(0.0)] if participant else []
                    yield SetParticipant(0.0, participant := name)
                # A trial without an answer says nothing about yes or no.
                yield from (
                    Respond(0.0, signals[n], responses[n]) for n in range(start, end) if responses[n] is not None
                )
        yield Finish(0.0)
