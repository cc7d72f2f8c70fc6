"""Strategies by k-means."""

from typing import Any

from streamgaze.data import Floats
from streamgaze.errors import TrainingError
from streamgaze.models.kmeans import KMeansModel
from streamgaze.models.strategy import StrategyModel
from streamgaze.training.strategy import Strategies, clusters
from streamgaze.training.strategy.calibration import EarlyScores
from streamgaze.training.strategy.playing import HeldOut
from streamgaze.training.strategy.transition_counts import TransitionCounts


class KMeansStrategies(Strategies):
    """K-means on transition matrices: Kucharský et al. (2020), Journal of Eye Movement Research 13(1)."""

    _find = staticmethod(clusters.kmeans_clusters)

    def _asked(self, counts: TransitionCounts, n_given: int) -> int | None:
        if self.given:
            raise TrainingError(
                "K-means can't be given a variable. Use --method markov, or train on one of its values."
            )
        return super()._asked(counts, n_given)

    def _model(self, counts: TransitionCounts, memberships: Floats) -> StrategyModel:
        return KMeansModel(
            **self._fields(counts, memberships), centres=clusters.centres(counts, memberships).T.tolist()
        )

    def _calibration(self, held_out: HeldOut) -> dict[str, Any]:
        sharpness, growth = EarlyScores.of(held_out, lambda scorer: scorer.nearness).scale(
            20.0, (0.0, 0.25, 0.5, 0.75, 1.0)
        )
        return {**super()._calibration(held_out), "sharpness": sharpness, "growth": growth}
