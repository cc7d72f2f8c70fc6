"""Strategies as the centres of transition matrices, after Kucharský et al. (2020), scored while a trial runs."""

from functools import cached_property
from typing import Annotated

from msgspec import Meta

from streamgaze.models.base import softmax
from streamgaze.models.strategy import ChainScorer, Step, StrategyModel


class KMeansModel(StrategyModel, tag="kmeans", kw_only=True):
    """The nearest of `centres` leads. The chains, fitted to the same clusters, serve only for the strategy now.

    The paper has no probabilities. Ours fall with the squared distance, by `sharpness * transitions ** growth`.
    """

    centres: list[list[float]]
    sharpness: Annotated[float, Meta(gt=0)] = 1.0
    growth: Annotated[float, Meta(ge=0, le=1)] = 0.0

    def __post_init__(self) -> None:
        StrategyModel.__post_init__(self)
        if [len(centre) for centre in self.centres] != [len(self.transitions)] * len(self.labels):
            raise ValueError("each label needs a centre with a value for each transition")

    def scorer(self, stimulus: str | None) -> "CentreScorer":
        return CentreScorer(self, stimulus)

    @cached_property
    def squared_lengths(self) -> list[float]:
        return [sum(value * value for value in centre) for centre in self.centres]


class CentreScorer(ChainScorer):
    """`nearness` is minus the squared distance to each centre, up to a constant. A fixation changes one row's part."""

    _model: KMeansModel

    def __init__(self, model: KMeansModel, stimulus: str | None) -> None:
        super().__init__(model, stimulus)
        self._rows: dict[
            str, tuple[int, list[float]]
        ] = {}  # transitions from a role, and the row's product with each centre
        self.nearness = [-length for length in model.squared_lengths]

    def probabilities(self) -> list[float]:
        scale = self._scale()
        return softmax([scale * nearness for nearness in self.nearness])

    def _scale(self) -> float:
        return self._model.sharpness * self.n_transitions**self._model.growth if self._rows else 0.0

    def _step_to(self, role: str | None) -> Step | None:
        source = self._last
        step = super()._step_to(role)
        if source is not None and role in self._model.known_roles and (role != source or self._model.repeats):
            self._add_to_row(source, step.number if step else None)
        return step

    def _add_to_row(self, source: str, number: int | None) -> None:
        count, products = self._rows.get(source) or (0, [0.0] * len(self.nearness))
        for k, centre in enumerate(self._model.centres):
            change = ((0.0 if number is None else centre[number]) - products[k]) / (count + 1)
            products[k] += change
            self.nearness[k] += 2 * change
        self._rows[source] = count + 1, products

    def _parts(self, first: int, second: int) -> dict[int | str, float]:
        ours, theirs, transitions = (
            self._model.centres[first],
            self._model.centres[second],
            self._model.named_transitions,
        )
        return {
            n: 2 * self._scale() * count / self._rows[source][0] * (ours[n] - theirs[n])
            for n, count in self.taken.items()
            if (source := transitions[n][0]) is not None
        }
