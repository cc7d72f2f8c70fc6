"""Fixation count and mean duration per region, and their normalisations (Kołodziej et al., 2018).

The paper's trials all last 15 s. A running trial has no fixed length, so counts are per second seen here (per fixation
for a bare sequence), and Z2 and Z3 use what has been seen so far.
"""

from functools import cached_property
from typing import Literal

import numpy as np
from msgspec import Struct

from streamgaze.data import Floats, TrialFixation

Normalisation = Literal["z0", "z1", "z2", "z3"]


class RegionPlan(Struct, frozen=True, dict=True):
    """Z0 leaves features as they are. The others take z-scores of the counts, and of the durations, over all regions.

    Z1 takes them among all training data, whose moments are `overall`; Z2 in the participant's trials; Z3 in this one.
    """

    roles: list[str]
    timed: bool
    normalisation: Normalisation
    overall: list[list[float]]

    @cached_property
    def names(self) -> list[str]:
        return [f"{measure} in {role}" for measure in ("fixations", "fixation duration") for role in self.roles]

    @cached_property
    def slots(self) -> dict[str | None, int]:
        return {role: slot for slot, role in enumerate(self.roles)}


class RegionUse:
    """`earlier` is what the participant's last trial carried."""

    def __init__(self, plan: RegionPlan, earlier: Floats | None = None) -> None:
        self._plan = plan
        self._earlier = np.zeros((3, 2)) if earlier is None else earlier
        self._counts, self._dwell_s = [0] * len(plan.roles), [0.0] * len(plan.roles)
        self._seen = 0.0
        self.n_inside = 0

    def add(self, fixation: TrialFixation) -> None:
        duration_s = 0.0
        if not self._plan.timed:
            self._seen += 1
        elif fixation.onset_s is not None and fixation.duration_s is not None:
            duration_s, self._seen = fixation.duration_s, fixation.onset_s + fixation.duration_s
        if (slot := self._plan.slots.get(fixation.role)) is not None:
            self._counts[slot] += 1
            self._dwell_s[slot] += duration_s
            self.n_inside += 1

    def vector(self) -> Floats:
        """In the order of the plan's names. A region not looked at yet has the mean duration of the others."""
        measures = self._measures()
        if self._plan.normalisation == "z0":
            return measures.ravel()
        if self._plan.normalisation == "z1":
            n, total, squares = np.array(self._plan.overall)
        else:
            n, total, squares = self.carried() if self._plan.normalisation == "z2" else moments(measures)
        mean = total / n
        variance = squares / n - mean**2
        sd = np.sqrt(np.where(variance > 1e-12, variance, 1))
        return ((measures - mean[:, None]) / sd[:, None]).ravel()

    def carried(self) -> Floats:
        """The moments of the participant's trials, this one included."""
        return self._earlier + moments(self._measures()) if self.n_inside or not self._earlier.any() else self._earlier

    def _measures(self) -> Floats:
        counts = np.array(self._counts)
        durations_s = np.full(len(counts), sum(self._dwell_s) / (self.n_inside or 1))
        np.divide(self._dwell_s, counts, out=durations_s, where=counts > 0)
        return np.array([counts / (self._seen or 1), durations_s])


def moments(measures: Floats) -> Floats:
    """The number, sum and sum of squares of each row of (2, n) counts and durations, as (3, 2)."""
    return np.array([[measures.shape[1]] * 2, measures.sum(axis=1), (measures**2).sum(axis=1)])
