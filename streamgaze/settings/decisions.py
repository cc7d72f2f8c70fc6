"""[decisions]: when a model's probabilities become a label."""

from typing import Annotated

from msgspec import Meta

from streamgaze.settings.base import Positive, Section


class Decisions(Section, frozen=True):
    """`priors` maps a model's name to the weight of each of its labels; they are equal by default.

    With `check_size`, a model that reads degrees serves only stimuli of the size that it was trained on.
    """

    threshold: Annotated[float, Meta(gt=0.5, le=1)] = 0.95
    priors: dict[str, dict[str, Positive]] = {}
    check_size: bool = True
