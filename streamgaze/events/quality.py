"""Data quality, drift checks and validations."""

from typing import Literal

from streamgaze.events.base import Event
from streamgaze.record.validation import Eye, EyeMeasures, TargetMeasures


class Quality(Event):
    """The data's quality over the `duration_s` before `time_s`. `problem` says why it is poor, if it is.

    It comes twice a second, and each trial's result has one for the whole trial. `loss` is the share of the time
    without gaze, blinks included, and `rate_hz` counts the samples with gaze. `rms_deg` is the root mean square of the
    steps between samples, and `sd_deg` that of their distance from the fixation's centre so far. Both are taken inside
    fixations, after any median filter. `off_screen` is the share of gaze outside the screen, and `lag_s` is how old
    live samples were on arrival.
    """

    duration_s: float
    samples: int
    loss: float  # the share of the time without gaze, whether flagged or absent
    rate_hz: float | None  # usable samples a second
    rms_deg: float | None
    sd_deg: float | None
    off_screen: float | None  # a share of the usable samples
    problem: str | None = None
    lag_s: float | None = None


class DriftChecked(Event):
    """How far gaze was from a known target, and the correction in force afterwards."""

    target_px: tuple[float, float]
    accuracy_deg: float | None
    corrected: bool
    correction_px: tuple[float, float]
    problem: str | None = None


class ValidationStarted(Event):
    """These targets are to be shown in turn, each for `target_s`."""

    targets_px: list[tuple[float, float]]
    target_s: float
    correct: bool


class TargetMeasured(Event):
    """What gaze did at one target of the running validation, for the eyes together and for each."""

    measures: list[TargetMeasures]


class Validated(Event):
    """The result of the validation that began at `start_s`. If it has not `passed`, `problem` says why.

    The measures are of gaze as it was. A new correction leaves `corrected_accuracy_deg` at targets left out of its fit,
    and `correction` says what was done, or why nothing was.
    """

    start_s: float
    passed: bool
    problem: str | None
    accuracy_deg: float | None
    worst_accuracy_deg: float | None
    eyes: dict[Eye, EyeMeasures]
    targets: list[TargetMeasures]
    source: Literal["streamgaze", "tracker"]
    corrected: bool = False
    corrected_accuracy_deg: float | None = None
    correction: str | None = None
