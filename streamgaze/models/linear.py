"""A weighted sum of a trial's features, on which the default expertise method and the skill model rest."""

from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from streamgaze.data import Floats
from streamgaze.features.trial import TrialFeatures, Vocabulary
from streamgaze.models.base import N_REASONS
from streamgaze.models.calibrated import Evidence
from streamgaze.record.stimuli import for_stimulus


class Weights(Struct, dict=True):
    """`weights` has a row for each output. A stimulus in `stimulus_centres` is judged against what is typical of it."""

    centres: list[float]
    stimulus_centres: dict[str, list[float]]
    scales: list[float]
    weights: list[list[float]]

    def check(self, n_outputs: int, n_features: int) -> None:
        rows = [self.centres, self.scales, *self.weights, *self.stimulus_centres.values()]
        if len(self.weights) != n_outputs or any(len(row) != n_features for row in rows):
            raise ValueError("the weights, centres and scales don't match the labels and features")
        if not min(self.scales) > 0:
            raise ValueError("a scale isn't above 0")

    def table(self, stimulus: str | None) -> Floats:
        """The centres, the scales and the weights, as rows."""
        by_stimulus, general = self._tables
        own = for_stimulus(by_stimulus, stimulus)
        return general if own is None else own

    @cached_property
    def _tables(self) -> tuple[dict[str, Floats], Floats]:
        scales, own = np.array(self.scales), self.stimulus_centres
        by_stimulus = {name: np.array([centres, scales, *self.weights], dtype=float) for name, centres in own.items()}
        wider = scales_for_new_stimuli(scales, np.array(list(own.values())))
        return by_stimulus, np.array([self.centres, wider, *self.weights], dtype=float)


class Linear(Struct, kw_only=True):
    """A trial is read with the `running` weights and, once it is complete, with the `ended` ones."""

    vocabulary: Vocabulary
    running: Weights
    ended: Weights | None
    positions: bool

    def check(self, n_outputs: int) -> None:
        for weights in filter(None, (self.running, self.ended)):
            weights.check(n_outputs, len(self.vocabulary.names))

    def evidence(self, stimulus: str | None) -> Evidence:
        return _OfFixations(self, stimulus)


class _OfFixations(TrialFeatures, Evidence):
    def __init__(self, linear: Linear, stimulus: str | None) -> None:
        super().__init__(linear.vocabulary)
        self._names, self._table = linear.vocabulary.names, linear.running.table(stimulus)
        self._ended = linear.ended.table(stimulus) if linear.ended else None
        self._z, self._sums = np.empty(self._table.shape[1]), np.empty(len(self._table) - 2)
        self._needs_aois, self._needs_positions = bool(linear.vocabulary.all_roles), linear.positions

    def end(self) -> None:
        if self._ended is not None:
            super().end()
            self._table = self._ended.copy()
            self._table[2:] *= self.completeness()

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


def scales_for_new_stimuli(scales: Floats, stimulus_centres: Floats) -> Floats:
    """On a new stimulus, a feature tells less the more that it varies from one stimulus to the next."""
    return scales + stimulus_centres.var(axis=0) / scales if len(stimulus_centres) else scales


def strongest_parts(names: list[str], departures: NDArray[Any], parts: NDArray[Any]) -> dict[str, list[float]]:
    """The largest of (n_features, n_outputs) parts, each named as higher or lower than is typical."""
    sizes = np.ptp(parts, axis=1) if parts.shape[1] > 1 else np.abs(parts[:, 0])
    strongest = (-sizes).argsort(kind="stable")[: 2 * N_REASONS]
    chosen = zip(strongest.tolist(), departures[strongest].tolist(), parts[strongest].tolist(), strict=True)
    return {f"{names[n]} ({'high' if departure > 0 else 'low'})": part for n, departure, part in chosen}
