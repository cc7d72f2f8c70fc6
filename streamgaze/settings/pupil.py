"""[pupil]: a trial's baseline, and the unit of a source that doesn't state its own."""

from typing import Annotated

from msgspec import Meta

from streamgaze.settings.base import Section

_FromStart = Annotated[float, Meta(ge=-5, le=4)]  # the detector keeps the pupil for ten seconds


class PupilSettings(Section, frozen=True):
    """How the pupil's change in a trial is measured. See docs/pupil.md.

    Attributes:
        baseline_s: The baseline is the median size from and to these times after a trial's start, within -5 to 4 s. By
            default it ends before the pupil can respond to the stimulus.
        unit: The unit, for a source that states none or a wrong one. Sizes are never converted.
    """

    baseline_s: tuple[_FromStart, _FromStart] = (-0.3, 0.2)
    unit: Annotated[str, Meta(min_length=1, max_length=40)] | None = None

    def __post_init__(self) -> None:
        if self.baseline_s[1] - self.baseline_s[0] < 0.05:
            raise ValueError("baseline_s is [from, to] in seconds after a trial's start, at least 0.05 s apart")
