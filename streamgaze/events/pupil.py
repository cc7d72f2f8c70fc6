"""The pupil's size, now and over a trial."""

from msgspec import Struct

from streamgaze.events.base import Event


class PupilSize(Event):
    """The pupil without blinks and their edges, as last seen at `time_s`. The changes are from the trial's baseline."""

    size: float
    change: float | None
    relative_change: float | None
    unit: str | None


class PupilMeasures(Struct, gc=False):
    """A trial's pupil. `mean`, its `change` from the baseline, and `loss` are over the time after the baseline."""

    baseline: float | None
    mean: float | None
    change: float | None
    loss: float | None
    unit: str | None
