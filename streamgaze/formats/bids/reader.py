"""A BIDS recording of gaze: a table without a header for each eye, with sidecars and events beside it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from streamgaze.data import Floats, Samples
from streamgaze.errors import FileFormatError, NotARecordingError, StudyError
from streamgaze.formats import text
from streamgaze.formats.bids import events, layout
from streamgaze.formats.bids.layout import ORIGINAL_ID
from streamgaze.formats.divisions import recurring_message
from streamgaze.formats.messages import trials_in
from streamgaze.formats.ordering import Piece, Plan, are_apart, no_trials
from streamgaze.formats.streams.description import AREA
from streamgaze.formats.tables.blocks import Table
from streamgaze.formats.tables.dialect import Dialect, Roles
from streamgaze.formats.tables.dialect_table import DialectTable
from streamgaze.formats.tables.table_recording import TableRecording
from streamgaze.formats.units import ToPixels
from streamgaze.formats.vendors.eyelink_areas import time_moving_areas
from streamgaze.settings.reading import FileSettings, Origin, TimeUnit, Units
from streamgaze.settings.screen import Screen
from streamgaze.settings.study import StudySettings

# Drafts of the standard had both eyes in one file.
_COLUMNS: Roles = {
    "time": "(eye)? timestamp|time",
    **{axis: f"(eye 1)? {axis} coordinate" for axis in "xy"},
    **{f"right_{axis}": f"eye 2 {axis} coordinate" for axis in "xy"},
    "pupil": "(eye 1)? pupil size",
    "right_pupil": "eye 2 pupil size",
    "distance": "eye distance",
}
_TIME_UNITS: dict[str, TimeUnit] = {
    "s(ec(ond)?s?)?": "s",
    "ms(ec)?|milli.*": "ms",
    "us|micro.*": "us",
    "ns|nano.*": "ns",
}
_UNITS: dict[str, Units] = {"px|pix(els?)?": "pixels", "norm.*": "normalized", "deg(rees?)?": "deg", "cm": "cm"}
_ORIGINS: dict[str, Origin] = {
    "topleft|lefttop": "top left",
    "bottomleft|leftbottom": "bottom left",
    "(center)+": "centre",
}
_LARGEST_M = 10.0  # a screen's size or distance above this was given in another unit


class _Eye(DialectTable):
    """One file. Without a column of stamps, its rows are evenly spaced."""

    def __init__(self, path: Path, files: FileSettings) -> None:
        self.sidecar = sidecar = layout.sidecar_of(path)
        if not isinstance(names := sidecar.get("Columns"), list):
            raise FileFormatError(
                f"{path} is named as BIDS data, but no JSON sidecar names its Columns. Keep the sidecars beside it."
            )
        header = text.Header(list(map(str, names)), "\t")
        if not header.find(str(_COLUMNS["x"])):
            raise NotARecordingError(path, "a BIDS recording without gaze", "Give the one with x_coordinate.")
        self.rate_hz = _positive(sidecar.get("SamplingFrequency"))
        self.has_stamps = bool(header.find(str(_COLUMNS["time"])))
        if not (self.has_stamps or self.rate_hz):
            raise FileFormatError(f"{path} has neither timestamp nor SamplingFrequency. Correct its sidecar.")
        self.presentation = _part(layout.sidecar_of(path, "events"), "StimulusPresentation") or sidecar
        super().__init__(path, files, (header, self._dialect(header, files)))
        if not self.has_stamps:
            self.columns["time"] = self.columns["x"]

    def blocks(self, header: text.Header, columns: dict[str, int]) -> Iterator[pl.DataFrame]:
        for rows in super().blocks(header, columns):
            is_counted = "time" in columns and not self.has_stamps
            yield rows.with_columns(time=(pl.col("line") - 1) / self.rate_hz) if is_counted else rows

    def _dialect(self, header: text.Header, files: FileSettings) -> Dialect:
        def unit_of(role: str) -> object:
            columns = header.find(str(_COLUMNS[role]))
            return _part(self.sidecar, header.names[columns[0]]).get("Units") if columns else "s"

        origin = self.presentation.get("ScreenOrigin") or self.sidecar.get("EnvironmentCoordinates")
        units = _one_of(_UNITS, unit_of("x") or self.sidecar.get("SampleCoordinateUnits"))
        corner = _one_of(_ORIGINS, origin) if origin else files.origin or "top left"
        # We take degrees and centimetres only from the centre.
        units = None if units in ("deg", "cm") and corner != "centre" else units
        system = text.key_of(str(self.sidecar.get("SampleCoordinateSystem")))
        return Dialect(
            "BIDS",
            _COLUMNS,
            needs=(),
            time_unit=_one_of(_TIME_UNITS, unit_of("time")),
            units=units,
            origin=corner,
            scene_camera=system in ("gazeinworld", "eyeinhead"),
        )


class BidsRecording(TableRecording):
    def __init__(self, path: Path, settings: StudySettings) -> None:
        first, *second = layout.eyes_of(path)
        self._eye = _Eye(first, settings.files)
        super().__init__(first, settings, self._eye)
        self._right = [TableRecording(file, settings, _Eye(file, settings.files)) for file in second]
        self._entities = layout.entities_of(first)[0]
        self.eye = (
            None
            if second
            else {"left": "left", "right": "right"}.get(str(self._eye.sidecar.get("RecordedEye")).lower())
        )
        self._read_screen(self._eye.presentation)

    @cached_property
    def participant(self) -> str:
        label, table = self._entities["sub"], layout.folders_of(self.path)[-1] / "participants.tsv"
        with suppress(FileFormatError):
            people = Table(table)
            header = people.header_with("participant_id", ORIGINAL_ID)
            columns = {"label": header.keys.index("participantid"), "participant": header.names.index(ORIGINAL_ID)}
            for rows in people.blocks(header, columns):
                names = dict(zip(people.names(rows, "label"), people.names(rows, "participant"), strict=True))
                label = names.get(f"sub-{label}") or label
        return label

    def _pupil_unit(self) -> str | None:
        described = _part(self._eye.sidecar, "pupil_size")
        measures = set(re.findall("area|diameter", str(described.get("Description")).lower()))
        unit = _one_of({"mm|millimet.*": "mm", "px|pix.*": "px", "au|arbitrary.*": "arbitrary"}, described.get("Units"))
        return unit + AREA * ("area" in measures) if unit and len(measures) == 1 else None

    def _read_screen(self, shown: layout.Sidecar) -> None:
        with suppress(msgspec.ValidationError):
            # Some converters give the last pixel's number, and screens have even sizes.
            width, height = msgspec.convert(shown.get("ScreenResolution"), tuple[int, int], strict=False)
            if 0 < width < 1e6 and 0 < height < 1e6:
                self.size_px = (width + 1, height + 1) if width % 2 and height % 2 else (width, height)
            metres = [
                *msgspec.convert(shown.get("ScreenSize"), tuple[float, float]),
                _positive(shown.get("ScreenDistance")),
            ]
            if not all(0 < (length or 0) < _LARGEST_M for length in metres):
                if not self.settings.screen:
                    self.notes.add("Its ScreenSize and ScreenDistance are not both in metres, and are left out.")
            elif self.size_px and not self.scene_camera:
                width_mm, height_mm, distance_mm = (round(1000 * (length or 0), 6) for length in metres)
                self.screen = Screen(self.size_px, (width_mm, height_mm), distance_mm)

    def _plan(self, convert: ToPixels, keyed: bool) -> Plan | None:
        """By the study's pattern, else the task's events, else the tracker's messages."""
        files, trials = self.settings.files, events.trials_of(self.path)
        logs = layout.applying(self.path, "physioevents", ".tsv.gz", ".tsv")
        if not (trials.commands or logs or files.trial_start):
            return None
        first_s, last_s = self._span_s()
        offset_s = self._offset_s(trials, first_s, last_s) if trials.commands else 0.0
        self.names_trials = bool(trials.commands)
        if trials.commands and not files.trial_start:
            self.notes |= trials.notes
            return {0: [msgspec.structs.replace(c, time_s=round(c.time_s + offset_s, 9)) for c in trials.commands]}
        messages = [message._replace(time_s=message.time_s + offset_s) for message in trials.messages]
        for log in logs[-1:]:
            messages += events.messages_of(log, self._eye.per_second, first_s, self._eye.rate_hz)
        messages.sort(key=lambda message: message.time_s)
        commands = trials_in(messages, files)
        time_moving_areas(commands, messages, self.settings.aois.files)
        if files.trial_start and not commands:
            raise no_trials(self)
        self.names_trials, self.recurring = bool(commands), recurring_message(messages)
        return {0: commands} if commands else None

    def _offset_s(self, trials: events.Trials, first_s: float, last_s: float) -> float:
        """From the events' clock to the stamps'. Converters don't all keep to the standard, which is the first."""
        start_s = self._eye.sidecar.get("StartTime")
        start_s = start_s if isinstance(start_s, int | float) and abs(start_s) < 1e20 else 0.0
        clocks = {first_s - start_s: None, 0.0: "on the tracker's clock", first_s: "from the first sample"}
        for offset_s in clocks:
            if not are_apart(trials.commands, first_s - offset_s, last_s - offset_s):
                if offset_s != first_s - start_s:
                    self.notes.add(f"By its StartTime its events miss the gaze, so they are taken {clocks[offset_s]}.")
                return offset_s
        raise StudyError(
            f"The events of {self.path} miss its gaze, so the two are on different clocks. Correct StartTime in its "
            "sidecar: it is the first sample's time, in seconds on the clock of the events."
        )

    def _span_s(self) -> tuple[float, float]:
        table, ends = self._eye, list[float]()
        for rows in table.blocks(table.header, {"time": table.columns["time"]}):
            stamps = table.numbers(rows, "time", lenient=True)
            ends += stamps[np.isfinite(stamps)][[0, -1]].tolist() if np.isfinite(stamps).any() else []
        return (ends[0] / table.per_second, ends[-1] / table.per_second) if ends else (0.0, 0.0)

    def _pieces(self, convert: ToPixels) -> Iterator[Piece]:
        own = {name: label for name, label in self._entities.items() if name not in ("sub", "recording")}
        session = "_".join(f"{name}-{label}" for name, label in own.items()) if own.keys() - {"task"} else None
        pieces = (piece._replace(key=piece.key._replace(session=session)) for piece in super()._pieces(convert))
        for right in self._right:
            pieces = _with_right_eye(pieces, (piece.data for piece in right._pieces(convert)), self.notes)
        return pieces


def _with_right_eye(pieces: Iterator[Piece], right: Iterator[Any], notes: set[str]) -> Any:
    """Give each sample of the left eye the right eye's with the same stamp."""
    held: Floats = np.empty((4, 0))
    n_alone = 0
    for piece in pieces:
        left = piece.data
        assert isinstance(left, Samples)
        while not (held.size and held[0, -1] > left.time_s[-1]) and (more := next(right, None)) is not None:
            held = np.hstack([held, [more.time_s, more.x_px, more.y_px, _or_nan(more.pupil, len(more))]])
        due, held = np.hsplit(held, [np.searchsorted(held[0], left.time_s[-1], "right")])
        if not np.array_equal(due[0], left.time_s):
            rows = np.searchsorted(due[0], left.time_s)
            padded = np.hstack([due, np.full((4, 1), np.nan)])[:, rows]
            n_alone += due.shape[1] - int((padded[0] == left.time_s).sum())
            due = np.where(padded[0] == left.time_s, padded, np.nan)
        right_pupil = None if left.pupil is None else due[3]
        yield piece._replace(data=replace(left, right_x_px=due[1], right_y_px=due[2], right_pupil=right_pupil))
    if (n_alone := n_alone + held.shape[1] + sum(map(len, right))) > 0:
        notes.add(f"Samples of the right eye whose stamps the left eye's file lacks are left out: {n_alone:,}.")


def _or_nan(column: Floats | None, length: int) -> Floats:
    return np.full(length, np.nan) if column is None else column


def _part(sidecar: layout.Sidecar, name: str) -> layout.Sidecar:
    return part if isinstance(part := sidecar.get(name), dict) else {}


def _one_of(meanings: dict[str, Any], spelt: object) -> Any:
    key = text.key_of(str(spelt))
    return next((meaning for pattern, meaning in meanings.items() if re.fullmatch(pattern, key)), None)


def _positive(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 < value < 1e9 else None
