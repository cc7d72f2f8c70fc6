"""The one reader of all tables: our own, the vendors', and those that a study file maps."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, islice

import numpy as np
import polars as pl

from streamgaze.commands import Finish, Respond, SetParticipant
from streamgaze.data import Fixations, Samples
from streamgaze.formats import screen_metadata, text
from streamgaze.formats.messages import Message
from streamgaze.formats.ordering import Key, Piece, Plan, in_order, plan_trials, rows_of, with_cut_marked
from streamgaze.formats.recording import Item, Recording
from streamgaze.formats.streams.interleaved import one_signal
from streamgaze.formats.tables import gaze_cells, row_order
from streamgaze.formats.tables.blocks import OddRowsError
from streamgaze.formats.tables.dialect_table import DialectTable
from streamgaze.formats.tables.dividing_columns import dividing_column
from streamgaze.formats.units import ToPixels, to_pixels
from streamgaze.settings.study import StudySettings

_AT_THE_CORNER = (0.0, -1.0)  # no eye rests exactly there, and many programs write lost gaze so
_MOST_EYES = 4  # left, right and what combines them; a column with more values is about something else


class TableRecording(Recording):
    def __init__(self, source: text.Source, settings: StudySettings, table: DialectTable | None = None) -> None:
        super().__init__(text.path_of(source), settings)
        self._table, self._is_cut = table or DialectTable(source, settings.files), False
        self.notes = self._table.notes
        self._dialect = dialect = self._table.dialect
        self.format, self.kind, self.scene_camera = dialect.format, dialect.kind, dialect.scene_camera
        self._preamble = "" if dialect.hand_made else "\n".join(self._table.lines)
        self.scene_camera |= bool(dialect.glasses and re.search(dialect.glasses, self._preamble))
        self.screen = None if self.scene_camera else screen_metadata.screen_in(self._preamble)
        self.size_px = self._size_in_columns() or screen_metadata.size_in(self._preamble)
        self.pupil_unit = self._pupil_unit()
        if "x_offset" in dialect.columns and "x_offset" not in self._table.columns:
            self.notes.add(
                "Its positions count from the picture's corner, and are taken as the screen's. If the picture didn't "
                "fill the screen, export MediaPosX and MediaPosY too."
            )

    def sign_of_trials(self) -> str | None:
        return dividing_column(self._table, "trial") or super().sign_of_trials()

    @property
    def participant(self) -> str:
        named = re.search(r'^"?(?:## Subject|Subject|Participant):"?[\t,; ](.*)', self._preamble, re.MULTILINE)
        return (named and text.name_in(self.path, named[1].strip('\t,; "'))) or super().participant

    def _pupil_unit(self) -> str | None:
        columns = {self._table.columns.get(f"{eye}pupil") for eye in ("", "left_", "right_")}
        units = {".*(pupil|dia|p).*mm": "mm", ".*(pupil|dia).*px": "px"} | self._dialect.pupil_units
        return next((unit for pattern, unit in units.items() if columns & {*self._table.header.find(pattern)}), None)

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
        has_trials = bool({"trial", "stimulus"} & set(table.columns))
        keyed = has_trials and any(
            key.trial or key.stimulus for rows in table.rows() for key, _, _ in table.stretches(rows)
        )
        self.names_trials = keyed and (dialect.hand_made or dialect.own_columns is not None)
        plan = self._plan(convert, keyed)
        pieces = self._noted(self._pieces(convert))
        pieces = _as_one_signal(pieces) if in_pixels and dialect.interleaved_eyes else pieces
        pieces = row_order.checked(self, pieces, has_trials) if dialect.hand_made else pieces
        items = in_order(self, pieces, plan, keyed, dialect.onsets_from_trial_start)
        return with_cut_marked(items, lambda: self._is_cut)

    def _plan(self, convert: ToPixels, keyed: bool) -> Plan | None:
        dialect = self._dialect
        if "message" not in self._table.columns:
            return None
        if keyed and dialect.columns_divide and not self.settings.files.trial_start:
            return None
        own = (dialect.trial_start, None) if keyed or not dialect.stimulus_events else dialect.stimulus_events
        return plan_trials(self, self._pieces(convert), *own)

    def _noted(self, pieces: Iterator[Piece]) -> Iterator[Piece]:
        """Pass the pieces on, and then note what was left out of them."""
        yield from pieces
        table = self._table
        if table.odd_rows.lines:
            self.notes.add(table.odd_rows.note())
        if table.hand_made and self._of_other_eye:
            self.notes.add(f"It has rows for both eyes. The {self._of_other_eye:,} of the second are left out.")
        if table.hand_made and self._at_origin:
            self.notes.add(
                f"{self._at_origin:,} samples are exactly (0, 0), the screen's centre. If that means lost, set "
                "[files] lost = 0."
            )
        self._note_people()

    def _note_people(self) -> None:
        if "participant" not in self._table.columns and (sign := dividing_column(self._table, "participant")):
            self.notes.add(f"It is read as one participant, but {sign}.")

    def _pieces(self, convert: ToPixels) -> Iterator[Piece]:
        table, last = self._table, dict[str, str | None]()
        self._of_other_eye = self._at_origin = 0
        for block in table.rows():
            said = self._message_rows(block, last)
            if table.torn_line == block["line"][-1] and table.torn_line not in said["line"]:
                self.notes.add(f"The file is cut short within line {table.torn_line}, which is left out.")
                block, self._is_cut = block.head(-1), True
            messages, rows = deque(self._messages(said)), self._gaze_rows(block, said, last)
            rows, gaze = self._readable(rows)
            if gaze is not None:
                self.not_variables |= table.unsteady_in(rows, self.not_variables)
                gaze, lines = convert(gaze), rows["line"].to_numpy()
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
        if self._dialect.own_columns and "participant" in rows.columns:  # a report that people go on working in
            rows = rows.filter(pl.col("participant").cast(pl.String).str.to_lowercase().ne_missing("total"))
        if self._dialect.messages_between_samples:
            rows = rows.filter(pl.col("message").fill_null("").str.strip_chars() == "")
        if "eye" in rows.columns and len(rows):
            rows = self._of_one_eye(rows)
        if "index" not in rows.columns:
            return rows
        whose = [pl.col(role).cast(pl.String) for role in ("participant", "recording", "index") if role in rows.columns]
        rows = rows.with_columns(index=pl.concat_str(whose, separator="\n", ignore_nulls=True))
        return _without_repeats(rows, "index", last)

    def _of_one_eye(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Each eye has fixations of its own, and counting both would count every look twice."""
        eyes, kept = np.array(self._table.names(rows, "eye"), dtype=object), np.ones(len(rows), bool)
        for key, start, end in self._table.stretches(rows):
            if eye := self._eye_of.get(key):
                kept[start:end] = (eyes[start:end] == eye) | np.equal(eyes[start:end], np.array(None))
        self._of_other_eye += int((~kept).sum())
        return rows.filter(kept)

    @cached_property
    def _eye_of(self) -> dict[Key, str]:
        """For each trial with several eyes, the one that is read: the file's first, if the trial has it."""
        table, of_trial, in_file = self._table, defaultdict[Key, set[str]](set), dict[str, None]()
        for block in table.rows():
            rows = block.filter(table.passes("is_gaze"))
            eyes = table.names(rows, "eye")
            in_file |= dict.fromkeys(filter(None, eyes))
            for key, start, end in table.stretches(rows):
                of_trial[key].update(filter(None, eyes[start:end]))
        if len(in_file) > _MOST_EYES:
            return {}
        return {key: next(eye for eye in in_file if eye in own) for key, own in of_trial.items() if len(own) > 1}

    def _readable(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, Samples | Fixations | None]:
        """The rows without the few that are damaged, and their gaze."""
        files = self.settings.files
        origin = self._dialect.origin or files.origin
        has_corner = (self._dialect.units or files.units) in ("pixels", "normalized") and origin != "centre"
        while len(rows):
            try:
                gaze = gaze_cells.gaze_in(self._table, rows, _AT_THE_CORNER if has_corner else ())
            except OddRowsError as error:
                rows = self._table.odd_rows.without(rows, error)
            else:
                if isinstance(gaze, Samples):
                    self._at_origin += int(((gaze.x_px == 0) & (gaze.y_px == 0)).sum())
                return rows, gaze
        return rows, None

    def _message_rows(self, rows: pl.DataFrame, last: dict[str, str | None]) -> pl.DataFrame:
        if "message" not in rows.columns:
            return rows.clear()
        said = _words(rows, "message")
        if "event" in rows.columns:
            said = pl.when(said == "").then(_words(rows, "event")).otherwise(said)
        rows = rows.with_columns(message=pl.when(self._table.passes("is_message")).then(said))
        # Some loggers repeat a message on every row until the next.
        rows = _without_repeats(rows, "message", last).filter(~pl.col("message").is_in(["", *self._dialect.no_name]))
        if separator := self._dialect.message_separator:
            rows = rows.with_columns(pl.col("message").str.strip_chars('"').str.split(separator)).explode("message")
            rows = rows.with_columns(pl.col("message").str.strip_chars())
        return rows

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
        self._note_people()
        yield Finish(0.0)


def _words(rows: pl.DataFrame, role: str) -> pl.Expr:
    words = [pl.col(name).cast(pl.String) for name in (role, f"{role}_value") if name in rows.columns]
    return pl.concat_str(words, separator=" ", ignore_nulls=True).str.strip_prefix("# Message:").str.strip_chars()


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
