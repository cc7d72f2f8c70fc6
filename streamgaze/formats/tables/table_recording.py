"""The one reader of all tables: our own, the vendors', and those that a study file maps."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import groupby, islice

import numpy as np
import polars as pl

from streamgaze.commands import Finish, Respond, SetParticipant
from streamgaze.data import Samples
from streamgaze.formats import screen_metadata, text
from streamgaze.formats.messages import Message
from streamgaze.formats.ordering import Piece, in_order, plan_trials, rows_of, with_cut_marked
from streamgaze.formats.recording import Item, Recording
from streamgaze.formats.streams.interleaved import one_signal
from streamgaze.formats.tables import gaze_cells, row_order
from streamgaze.formats.tables.dialect_table import DialectTable
from streamgaze.formats.units import ToPixels, to_pixels
from streamgaze.settings.study import StudySettings


class TableRecording(Recording):
    def __init__(self, source: text.Source, settings: StudySettings) -> None:
        super().__init__(text.path_of(source), settings)
        self._table, self._is_cut = DialectTable(source, settings.files), False
        self._dialect = dialect = self._table.dialect
        self.format, self.kind, self.scene_camera = dialect.format, dialect.kind, dialect.scene_camera
        self._preamble = "" if dialect.hand_made else "\n".join(self._table.lines)
        self.screen = None if self.scene_camera else screen_metadata.screen_in(self._preamble)
        self.size_px = self._size_in_columns() or screen_metadata.size_in(self._preamble)

    @property
    def participant(self) -> str:
        named = re.search(r"^(?:## Subject|Subject|Participant):[\t,;](.*)", self._preamble, re.MULTILINE)
        return (named and text.name_in(self.path, named[1].strip("\t,; "))) or super().participant

    def _size_in_columns(self) -> tuple[float, float] | None:
        roles = [role for role in ("width", "height", "size") if role in self._table.columns]
        for rows in islice(self._table.rows(), 1 if roles else 0):
            for row in rows.select(roles).drop_nulls().head(1).rows():
                return screen_metadata.size_in("Recording resolution " + " x ".join(map(str, row)))
        return None

    def _items(self, in_pixels: bool) -> Iterator[Item]:
        if self.kind == "responses":
            return self._responses()
        table, dialect = self._table, self._dialect
        convert = to_pixels(self, dialect.units, dialect.origin) if in_pixels else ToPixels()
        plan = plan_trials(self, self._pieces(convert), dialect.trial_start) if "message" in table.columns else None
        has_trials = bool({"trial", "stimulus"} & set(table.columns))
        keyed = has_trials and any(
            key.trial or key.stimulus for rows in table.rows() for key, _, _ in table.stretches(rows)
        )
        pieces = self._pieces(convert)
        pieces = _as_one_signal(pieces) if in_pixels and dialect.interleaved_eyes else pieces
        pieces = row_order.checked(self, pieces, has_trials) if dialect.hand_made else pieces
        return with_cut_marked(in_order(self, pieces, plan, keyed), lambda: self._is_cut)

    def _pieces(self, convert: ToPixels) -> Iterator[Piece]:
        table, last = self._table, dict[str, str | None]()
        for block in table.rows():
            said = self._message_rows(block, last)
            if table.torn_line == block["line"][-1] and table.torn_line not in said["line"]:
                self.notes.add(f"The file is cut short within line {table.torn_line}, which is left out.")
                block, self._is_cut = block.head(-1), True
            messages, rows = deque(self._messages(said)), self._gaze_rows(block, said, last)
            if len(rows):
                gaze, lines = convert(gaze_cells.gaze_in(table, rows)), rows["line"].to_numpy()
                for key, start, end in table.stretches(rows):
                    variables = table.variables_in(rows, start, end)
                    while messages and messages[0][0] <= lines[end - 1]:
                        if (cut := int(np.searchsorted(lines, messages[0][0]))) > start:
                            yield Piece(key, rows_of(gaze, start, cut), variables)
                            start = cut
                        yield messages.popleft()[1]
                    yield Piece(key, rows_of(gaze, start, end), variables)
            yield from (piece for _, piece in messages)

    def _gaze_rows(self, block: pl.DataFrame, said: pl.DataFrame, last: dict[str, str | None]) -> pl.DataFrame:
        rows = block.filter(self._table.passes("is_gaze"))
        if self._dialect.hand_made and len(said):
            rows = rows.filter(pl.col("x").is_not_null() | ~pl.Series(np.isin(rows["line"], said["line"])))
        if "eye" in rows.columns and len(rows):
            # Each eye has fixations of its own, and counting both would count every fixation twice.
            eyes = rows["eye"].cast(pl.String)
            rows = rows.filter(eyes.eq_missing(last.setdefault("eye", eyes[0])))
        return _without_repeats(rows, "index", last) if "index" in rows.columns else rows

    def _message_rows(self, rows: pl.DataFrame, last: dict[str, str | None]) -> pl.DataFrame:
        if "message" not in rows.columns:
            return rows.clear()
        words = [pl.col(role).cast(pl.String) for role in ("message", "message_value") if role in rows.columns]
        said = pl.concat_str(words, separator=" ", ignore_nulls=True).str.strip_prefix("# Message:").str.strip_chars()
        rows = rows.with_columns(message=pl.when(self._table.passes("is_message")).then(said))
        # Some loggers repeat a message on every row until the next.
        return _without_repeats(rows, "message", last).filter(pl.col("message") != "")

    def _messages(self, rows: pl.DataFrame) -> Iterator[tuple[int, Piece]]:
        if len(rows):
            role = "message_time" if "message_time" in rows.columns else "time"
            times = (self._table.numbers(rows, role, lenient=True) / self._table.per_second).tolist()
            lines, texts = rows["line"].to_list(), rows["message"].to_list()
            for key, start, end in self._table.stretches(rows):
                timed = (row for row in range(start, end) if not np.isnan(times[row]))
                yield from ((lines[row], Piece(key, Message(times[row], texts[row]))) for row in timed)

    def _responses(self) -> Iterator[Item]:
        table, participant, session = self._table, None, None
        for rows in table.rows():
            signals, responses = table.truths(rows, "signal"), table.truths(rows, "response")
            table.refuse(rows, signals.is_null(), "signal", "is empty. Fill it in")
            if "participant" in rows.columns and 0 < (unnamed := rows["participant"].is_null()).sum() < len(rows):
                table.refuse(rows, unnamed, "participant", "is empty. Fill in every row")
            answers = list(zip(signals, responses, strict=True))
            for key, start, end in table.stretches(rows):
                if (name := key.participant or self.participant, key.session) != (participant, session):
                    yield from [Finish(0.0)] if participant else []
                    yield SetParticipant(0.0, name, key.session, new_session=name == participant)
                    participant, session = name, key.session
                # A trial without an answer says nothing about yes or no.
                yield from (Respond(0.0, *answer) for answer in answers[start:end] if answer[1] is not None)
        yield Finish(0.0)


def _as_one_signal(pieces: Iterator[Piece]) -> Iterator[Piece]:
    for key, group in groupby(pieces, lambda piece: piece.key):
        blocks = (piece.data for piece in group if isinstance(piece.data, Samples))
        yield from (Piece(key, block) for block in one_signal(blocks))


def _without_repeats(rows: pl.DataFrame, role: str, last: dict[str, str | None]) -> pl.DataFrame:
    """The rows where `role` changes; `last` carries its value from block to block."""
    if not len(rows):
        return rows
    values = rows[role].cast(pl.String)
    before, last[role] = values.shift(fill_value=last.get(role)), values[-1]
    return rows.filter(values.ne_missing(before))
