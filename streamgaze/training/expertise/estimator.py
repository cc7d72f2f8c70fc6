"""The scikit-learn estimator over trials that every expertise method derives from."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from streamgaze.data import Floats, TrialData
from streamgaze.errors import TrainingError
from streamgaze.features.regions import Region
from streamgaze.models.expertise import ExpertiseModel, ExpertisePool
from streamgaze.record.status import why_left_out
from streamgaze.training.expertise.calibration import calibrate
from streamgaze.training.expertise.regions import NO_REGIONS, in_regions, learn_regions
from streamgaze.training.folds import INNER_FOLDS, Fold, Ints, check_groups, codes, participant_folds
from streamgaze.training.prefixes import Cuts
from streamgaze.training.provenance import with_provenance

Regions = Literal["auto", "learn", "none"] | int
MOST_FEATURES = 150  # of roles, and again of moves, so that thousands of word AOIs cost no more than that


@dataclass(eq=False, repr=False)
class ExpertiseEstimator(ClassifierMixin, BaseEstimator):
    """Fits `model_`, which scores live. `X` is a list of `TrialData`, and `y` has the label of each.

    A method implements `_learn`. Learning regions, cutting prefixes and calibrating are done here.
    `regions` is "auto" (learn them if no fixation lies in an AOI), "learn", how many to learn per stimulus, or "none".
    """

    #: Whether the method reads AOIs and roles at all.
    uses_aois: ClassVar[bool] = True

    _: KW_ONLY
    regions: Regions = "auto"
    random_state: int | None = 0

    def _learn(self, trials: list[TrialData], y: Ints) -> ExpertiseModel:
        """The method's model, with `labels=self.labels_` and the `roles` that it reads. `y` indexes the labels."""
        raise NotImplementedError

    def _learn_and_hold_out(self, trials: list[TrialData], y: Ints, folds: list[Fold]) -> tuple[ExpertiseModel, Floats]:
        """The model, and (n_trials, n_cuts, n_labels) evidence from models that had not seen each participant.

        A method overrides this if it can share work between the folds.
        """
        held_out = np.zeros((len(trials), len(self.cuts_.at), len(self.labels_)))
        for train, test in folds:
            model = self._learn([trials[row] for row in train], y[train])
            held_out[test] = evidence_at(model, [trials[row] for row in test], self.cuts_)
        return self._learn(trials, y), held_out

    def fit(self, X: Sequence[TrialData], y: ArrayLike) -> "ExpertiseEstimator":
        trials, labels = with_fixations(X, y)
        self.classes_, y = np.unique(labels, return_inverse=True)
        self.labels_ = [str(label) for label in self.classes_]
        names = [trial.participant for trial in trials]
        check_groups(names, y, self.labels_, least=2)
        people = codes(names)
        self.cuts_ = Cuts.of(trials)
        self.regions_ = regions = self._learn_regions(trials)
        if regions:
            trials = in_regions(trials, regions)
        folds = participant_folds(y, people, INNER_FOLDS, self.random_state)
        model, held_out = self._learn_and_hold_out(trials, y, folds)
        calibration = calibrate(held_out, y, people, self.cuts_)
        model = replace(model, calibration=calibration, regions=regions, roles=[] if regions else model.roles)
        self.model_ = with_provenance(model, trials)
        return self

    def predict_proba(self, X: Sequence[TrialData]) -> Floats:
        """For each whole trial, under equal priors: what the live score says at its end."""
        check_is_fitted(self)
        return self.predict_over_time(X, Cuts(self.cuts_.timed, (math.inf,)))[0][:, 0]

    def predict(self, X: Sequence[TrialData]) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_over_time(self, X: Sequence[TrialData], cuts: Cuts) -> tuple[Floats, dict[str, Floats]]:
        """The live scorer's (n_trials, n_cuts, n_labels) probabilities, and each participant's pooled ones."""
        pools: dict[str, ExpertisePool] = {}
        rows = []
        for trial in X:
            pool = pools.setdefault(trial.participant, self.model_.pool())
            scorer = self.model_.next_scorer(trial.stimulus, pool)
            rows.append(cuts.follow(trial.looks, scorer.add, scorer.probabilities))
            if trial.looks and not scorer.missing_evidence():
                pool.add(scorer)
        shape = len(rows), len(cuts.at), len(self.labels_)
        return np.reshape(rows, shape), {person: np.array(pool.probabilities()) for person, pool in pools.items()}

    def _learn_regions(self, trials: list[TrialData]) -> dict[str, list[Region]]:
        self.bic_: dict[str, dict[int, float]] = {}
        if self.regions not in ("auto", "learn", "none") and not (isinstance(self.regions, int) and self.regions > 0):
            raise TrainingError(f'regions is "auto", "learn", "none" or a number above 0, not {self.regions!r}.')
        if not self.uses_aois or self.regions == "none":
            return {}
        if self.regions == "auto" and any(fixation.role is not None for v in trials for fixation in v.looks):
            return {}
        n_regions = self.regions if isinstance(self.regions, int) else None
        regions, self.bic_ = learn_regions(trials, n_regions, self.random_state)
        if not regions and self.regions != "auto":
            raise TrainingError(NO_REGIONS)
        return regions


def evidence_at(model: ExpertiseModel, trials: Sequence[TrialData], cuts: Cuts) -> Floats:
    """A method's raw (n_trials, n_cuts, n_labels) evidence. A participant's trials count in the order given."""
    return np.array(list(_readings(model, trials, cuts)))


def _readings(model: ExpertiseModel, trials: Sequence[TrialData], cuts: Cuts) -> Iterator[list[list[float]]]:
    carried: dict[str, Any] = {}
    for trial in trials:
        evidence = model.evidence(trial.stimulus, carried.get(trial.participant))
        yield cuts.follow(trial.looks, evidence.add, evidence.values)
        carried[trial.participant] = evidence.carried()


def common_roles(trials: Sequence[TrialData]) -> list[str]:
    return commonest(trials, [{fixation.role for fixation in v.looks if fixation.role is not None} for v in trials])


def commonest(trials: Sequence[TrialData], found: Sequence[set[Any]]) -> list[Any]:
    """Of the things `found` in each trial, those that most participants share, and at least two."""
    by_person: dict[str, set[Any]] = defaultdict(set)
    for trial, things in zip(trials, found, strict=True):
        by_person[trial.participant] |= things
    viewers = Counter(thing for things in by_person.values() for thing in things)
    n_trials = Counter(thing for things in found for thing in things)
    shared = [thing for thing, count in viewers.items() if count > 1]
    return sorted(sorted(shared, key=lambda thing: (-viewers[thing], -n_trials[thing], thing))[:MOST_FEATURES])


def with_fixations(X: Sequence[TrialData], y: ArrayLike) -> tuple[list[TrialData], NDArray[Any]]:
    labels = np.asarray(y)
    if not all(isinstance(trial, TrialData) for trial in X):
        raise TrainingError("X is a list of TrialData. For a feature matrix, use a class of expertise.classifiers.")
    if labels.shape != (len(X),):
        raise TrainingError(f"y needs one label for each of the {len(X)} viewings, but its shape is {labels.shape}.")
    kept = [row for row, trial in enumerate(X) if trial.looks and not why_left_out(trial.info)]
    if not kept:
        raise TrainingError("No trial has a fixation. Check the files with `streamgaze inspect`.")
    return [X[row] for row in kept], labels[kept]
