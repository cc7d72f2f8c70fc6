"""[detector] and [quality]: how samples become fixations, and when they are too poor to judge."""

from typing import Literal

from streamgaze.settings.base import Positive, Section, Share


class DetectorSettings(Section, frozen=True):
    preset: Literal["adaptive", "tobii", "fixed"] = "adaptive"


class QualitySettings(Section, frozen=True):
    max_loss: Share = 0.4
    max_lag_s: Positive = 0.5
    max_correction_deg: Positive = 2.0
