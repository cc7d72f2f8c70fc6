"""PsychoPy's ioHub data store, an HDF5 file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

import numpy as np

from streamgaze.data import Floats, Samples
from streamgaze.errors import FileFormatError
from streamgaze.formats import text
from streamgaze.formats.messages import Message
from streamgaze.formats.ordering import MAX_TIME_S, Key, Piece, in_order, plan_trials
from streamgaze.formats.recording import Item, Recording
from streamgaze.formats.units import ToPixels, sizes, to_pixels
from streamgaze.settings.reading import Units
from streamgaze.settings.study import StudySettings

MAGIC = b"\x89HDF"
_ROWS = 1 << 16
_SAMPLES = [f"events/eyetracker/{kind}SampleEvent" for kind in ("BinocularEye", "MonocularEye", "Gazepoint")]
_SESSIONS, _MESSAGES = "session_meta_data", "events/experiment/MessageEvent"
_NOT_MEASURED, _DIAMETER_MM = 0, 77  # types of a pupil measure
_MISSING = 2  # in the status, whose tens are the left eye's
_DISPLAY = re.compile(r"Size \(pixels\): \W(\d{1,5}), (\d{1,5})\W, CoordType: (pix|height|norm|cm|deg)")


class IohubRecording(Recording):
    """Positions are in the window's units from its centre, which only some scripts log."""

    format = "PsychoPy ioHub"

    def __init__(self, path: Path, settings: StudySettings) -> None:
        super().__init__(path, settings)
        self._messages: dict[int, list[Message]] = {}
        self._units: Units | None = None
        with self._store() as store:
            held = (store[name] for name in (*_SAMPLES, _SESSIONS, _MESSAGES) if name in store)
            text.check_expansion(path, sum(table.nbytes for table in held), path.stat().st_size)
            tables = [name for name in _SAMPLES if name in store and len(store[name])]
            self._table = max(tables, key=lambda name: _gaze_held(store[name]), default=None)
            if self._table and len(first := store[self._table][:1]):
                self.pupil_unit = "mm" if first[f"{_eyes(first)[0]}pupil_measure1_type"][0] == _DIAMETER_MM else None
            if len(tables) > 1:
                self.notes.add(f"Of its tables of samples, only {Path(str(self._table)).name} is read.")
            self._codes = {row["session_id"]: _text(row["code"]) for row in _whole(store, _SESSIONS)}
            for row in _whole(store, _MESSAGES):
                message = Message(float(row["time"]), _text(row["text"]))
                self._messages.setdefault(int(row["session_id"]), []).append(message)
                if found := _DISPLAY.search(message.text):
                    self.size_px, self._units = (float(found[1]), float(found[2])), cast(Units, found[3])
        if self._table is None:
            raise FileFormatError(f"{path} has no eye samples. In PsychoPy, add an Eyetracker Record component.")

    def _items(self, in_pixels: bool) -> Iterator[Item]:
        convert = to_pixels(self, self._units, "centre") if in_pixels else ToPixels()
        return in_order(self, self._pieces(convert), plan_trials(self, self._pieces(convert)))

    def _pieces(self, convert: ToPixels) -> Iterator[Piece]:
        messages = dict(self._messages)
        with self._store() as store:
            table = store[self._table]
            for first in range(0, len(table), _ROWS):
                rows = table[first : first + _ROWS]
                rows = rows[np.abs(rows["time"]) < MAX_TIME_S]
                changes = np.flatnonzero(np.diff(rows["session_id"].astype(int), prepend=-1))
                for start, end in pairwise([*changes, len(rows)]):
                    session = int(rows["session_id"][start])
                    # A file of one session is named after its participant; its code is only the session's number.
                    key = Key(self._codes.get(session) or None if len(self._codes) > 1 else None, section=session)
                    yield from (Piece(key, message) for message in messages.pop(session, []))
                    yield Piece(key, convert(_samples(rows[start:end])))

    @contextmanager
    def _store(self) -> Iterator[Any]:
        try:
            import h5py
        except ImportError:
            raise FileFormatError(f"{self.path} is an HDF5 file. To read it: pip install h5py") from None
        try:
            with h5py.File(self.path, "r") as file:
                yield file["data_collection"]
        except (OSError, LookupError, ValueError, TypeError, RuntimeError) as error:
            raise FileFormatError(f"{self.path} is damaged, or is not ioHub's ({error}). Copy it again.") from error


def _whole(store: Any, name: str) -> Any:
    return store[name][:] if name in store else []


def _text(cell: bytes) -> str:
    return bytes(cell).decode(errors="replace").strip()


def _eyes(rows: np.ndarray) -> tuple[str, ...]:
    return ("left_", "right_") if "left_gaze_x" in (rows.dtype.names or ()) else ("",)


def _gaze_held(table: Any) -> tuple[bool, float]:
    """Pupil Labs' plugins fill two tables. Neon's gaze is the one with no pupils, and Core's pupils have no gaze."""
    rows = table[:_ROWS]
    eye, positions = _eyes(rows)[0], np.isfinite(_samples(rows).x_px).mean() * len(table)
    return bool(positions and (rows[f"{eye}pupil_measure1_type"] == _NOT_MEASURED).all()), positions


def _samples(rows: np.ndarray) -> Samples:
    points: list[Floats] = []
    pupils = []
    for eye in _eyes(rows):
        # Each tracker has a code of its own for a lost position. Some have no pupil then, and others say so.
        pupils.append(rows[f"{eye}pupil_measure1"].astype(float))
        found = (pupils[-1] > 0) | (rows[f"{eye}pupil_measure1_type"] == _NOT_MEASURED)
        found &= (rows["status"] // 10 if eye == "left_" else rows["status"] % 10) != _MISSING
        points += [np.where(found, rows[f"{eye}gaze_{axis}"].astype(float), np.nan) for axis in "xy"]
    right_x, right_y = points[2:] or (None, None)
    pupil, right_pupil = sizes(pupils)
    return Samples(rows["time"].astype(float), points[0], points[1], right_x, right_y, pupil, None, right_pupil)
