"""Trials as counts of transitions from one AOI role to the next. Only transitions that occur take room."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from streamgaze.data import Floats, Ints, TrialData
from streamgaze.models.strategy import START, level_of

_PRIOR_TRANSITIONS = 3.0  # each row of a chain starts with this many transitions, spread evenly over the roles
_PRIOR_AT_A_LEVEL = 30.0  # and each row at one level with this many, spread as the other levels suggest


@dataclass(frozen=True)
class TransitionCounts:
    """`table` is (trials, transitions). Each goes from the role `source`, or from START, to the role `target`.

    `level` is each trial's place in `levels`: the values of the variables that the chains are given.
    """

    roles: list[str]
    source: Ints
    target: Ints
    table: sparse.csr_matrix
    levels: list[str]
    level: Ints

    @classmethod
    def of(cls, trials: Sequence[TrialData], repeats: bool = True, given: Sequence[str] = ()) -> "TransitionCounts":
        """Fixations outside all AOIs are left out, and so are repeated fixations at one role unless `repeats`."""
        roles = sorted({fixation.role for trial in trials for fixation in trial.looks if fixation.role is not None})
        rows, codes = _taken(trials, roles, repeats)
        distinct, columns = np.unique(codes, return_inverse=True)
        counts = sparse.csr_matrix((np.ones(len(codes)), (rows, columns)), shape=(len(trials), len(distinct)))
        source, target = np.divmod(distinct, max(len(roles), 1))
        texts = [level_of(list(given), trial.stimulus, trial.info.variables) or "" for trial in trials]
        levels, level = np.unique(np.array(texts, dtype=str), return_inverse=True)
        return cls(roles, source, target, counts, levels.tolist(), level)

    def counted_in(self, trials: Sequence[TrialData], repeats: bool, level: Ints) -> "TransitionCounts":
        """The counts of parts of these trials, in the same columns."""
        rows, codes = _taken(trials, self.roles, repeats)
        columns = np.searchsorted(self.source * len(self.roles) + self.target, codes)
        table = sparse.csr_matrix((np.ones(len(codes)), (rows, columns)), shape=(len(trials), len(self.source)))
        return replace(self, table=table, level=level)

    def __len__(self) -> int:
        return int(self.table.shape[0])

    def __getitem__(self, trials: Ints) -> "TransitionCounts":
        return replace(self, table=self.table[trials], level=self.level[trials])

    @cached_property
    def without_repeats(self) -> "TransitionCounts":
        """Without repeats, unless there are only two roles, between which all transitions are alike."""
        kept = (self.source != self.target) | (len(self.roles) <= 2)
        return replace(self, source=self.source[kept], target=self.target[kept], table=self.table[:, kept])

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
        return (taken + _PRIOR_TRANSITIONS / max(len(self.roles), 1)) / (leaving + _PRIOR_TRANSITIONS)

    def chains_given(self, memberships: Floats, tied: bool = False) -> Floats:
        """(levels, transitions, clusters): the chains at each level.

        A cluster is expected to depart from the common chain alike at all levels. That makes it the same cluster at
        each, and fills in for a level with few trials. Unless `tied`, a level's own transitions outweigh that.
        """
        chains, n_levels = self.chains(memberships), len(self.levels)
        if n_levels == 1 or not len(chains):
            return np.repeat(chains[None], n_levels, axis=0)
        # With the transitions first, so that sums over a source's transitions are one product.
        taken = (self.by_level.T @ memberships).reshape(n_levels, len(self.source), -1).transpose(1, 0, 2)
        common = self.chains(memberships.sum(axis=1, keepdims=True))[:, None]
        at_level = self._smoothed(taken.sum(axis=2, keepdims=True), common)
        expected = at_level * chains[:, None] / common
        expected *= self._row_sums(chains[:, None]) / self._row_sums(expected)
        return (expected if tied else self._smoothed(taken, expected)).transpose(1, 0, 2)

    @cached_property
    def by_level(self) -> sparse.csr_matrix:
        """(trials, levels * transitions): the table, with each trial's counts in the columns of its level."""
        table, width = self.table, len(self.source)
        columns = table.indices + width * np.repeat(self.level, np.diff(table.indptr))
        return sparse.csr_matrix((table.data, columns, table.indptr), shape=(len(self), width * len(self.levels)))

    def _smoothed(self, taken: Floats, expected: Floats) -> Floats:
        return (taken + _PRIOR_AT_A_LEVEL * expected) / (self._row_sums(taken) + _PRIOR_AT_A_LEVEL)

    def _row_sums(self, values: Floats) -> Floats:
        """For each transition, the sum over all that have its source."""
        return (self._by_source @ values.reshape(len(values), -1))[self.source + 1].reshape(values.shape)

    @cached_property
    def _by_source(self) -> sparse.csr_matrix:
        count = len(self.source)
        return sparse.csr_matrix((np.ones(count), (self.source + 1, np.arange(count))), (len(self.roles) + 1, count))

    @cached_property
    def _transposed(self) -> sparse.csr_matrix:
        return self.table.T.tocsr()


def _taken(trials: Sequence[TrialData], roles: list[str], repeats: bool) -> Ints:
    """(2, transitions taken): the place of each one's trial, and one number for its source and target."""
    number = {role: n for n, role in enumerate(roles)}
    taken = []
    for row, trial in enumerate(trials):
        last = START
        for role in (number[fixation.role] for fixation in trial.looks if fixation.role is not None):
            if repeats or role != last:
                taken.append((row, last * len(roles) + role))
            last = role
    return np.array(taken, dtype=np.intp).reshape(-1, 2).T
