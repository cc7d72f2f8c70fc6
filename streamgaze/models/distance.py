"""The `distance` method, live: the spatial and temporal distances from a running trial to each group's references."""

from functools import cached_property
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from streamgaze.data import Floats, TrialFixation
from streamgaze.features.graphs import Graphs, GraphSettings, Stop, Walk, stops_of
from streamgaze.models.credit import CreditedEvidence
from streamgaze.models.expertise import ExpertiseModel
from streamgaze.record.stimuli import for_stimulus


class ReferenceSet(Struct, kw_only=True, dict=True):
    """Reference sequences and their `groups`, as label indexes.

    `weights` bring the spatial and the temporal distance to one scale. `radii` holds half of each group's mean
    distance within itself, without which a tight group would be nearer to everyone.
    """

    settings: GraphSettings
    sequences: list[Annotated[list[Stop], Meta(min_length=1)]]
    groups: list[int]
    weights: tuple[float, float]
    radii: list[float]

    @cached_property
    def graphs(self) -> Graphs:
        return Graphs(self.sequences, self.settings)

    @cached_property
    def _averaging(self) -> Floats:
        members = np.eye(len(self.radii))[self.groups]
        return members / members.sum(axis=0)

    def nearness(self, walk: Walk) -> Floats:
        spatial, temporal = walk.distances()
        return self.radii - (self.weights[0] * spatial + self.weights[1] * temporal) @ self._averaging


class DistanceModel(ExpertiseModel, tag="distance", kw_only=True):
    """A stimulus without references of its own is compared with `pooled`, which mixes all stimuli."""

    by_stimulus: dict[str, ReferenceSet]
    pooled: ReferenceSet | None = None

    def __post_init__(self) -> None:
        ExpertiseModel.__post_init__(self)
        every = set(range(len(self.labels)))
        for known in self._sets():
            if (
                set(known.groups) != every
                or len(known.groups) != len(known.sequences)
                or len(known.radii) != len(every)
            ):
                raise ValueError("every label needs references and a radius, and every reference a label")

    def _sets(self) -> list[ReferenceSet]:
        return [*self.by_stimulus.values(), *filter(None, [self.pooled])]

    def check_stimulus(self) -> str | None:
        return next(iter(self.by_stimulus), None)

    def check_output(self, given: Any) -> list[float]:
        for known in self._sets():
            _ = known.graphs  # the engine warms up through here, so that no trial's start has to build them
        return ExpertiseModel.check_output(self, given)

    def evidence(self, stimulus: str | None, earlier: Any = None) -> "_DistanceEvidence":
        return _DistanceEvidence(len(self.labels), for_stimulus(self.by_stimulus, stimulus) or self.pooled)


class _DistanceEvidence(CreditedEvidence):
    def __init__(self, n_labels: int, known: ReferenceSet | None) -> None:
        super().__init__(n_labels)
        self._known = known
        self._walk = known and Walk(known.graphs)
        self._last: str | None = None

    def add(self, fixation: TrialFixation) -> None:
        if self._known and self._walk:
            for node, dwell in stops_of([fixation], self._known.settings.match):
                if self._walk.add(node, dwell):
                    self.step(f"starting at {node}" if self._last is None else f"{self._last} → {node}")
                    self._last = node

    def measure(self) -> Floats:
        assert self._known and self._walk
        return self._known.nearness(self._walk)

    def missing_evidence(self) -> str | None:
        if self._known is None:
            return "the model has no references for this stimulus"
        return None if self.n_steps else "no fixation has been in an AOI that the model knows"
