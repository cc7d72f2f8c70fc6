"""Choosing trials, where comparing every pair of them would take too long."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from streamgaze.data import TrialData
from streamgaze.features.regions import stimulus_key


def rows_by_stimulus(trials: Sequence[TrialData]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, trial in enumerate(trials):
        rows[stimulus_key(trial.stimulus)].append(row)
    return dict(sorted(rows.items()))


def spread_over_participants(
    trials: Sequence[TrialData], rows: Sequence[int], most: int, seed: int | None = 0
) -> list[int]:
    """At most `most` of `rows`, drawn at random so that nobody gives a second trial before everybody gave a first."""
    taken: Counter[str] = Counter()
    turns = {}
    for row in np.random.default_rng(seed).permutation(rows).tolist():
        turns[row] = taken[trials[row].participant]
        taken[trials[row].participant] += 1
    return sorted(sorted(turns, key=turns.__getitem__)[:most])
