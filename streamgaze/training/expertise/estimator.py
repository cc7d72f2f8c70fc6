"""The scikit-learn estimators over trials that every expertise method, and the skill model, derive from."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from streamgaze.data import Floats, Ints, TrialData
from streamgaze.engine.scoring import Scoring
from streamgaze.errors import TrainingError
from streamgaze.features.regions import Region
from streamgaze.models.base import Pool
from streamgaze.models.calibrated import CalibratedModel
from streamgaze.models.decision import UNRELIABLE, UNSURE
from streamgaze.models.expertise import ExpertiseModel
from streamgaze.record.status import why_left_out
from streamgaze.settings.decisions import Decisions
from streamgaze.training.expertise.calibration import calibrate
from streamgaze.training.expertise.regions import NO_REGIONS, in_regions, learn_regions
from streamgaze.training.folds import INNER_FOLDS, Fold, check_groups, codes, participant_folds
from streamgaze.training.prefixes import Cuts
from streamgaze.training.provenance import with_provenance

Regions = Literal["auto", "learn", "none"] | int
AT_THE_END = Cuts(False, (math.inf,))
MOST_FEATURES = 150  # of roles, and again of moves, so that thousands of word AOIs cost no more than that


AnyPool = TypeVar("AnyPool", bound=Pool)


class Followed(NamedTuple):
    """The live scorer's (n_trials, n_cuts, n_outputs) scores, and the participants' pooled ones in order of name.

    A score is `usable` if the live rule would not hold it back for want of evidence.
    """

    scores: Floats
    usable: NDArray[np.bool_]
    pooled: Floats


@dataclass(eq=False, repr=False)
class TrialEstimator(BaseEstimator):
    """Fits `model_`, which scores live. `X` is a list of `TrialData`, and `y` has a value for each.

    `regions` is "auto" (learn them if no fixation lies in an AOI), "learn", how many to learn per stimulus, or "none".
    """

    #: Whether the method reads AOIs and roles at all.
    uses_aois: ClassVar[bool] = True
    #: Whether it rests on `learn_linear`. It then has `retest`, and also learns from a table of AOI measures.
    shares_work: ClassVar[bool] = False

    _: KW_ONLY
    regions: Regions = "auto"
    random_state: int | None = 0

    def folds(self, y: NDArray[Any], people: Ints, n_folds: int, seed: int | np.random.Generator | None) -> list[Fold]:
        """Folds of participants that are alike in `y`."""
        raise NotImplementedError

    def retest(self, y: NDArray[Any], fold: Fold, usable: NDArray[np.bool_], seed: int) -> tuple[Floats, Floats]:
        """Learn from a part of the trials that were fitted, and give the final and the pooled scores of another.

        It reuses what `fit` found without `y`. Of the trials under test, those that are `usable` are pooled.
        """
        raise NotImplementedError

    def follow(self, X: Sequence[TrialData], cuts: Cuts) -> Followed:
        """Send the trials through the engine's scoring. At a cut after its end, a trial has its final score."""
        check_is_fitted(self)
        people: dict[str, Scoring] = {}
        readings = []
        for trial in X:
            if trial.participant not in people:
                people[trial.participant] = Scoring({"": self.model_}, Decisions())
            readings.append(_followed(people[trial.participant], trial, cuts))
        scores = [[self._numbers(score) for score in row] for row in readings]
        usable = [[score.undecided in (None, UNRELIABLE, UNSURE) for score in row] for row in readings]
        pooled = [self._numbers(people[name].pooled_scores(name, 0.0, 0.0)[0]) for name in sorted(people)]
        return Followed(np.array(scores), np.array(usable), np.array(pooled))

    def _numbers(self, score: Any) -> list[float]:
        """The numbers that validation reads from one of the model's events."""
        raise NotImplementedError

    def _fit(self, trials: list[TrialData], y: NDArray[Any]) -> None:
        people = codes([trial.participant for trial in trials])
        if not self.shares_work and any(trial.measures for trial in trials):
            raise TrainingError("This method needs fixations, and the table has only AOI measures. Use logistic.")
        self.cuts_ = Cuts.of(trials)
        self.regions_ = regions = self._learn_regions(trials)
        if regions:
            trials = in_regions(trials, regions)
        model = self._calibrated(trials, y, people, self.folds(y, people, INNER_FOLDS, self.random_state))
        self.model_: Any = with_provenance(
            replace(model, regions=regions, roles=[] if regions else model.roles), trials
        )

    def _calibrated(self, trials: list[TrialData], y: NDArray[Any], people: Ints, folds: list[Fold]) -> CalibratedModel:
        raise NotImplementedError

    def _learn_regions(self, trials: list[TrialData]) -> dict[str, list[Region]]:
        self.bic_: dict[str, dict[int, float]] = {}
        if self.regions not in ("auto", "learn", "none") and not (isinstance(self.regions, int) and self.regions > 0):
            raise TrainingError(f'regions is "auto", "learn", "none" or a number above 0, not {self.regions!r}.')
        if not self.uses_aois or self.regions == "none":
            return {}
        if any(trial.measures for trial in trials):
            if self.regions != "auto":
                raise TrainingError("Regions can't be learnt from a table of AOI measures, which has no positions.")
            return {}
        if self.regions == "auto" and any(fixation.role is not None for v in trials for fixation in v.looks):
            return {}
        n_regions = self.regions if isinstance(self.regions, int) else None
        regions, self.bic_ = learn_regions(trials, n_regions, self.random_state)
        if not regions and self.regions != "auto":
            raise TrainingError(NO_REGIONS)
        return regions


class ExpertiseEstimator(ClassifierMixin, TrialEstimator):
    """`y` has each trial's label. A method implements `_learn`; regions, prefixes and calibration are done here."""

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
        check_groups([trial.participant for trial in trials], y, self.labels_, least=2)
        self._fit(trials, y)
        return self

    def predict_proba(self, X: Sequence[TrialData]) -> Floats:
        """For each whole trial, under equal priors: what the live score says at its end."""
        return self.follow(X, AT_THE_END).scores[:, 0]

    def predict(self, X: Sequence[TrialData]) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def folds(self, y: NDArray[Any], people: Ints, n_folds: int, seed: int | np.random.Generator | None) -> list[Fold]:
        return participant_folds(codes(y), people, n_folds, seed)

    def _numbers(self, score: Any) -> list[float]:
        return list(score.probabilities.values())

    def _calibrated(self, trials: list[TrialData], y: Ints, people: Ints, folds: list[Fold]) -> ExpertiseModel:
        model, held_out = self._learn_and_hold_out(trials, y, folds)
        return replace(model, calibration=calibrate(held_out, y, people, self.cuts_))


def pools_of(numbers: Floats, people: Ints, usable: NDArray[np.bool_], new: Callable[[], AnyPool]) -> list[AnyPool]:
    """The live pool of each participant, in order of name, from a row of `numbers` for each trial."""
    pools = {person: new() for person in np.unique(people).tolist()}
    for person, pool in pools.items():
        pool.add_earlier(numbers[usable & (people == person)].tolist())
    return list(pools.values())


def _followed(scoring: Scoring, trial: TrialData, cuts: Cuts) -> list[Any]:
    own = scoring.begin_trial(trial.info.trial, trial.stimulus)
    own.take_all_but_fixations(trial)

    def read() -> Any:
        return (own.scores(0.0, 0.0, None) or own.skills(0.0, 0.0, None))[""]

    running = cuts.before_the_end_of(trial.looks).follow(trial.looks, own.take, read)
    own.end()
    final = read()
    scoring.pool(own)
    return running + [final] * (len(cuts.at) - len(running))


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
    kept = [row for row, trial in enumerate(X) if trial.has_looks and not why_left_out(trial.info)]
    if not kept:
        raise TrainingError("No trial has a fixation. Check the files with `streamgaze inspect`.")
    return [X[row] for row in kept], labels[kept]
