"""Judging a skill model on participants it has not seen, by the rule that groups are judged by."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import ArrayLike
from scipy.special import bdtrc, ndtri
from scipy.stats import rankdata

from streamgaze._util.words import p_in_words
from streamgaze.data import Floats, Ints, TrialData
from streamgaze.models.decision import DEFAULT_THRESHOLD
from streamgaze.models.skill import SkillMetrics, SkillModel, SkillValidation
from streamgaze.training.expertise.metrics import N_RESAMPLES, OVERCONFIDENT_P, WIDENING, resampling, widened
from streamgaze.training.expertise.repeats import Folding, HeldOut, Judge, Ranking, hold_out
from streamgaze.training.folds import codes, of_people
from streamgaze.training.quality_confound import quality_confound
from streamgaze.training.significance import ALPHA, LEAST_AUC
from streamgaze.training.skill import SkillEstimator, with_skills

LEAST_PARTICIPANTS = 8
COVERAGE = 2 * DEFAULT_THRESHOLD - 1


@dataclass
class TrainedSkill:
    """An estimator fitted on everyone, whose `model` carries the verdict, and the held-out estimates behind it.

    An estimate is a row of value, low and high. `confound` says how data quality alone tells skill, if it does.
    """

    estimator: SkillEstimator
    trials: list[TrialData]
    y: Floats
    people: Ints
    held_out: HeldOut
    confound: str | None

    @property
    def model(self) -> SkillModel:
        return self.estimator.model_

    def participant_table(self) -> pl.DataFrame:
        """Each participant's skill, and the estimate from models that had not seen them."""
        table = {"participant": sorted({t.participant for t in self.trials}), "skill": of_people(self.y, self.people)}
        pooled = pl.DataFrame(self.held_out.pooled.mean(axis=0), ["value", "low", "high"], orient="row")
        return pl.DataFrame(table).hstack(pooled)


def train(
    estimator: SkillEstimator,
    trials: Sequence[TrialData],
    y: ArrayLike,
    n_folds: int = 5,
    n_permutations: int = 0,
    seed: int | None = 0,
    repeats: int | None = None,
) -> TrainedSkill:
    """Validate a copy of `estimator` by participant, then fit it on everyone, as `expertise.validation.train` does."""
    trials, skills = with_skills(trials, y, LEAST_PARTICIPANTS)
    people, how = codes([trial.participant for trial in trials]), Folding(n_folds, repeats, n_permutations, seed)
    fitted, held_out = hold_out(estimator, trials, skills, Judge(_ranking, _pooled_concordance), how)
    ranks = rankdata(of_people(skills, people))[people]
    halves = np.where(2 * ranks > people.max() + 2, "the upper half", "the lower half")
    trained = TrainedSkill(fitted, trials, skills, people, held_out, quality_confound(trials, halves.tolist()))
    fitted.model_ = replace(fitted.model_, validation=_validation(trained))
    return trained


def concordance(estimates: Floats, skills: Floats, weights: Floats) -> float:
    """How often the more skilled of two people has the higher estimate. For two values, this is the AUC."""
    ranks, agreed, pairs = codes(estimates), 0.0, 0.0
    lesser = np.zeros(ranks.max() + 1)  # the weight of the less skilled, by the rank of their estimate
    for skill in np.unique(skills):
        own = np.bincount(ranks[skills == skill], weights[skills == skill], len(lesser))
        agreed, pairs = agreed + own @ (lesser.cumsum() - lesser / 2), pairs + own.sum() * lesser.sum()
        lesser += own
    return agreed / pairs if pairs else 0.5


def skill_metrics(estimates: Floats, y: Floats, people: Ints, usable: np.ndarray) -> SkillMetrics:
    """Of (n_repeats, n, 3) estimates. The order is that of their mean, and the others are means over the repeats.

    As live, only a `usable` estimate makes a claim, so only those have an error and an interval.
    """
    weights, (value, low, high) = 1 / np.bincount(people)[people], np.moveaxis(estimates, 2, 0)
    (own, shared), (_, true) = np.cov(rankdata(value.mean(axis=0)), rankdata(y), aweights=weights)

    def mean(values: np.ndarray) -> float | None:
        return float(np.average(values, weights=weights * usable)) if usable.any() else None

    return SkillMetrics(
        concordance=float(concordance(value.mean(axis=0), y, weights)),
        correlation=float(shared / np.sqrt(own * true)) if own and true else 0.0,
        error=mean(np.abs(value - y)),
        covered=mean((low <= y) & (y <= high)),
        width=mean(high - low),
    )


def _pooled_concordance(pooled: Floats, skills: Floats) -> float:
    return float(concordance(pooled[:, 0], skills, np.ones(len(skills))))


def chance_concordances(by_estimate: Floats, by_skill: Floats) -> Floats:
    """Quantiles of the concordance under shuffled skills, from the signs of each pair's two differences.

    The distribution is taken as normal, with the exact variance over all shuffles, since shuffling costs n² each time.
    """
    n = len(by_skill)
    pairs = [(signs**2).sum() for signs in (by_estimate, by_skill)]
    triples = [(signs.sum(axis=1) ** 2).sum() - (signs**2).sum() for signs in (by_estimate, by_skill)]
    variance = (4 * triples[0] * triples[1] / (n - 2) + 2 * pairs[0] * pairs[1]) / (n * (n - 1))
    return 0.5 + WIDENING * np.sqrt(variance) / (2 * pairs[1]) * ndtri(np.linspace(0, 1, N_RESAMPLES + 2)[1:-1])


def _ranking(pooled: Floats, skills: Floats) -> Ranking:
    by_estimate, by_skill = (np.sign(values[:, None] - values) for values in (pooled[:, 0], skills))
    draws = resampling().multinomial(len(skills), np.full(len(skills), 1 / len(skills)), N_RESAMPLES).astype(float)
    agreed, pairs = ((draws @ signs * draws).sum(axis=1) for signs in (by_estimate * by_skill, np.abs(by_skill)))
    found, resampled = _pooled_concordance(pooled, skills), (1 + agreed / np.maximum(pairs, 1)) / 2
    return Ranking(found, *widened(found, resampled, len(skills)), chance_concordances(by_estimate, by_skill))


def _validation(trained: TrainedSkill) -> SkillValidation:
    y, people, held_out, ranking = trained.y, trained.people, trained.held_out, trained.held_out.ranking
    skills = of_people(y, people)
    trial = skill_metrics(held_out.trials, y, people, held_out.usable)
    participant = skill_metrics(held_out.pooled, skills, np.arange(len(skills)), held_out.any_usable(people))
    overconfident = any(_misses_too_often(found, len(skills)) for found in (trial, participant))
    summary = (
        f"Over {len(skills)} held-out participants, the more skilled of two gets the higher estimate "
        f"{ranking.found:.0%} of the time (95% interval {ranking.low:.0%} to {ranking.high:.0%}; chance is 50%), "
        f"with {p_in_words(ranking.p_value)}." + (f" {trained.confound}" if trained.confound else "")
    )
    return SkillValidation(
        reliable=ranking.p_value <= ALPHA and ranking.low > LEAST_AUC and not overconfident and not trained.confound,
        summary=summary,
        n_participants=len(skills),
        n_trials=len(y),
        n_folds=held_out.n_folds,
        n_repeats=len(held_out.trials),
        trial=trial,
        participant=participant,
        concordance_interval=(ranking.low, ranking.high),
        # Of everyone, since the median of the others always lies away from the one left out, which flatters the model.
        error_of_guess=float(np.abs(skills - np.median(skills)).mean()),
        p_value=ranking.p_value,
        overconfident=overconfident,
        by_seen=[
            (cut, skill_metrics(held_out.over_time[None, :, n], y, people, held_out.usable_over_time[None, :, n]))
            for n, cut in enumerate(held_out.cuts.at)
        ],
    )


def _misses_too_often(found: SkillMetrics, n_people: int) -> bool:
    """Beyond luck, counting participants, since one unusual person is missed in trial after trial."""
    n_missed = round((1 - found.covered) * n_people) if found.covered is not None else 0
    return bool(bdtrc(n_missed - 1, n_people, 1 - COVERAGE) < OVERCONFIDENT_P)
