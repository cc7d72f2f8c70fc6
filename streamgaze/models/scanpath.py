"""The `scanpath` method, live: align with reference scanpaths, find a place on their map, and ask a small network."""

import math
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from streamgaze.data import Floats, TrialFixation
from streamgaze.features.scanpath import Aligner, Alignment, References
from streamgaze.models.credit import CreditedEvidence
from streamgaze.models.expertise import ExpertiseModel
from streamgaze.record.stimuli import for_stimulus

_MOST_WAITING = 256


class ScanpathMap(Struct, kw_only=True, dict=True):
    """One stimulus. `saccades`, `groups` (label indexes) and `points` describe its references.

    Distances d to them lie at `offset + d**2 @ projection`, and the network takes that place.
    """

    alignment: Alignment
    saccades: list[Annotated[list[float], Meta(min_length=1)]]
    groups: list[int]
    points: list[list[float]]
    projection: list[list[float]]
    offset: list[float]
    hidden_weights: list[list[float]]
    hidden_biases: list[float]
    output_weights: list[list[float]]
    output_biases: list[float]

    @cached_property
    def references(self) -> References:
        return References(self.saccades, self.alignment)

    @cached_property
    def _layers(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Placing is linear, so it folds into the hidden layer."""
        hidden = np.array(self.hidden_weights)
        biases = self.offset @ hidden + self.hidden_biases
        return self.projection @ hidden, biases, np.array(self.output_weights), np.array(self.output_biases)

    def logits(self, distances: Floats) -> Floats:
        weights, biases, output_weights, output_biases = self._layers
        return np.tanh(distances**2 @ weights + biases) @ output_weights + output_biases


class ScanpathModel(ExpertiseModel, tag="scanpath", kw_only=True):
    maps: dict[str, ScanpathMap]

    def __post_init__(self) -> None:
        ExpertiseModel.__post_init__(self)
        for known in self.maps.values():
            if known.logits(np.zeros(len(known.references.starts) - 1)).shape != (len(self.labels),):
                raise ValueError("a network needs an output for each label")

    @property
    def uses_positions(self) -> bool:
        return True

    def check_stimulus(self) -> str | None:
        return next(iter(self.maps), None)

    def evidence(self, stimulus: str | None, earlier: Any = None) -> "_ScanpathEvidence":
        return _ScanpathEvidence(len(self.labels), for_stimulus(self.maps, stimulus))


class _ScanpathEvidence(CreditedEvidence):
    """A live trial never knows that it is over, so it is always matched to the best beginning of each reference."""

    def __init__(self, n_labels: int, known: ScanpathMap | None) -> None:
        super().__init__(n_labels)
        self._map = known
        self._aligner = known and Aligner(known.references)
        self._last: tuple[float, float] | None = None
        self._waiting: list[tuple[float, float]] = []

    def add(self, fixation: TrialFixation) -> None:
        if self._map is None or fixation.x is None or fixation.y is None:
            return
        if self._last:
            self.step(_kind(fixation.x - self._last[0], fixation.y - self._last[1], self._map.alignment.merge_length))
        self._last = fixation.x, fixation.y
        self._waiting.append(self._last)
        if len(self._waiting) >= _MOST_WAITING:
            self.values()

    def measure(self) -> Floats:
        assert self._map and self._aligner
        self._aligner.add(np.array(self._waiting))
        self._waiting.clear()
        return self._map.logits(self._aligner.prefix)

    def missing_evidence(self) -> str | None:
        if self._map is None:
            return "the model has no reference scanpaths for this stimulus"
        return None if self.n_steps else "there is no saccade yet"


def _kind(right: float, down: float, short: float) -> str:
    sideways = abs(right) >= abs(down)
    way = ("rightward" if right > 0 else "leftward") if sideways else ("downward" if down > 0 else "upward")
    return f"{'short' if math.hypot(right, down) < short else 'long'} {way} saccades"
