"""[decisions]: when a model's probabilities become a label."""

from typing import Annotated

from msgspec import Meta

from streamgaze.settings.base import Positive, Section


class Decisions(Section, frozen=True):
    """`priors` maps a model's name to the weight of each of its labels; they are equal by default."""

    threshold: Annotated[float, Meta(gt=0.5, le=1)] = 0.95
    priors: dict[str, dict[str, Positive]] = {}
