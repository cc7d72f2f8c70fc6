"""Judging a method on participants it has not seen, and training the model that carries the verdict."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import ArrayLike
from sklearn.base import clone

from streamgaze._util.parallel import in_parallel
from streamgaze.data import Floats, TrialData
from streamgaze.errors import TrainingError
from streamgaze.models.expertise import ExpertiseModel, ExpertiseValidation
from streamgaze.training.calibration_bins import calibration_bins
from streamgaze.training.expertise.estimator import ExpertiseEstimator, with_fixations
from streamgaze.training.expertise.metrics import auc_interval, chance_aucs, is_overconfident, metrics
from streamgaze.training.folds import (
    Ints,
    balanced_weights,
    check_groups,
    codes,
    labels_of_people,
    participant_folds,
)
from streamgaze.training.prefixes import Cuts
from streamgaze.training.quality_confound import quality_confound

LEAST_PER_GROUP = 4
ALPHA = 0.05
LEAST_AUC = 0.55  # the interval must clear this: in a large study, even a difference too small to use is significant
_TENTHS = [n / 10 for n in range(1, 10)]

# Scores over time and pooled scores of the rows under test or, if there are none, the estimator.
_Tested = tuple[Floats, dict[str, Floats], ExpertiseEstimator | None]


@dataclass
class Trained:
    """An estimator fitted on everyone, whose `model` carries the verdict, and the held-out scores behind it.

    `over_time` is (n_trials, n_cuts + 1, n_labels), with the whole trial last; `pooled` has a row per participant.
    `ranking` holds the validation of each method that was tried, the best first, and `skipped` why others failed.
    `confound` says how data quality alone tells the groups apart, if it does.
    """

    estimator: ExpertiseEstimator
    trials: list[TrialData]
    y: Ints
    people: Ints
    over_time: Floats
    pooled: Floats
    chance: Floats
    ranking: dict[str, ExpertiseValidation] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    confound: str | None = None

    @property
    def model(self) -> ExpertiseModel:
        return self.estimator.model_

    def participant_table(self) -> pl.DataFrame:
        """Each participant's label, and the probability of each label from a model that had not seen them."""
        labels = self.model.labels
        table = {"participant": sorted({trial.participant for trial in self.trials})}
        table["label"] = [labels[n] for n in labels_of_people(self.y, self.people)]
        return pl.DataFrame(table).hstack(pl.DataFrame(self.pooled, [f"p_{name}" for name in labels], orient="row"))


def train(
    estimator: ExpertiseEstimator,
    trials: Sequence[TrialData],
    y: ArrayLike,
    n_folds: int = 5,
    n_permutations: int = 0,
    seed: int | None = 0,
) -> Trained:
    """Validate a copy of `estimator` by participant, fitting everything inside each fold, then fit it on everyone.

    With `n_permutations`, the whole validation is repeated that often on shuffled labels, for an exact test.
    """
    trials, given = with_fixations(trials, y)
    classes, y = np.unique(given, return_inverse=True)
    names = [trial.participant for trial in trials]
    check_groups(names, y, [str(label) for label in classes], LEAST_PER_GROUP)
    if n_folds < 2 or 0 < n_permutations < 1 / ALPHA - 1:
        raise TrainingError(f"Validation needs 2 folds or more, and a test at {ALPHA} needs 19 permutations or more.")
    people, steps = codes(names), Cuts.of(trials)
    cuts = Cuts(steps.timed, (*steps.at, math.inf))

    folds = participant_folds(y, people, n_folds, seed)
    jobs = [(estimator, trials, given, *fold, cuts) for fold in [*folds, (np.arange(len(y)), np.arange(0))]]
    *results, (_, _, fitted) = in_parallel(_fit_and_test, jobs, "Validating")
    assert fitted is not None
    over_time = np.zeros((len(y), len(cuts.at), len(classes)))
    for (_, test), (probabilities, _, _) in zip(folds, results, strict=True):
        over_time[test] = probabilities
    by_person = _by_person(results)

    labels = labels_of_people(y, people)
    if n_permutations:
        rng = np.random.default_rng(seed)
        shuffles = [(estimator, trials, rng.permutation(labels), people, n_folds, seed) for _ in range(n_permutations)]
        chance = np.array(in_parallel(_pooled_auc, shuffles, "Shuffling labels"))
    else:
        chance = chance_aucs(by_person, labels, seed)
    trained = Trained(fitted, trials, y, people, over_time, by_person, chance)
    trained.confound = quality_confound(trials, [str(label) for label in given])
    fitted.model_ = replace(fitted.model_, validation=_validation(trained, steps, len(folds), seed))
    return trained


def train_best(
    estimators: Mapping[str, ExpertiseEstimator],
    trials: Sequence[TrialData],
    y: ArrayLike,
    n_folds: int = 5,
    n_permutations: int = 0,
    seed: int | None = 0,
) -> Trained:
    """Rank the methods on the same folds by the AUC of single trials, and return the first.

    The best of several is helped by luck, so each p-value is multiplied by their number.
    """
    tried, skipped = {}, {}
    for name, estimator in estimators.items():
        try:
            tried[name] = train(estimator, trials, y, n_folds, n_permutations, seed)
        except TrainingError as error:
            skipped[name] = str(error)
    if not tried:
        raise TrainingError(next(iter(skipped.values())))
    order = sorted(tried, key=lambda name: -tried[name].model.validation.trial.auc)
    best = tried[order[0]]
    best.ranking = {name: _judged(tried[name].model.validation, len(tried), best.confound) for name in order}
    best.skipped = skipped
    best.estimator.model_ = replace(best.model, validation=best.ranking[order[0]])
    return best


def _fit_and_test(
    estimator: ExpertiseEstimator, trials: list[TrialData], y: np.ndarray, known: Ints, test: Ints, cuts: Cuts
) -> _Tested:
    fitted = clone(estimator).fit([trials[row] for row in known], y[known])
    over_time, pooled = fitted.predict_over_time([trials[row] for row in test], cuts)
    return over_time, pooled, None if len(test) else fitted


def _by_person(results: list[_Tested]) -> Floats:
    pooled = {name: row for _, found, _ in results for name, row in found.items()}
    return np.array([pooled[name] for name in sorted(pooled)])


def _pooled_auc(
    estimator: ExpertiseEstimator, trials: list[TrialData], labels: Ints, people: Ints, n_folds: int, seed: int | None
) -> float:
    y, whole = labels[people], Cuts(False, (math.inf,))
    folds = participant_folds(y, people, n_folds, seed)
    pooled = _by_person([_fit_and_test(estimator, trials, y, *fold, whole) for fold in folds])
    return metrics(pooled, labels, np.arange(len(labels))).auc


def _validation(trained: Trained, cuts: Cuts, n_folds: int, seed: int | None) -> ExpertiseValidation:
    y, people, over_time = trained.y, trained.people, trained.over_time
    labels = labels_of_people(y, people)
    everyone = np.arange(len(labels))
    participant = metrics(trained.pooled, labels, everyone)
    # Calibration is judged on the scores of running trials, each once.
    running = np.diff([[0, *cuts.counts(trial.looks), len(trial.looks)] for trial in trained.trials]) > 0
    rows = np.nonzero(running)[0]
    n_labels, weights = over_time.shape[2], balanced_weights(y[rows], people[rows])
    shares = np.repeat(weights / weights.sum() / n_labels, n_labels)
    bins = calibration_bins(over_time[running].ravel(), np.eye(n_labels)[y[rows]].ravel(), _TENTHS, shares)
    validation = ExpertiseValidation(
        reliable=False,
        participants=dict(zip(trained.model.labels, np.bincount(labels).tolist(), strict=True)),
        n_trials=len(y),
        n_folds=n_folds,
        trial=metrics(over_time[:, -1], y, people),
        trial_auc_interval=auc_interval(over_time[:, -1], y, people, seed),
        participant=participant,
        participant_auc_interval=auc_interval(trained.pooled, labels, everyone, seed),
        p_value=float((1 + (trained.chance >= participant.auc - 1e-12).sum()) / (1 + len(trained.chance))),
        by_seen=[(cut, metrics(over_time[:, index], y, people)) for index, cut in enumerate(cuts.at)],
        calibration=bins,
        calibration_error=sum(share * abs(said - was) for said, was, share in bins),
    )
    return _judged(validation, 1, trained.confound)


def _judged(validation: ExpertiseValidation, n_methods: int, confound: str | None) -> ExpertiseValidation:
    p_value, (low, high) = min(validation.p_value * n_methods, 1.0), validation.participant_auc_interval
    overconfident = is_overconfident(validation.trial) or is_overconfident(validation.participant)
    reliable = p_value <= ALPHA and low > LEAST_AUC and not overconfident and not confound
    evidence = (
        f"Over {sum(validation.participants.values())} held-out participants the AUC is "
        f"{validation.participant.auc:.2f} (95% interval {low:.2f} to {high:.2f}; chance is 0.50), with "
        + ("p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}")
        + (f" after allowing for {n_methods} methods." if n_methods > 1 else ".")
        + (f" {confound}" if confound else "")
    )
    return replace(validation, reliable=reliable, p_value=p_value, overconfident=overconfident, summary=evidence)
