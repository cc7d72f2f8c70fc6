"""Judging a method on participants it has not seen, and training the model that carries the verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import ArrayLike

from streamgaze._util.words import p_in_words
from streamgaze.data import Floats, Ints, TrialData
from streamgaze.errors import TrainingError
from streamgaze.models.expertise import ExpertiseModel, ExpertiseValidation
from streamgaze.training.calibration_bins import calibration_bins
from streamgaze.training.expertise.estimator import ExpertiseEstimator, with_fixations
from streamgaze.training.expertise.metrics import auc_interval, auc_of, chance_aucs, is_overconfident, metrics
from streamgaze.training.expertise.repeats import Folding, HeldOut, Judge, Ranking, hold_out
from streamgaze.training.folds import balanced_weights, check_groups, codes, of_people
from streamgaze.training.quality_confound import quality_confound
from streamgaze.training.significance import ALPHA, LEAST_AUC

LEAST_PER_GROUP = 4
_TENTHS = [n / 10 for n in range(1, 10)]


@dataclass
class Trained:
    """An estimator fitted on everyone, whose `model` carries the verdict, and the held-out scores behind it.

    `ranking` holds the validation of each method that was tried, the best first, and `skipped` why others failed.
    `confound` says how data quality alone tells the groups apart, if it does.
    """

    estimator: ExpertiseEstimator
    trials: list[TrialData]
    y: Ints
    people: Ints
    held_out: HeldOut
    confound: str | None
    ranking: dict[str, ExpertiseValidation] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def model(self) -> ExpertiseModel:
        return self.estimator.model_

    @property
    def pooled(self) -> Floats:
        """Each participant's held-out probabilities, as their mean over the repeats."""
        return self.held_out.pooled.mean(axis=0)

    def participant_table(self) -> pl.DataFrame:
        """Each participant's label, and the probability of each label from a model that had not seen them."""
        labels = self.model.labels
        table = {"participant": sorted({trial.participant for trial in self.trials})}
        table["label"] = [labels[n] for n in of_people(self.y, self.people)]
        return pl.DataFrame(table).hstack(pl.DataFrame(self.pooled, [f"p_{name}" for name in labels], orient="row"))


def train(
    estimator: ExpertiseEstimator,
    trials: Sequence[TrialData],
    y: ArrayLike,
    n_folds: int = 5,
    n_permutations: int = 0,
    seed: int | None = 0,
    repeats: int | None = None,
) -> Trained:
    """Validate a copy of `estimator` by participant, then fit it on everyone.

    The folds are dealt `repeats` times; by default, until the verdict no longer hangs on the seed. With
    `n_permutations`, the whole validation is done that often again on shuffled labels, for an exact test.
    """
    return _train(estimator, trials, y, Folding(n_folds, repeats, n_permutations, seed))


def train_best(
    estimators: Mapping[str, ExpertiseEstimator],
    trials: Sequence[TrialData],
    y: ArrayLike,
    n_folds: int = 5,
    n_permutations: int = 0,
    seed: int | None = 0,
    repeats: int | None = None,
) -> Trained:
    """Rank the methods on the same folds by the AUC of single trials, and return the first.

    The best of several is helped by luck, so each p-value is multiplied by their number.
    """
    tried, skipped, how = {}, {}, Folding(n_folds, repeats, n_permutations, seed, ALPHA / len(estimators))
    for name, estimator in estimators.items():
        try:
            tried[name] = _train(estimator, trials, y, how)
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


def _train(estimator: ExpertiseEstimator, trials: Sequence[TrialData], labels: ArrayLike, how: Folding) -> Trained:
    trials, given = with_fixations(trials, labels)
    classes, y = np.unique(given, return_inverse=True)
    names = [trial.participant for trial in trials]
    check_groups(names, y, [str(label) for label in classes], LEAST_PER_GROUP)
    fitted, held_out = hold_out(estimator, trials, given, Judge(_ranking, _pooled_auc), how)
    confound = quality_confound(trials, [str(label) for label in given])
    trained = Trained(fitted, trials, y, codes(names), held_out, confound)
    fitted.model_ = replace(fitted.model_, validation=_judged(_validation(trained), 1, confound))
    return trained


def _pooled_auc(pooled: Floats, labels: ArrayLike) -> float:
    y = codes(labels)
    return auc_of(pooled)(y, 1 / np.bincount(y)[y])


def _ranking(pooled: Floats, labels: ArrayLike) -> Ranking:
    y = codes(labels)
    return Ranking(_pooled_auc(pooled, y), *auc_interval(pooled, y, np.arange(len(y))), chance_aucs(pooled, y))


def _validation(trained: Trained) -> ExpertiseValidation:
    y, people, held_out = trained.y, trained.people, trained.held_out
    labels, over_time, cuts = of_people(y, people), held_out.over_time, held_out.cuts
    # Calibration is judged on the scores of running trials and on the final ones, each once.
    counts = np.array([[0, *cuts.counts(trial.looks), len(trial.looks)] for trial in trained.trials])
    fresh = np.c_[(np.diff(counts[:, :-1]) > 0) & (counts[:, 1:-1] < counts[:, -1:]), np.ones(len(y), dtype=bool)]
    rows = np.nonzero(fresh)[0]
    n_labels, weights = over_time.shape[2], balanced_weights(y[rows], people[rows])
    shares = np.repeat(weights / weights.sum() / n_labels, n_labels)
    bins = calibration_bins(over_time[fresh].ravel(), np.eye(n_labels)[y[rows]].ravel(), _TENTHS, shares)
    return ExpertiseValidation(
        reliable=False,
        participants=dict(zip(trained.model.labels, np.bincount(labels).tolist(), strict=True)),
        n_trials=len(y),
        n_folds=held_out.n_folds,
        n_repeats=len(held_out.trials),
        trial=metrics(held_out.trials, y, people, held_out.usable),
        trial_auc_interval=auc_interval(held_out.trials.mean(axis=0), y, people),
        participant=metrics(held_out.pooled, labels, np.arange(len(labels)), held_out.any_usable(people)),
        participant_auc_interval=(held_out.ranking.low, held_out.ranking.high),
        p_value=held_out.ranking.p_value,
        by_seen=[
            (cut, metrics(over_time[None, :, n], y, people, held_out.usable_over_time[None, :, n]))
            for n, cut in enumerate(cuts.at)
        ],
        calibration=bins,
        calibration_error=sum(share * abs(said - was) for said, was, share in bins),
    )


def _judged(validation: ExpertiseValidation, n_methods: int, confound: str | None) -> ExpertiseValidation:
    p_value, (low, high) = min(validation.p_value * n_methods, 1.0), validation.participant_auc_interval
    overconfident = is_overconfident(validation.trial) or is_overconfident(validation.participant)
    reliable = p_value <= ALPHA and low > LEAST_AUC and not overconfident and not confound
    evidence = (
        f"Over {sum(validation.participants.values())} held-out participants the AUC is "
        f"{validation.participant.auc:.2f} (95% interval {low:.2f} to {high:.2f}; chance is 0.50), with "
        + p_in_words(p_value)
        + (f" after allowing for {n_methods} methods." if n_methods > 1 else ".")
        + (f" {confound}" if confound else "")
    )
    return replace(validation, reliable=reliable, p_value=p_value, overconfident=overconfident, summary=evidence)
