"""Learner profiles from yes/no responses: the three clusterings of doi:10.3758/s13428-023-02208-z.

K-means starts from Ward's clusters. Their silhouette must beat, at p ≤ .05, those of 199 samples of one crowd without
types. Live, a profile's probability is how likely the learner's true rates lie nearest its centre in ROC space, given
the counts so far and the spread in training.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from streamgaze._util.parallel import in_parallel
from streamgaze.commands import Respond
from streamgaze.data import Floats, Ints
from streamgaze.errors import TrainingError
from streamgaze.features.responses import CHARACTERISTICS, COUNTS, MEASURES, Responses, signal_detection
from streamgaze.models.learners import LearnersModel, LearnersValidation, Space, cell_rates
from streamgaze.training.one_crowd import samples_of_one_crowd
from streamgaze.training.ward import separations, varimax_components, ward_kmeans

LEAST_PARTICIPANTS = 8
_TERRITORY_CELLS = 100
_MOST_FOR_BASELINE = 300
_ROC = [CHARACTERISTICS.index("false_alarm_rate"), CHARACTERISTICS.index("sensitivity")]

Learners = Mapping[str, Sequence[Respond]]


@dataclass(frozen=True)
class Clustering:
    """Z-scores times `weights` are the points that were clustered. The most accurate cluster is number 0.

    `silhouettes` has its own, then those of the samples of one crowd.
    """

    weights: Floats
    merges: Floats
    centres: Floats
    labels: NDArray[np.intp]
    silhouettes: Floats

    @property
    def p_value(self) -> float:
        return float(np.mean(self.silhouettes >= self.silhouettes[0]))

    @property
    def baseline(self) -> tuple[float, float]:
        low, high = np.quantile(self.silhouettes[1:], [0.05, 0.95])
        return float(low), float(high)


@dataclass(eq=False, repr=False)
class LearnerProfiles(ClusterMixin, BaseEstimator):
    """`X` maps each participant to their responses, in order.

    All three `clusterings_` are fitted: on the eight "characteristics" (the paper's A), on their two rotated
    "components" (B), and in "roc" space (C). That of `space` gives `labels_` (-1 for someone who can't be measured)
    and `model_`. The model decides live only if its profiles are better separated than those of one crowd, or
    `as_bands` accepts them as mere bands of it.
    """

    n_clusters: int | None = None
    _: KW_ONLY
    space: Space = "characteristics"
    max_clusters: int = 6
    names: Sequence[str] | None = None
    as_bands: bool = False
    n_baselines: int = 199
    random_state: int | None = 0

    def fit(self, X: Learners, y: None = None) -> "LearnerProfiles":
        table = measure_learners(X)
        measurable = table.select(pl.all_horizontal(pl.col(CHARACTERISTICS).is_not_null())).to_series()
        self.left_out_ = table.filter(~measurable)["participant"].to_list()
        table = table.filter(measurable)
        values = table.select(CHARACTERISTICS).to_numpy()
        n_clusters = self.n_clusters or (len(self.names) if self.names else None)
        self._check(values, n_clusters)
        self.means_, spreads = values.mean(axis=0), values.std(axis=0, ddof=1)
        self.spreads_ = np.where(spreads > 1e-9, spreads, 1)
        self.scores_ = (values - self.means_) / self.spreads_
        self.loadings_, components = varimax_components(self.scores_)
        every = np.eye(len(CHARACTERISTICS))
        spaces = {"characteristics": every, "components": components, "roc": every[:, _ROC]}
        if self.space not in spaces:
            raise TrainingError(f"space is one of {', '.join(spaces)}, not {self.space!r}.")
        order = np.random.default_rng(self.random_state).permutation(len(values))  # Ward may see only the first
        counts = table.select(COUNTS).to_numpy()[order[:_MOST_FOR_BASELINE]]
        samples = _z_scores(np.r_[[counts], samples_of_one_crowd(counts, self.n_baselines, self.random_state)])
        jobs = [(weights, n_clusters, order, samples) for weights in spaces.values()]
        found = in_parallel(self._cluster, jobs, "Clustering")
        self.clusterings_ = dict(zip(spaces, found, strict=True))
        chosen = self.clusterings_[self.space]
        names = list(self.names or (f"profile_{n + 1}" for n in range(len(chosen.centres))))
        if len(set(filter(None, names))) != len(names) or len(names) != len(chosen.centres):
            raise TrainingError(f"There are {len(chosen.centres)} profiles. Give each one name of its own.")
        self.table_ = table.insert_column(1, pl.Series("label", np.array(names)[chosen.labels])).with_columns(
            pl.Series(f"cluster_by_{space}", found.labels + 1) for space, found in self.clusterings_.items()
        )
        self.labels_ = np.full(len(X), -1)
        self.labels_[measurable.to_numpy()] = chosen.labels
        self.model_ = self._model(names, chosen)
        return self

    def predict(self, X: Learners) -> NDArray[np.intp]:
        """The number of the nearest profile, or -1."""
        check_is_fitted(self)
        values = measure_learners(X).select(CHARACTERISTICS).to_numpy()
        return np.where(np.isnan(values).any(axis=1), -1, self._nearest(values))

    def predict_proba(self, X: Learners) -> Floats:
        """What the live score says after the last response."""
        check_is_fitted(self)
        rows = measure_learners(X).iter_rows(named=True)
        return np.array([self.model_.probabilities(row, row["n_responses"]) for row in rows])

    def profiles(self, space: Space | None = None) -> pl.DataFrame:
        """Each cluster's size, and the measures of its mean confusion matrix, as in the paper's Table 7."""
        check_is_fitted(self)
        labels, counts = self.clusterings_[space or self.space].labels, self.table_.select(COUNTS).to_numpy()
        return pl.DataFrame(
            {"n": int((labels == n).sum()), **signal_detection(*counts[labels == n].mean(axis=0).tolist())}
            for n in range(labels.max() + 1)
        )

    def _check(self, values: Floats, n_clusters: int | None) -> None:
        if not 2 <= (most := n_clusters or self.max_clusters) <= 10:
            raise TrainingError(f"There can be 2 to 10 profiles, not {most}.")
        if len(values) < (least := max(LEAST_PARTICIPANTS, 2 * (n_clusters or 0))):
            raise TrainingError(
                f"This takes {least} participants who answered both signals and lures, and there are {len(values)}. "
                "Give tables with the columns participant, signal and response, or recordings of a task that sent them."
            )
        if (n_distinct := len(np.unique(values[:, _ROC], axis=0))) < (n_clusters or 2):
            raise TrainingError(
                f"The participants have only {n_distinct} different results, too few for the profiles. "
                "Use a harder task, more trials, or fewer profiles."
            )

    def _cluster(self, weights: Floats, n_clusters: int | None, order: Ints, samples: Floats) -> Clustering:
        points, most = (self.scores_ @ weights)[order], min(self.max_clusters, len(order) // 2)
        found = ward_kmeans(points, n_clusters, most)
        labels = found.labels[np.argsort(order)]
        ranked = np.argsort(-np.bincount(labels, self.scores_[:, 0]) / np.bincount(labels), kind="stable")
        silhouettes = separations(samples @ weights, n_clusters, most)
        return Clustering(weights, found.merges, found.centres[ranked], np.argsort(ranked)[labels], silhouettes)

    def _nearest(self, values: Floats) -> NDArray[np.intp]:
        chosen = self.clusterings_[self.space]
        return cdist((values - self.means_) / self.spreads_ @ chosen.weights, chosen.centres).argmin(axis=1)

    def _model(self, names: list[str], chosen: Clustering) -> LearnersModel:
        hits, misses, false_alarms, rejections = self.table_.select(COUNTS).to_numpy().T
        signals, lures = float(np.median(hits + misses)), float(np.median(false_alarms + rejections))
        rates = cell_rates(_TERRITORY_CELLS).tolist()
        cells = (
            signal_detection(h * signals, (1 - h) * signals, f * lures, (1 - f) * lures) for h in rates for f in rates
        )
        nearest = self._nearest(np.array([[cell[name] for name in CHARACTERISTICS] for cell in cells]))
        (low, high), own = chosen.baseline, float(chosen.silhouettes[0])
        return LearnersModel(
            labels=names,
            validation=LearnersValidation(
                reliable=chosen.p_value <= 0.05 or self.as_bands,
                summary=f"The silhouette is {own:.2f}, and one crowd without types gets {low:.2f} to {high:.2f} "
                f"(p = {chosen.p_value:.3f}).",
                n_participants=len(hits),
                silhouette=own,
                baseline=(low, high),
                p_value=chosen.p_value,
            ),
            space=self.space,
            territory=["".join(map(str, row)) for row in nearest.reshape(len(rates), -1)],
            hit_prior=_beta(hits, misses),
            false_alarm_prior=_beta(false_alarms, rejections),
        )


def measure_learners(learners: Learners) -> pl.DataFrame:
    """A row for each participant, with every measure after their last response."""
    rows = []
    for participant, answers in learners.items():
        responses = Responses()
        for answer in answers:
            responses.add(answer.signal, answer.response)
        rows.append({"participant": participant, "n_responses": responses.count, **responses.measures()})
    schema = {"participant": pl.String, "n_responses": pl.Int64, **dict.fromkeys(MEASURES, pl.Float64)}
    return pl.DataFrame(rows, schema).cast(dict.fromkeys(COUNTS, pl.Int64))


def _z_scores(counts: Ints) -> Floats:
    """From (samples, people, 4) counts: their characteristics, standardised within each sample."""
    distinct, which = np.unique(counts.reshape(-1, 4), axis=0, return_inverse=True)
    measures = (signal_detection(*row) for row in distinct.tolist())
    values = np.array([[each[name] or 0.0 for name in CHARACTERISTICS] for each in measures])
    values = values[which.reshape(counts.shape[:2])]
    spreads = values.std(axis=1, ddof=1, keepdims=True)
    return (values - values.mean(axis=1, keepdims=True)) / np.where(spreads > 1e-9, spreads, 1)


def _beta(yeses: Floats, noes: Floats) -> tuple[float, float]:
    """The Beta distribution with the mean and variance of the rates, but worth no more than 20 responses."""
    rates = (yeses + 0.5) / (yeses + noes + 1)
    mean = float(rates.mean())
    weight = float(np.clip(mean * (1 - mean) / max(rates.var(), 1e-9) - 1, 2, 20))
    return mean * weight, (1 - mean) * weight
