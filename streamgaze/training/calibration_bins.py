"""Whether stated probabilities come true as often as they say."""

from collections.abc import Sequence

import numpy as np

from streamgaze.data import Floats


def calibration_bins(
    stated: Floats, came_true: Floats, edges: Sequence[float], weights: Floats | float = 1.0
) -> list[tuple[float, float, float]]:
    """For each bin between `edges` that has scores: their mean, how often they came true, and their total weight."""
    bins = np.digitize(stated, edges)
    sums = np.array([np.bincount(bins, weights * values) for values in (stated, came_true, np.ones(len(bins)))]).T
    return [(said / weight, was / weight, weight) for said, was, weight in sums.tolist() if weight]
