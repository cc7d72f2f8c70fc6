"""Where a participant's trials stopped being like their earlier ones."""

from collections.abc import Callable

from streamgaze._util.compiling import kernel
from streamgaze.data import Floats
from streamgaze.detection.jit import OPTIONS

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
        if not split or not matters(levels[first : first + split], levels[first + split :]):
            break
        first += split
    return first


@kernel(**OPTIONS | {"fastmath": False})
def _clearest_split(levels: Floats) -> int:
    """How many trials come before it, or 0 if no split passes the test."""
    n, n_measures = levels.shape
    # Splits are compared by the share of the ranks' variance that they explain, which rises with their t.
    best, most_explained = 0, CRITICAL_T * CRITICAL_T / (CRITICAL_T * CRITICAL_T + n - 2)
    for measure in range(n_measures):
        split, most, total, spread = 0, 0.0, 0, 0
        for trial in range(n):
            rank, level = 0, levels[trial, measure]  # twice its distance from the middle rank, which equal levels share
            for other in range(n):
                rank += (levels[other, measure] < level) - (levels[other, measure] > level)
            total, spread, before = total + rank, spread + rank * rank, trial + 1
            if LEAST_BEFORE <= before <= n - LEAST_AFTER and total * total / (before * (n - before)) > most:
                split, most = before, total * total / (before * (n - before))
        if split and most * n / spread > most_explained:
            best, most_explained = split, most * n / spread
    return best
