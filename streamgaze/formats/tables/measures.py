"""A table with a row for each AOI in each trial, as `analyze` writes one and as many studies are shared."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from math import isnan
from typing import Any

import numpy as np
import polars as pl

from streamgaze.commands import EndTrial, Finish, SetParticipant
from streamgaze.data import Floats, MeasuredAoi, Measures
from streamgaze.errors import FileFormatError
from streamgaze.formats import text
from streamgaze.formats.ordering import Key, trial_start
from streamgaze.formats.recording import Item, Recording
from streamgaze.formats.tables.dialect import COUNTS, TIMES
from streamgaze.formats.tables.dialect_table import DialectTable
from streamgaze.formats.tables.row_order import check_neighbours
from streamgaze.formats.tables.table_recording import TableRecording
from streamgaze.record.variables import Value
from streamgaze.settings.study import StudySettings

_ROWS_TO_JUDGE = 5000
_PART_OF_A_TRIAL = r"(time)? (bin|window|interval|phase|toi) \w*"


def measures_or_sequences(source: text.Source, settings: StudySettings, table: DialectTable) -> Recording:
    """A list of fixations or visits may have a column that is named like a measure, such as each visit's dwell."""
    if not _comes_back_to_aois(table):
        return MeasuresRecording(table, settings)
    recording = TableRecording(source, settings, DialectTable(source, settings.files, unlike=table.dialect))
    names = [table.header.names[column] for role, column in table.columns.items() if role in COUNTS | TIMES]
    recording.notes.add(
        f"It has {text.shown(names)}, but its trials come back to AOIs, so its rows are read as sequences."
    )
    return recording


def _comes_back_to_aois(table: DialectTable) -> bool:
    """Gaze returns to some AOIs more often than to others. Measures for several parts of a trial list all alike."""
    if table.header.find(_PART_OF_A_TRIAL):
        return False
    listed: dict[Key, Counter[str | None]] = defaultdict(Counter)
    for rows in islice(table.rows(), 1):
        aois = table.names(rows := rows.head(_ROWS_TO_JUDGE), "aoi")
        for key, start, end in table.stretches(rows):
            listed[key].update(filter(None, aois[start:end]))
    return bool(listed) and 3 * sum(len(set(counts.values())) > 1 for counts in listed.values()) > len(listed)


class MeasuresRecording(Recording):
    """The rows may come in any order, so the table is read whole."""

    def __init__(self, table: DialectTable, settings: StudySettings) -> None:
        super().__init__(table.path, settings)
        self._table, self.notes = table, table.notes
        self.format, self.kind, self.names_trials = table.dialect.format, table.dialect.kind, True

    def _items(self, in_pixels: bool) -> Iterator[Item]:
        aois, variables = self._trials()
        sessions: dict[tuple[str, str | None], list[Key]] = defaultdict(list)
        namesakes: dict[object, Key] = {}
        for key in aois:
            check_neighbours(self, namesakes.setdefault(key._replace(stimulus=None), key), key)
            sessions[key.participant or self.participant, key.session].append(key)
        last = None
        for (name, session), keys in sessions.items():
            yield SetParticipant(0.0, name, session, new_session=name == last)
            last = name
            for number, key in enumerate(keys, 1):
                yield from trial_start(0.0, key.trial or str(number), key.stimulus, variables[key])
                yield from (Measures(list(aois[key].values())), EndTrial(0.0), Finish(0.0))

    def _trials(self) -> tuple[dict[Key, dict[str, MeasuredAoi]], dict[Key, dict[str, Value]]]:
        table = self._table
        aois: dict[Key, dict[str, MeasuredAoi]] = defaultdict(dict)
        variables: dict[Key, dict[str, Value]] = {}
        for rows in table.rows():
            table.refuse_long_rows(rows)
            if "participant" in rows.columns and 0 < (unnamed := rows["participant"].is_null()).sum() < len(rows):
                table.refuse(rows, unnamed, "participant", "is empty. Fill in every row")
            measured, lines = self._measured(rows), rows["line"].to_list()
            for key, start, end in table.stretches(rows):
                variables[key] = variables.get(key, {}) | table.variables_in(rows, start, end)
                own = aois[key]
                for line, aoi in zip(lines[start:end], measured[start:end], strict=True):
                    if aoi and own.setdefault(aoi.aoi, aoi) is not aoi:
                        raise self._twice(key, aoi.aoi, line)
        if not aois:
            raise FileFormatError(f"{self.path} has a header but no rows. Export it again.")
        if unread := table.unread_columns():
            self.notes.add(
                f"These columns are no measures that streamgaze knows, and are left out: {text.shown(unread)}."
            )
        return aois, variables

    def _measured(self, rows: pl.DataFrame) -> list[MeasuredAoi | None]:
        """A row's measures, or None if the row is about no AOI."""
        columns = {role: self._numbers(rows, role) for role in COUNTS | TIMES if role in rows.columns}
        self._table.check_numbers()
        revisits = columns.pop("revisits", None)
        fields = [role if role in COUNTS else f"{role}_s" for role in columns]
        cells = (_cells(column, int if role in COUNTS else float) for role, column in columns.items())
        measured: list[MeasuredAoi | None] = []
        for row, (name, *values) in enumerate(zip(self._table.names(rows, "aoi"), *cells, strict=True)):
            given = dict(zip(fields, values, strict=True))
            aoi = MeasuredAoi(name, name, **given) if name else None
            if aoi and aoi.visits is None and revisits is not None and not np.isnan(revisits[row]):
                aoi = aoi._replace(visits=int(revisits[row]) + bool(aoi.was_seen or revisits[row]))
            measured.append(aoi)
        return measured

    def _numbers(self, rows: pl.DataFrame, role: str) -> Floats:
        table = self._table
        values = table.numbers(rows, role)
        if role == "time_to_first":  # some programs write -1 for never
            values[values < 0] = np.nan
        table.refuse(rows, values < 0, role, "is below 0. Correct it, or leave the cell empty")
        if role in COUNTS:
            table.refuse(rows, values % 1 > 0, role, "is no whole number. Give each trial's own count")
            return values
        return values / table.per_second_of(role)

    def _twice(self, key: Key, aoi: str, line: int) -> FileFormatError:
        return FileFormatError(
            f"{self.path}, line {line}: participant {key.participant or self.participant}, trial {key.trial or 1} has "
            f"a second row of measures for the AOI {aoi!r}. Keep one row for each AOI over the whole trial, and tell "
            "the trials apart with the columns participant, session and trial."
        )


def _cells(column: Floats, kind: type) -> list[Any]:
    return [None if isnan(value) else kind(value) for value in column.tolist()]
