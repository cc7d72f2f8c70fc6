"""Cutting trials at fixed times or numbers of fixations. A cut at a share of the trial would leak its final length."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Protocol, TypeVar

import numpy as np

from streamgaze.data import Floats, Ints, TrialData, TrialFixation

T = TypeVar("T")

_SECONDS = (0.5, 1, 2, 3, 5, 8, 12, 20, 30, 45, 60, 90, 120, 180, 300, 600, 1200, 3600)
_FIXATIONS = (2, 3, 5, 8, 12, 20, 30, 50, 80, 120, 200, 300, 500, 1000, 3000, 10_000)


@dataclass(frozen=True)
class Cuts:
    """Where trials are cut: in seconds if `timed`, and in fixations otherwise."""

    timed: bool
    at: tuple[float, ...]

    @classmethod
    def of(cls, trials: Sequence[TrialData]) -> "Cuts":
        """The standard cuts, up to the first that nine trials in ten end before. AOI measures can't be cut."""
        if any(trial.measures for trial in trials):
            return cls(False, ())
        timed = all(fixation.end_s is not None for trial in trials for fixation in trial.looks)
        lengths = np.array([trial.looks[-1].end_s if timed else len(trial.looks) for trial in trials if trial.looks])
        steps = _SECONDS if timed else _FIXATIONS
        last = int(np.searchsorted(steps, np.quantile(lengths, 0.9)))
        return cls(timed, tuple(map(float, steps[: last + 1])))

    def before_the_end_of(self, fixations: list[TrialFixation]) -> "Cuts":
        """The cuts at which the trial has fixations still to come."""
        if self.timed and (not fixations or fixations[-1].end_s is None):
            return Cuts(True, ())
        return Cuts(self.timed, self.at[: sum(count < len(fixations) for count in self.counts(fixations))])

    def counts(self, fixations: list[TrialFixation]) -> list[int]:
        """How many fixations are over at each cut."""
        if self.timed:
            return [bisect_right(fixations, cut, key=attrgetter("end_s")) for cut in self.at]
        return [int(min(cut, len(fixations))) for cut in self.at]

    def follow(
        self, fixations: list[TrialFixation], add: Callable[[TrialFixation], object], read: Callable[[], T]
    ) -> list[T]:
        """Feed all the fixations to `add`, and `read` at each cut."""
        readings: list[T] = []
        done = 0
        for count in self.counts(fixations):
            for fixation in fixations[done:count]:
                add(fixation)
            readings.append(readings[-1] if readings and count == done else read())
            done = count
        for fixation in fixations[done:]:
            add(fixation)
        return readings


class Features(Protocol):
    def add(self, fixation: TrialFixation) -> None: ...

    def vector(self) -> Floats: ...


@dataclass(frozen=True)
class Prefixes:
    """A row of features for each distinct prefix of each trial, with its trial's index and its number of fixations."""

    rows: Floats
    trial: Ints
    n_fixations: Ints
    _row_at: Ints  # (n_trials, n_cuts), and -1 before the first fixation

    @classmethod
    def of(cls, trials: Sequence[TrialData], cuts: Cuts, features: Iterable[Features]) -> "Prefixes":
        """`features` has a fresh accumulator for each trial. Every trial gets at least one row."""
        rows, owners, n_fixations, row_at = [], [], [], []
        for index, (trial, accumulator) in enumerate(zip(trials, features, strict=True)):
            counts, done = cuts.counts(trial.looks), 0
            for count in [*counts[:-1], max(counts[-1], 1)]:
                if count > done:
                    for fixation in trial.looks[done:count]:
                        accumulator.add(fixation)
                    rows.append(accumulator.vector())
                    owners.append(index)
                    n_fixations.append(done := count)
                row_at.append(len(rows) - 1 if done else -1)
        return cls(np.array(rows), np.array(owners), np.array(n_fixations), np.reshape(row_at, (len(trials), -1)))

    @property
    def last_rows(self) -> Ints:
        """Each trial's longest prefix."""
        return self._row_at[:, -1]

    def by_cut(self, evidence: Floats) -> Floats:
        """(n_trials, n_cuts, n_labels) from (n_rows, n_labels). A trial that is over keeps its last evidence."""
        return np.where(self._row_at[..., None] < 0, 0, evidence[self._row_at])
