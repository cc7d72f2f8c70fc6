"""The difference that a treatment makes, with an interval in which participants are the independent units."""

from collections.abc import Sequence
from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

LEAST_PARTICIPANTS = 5  # on each side; with fewer, their spread says too little for an interval


class Observation(NamedTuple):
    """`weight` is the inverse of the probability with which it came to be on its side."""

    participant: str
    treated: bool
    value: float
    weight: float = 1.0


class Contrast(NamedTuple):
    """Each side's mean, their difference with its 95% interval, and the two-sided p of no difference."""

    treated: float
    untreated: float
    difference: float
    low: float | None = None
    high: float | None = None
    p: float | None = None


def contrast(observations: Sequence[Observation]) -> Contrast:
    """Compare the weighted means of two sides, neither of them empty. A participant may be on both.

    The variance is the jackknife's, leaving out one participant at a time. The degrees of freedom are Satterthwaite's,
    from each participant's part in the difference, so they fall when a few people have most of the observations.
    """
    from scipy.special import stdtr, stdtrit  # slow to load, and most analyses compare nothing

    names, treated, values, weights = (np.array(column) for column in zip(*observations, strict=True))
    person = np.unique(names, return_inverse=True)[1]
    sides = [weights * treated, weights * ~treated]
    totals = np.array([np.bincount(person, side) for side in sides])  # (2, n_participants)
    sums = np.array([np.bincount(person, side * values) for side in sides])
    first, second = (sums.sum(axis=1) / totals.sum(axis=1)).tolist()
    difference = first - second
    if (totals > 0).sum(axis=1).min() < LEAST_PARTICIPANTS or not np.ptp(values):
        return Contrast(first, second, difference)
    without = _of_the_others(sums) / _of_the_others(totals)
    count = totals.shape[1]
    error = sqrt((count - 1) / count * np.sum((without[0] - without[1] - difference) ** 2))
    parts = np.bincount(person, sum(side / side.sum() for side in sides) ** 2)
    if error < 1e-9 * np.ptp(values):  # each side has one value only, which doesn't make the difference certain
        error = float(np.std(values, ddof=1)) * sqrt(parts.sum())
    freedom = max(parts.sum() ** 2 / np.sum(parts**2) - 1, 1.0)
    margin = float(stdtrit(freedom, 0.975)) * error
    p = 2 * float(stdtr(freedom, -abs(difference) / error))
    return Contrast(first, second, difference, difference - margin, difference + margin, p)


def _of_the_others(by_participant: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(by_participant.sum(axis=1, keepdims=True) - by_participant)
