"""Learner profiles, live: how likely a learner's true hit and false-alarm rates lie in each profile's territory."""

from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from streamgaze.data import Floats
from streamgaze.features.responses import COUNTS
from streamgaze.models.base import ResponseModel, Validation
from streamgaze.settings.base import Positive

Space = Literal["characteristics", "components", "roc"]

_LEAST_OF_EACH = 5


class LearnersValidation(Validation, kw_only=True):
    """`baseline` is the range of silhouettes that nine in ten samples of one crowd without types get."""

    n_participants: int
    silhouette: float
    baseline: tuple[float, float]
    p_value: float


class LearnersModel(ResponseModel, tag="learners", kw_only=True):
    """`territory` is ROC space in square cells, each with the digit of the profile whose centre is nearest.

    Its rows go up in hit rate, and its columns in false-alarm rate. The priors are the Beta distributions of the two
    rates among the learners that it was trained on.
    """

    validation: LearnersValidation
    space: Space
    territory: Annotated[list[Annotated[str, Meta(pattern="^[0-9]+$")]], Meta(min_length=1)]
    hit_prior: tuple[Positive, Positive]
    false_alarm_prior: tuple[Positive, Positive]

    def __post_init__(self) -> None:
        ResponseModel.__post_init__(self)
        if {len(row) for row in self.territory} != {len(self.territory)}:
            raise ValueError("the territory isn't square")
        if int(max(map(max, self.territory))) >= len(self.labels):
            raise ValueError("the territory has a profile without a label")

    @cached_property
    def _cells(self) -> Floats:
        """(profiles, hit rates, false-alarm rates), with 1 in a profile's own cells."""
        digits = np.array([list(map(int, row)) for row in self.territory])
        return (digits == np.arange(len(self.labels))[:, None, None]).astype(np.float64)

    @cached_property
    def _log_rates(self) -> Floats:
        rates = cell_rates(len(self.territory))
        return np.log([rates, 1 - rates])

    @cached_property
    def _prior_mass(self) -> Floats:
        return np.maximum(self._mass(0, 0, 0, 0), 1e-300)

    def _mass(self, hits: float, misses: float, false_alarms: float, correct_rejections: float) -> Floats:
        shapes = np.add([[hits, misses], [false_alarms, correct_rejections]], [self.hit_prior, self.false_alarm_prior])
        logs = (shapes - 1) @ self._log_rates
        hit_weights, false_alarm_weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        return self._cells @ false_alarm_weights @ hit_weights

    def probabilities(self, measures: dict[str, float | None], n_responses: int) -> list[float]:
        likelihoods = self._mass(*(measures[name] or 0 for name in COUNTS)) / self._prior_mass
        return (likelihoods / likelihoods.sum()).tolist()

    def missing_evidence(self, measures: dict[str, float | None], n_responses: int) -> str | None:
        signals = (measures["hits"] or 0) + (measures["misses"] or 0)
        if min(signals, n_responses - signals) < _LEAST_OF_EACH:
            return f"it takes {_LEAST_OF_EACH} responses to signals and {_LEAST_OF_EACH} to lures"
        return None

    def check_inputs(self) -> list[Any]:
        tables = [(1, 0, 0, 0), (8, 2, 3, 7), (20, 25, 10, 35)]
        return [{"measures": dict(zip(COUNTS, table, strict=True)), "n_responses": sum(table)} for table in tables]


def cell_rates(size: int) -> Floats:
    """The rate at the middle of each of a territory's rows or columns."""
    return (np.arange(size) + 0.5) / size
