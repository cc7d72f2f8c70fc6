"""The default expertise method, live: a linear model over the features of the trial so far."""

from functools import cached_property
from typing import Any

import numpy as np

from streamgaze.data import Floats
from streamgaze.features.trial import TrialFeatures, Vocabulary
from streamgaze.models.expertise import Evidence, ExpertiseModel, strongest_parts
from streamgaze.record.stimuli import for_stimulus


class LogisticModel(ExpertiseModel, tag="logistic", kw_only=True):
    """`weights` has a row for each label. A stimulus in `stimulus_centres` is judged against what is typical of it."""

    vocabulary: Vocabulary
    centres: list[float]
    stimulus_centres: dict[str, list[float]]
    scales: list[float]
    weights: list[list[float]]
    positions: bool

    def __post_init__(self) -> None:
        ExpertiseModel.__post_init__(self)
        rows = [self.centres, self.scales, *self.weights, *self.stimulus_centres.values()]
        if len(self.weights) != len(self.labels) or any(len(row) != len(self.vocabulary.names) for row in rows):
            raise ValueError("the weights, centres and scales don't match the labels and features")
        if not min(self.scales) > 0:
            raise ValueError("a scale isn't above 0")

    @property
    def uses_positions(self) -> bool:
        return self.positions

    def evidence(self, stimulus: str | None, earlier: Any = None) -> Evidence:
        by_stimulus, general = self._tables
        own = for_stimulus(by_stimulus, stimulus)
        return _Linear(self, general if own is None else own)

    @cached_property
    def _tables(self) -> tuple[dict[str, Floats], Floats]:
        scales, own = np.array(self.scales), self.stimulus_centres
        # On a new stimulus, a feature tells less the more that it varies from one stimulus to the next.
        wider = scales + np.var(list(own.values()), axis=0) / scales if own else scales
        by_stimulus = {name: np.array([centres, scales, *self.weights], dtype=float) for name, centres in own.items()}
        return by_stimulus, np.array([self.centres, wider, *self.weights], dtype=float)


class _Linear(TrialFeatures, Evidence):
    def __init__(self, model: LogisticModel, table: Floats) -> None:
        super().__init__(model.vocabulary)
        self._names, self._table = model.vocabulary.names, table
        self._z, self._sums = np.empty(table.shape[1]), np.empty(len(table) - 2)
        self._needs_aois, self._needs_positions = bool(model.roles), model.positions

    def missing_evidence(self) -> str | None:
        if self._needs_aois and not self._visited:
            return "no fixation has been in an AOI"
        return "the model needs fixations with positions" if self._needs_positions and not self.placed else None

    def values(self) -> list[float]:
        self.weigh(self._table, self._z, self._sums)
        return self._sums.tolist()

    def parts(self) -> dict[str, list[float]]:
        self.values()
        return strongest_parts(self._names, self._z, (self._table[2:] * self._z).T)
