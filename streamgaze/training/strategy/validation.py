"""Whether clusters of trials are real. Nobody knows the true strategies, so each figure rests on prediction."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from streamgaze.data import Floats, Ints
from streamgaze.models.strategy import Estimate, StrategyValidation
from streamgaze.training.significance import ALPHA, p_from_draws

MIN_PARTICIPANTS = 5  # with fewer, no flipping of signs can give p < .05
MIN_CLUSTER_TRIALS = 3
MIN_STABILITY = 0.6
MAX_EXPLAINED_BY_STIMULUS = 0.5

_DRAWS = 1999


def estimate(values: Floats, random: np.random.Generator) -> Estimate:
    """The mean of one value per participant, with a bootstrap interval."""
    means = [values[random.integers(len(values), size=len(values))].mean() for _ in range(_DRAWS)]
    return Estimate(float(values.mean()), *np.quantile(means, [0.025, 0.975]).tolist())


def sign_flip_p(gains: Floats, chosen: int, random: np.random.Generator) -> float:
    """One-sided p for a mean gain above 0 in the row `chosen` of (candidates, participants) gains.

    Each draw takes its best candidate, as the choice of a number of clusters did.
    """
    scaled = gains / np.maximum(np.linalg.norm(gains, axis=1, keepdims=True), 1e-12)
    draws = (scaled @ random.choice([-1.0, 1.0], (gains.shape[1], _DRAWS))).max(axis=0)
    return p_from_draws(scaled[chosen].sum(), draws)


def renumbering(memberships: Floats, reference: Floats) -> Ints:
    """The order of the columns of `memberships` that best matches those of `reference`."""
    return linear_sum_assignment(reference.T @ memberships, maximize=True)[1]


def kappas(first: Ints, second: Ints, people: Ints) -> Floats:
    """Each participant's agreement between two clusterings, on the scale of Cohen's kappa over all trials."""
    size = max(first.max(), second.max()) + 1
    chance = float(np.bincount(first, minlength=size) @ np.bincount(second, minlength=size)) / len(first) ** 2
    return (np.bincount(people, first == second) / np.bincount(people) - chance) / max(1 - chance, 1e-9)


def explained(clusters: Ints, groups: Sequence[str] | Ints) -> float | None:
    """The share of the variance in cluster that lies between groups, corrected for their number."""
    names, group = np.unique(groups, return_inverse=True)
    if not 1 < len(names) < len(group) or len(set(clusters)) < 2:
        return None
    table = np.zeros((len(names), clusters.max() + 1))
    np.add.at(table, (group, clusters), 1)
    within = _squares(table) / (len(group) - len(names))
    return max(0.0, 1 - within / (_squares(table.sum(axis=0, keepdims=True)) / (len(group) - 1)))


def objection(figures: StrategyValidation, sizes: NDArray[np.intp], n_participants: int) -> str | None:
    """Why the clusters can't be relied on, if they can't."""
    if n_participants < MIN_PARTICIPANTS:
        return f"Testing clusters takes {MIN_PARTICIPANTS} participants or more, and the data has {n_participants}."
    if figures.p_value is None or figures.stability is None:
        return "One pattern of transitions describes these trials, so there are no clusters to tell apart."
    if figures.p_value >= ALPHA:
        return f"They predict new participants' gaze no better than a single pattern does (p = {figures.p_value:.2f})."
    if sizes.min() < MIN_CLUSTER_TRIALS:
        return f"The smallest holds only {sizes.min()} of the trials. Ask for fewer clusters."
    if (figures.explained_by_stimulus or 0) > MAX_EXPLAINED_BY_STIMULUS:
        return (
            f"They tell stimuli apart, not strategies: the stimulus explains {figures.explained_by_stimulus:.0%} of "
            "which cluster a trial is in. Give the AOIs roles that mean the same in all, or use --given stimulus."
        )
    if figures.stability.value < MIN_STABILITY:
        return (
            f"They come out differently when some participants are left out (kappa {figures.stability.value:.2f}, "
            f"where {MIN_STABILITY} is needed). Ask for fewer clusters, or add participants."
        )
    return None


def _squares(table: Floats) -> float:
    """The sum of squares of cluster indicators about the mean of their row."""
    totals = table.sum(axis=1)
    return float((totals - (table**2).sum(axis=1) / totals).sum())
