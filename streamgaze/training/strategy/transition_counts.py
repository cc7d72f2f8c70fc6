"""Trials as counts of transitions from one AOI role to the next. Only transitions that occur take room."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from streamgaze.data import Floats, Ints, TrialData
from streamgaze.models.strategy import START

_PRIOR_TRANSITIONS = 3.0  # each row of a chain starts with this many transitions, spread evenly over the roles


@dataclass(frozen=True)
class TransitionCounts:
    """`table` is (trials, transitions). Each goes from the role `source`, or from START, to the role `target`."""

    roles: list[str]
    source: Ints
    target: Ints
    table: sparse.csr_matrix

    @classmethod
    def of(cls, trials: Sequence[TrialData], repeats: bool = True) -> "TransitionCounts":
        """Fixations outside all AOIs are left out, and so are repeated fixations at one role unless `repeats`."""
        roles = sorted({fixation.role for trial in trials for fixation in trial.looks if fixation.role is not None})
        number = {role: n for n, role in enumerate(roles)}
        taken = []
        for row, trial in enumerate(trials):
            last = START
            for role in (number[fixation.role] for fixation in trial.looks if fixation.role is not None):
                if repeats or role != last:
                    taken.append((row, last * len(roles) + role))
                last = role
        rows, codes = np.array(taken, dtype=np.intp).reshape(-1, 2).T
        distinct, columns = np.unique(codes, return_inverse=True)
        counts = sparse.csr_matrix((np.ones(len(codes)), (rows, columns)), shape=(len(trials), len(distinct)))
        source, target = np.divmod(distinct, max(len(roles), 1))
        return cls(roles, source, target, counts)

    def __len__(self) -> int:
        return int(self.table.shape[0])

    def __getitem__(self, trials: Ints) -> "TransitionCounts":
        return replace(self, table=self.table[trials])

    @cached_property
    def without_repeats(self) -> "TransitionCounts":
        """Without repeats, unless there are only two roles, between which all transitions are alike."""
        kept = (self.source != self.target) | (len(self.roles) <= 2)
        return TransitionCounts(self.roles, self.source[kept], self.target[kept], self.table[:, kept])

    def damped(self) -> "TransitionCounts":
        """With log2(1 + count) for each count, so that a few long trials can't make a cluster of their own."""
        return replace(self, table=self.table.log1p() / np.log(2))

    def matrices(self) -> sparse.csr_matrix:
        """(trials, transitions): each trial's row-normalised transition matrix, flattened."""
        cells = self.table.tocoo()
        leaving = np.asarray((self.table @ self._by_source.T).tocsr()[cells.row, self.source[cells.col] + 1]).ravel()
        shares = np.where(self.source[cells.col] == START, 0, cells.data / leaving)
        return sparse.csr_matrix((shares, (cells.row, cells.col)), shape=cells.shape)

    def chains(self, memberships: Floats) -> Floats:
        """Each transition's smoothed probability in each cluster, given (trials, clusters) memberships."""
        taken = self._transposed @ memberships
        leaving = (self._by_source @ taken)[self.source + 1]
        return (taken + _PRIOR_TRANSITIONS / len(self.roles)) / (leaving + _PRIOR_TRANSITIONS)

    @cached_property
    def _by_source(self) -> sparse.csr_matrix:
        count = len(self.source)
        return sparse.csr_matrix((np.ones(count), (self.source + 1, np.arange(count))), (len(self.roles) + 1, count))

    @cached_property
    def _transposed(self) -> sparse.csr_matrix:
        return self.table.T.tocsr()
