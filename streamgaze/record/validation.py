"""What a validation measures. A value that couldn't be measured, or that a tracker doesn't report, is None."""

from typing import Literal

from msgspec import Struct

Eye = Literal["combined", "left", "right"]


class TargetMeasures(Struct, gc=False):
    """One eye at one target. `target` counts from 1, and the error points from the target to the median gaze."""

    target: int
    eye: Eye
    x_px: float
    y_px: float
    error_x_px: float | None = None
    error_y_px: float | None = None
    accuracy_deg: float | None = None
    rms_deg: float | None = None
    sd_deg: float | None = None
    loss: float | None = None
    problem: str | None = None


class EyeMeasures(Struct, gc=False):
    """One eye's mean over the targets, and its worst target. `grade` is a tracker's own word for it."""

    accuracy_deg: float | None = None
    worst_accuracy_deg: float | None = None
    rms_deg: float | None = None
    worst_rms_deg: float | None = None
    sd_deg: float | None = None
    worst_sd_deg: float | None = None
    loss: float | None = None
    worst_loss: float | None = None
    grade: str | None = None
