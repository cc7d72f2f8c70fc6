"""What the tests of models, groups and effects share: the bars to clear, a p-value from draws, and Holm's method."""

import numpy as np
from numpy.typing import ArrayLike

from streamgaze.data import Floats

ALPHA = 0.05
LEAST_AUC = 0.55  # the interval must clear this: in a large study, even a difference too small to use is significant


def p_from_draws(found: float, by_chance: Floats) -> float:
    """The one-sided p of `found`, which counts as one more draw. A tie that rounding has broken still counts."""
    return float(1 + (by_chance >= found - 1e-12).sum()) / (1 + len(by_chance))


def holm(p_values: ArrayLike) -> Floats:
    """The p-values, adjusted so that the chance of any false finding among them is at most the level."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]
