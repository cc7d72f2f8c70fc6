"""Where a participant's trials stopped being like their earlier ones."""

from collections.abc import Callable

import numpy as np

from streamgaze.data import Floats

LEAST_BEFORE, LEAST_AFTER = 5, 3
CRITICAL_T = 3.5


def latest_change(levels: Floats, matters: Callable[[Floats, Floats], bool]) -> int:
    """The first trial since the latest change, or 0. `levels` is (n_trials, n_measures), in time order.

    Each split into earlier and later trials gets a t test on ranks. Ranks need no model of the noise, and one wild
    trial can't move them far. A split counts only if the difference between its two parts `matters`.
    """
    first = 0
    while len(levels) - first >= LEAST_BEFORE + LEAST_AFTER:
        split = _clearest_split(levels[first:])
        if split is None or not matters(levels[first : first + split], levels[first + split :]):
            break
        first += split
    return first


def _clearest_split(levels: Floats) -> int | None:
    n = len(levels)
    ranks = np.array([_centred_ranks(measure) for measure in levels.T])
    spread = (ranks**2).sum(axis=1, keepdims=True)
    before = np.arange(1, n)
    # The share of the ranks' variance that each split explains, which rises with its t.
    explained = (ranks.cumsum(axis=1)[:, :-1] ** 2 / np.maximum(spread, 1)).max(axis=0) * n / (before * (n - before))
    explained[: LEAST_BEFORE - 1] = explained[n - LEAST_AFTER :] = 0
    best = int(explained.argmax())
    return best + 1 if explained[best] >= CRITICAL_T**2 / (CRITICAL_T**2 + n - 2) else None


def _centred_ranks(values: Floats) -> Floats:
    """Equal values share their mean rank."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") - len(values)) / 2
