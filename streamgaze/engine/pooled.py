"""A participant's pools, from which a trial can be taken out again."""

from collections import deque
from collections.abc import Callable
from copy import deepcopy
from typing import Any

_REVISABLE = 1000  # how many of the latest trials; an endless session must not keep them all

Scorers = list[Any]  # one for each pool, or None where a model saw too little


class PooledTrials:
    """A pool only adds up, so it is built again without the trials that are left out."""

    def __init__(self, new_pools: Callable[[], list[Any]]) -> None:
        self.pools, self._settled = new_pools(), new_pools()
        self._recent: deque[tuple[str, Scorers]] = deque()
        self._left_out: set[str] = set()

    def add(self, trial: str, scorers: Scorers) -> None:
        self._recent.append((trial, scorers))
        self._add(self.pools, trial, scorers)
        if len(self._recent) > _REVISABLE:
            self._add(self._settled, *self._recent.popleft())

    def add_earlier(self, number: int, trials: list[list[float]]) -> None:
        """Give one pool the trials of earlier sessions."""
        for pools in self.pools, self._settled:
            pools[number].add_earlier(trials)

    def leave_out(self, trial: str, is_left_out: bool) -> None:
        self._left_out = self._left_out | {trial} if is_left_out else self._left_out - {trial}
        self.pools = deepcopy(self._settled)
        for each in self._recent:
            self._add(self.pools, *each)

    def _add(self, pools: list[Any], trial: str, scorers: Scorers) -> None:
        for pool, scorer in zip(pools, scorers, strict=True):
            if scorer is not None and trial not in self._left_out:
                pool.add(scorer)
