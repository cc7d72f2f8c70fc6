"""Trials as counts of steps from one AOI role to the next. Only steps that occur take room."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from streamgaze.gaze import Floats
from streamgaze.looks import Viewing
from streamgaze.models.strategy import START

Indices = NDArray[np.intp]

_PRIOR_STEPS = 3.0  # each row of a chain starts with this many steps, spread evenly over the roles


@dataclass(frozen=True)
class Steps:
    """`counts` is (trials, steps). A step goes from the role `source`, or from START, to the role `target`."""

    roles: list[str]
    source: Indices
    target: Indices
    counts: sparse.csr_matrix

    @classmethod
    def of(cls, viewings: Sequence[Viewing], repeats: bool = True) -> "Steps":
        """Looks outside all AOIs are left out, and so are repeated looks at one role unless `repeats`."""
        roles = sorted({look.role for viewing in viewings for look in viewing.looks if look.role is not None})
        number = {role: n for n, role in enumerate(roles)}
        taken = []
        for trial, viewing in enumerate(viewings):
            last = START
            for role in (number[look.role] for look in viewing.looks if look.role is not None):
                if repeats or role != last:
                    taken.append((trial, last * len(roles) + role))
                last = role
        trials, codes = np.array(taken, dtype=np.intp).reshape(-1, 2).T
        distinct, columns = np.unique(codes, return_inverse=True)
        counts = sparse.csr_matrix((np.ones(len(codes)), (trials, columns)), shape=(len(viewings), len(distinct)))
        source, target = np.divmod(distinct, max(len(roles), 1))
        return cls(roles, source, target, counts)

    def __len__(self) -> int:
        return int(self.counts.shape[0])

    def __getitem__(self, trials: Indices) -> "Steps":
        return replace(self, counts=self.counts[trials])

    @cached_property
    def moves(self) -> "Steps":
        """Without repeats, unless there are only two roles, between which all moves are alike."""
        kept = (self.source != self.target) | (len(self.roles) <= 2)
        return Steps(self.roles, self.source[kept], self.target[kept], self.counts[:, kept])

    def damped(self) -> "Steps":
        """With log2(1 + count) for each count, so that a few long trials can't make a cluster of their own."""
        return replace(self, counts=self.counts.log1p() / np.log(2))

    def matrices(self) -> sparse.csr_matrix:
        """(trials, steps): each trial's row-normalised transition matrix, flattened. A role never left has zeros."""
        cells = self.counts.tocoo()
        leaving = np.asarray((self.counts @ self._by_source.T).tocsr()[cells.row, self.source[cells.col] + 1]).ravel()
        shares = np.where(self.source[cells.col] == START, 0, cells.data / leaving)
        return sparse.csr_matrix((shares, (cells.row, cells.col)), shape=cells.shape)

    def chains(self, memberships: Floats) -> Floats:
        """(steps, clusters): each step's smoothed probability in each cluster, from (trials, clusters) memberships."""
        taken = self._transposed @ memberships
        leaving = (self._by_source @ taken)[self.source + 1]
        return (taken + _PRIOR_STEPS / len(self.roles)) / (leaving + _PRIOR_STEPS)

    @cached_property
    def _by_source(self) -> sparse.csr_matrix:
        count = len(self.source)
        return sparse.csr_matrix((np.ones(count), (self.source + 1, np.arange(count))), (len(self.roles) + 1, count))

    @cached_property
    def _transposed(self) -> sparse.csr_matrix:
        return self.counts.T.tocsr()
