"""The data that the parts exchange: gaze in bulk, in pixels from the top left, and trials with their fixations."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from streamgaze.record.keys import numbered
from streamgaze.record.status import TrialStatus
from streamgaze.record.variables import Value
from streamgaze.settings.aois import Aoi
from streamgaze.settings.detector import DetectorSettings
from streamgaze.settings.screen import Screen

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class Samples:
    """Raw gaze in columns of one length; NaN is missing.

    With a right eye given, `x_px` and `y_px` are the left eye's. With a right pupil given, `pupil` is the left one.
    """

    time_s: Floats
    x_px: Floats
    y_px: Floats
    right_x_px: Floats | None = None
    right_y_px: Floats | None = None
    pupil: Floats | None = None
    distance_mm: Floats | None = None
    right_pupil: Floats | None = None

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Samples":
        columns = ((field.name, getattr(self, field.name)) for field in fields(self))
        return Samples(**{name: column[rows] for name, column in columns if column is not None})


@dataclass(frozen=True, slots=True)
class Fixations:
    """Fixations that something else detected, in order. A bare sequence has `aoi` alone."""

    onset_s: Floats | None = None
    duration_s: Floats | None = None
    x_px: Floats | None = None
    y_px: Floats | None = None
    aoi: list[str | None] | None = None


class MeasuredAoi(NamedTuple):
    """What a table says of one AOI over a whole trial. The measures are those of `events.AoiMeasures`, or None."""

    aoi: str
    role: str
    fixations: int | None = None
    visits: int | None = None
    dwell_s: float | None = None
    mean_duration_s: float | None = None
    first_duration_s: float | None = None
    time_to_first_s: float | None = None

    @property
    def was_seen(self) -> bool:
        counts = self.fixations, self.visits, self.dwell_s, self.mean_duration_s, self.first_duration_s
        return any(counts) or (self.time_to_first_s is not None and all(count is None for count in counts))


@dataclass(frozen=True, slots=True)
class Measures:
    """All that a table gives of the running trial, in place of its fixations."""

    aois: list[MeasuredAoi]


class TrialFixation(Struct, gc=False):
    """The part of a fixation that lies within a trial, or with `pursuit` that of a pursuit in one AOI.

    `onset_s` counts from the trial's start. `x` and `y` are degrees from the screen's centre, rightward and
    downward; without a screen they are the file's own numbers. A bare sequence has no times and no positions.
    """

    onset_s: float | None
    duration_s: float | None
    x: float | None
    y: float | None
    aoi: str | None
    role: str | None
    pursuit: bool = False

    @property
    def end_s(self) -> float | None:
        return None if self.onset_s is None or self.duration_s is None else self.onset_s + self.duration_s


class TrialInfo(Struct):
    """The one record of a trial. The engine makes it, and events, tables and training all read it.

    Between trials there is a record with the participant and session alone. `events.TrialEvent` has the same
    fields, and describes them.
    """

    participant: str | None = None
    trial: str | None = None
    stimulus: str | None = None
    session: str = "1"
    repeat: int = 1
    status: TrialStatus = "complete"
    variables: dict[str, Value] = {}
    started_by: str | None = None

    @property
    def key(self) -> tuple[str | None, str, str | None]:
        """The participant, session and trial as tables give them. No two trials have the same."""
        return self.participant, self.session, self.trial and numbered(self.trial, self.repeat)


class GazeQuality(NamedTuple):
    """Some of a trial's `events.Quality`."""

    loss: float
    rate_hz: float | None
    rms_deg: float | None
    off_screen: float | None


class DisplaySize(NamedTuple):
    """In degrees: the screen's diagonal, and the width and height of an AOI of each role."""

    screen_deg: float
    aois_deg: dict[str, tuple[float, float]]


class Shown(NamedTuple):
    """What a trial showed: on which screen, for how long, and the AOIs as they stood at its end.

    `places` has the name, role and group of every AOI that the trial had, by name.
    """

    screen: Screen | None
    duration_s: float
    aois: list[Aoi]
    places: Mapping[str, tuple[str, str, str | None]] = {}


class TrialData(Struct):
    """A trial's record and its fixations, `looks`, including those outside all AOIs.

    `detector` is None if something else found the fixations. `geometry` says whether the positions are degrees.
    A trial from a table of AOI measures has `measures`, and no fixations.
    """

    info: TrialInfo
    looks: list[TrialFixation]
    detector: DetectorSettings | None = None
    geometry: bool = False
    quality: GazeQuality | None = None
    size: DisplaySize | None = None
    shown: Shown | None = None
    measures: list[MeasuredAoi] = []

    @property
    def has_looks(self) -> bool:
        """Whether it has a fixation, or measures of an AOI that was seen."""
        return bool(self.looks) or any(aoi.was_seen for aoi in self.measures)

    @property
    def participant(self) -> str:
        return self.info.participant or ""

    @property
    def stimulus(self) -> str | None:
        return self.info.stimulus
