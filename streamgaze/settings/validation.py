"""[validation]: how targets are shown, and the limits within which a validation passes."""

from typing import Annotated

from msgspec import Meta

from streamgaze.settings.base import Positive, Section, Share

LONGEST_MEASURED_S = 5.0


class ValidationSettings(Section, frozen=True):
    """How a validation shows its targets, and the limits within which it passes. See docs/validation.md.

    Attributes:
        target_s: How long each target is shown.
        measured_s: How much of the end of that time is measured.
        extent: The share of the screen's width and height that the targets span.
        max_accuracy_deg: The largest mean distance between gaze and the targets.
        max_worst_accuracy_deg: The largest distance at any one target. Drift checks are held to it too.
        max_rms_deg: The most noise, as a mean over the targets.
        max_loss: The largest share of the time without gaze, as a mean over the targets.
    """

    target_s: Annotated[float, Meta(gt=0, le=30)] = 1.6
    measured_s: Annotated[float, Meta(ge=0.1, le=LONGEST_MEASURED_S)] = 0.8
    extent: Annotated[float, Meta(ge=0.1, le=1)] = 0.8
    max_accuracy_deg: Positive = 1.0
    max_worst_accuracy_deg: Positive = 1.5
    max_rms_deg: Positive = 1.0
    max_loss: Share = 0.25

    def __post_init__(self) -> None:
        if self.measured_s >= self.target_s:
            raise ValueError("target_s must be longer than measured_s, to give the eyes time to get to each target")
