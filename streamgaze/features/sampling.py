"""Choosing trials, where comparing every pair of them would take too long."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from streamgaze.features.regions import stimulus_key
from streamgaze.looks import Viewing


def rows_by_stimulus(viewings: Sequence[Viewing]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, viewing in enumerate(viewings):
        rows[stimulus_key(viewing.stimulus)].append(row)
    return dict(sorted(rows.items()))


def spread_over_participants(
    viewings: Sequence[Viewing], rows: Sequence[int], most: int, seed: int | None = 0
) -> list[int]:
    """At most `most` of `rows`, drawn at random so that nobody gives a second trial before everybody gave a first."""
    taken: Counter[str] = Counter()
    turns = {}
    for row in np.random.default_rng(seed).permutation(rows).tolist():
        turns[row] = taken[viewings[row].participant]
        taken[viewings[row].participant] += 1
    return sorted(sorted(turns, key=turns.__getitem__)[:most])
