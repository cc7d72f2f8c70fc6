"""[decisions]: when a model's probabilities become a label."""

from typing import Annotated

from msgspec import Meta

from streamgaze.settings.base import Positive, Section


class Decisions(Section, frozen=True):
    """When a model's probabilities become a label. See docs/models.md.

    Attributes:
        threshold: The probability that a label must reach. It must be above 0.5.
        priors: How common each label of a model is, as in `priors.expertise = { novice = 4, expert = 1 }`. Labels are
            equally likely by default, whatever the sizes of the groups in training. Priors don't affect the strategy
            now, or the shares of strategies.
        check_size: Whether a model that reads degrees refuses stimuli of another size than it was trained on.
    """

    threshold: Annotated[float, Meta(gt=0.5, le=1)] = 0.95
    priors: dict[str, dict[str, Positive]] = {}
    check_size: bool = True
