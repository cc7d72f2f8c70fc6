"""The default expertise method, live: a linear model over the features of the trial so far."""

from functools import cached_property
from typing import Any

import numpy as np

from streamgaze.features.regions import stimulus_key
from streamgaze.features.trial import Floats, TrialFeatures, Vocabulary, standardised
from streamgaze.models.expertise import Evidence, ExpertiseModel, strongest_parts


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
        return _Linear(self.vocabulary, self._tables.get(stimulus_key(stimulus), self._tables[None]))

    @cached_property
    def _tables(self) -> dict[str | None, Floats]:
        centres = [(None, self.centres), *self.stimulus_centres.items()]
        return {stimulus: np.array([row, self.scales, *self.weights], dtype=float) for stimulus, row in centres}


class _Linear(TrialFeatures, Evidence):
    def __init__(self, vocabulary: Vocabulary, table: Floats) -> None:
        super().__init__(vocabulary)
        self._names, self._table = vocabulary.names, table

    def values(self) -> list[float]:
        return self.weighed(self._table)

    def parts(self) -> dict[str, list[float]]:
        z = standardised(self.vector(), self._table[0], self._table[1])
        return strongest_parts(self._names, z, self._table[2:].T * z[:, None])
