"""[validation]: how targets are shown, and the limits within which a validation passes."""

from typing import Annotated

from msgspec import Meta

from streamgaze.settings.base import Positive, Section, Share

LONGEST_MEASURED_S = 5.0


class ValidationSettings(Section, frozen=True):
    """Each target is shown for `target_s`, of which the last `measured_s` count. They span `extent` of the screen."""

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
