"""Estimators that find clusters of trials, without labels. They follow scikit-learn's conventions."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from msgspec.structs import replace
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from streamgaze._util.parallel import in_parallel
from streamgaze.data import Floats, Ints, TrialData
from streamgaze.errors import TrainingError
from streamgaze.models.strategy import MarkovModel, StrategyModel, StrategyValidation, default_names
from streamgaze.record.status import why_left_out
from streamgaze.training.folds import participant_folds
from streamgaze.training.provenance import with_provenance
from streamgaze.training.quality_confound import quality_confound
from streamgaze.training.strategy import clusters, validation
from streamgaze.training.strategy.calibration import EarlyScores, live_figures, patience
from streamgaze.training.strategy.names import NoMatchError, carried_names, matching_order
from streamgaze.training.strategy.playing import HeldOut, final_probabilities, sample_of
from streamgaze.training.strategy.transition_counts import TransitionCounts
from streamgaze.training.strategy.usual_gaze import usual_gaze
from streamgaze.training.strategy.variables import check_names, display_objection, explained_by_variables, levels_of

_FOLDS = 5
_MIN_FIXATIONS = 3


@dataclass
class Candidate:
    """One number of clusters: its memberships on all trials and within each fold, and how well they do."""

    memberships: Floats
    in_folds: list[Floats]
    gains_bits: Floats  # for each participant: how much better than a single chain it predicts a transition
    is_stable: bool
    bic: float
    inertia: float

    @property
    def n_clusters(self) -> int:
        return int(self.memberships.shape[1])

    @property
    def gain_bits(self) -> float:
        return float(self.gains_bits.mean())

    @property
    def error_bits(self) -> float:
        return float(self.gains_bits.std(ddof=1) / np.sqrt(len(self.gains_bits)))


@dataclass(eq=False, repr=False)
class Strategies(ClusterMixin, BaseEstimator):
    """`n_clusters=None` chooses the number, from 1 to `max_clusters`. `names` go to the clusters, largest first.

    With an earlier model as `like`, the clusters get its number, order and names, or `fit` raises NoMatchError.
    Clusters are found within the values of the variables `given`, and may go with those `not_shown`.
    `false_alarms` is the share of trials in which a change of strategy may be reported that did not happen.
    After `fit`: `model_` (to save or score live), `labels_`, `probabilities_`, `n_clusters_` and `candidates_`.
    """

    _find: ClassVar[Any]  # a function of `clusters`

    n_clusters: int | None = None
    _: KW_ONLY
    max_clusters: int = 6
    names: Sequence[str] | None = None
    like: StrategyModel | None = None
    given: Sequence[str] = ()
    not_shown: Sequence[str] = ()
    repeats: bool = True
    false_alarms: float = 0.02
    n_starts: int = 10
    random_state: int = 0

    def fit(self, X: Sequence[TrialData], y: None = None) -> "Strategies":
        """Trials that don't count, lack a `given` variable or have hardly a fixation in any AOI get the label -1."""
        check_names(X, self.not_shown)
        levels = levels_of(X, self.given)
        usable = [n for n, trial in enumerate(X) if _is_usable(trial) and levels[n] is not None]
        trials = [X[n] for n in usable]
        counts = TransitionCounts.of(trials, self.repeats, self.given)
        asked = self._asked(counts, len(X))
        random = np.random.default_rng(self.random_state)
        names, people = np.unique([trial.participant for trial in trials], return_inverse=True)
        if len(names) < validation.MIN_PARTICIPANTS:  # enough for a description, which is then called unreliable
            people = np.arange(len(trials))
        folds, fold_of = participant_folds(None, people, _FOLDS, random), np.zeros_like(people)
        for number, (_, unseen) in enumerate(folds):
            fold_of[unseen] = number

        most = min(self.max_clusters, len(trials) // validation.MIN_CLUSTER_TRIALS)
        numbers = sorted({1, *range(1, most + 1), asked or 1})
        self.candidates_ = in_parallel(self._try, [(counts, n, folds, people) for n in numbers], "Clustering")
        chosen = self.candidates_[numbers.index(asked)] if asked else _fewest_that_do(self.candidates_)
        self.n_clusters_ = chosen.n_clusters

        # Calibration changes no trial's cluster, so the clusters can be counted and numbered before it.
        found = final_probabilities(self._model(counts, chosen.memberships), trials).argmax(axis=1)
        order = np.argsort(-np.bincount(found, minlength=chosen.n_clusters), kind="stable")
        if self.like:
            order = matching_order(self.like, trials, found, chosen.n_clusters)
        chosen.memberships, chosen.in_folds = chosen.memberships[:, order], [m[:, order] for m in chosen.in_folds]
        model, found = self._model(counts, chosen.memberships), np.argsort(order)[found]
        figures = StrategyValidation(reliable=False)
        if chosen.n_clusters > 1:
            fitted = [self._model(counts[known], m) for (known, _), m in zip(folds, chosen.in_folds, strict=True)]
            calibration, figures = self._validated(chosen, fitted, fold_of, trials, found, people, random)
            model = replace(model, **calibration)
        objection = validation.objection(figures, np.bincount(found, minlength=chosen.n_clusters), len(names))
        objection = objection or display_objection(figures.explained_by_variables, trials, self.not_shown)
        objection = objection or quality_confound(trials, [f"cluster {n + 1}" for n in found])
        summary = objection or "They predict new participants' gaze better than a single pattern does, and are stable."
        model = replace(model, validation=replace(figures, reliable=not objection, summary=summary))
        self.model_ = with_provenance(model, trials)
        self.labels_ = np.full(len(X), -1)
        self.labels_[usable] = found
        self.probabilities_ = final_probabilities(self.model_, X)
        return self

    @property
    def is_number_given(self) -> bool:
        return bool(self.n_clusters or self.names or self.like)

    def predict_proba(self, trials: Sequence[TrialData]) -> Floats:
        """(trials, clusters): what the live score is at the end of each trial, under equal priors."""
        check_is_fitted(self)
        return final_probabilities(self.model_, trials)

    def predict(self, trials: Sequence[TrialData]) -> Ints:
        return self.predict_proba(trials).argmax(axis=1)

    def _asked(self, counts: TransitionCounts, n_given: int) -> int | None:
        """The number of clusters, if it is fixed, once the request is known to make sense."""
        if self.names is not None:
            if not all(self.names) or len(set(self.names)) < len(self.names):
                raise TrainingError("Each cluster needs a name of its own, and none may be empty.")
            if self.n_clusters not in (None, len(self.names)):
                raise TrainingError(f"There are {len(self.names)} names for {self.n_clusters} clusters. Give one each.")
        asked = len(self.names) if self.names else self.n_clusters
        if self.like:
            if asked not in (None, len(self.like.labels)):
                raise NoMatchError(f"The earlier model has {len(self.like.labels)} clusters, and not {asked}.")
            asked = len(self.like.labels)
        if len(counts) < (needed := validation.MIN_CLUSTER_TRIALS * (asked or 1)):
            raise TrainingError(
                f"Clustering needs {needed} trials with {_MIN_FIXATIONS} or more fixations in AOIs, and {len(counts)} "
                f"of the {n_given} have them. Give more trials, or AOIs: [aois] in a study, or a column named aoi."
            )
        if len(counts.roles) < 2:
            raise TrainingError(f"All fixations in AOIs have the role {counts.roles[0]}. Strategies need two or more.")
        return asked

    def _try(
        self, counts: TransitionCounts, n_clusters: int, folds: list[tuple[Ints, Ints]], people: Ints
    ) -> Candidate:
        memberships = self._clustered(counts, n_clusters, people)
        in_folds, gains, placed, between = (
            [],
            np.zeros(len(counts)),
            np.zeros(len(counts), np.intp),
            counts.without_repeats,
        )
        for known, unseen in folds:
            found = self._clustered(counts[known], n_clusters, people[known])
            in_folds.append(found[:, validation.renumbering(found, memberships[known])])
            posterior, clustered = clusters.mixture(between[known], in_folds[-1], between[unseen])
            _, single = clusters.mixture(between[known], np.ones((len(known), 1)), between[unseen])
            gains[unseen], placed[unseen] = (clustered - single) / np.log(2), posterior.argmax(axis=1)
        n_between = np.bincount(people, np.asarray(between.table.sum(axis=1)).ravel())
        nearest = clusters.distances(counts, clusters.centres(counts, memberships)).min(axis=1)
        stability = validation.kappas(memberships.argmax(axis=1), placed, people).mean()
        return Candidate(
            memberships,
            in_folds,
            gains_bits=np.bincount(people, gains) / n_between,
            is_stable=bool(stability >= validation.MIN_STABILITY),
            bic=clusters.bic(counts, memberships),
            inertia=float(nearest @ nearest),
        )

    def _clustered(self, counts: TransitionCounts, n_clusters: int, people: Ints) -> Floats:
        if n_clusters == 1:
            return np.ones((len(counts), 1))
        found: Floats = type(self)._find(counts, n_clusters, self.n_starts, self.random_state)
        return clusters.linked_by_people(found, counts.level, people) if self.given else found

    def _validated(
        self,
        chosen: Candidate,
        fitted: list[StrategyModel],
        fold_of: Ints,
        trials: list[TrialData],
        found: Ints,
        people: Ints,
        random: np.random.Generator,
    ) -> tuple[dict[str, Any], StrategyValidation]:
        """The model's calibrated fields, and its figures. `fitted` has the model of each fold."""
        sample = sample_of(trials, random)
        calibration = self._calibration([(fitted[fold_of[n]], trials[n]) for n in sample])
        fitted = [replace(model, **calibration) for model in fitted]
        unseen = np.array([final_probabilities(fitted[f], [t]).argmax() for f, t in zip(fold_of, trials, strict=True)])
        rivals = [chosen] if self.is_number_given else self.candidates_[1:]
        place = [rival.n_clusters for rival in rivals].index(chosen.n_clusters)
        return calibration, StrategyValidation(
            reliable=False,
            gain_bits=validation.estimate(chosen.gains_bits, random),
            p_value=validation.sign_flip_p(np.array([rival.gains_bits for rival in rivals]), place, random),
            stability=validation.estimate(validation.kappas(found, unseen, people), random),
            explained_by_stimulus=validation.explained(found, [trial.stimulus or "" for trial in trials]),
            explained_by_participant=validation.explained(found, [trial.participant for trial in trials]),
            explained_by_variables=explained_by_variables(trials, found, self.given),
            **live_figures([(fitted[fold_of[n]], trials[n]) for n in sample]),
        )

    def _calibration(self, held_out: HeldOut) -> dict[str, Any]:
        weight, _ = EarlyScores.of(held_out, lambda scorer: scorer.logs).scale(most=1.0)
        return {"weight": weight, "patience": patience(held_out, self.false_alarms), "usual": usual_gaze(held_out)}

    def _fields(self, counts: TransitionCounts, memberships: Floats) -> dict[str, Any]:
        labels = (
            carried_names(self.like, self.names) if self.like else self.names or default_names(memberships.shape[1])
        )
        return {"labels": list(labels), "repeats": self.repeats, **chain_fields(counts, memberships, self.given)}

    def _model(self, counts: TransitionCounts, memberships: Floats) -> StrategyModel:
        raise NotImplementedError


class MarkovStrategies(Strategies):
    """A mixture of smoothed Markov chains, found without repeated fixations and then refitted with them."""

    _find = staticmethod(clusters.markov_clusters)

    def _model(self, counts: TransitionCounts, memberships: Floats) -> StrategyModel:
        return MarkovModel(**self._fields(counts, memberships))


def chain_fields(counts: TransitionCounts, memberships: Floats, given: Sequence[str]) -> dict[str, Any]:
    """What every strategy model holds before it is calibrated and validated."""
    by_level = counts.chains_given(memberships).transpose(0, 2, 1).clip(max=1).tolist() if given else []
    return {
        "validation": StrategyValidation(reliable=False),
        "roles": counts.roles,
        "transitions": list(zip(counts.source.tolist(), counts.target.tolist(), strict=True)),
        "chains": counts.chains(memberships).T.tolist(),
        "patience": [0.0] * memberships.shape[1],
        "given": list(given),
        "chains_given": dict(zip(counts.levels, by_level, strict=False)),
    }


def _is_usable(trial: TrialData) -> bool:
    return sum(fixation.role is not None for fixation in trial.looks) >= _MIN_FIXATIONS and not why_left_out(trial.info)


def _fewest_that_do(candidates: list[Candidate]) -> Candidate:
    """The fewest clusters whose gain is within a standard error of the best; stable ones, if any have a clear gain."""
    real = [candidate for candidate in candidates[1:] if candidate.gain_bits > 2 * candidate.error_bits]
    real = [candidate for candidate in real if candidate.is_stable] or real
    if not real:
        return candidates[0]
    best = max(real, key=lambda candidate: candidate.gain_bits)
    return next(candidate for candidate in real if candidate.gain_bits >= best.gain_bits - best.error_bits)
