"""The LSL outlet that every driver sends through.

The last channels are the tracker's own time, a sample counter in which a gap is lost samples, and a run id that changes
with a restart. Eye positions are in the tracker's own axes. Tobii's x runs to the participant's right, y up and z
towards the participant. Gazepoint's count from its camera, and the directions of its x and y are unconfirmed.
"""

import os
import secrets
import socket
import time
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from streamgaze._util.lsl import pylsl
from streamgaze.errors import DeviceError
from streamgaze_drivers import OWNER

ONE_EYE = ("x", "y")
TWO_EYES = ("left_x", "left_y", "right_x", "right_y")
SAMPLE_COLUMNS = (
    *TWO_EYES,
    "left_pupil",
    "distance",
    "right_pupil",
)  # the columns of streamgaze.data.Samples, in order

# A label, less any left_ or right_, to its type and unit in the XDF gaze convention.
_KINDS = {
    "eye_x": ("PositionX", "millimeters"),
    "eye_y": ("PositionY", "millimeters"),
    "eye_z": ("PositionZ", "millimeters"),
    "confidence": ("Confidence", "normalized"),
    "distance": ("Distance", "millimeters"),
    "device_time": ("DeviceTime", "seconds"),
    "counter": ("Counter", "count"),
    "run_id": ("RunId", "none"),
}
_LINGER_S = 0.5  # LSL drops what it hasn't sent when an outlet goes


class GazeOutlet:
    """A gaze stream that streamgaze reads with no set-up, described in the XDF gaze convention.

    `channels` are labels: `x`, `y`, `pupil`, `eye_x`, `eye_y` and `eye_z` (mm), each alone or after `left_` or
    `right_`; `distance` (mm to the screen); and any others, which are only recorded. Gaze counts from the top left,
    in pixels or from 0 to 1, and whatever is lost or invalid is NaN. A sample counter and a run id are appended.

    Anyone on the network can read the stream, so keep participants out of the name and of `extra`, which goes under
    `desc/streamgaze`. `size_mm` is the display's, which the service checks against the study's.
    """

    def __init__(
        self,
        name: str,
        *,
        unit: Literal["pixels", "normalized"],
        channels: Sequence[str] = ONE_EYE,
        rate_hz: float = 0.0,
        pupil_unit: str = "millimeters",
        pupil_type: Literal["Diameter", "Area"] = "Diameter",
        manufacturer: str = "",
        model: str = "",
        serial: str = "",
        size_mm: tuple[float, float] | None = None,
        scene_camera: bool = False,
        source_id: str | None = None,
        extra: Mapping[str, object] | None = None,
    ) -> None:
        if unit not in ("pixels", "normalized") or not any({*channels} >= {*eyes} for eyes in (ONE_EYE, TWO_EYES)):
            raise DeviceError(f'A gaze stream needs the unit "pixels" or "normalized", and {ONE_EYE} or {TWO_EYES}.')
        self.name = name
        # The same on every run, so that LSL's consumers pick the stream up again after a restart.
        self.source_id = source_id or "/".join(filter(None, (socket.gethostname(), name, serial)))
        self.sent = 0
        self.valid = 0  # samples with gaze from either eye
        self.skipped = 0
        self._run_id = float(secrets.randbits(48))
        self._width = len(channels)
        gaze = [number for number, label in enumerate(channels) if label in ("x", "left_x", "right_x")]
        self._first_x, self._last_x = gaze[0], gaze[-1]

        labels = (*channels, "counter", "run_id")
        info = pylsl.StreamInfo(name, "Gaze", len(labels), rate_hz, "double64", self.source_id)
        kinds = _KINDS | {"x": ("ScreenX", unit), "y": ("ScreenY", unit), "pupil": (pupil_type, pupil_unit)}
        listing = info.desc().append_child("channels")
        for label in labels:
            _describe(listing, label, kinds)
        _append(info.desc(), "acquisition", {"manufacturer": manufacturer, "model": model, "serial_number": serial})
        ours: dict[str, object] = {"version": 1, "origin": "top left", "scene_camera": str(scene_camera).lower()}
        ours["owner"] = os.environ.get(OWNER, "")
        if size_mm:
            ours |= {"width_mm": size_mm[0], "height_mm": size_mm[1]}
        _append(info.desc(), "streamgaze", {**ours, **(extra or {})})
        self._outlet = pylsl.StreamOutlet(info)

    def push(self, values: Sequence[float], time_s: float | None = None, more: bool = False) -> None:
        """Send one value per channel, captured at `time_s` on LSL's clock, or else now.

        With `more`, it waits for the next sample, so that a batch travels as one packet.
        """
        if len(values) != self._width:
            raise DeviceError(f"{self.name} has {self._width} channels, but a sample has {len(values)} values.")
        self._outlet.push_sample((*values, self.sent + self.skipped, self._run_id), time_s or 0.0, not more)
        self.sent += 1
        first, last = values[self._first_x], values[self._last_x]
        self.valid += first == first or last == last

    def push_chunk(self, rows: ArrayLike, time_s: ArrayLike) -> None:
        """Send (n_samples, n_channels) values with a stamp each. LSL replaces a stamp of exactly 0 or -1."""
        stamps = np.asarray(time_s, np.float64).tolist()
        if np.shape(rows) != (len(stamps), self._width):
            raise DeviceError(f"{self.name} needs rows of shape {(len(stamps), self._width)}, not {np.shape(rows)}.")
        counter = self.sent + self.skipped + np.arange(len(stamps), dtype=np.float64)
        chunk = np.column_stack([np.asarray(rows, np.float64), counter, np.full(len(stamps), self._run_id)])
        self._outlet.push_chunk(chunk, stamps)
        self.sent += len(stamps)
        self.valid += int((~np.isnan(chunk[:, [self._first_x, self._last_x]])).any(axis=1).sum())

    def skip(self, count: int) -> None:
        """Leave a gap in the counter for samples that the device lost, so that consumers report them."""
        self.skipped += count

    def wait_for_consumers(self, timeout_s: float) -> bool:
        return bool(self._outlet.wait_for_consumers(timeout_s))

    def have_consumers(self) -> bool:
        return bool(self._outlet.have_consumers())

    def close(self) -> None:
        if hasattr(self, "_outlet"):
            if self.have_consumers():
                time.sleep(_LINGER_S)
            del self._outlet

    def __enter__(self) -> "GazeOutlet":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _describe(listing: pylsl.info.XMLElement, label: str, kinds: Mapping[str, tuple[str, str]]) -> None:
    side, _, rest = label.partition("_")
    eye, measure = (side, rest) if side in ("left", "right") else ("both", label)
    kind, unit = kinds.get(measure, ("Misc", ""))
    space = {"Screen": "image-space", "Position": "world-space"}.get(kind[:-1], "")
    _append(listing, "channel", {"label": label, "eye": eye, "type": kind, "unit": unit, "coordinate_system": space})


def _append(parent: pylsl.info.XMLElement, tag: str, fields: Mapping[str, object]) -> None:
    node = parent.append_child(tag)
    for key, value in fields.items():
        if value != "":
            node.append_child_value(key, str(value))
