"""A weighted sum of a trial's features, on which the default expertise method and the skill model rest."""

from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from streamgaze.data import Floats, MeasuredAoi
from streamgaze.features.measures import WORDS, AoiMeasuring, MeasurePlan, measures_in
from streamgaze.features.trial import TrialFeatures, Vocabulary, standardised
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
    """A trial is read with the `running` weights and, once it is complete, with the `ended` ones.

    A model of AOI measures has only the second, and one from format 1 only the first.
    """

    vocabulary: Vocabulary | MeasurePlan
    running: Weights | None
    ended: Weights | None
    positions: bool

    def check(self, n_outputs: int) -> None:
        if not (self.ended if isinstance(self.vocabulary, MeasurePlan) else self.running):
            raise ValueError("the weights are missing")
        for weights in filter(None, (self.running, self.ended)):
            weights.check(n_outputs, len(self.vocabulary.names))

    def evidence(self, stimulus: str | None) -> Evidence:
        running, ended = (weights.table(stimulus) if weights else None for weights in (self.running, self.ended))
        if isinstance(self.vocabulary, MeasurePlan):
            assert ended is not None
            return _OfMeasures(self.vocabulary, ended)
        assert running is not None
        return _OfFixations(self.vocabulary, running, ended, self.positions)


class _OfFixations(TrialFeatures, Evidence):
    def __init__(self, vocabulary: Vocabulary, running: Floats, ended: Floats | None, positions: bool) -> None:
        super().__init__(vocabulary)
        self._names, self._table, self._ended = vocabulary.names, running, ended
        self._z, self._sums = np.empty(running.shape[1]), np.empty(len(running) - 2)
        self._needs_aois, self._needs_positions = bool(vocabulary.all_roles), positions

    def end(self) -> None:
        if self._ended is not None:
            super().end()
            self._table = self._ended
            if (completeness := self.completeness()) < 1:
                self._table = np.concatenate([self._ended[:2], completeness * self._ended[2:]])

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


class _OfMeasures(AoiMeasuring, Evidence):
    """It was trained on totals over whole trials, so it says nothing of a running one."""

    def __init__(self, plan: MeasurePlan, table: Floats) -> None:
        super().__init__()
        self._plan, self._table = plan, table
        self._z: Floats = np.zeros(table.shape[1])
        self._given: list[MeasuredAoi] = []
        self._missing: str | None = "the model scores only complete trials"

    def take_measures(self, aois: list[MeasuredAoi]) -> bool:
        self._given = aois
        return True

    def end(self) -> None:
        plan = self._plan
        aois = [aoi for aoi in self._given or self.measured() if aoi.was_seen and aoi.role in plan.roles]
        present = measures_in(aois)
        if not aois:
            self._missing = "no fixation has been in one of the model's AOIs"
        elif lacking := [measure for measure in plan.measures if measure not in present]:
            self._missing = f"the model needs each AOI's {WORDS[lacking[0]]}"
        else:
            self._missing, self._z = None, standardised(plan.vector(aois), self._table[0], self._table[1])

    def missing_evidence(self) -> str | None:
        return self._missing

    def values(self) -> list[float]:
        return (self._table[2:] @ self._z).tolist()

    def parts(self) -> dict[str, list[float]]:
        return strongest_parts(self._plan.names, self._z, (self._table[2:] * self._z).T)


def scales_for_new_stimuli(scales: Floats, stimulus_centres: Floats) -> Floats:
    """On a new stimulus, a feature tells less the more that it varies from one stimulus to the next."""
    return scales + stimulus_centres.var(axis=0) / scales if len(stimulus_centres) else scales


def strongest_parts(names: list[str], departures: NDArray[Any], parts: NDArray[Any]) -> dict[str, list[float]]:
    """Of (n_features, n_outputs) parts, those that most favour one output, named as higher or lower than usual."""
    n_outputs = parts.shape[1]
    leads = n_outputs * np.maximum.reduce(parts, 1) - np.add.reduce(parts, 1) if n_outputs > 1 else np.abs(parts[:, 0])
    strongest = (-leads).argsort(kind="stable")[:N_REASONS]
    chosen = zip(strongest.tolist(), departures[strongest].tolist(), parts.take(strongest, 0).tolist(), strict=True)
    return {f"{names[n]} ({'high' if departure > 0 else 'low'})": part for n, departure, part in chosen}
