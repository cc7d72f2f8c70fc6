"""Scores for participants whom the model has not seen, from folds that are dealt again until their luck is spent."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn.base import clone

from streamgaze._util.parallel import in_parallel
from streamgaze.data import Floats, Ints, TrialData
from streamgaze.errors import TrainingError
from streamgaze.training.expertise.estimator import AT_THE_END, Followed, TrialEstimator
from streamgaze.training.folds import Fold, codes, of_people
from streamgaze.training.prefixes import Cuts
from streamgaze.training.significance import ALPHA, LEAST_AUC, p_from_draws

E = TypeVar("E", bound=TrialEstimator)

_STANDARD_ERRORS = 3
# On real gaze, the interval's low end swayed this much more from seed to seed than the mean of the repeats' AUCs did.
_SWAY = 2.5
_ENOUGH_FOR_SD = 5
_MOST_WITH_PERMUTATIONS = 20  # each permutation does all the repeats again
# The fewest and the most repeats, by whether the method shares its work between them.
_REPEATS = {True: (10, 320), False: (1, 8)}


class Ranking(NamedTuple):
    """How well pooled scores rank the participants, on the scale of an AUC; its interval; and what chance gives."""

    found: float
    low: float
    high: float
    chance: Floats

    @property
    def p_value(self) -> float:
        return p_from_draws(self.found, self.chance)

    def margin(self, alpha: float) -> float:
        """By how much it passes, or fails if this is negative."""
        return min(self.low - LEAST_AUC, self.found - float(np.quantile(self.chance, 1 - alpha)))


class Judge(NamedTuple):
    """Functions of the participants' pooled scores and their true values. `quick` gives only what `rank` has found."""

    rank: Callable[[Floats, Any], Ranking]
    quick: Callable[[Floats, Any], float]


@dataclass(frozen=True)
class Folding:
    """With `repeats` of None, they are doubled until another seed would hardly change a verdict at `alpha`."""

    n_folds: int = 5
    repeats: int | None = None
    n_permutations: int = 0
    seed: int | None = 0
    alpha: float = ALPHA

    def __post_init__(self) -> None:
        if self.n_folds < 2 or 0 < self.n_permutations < 1 / ALPHA - 1:
            raise TrainingError(
                f"Validation needs 2 folds or more, and a test at {ALPHA} needs 19 permutations or more."
            )


@dataclass
class HeldOut:
    """`over_time` and `usable_over_time` come from the first repeat, at each of the `cuts` and then at the end.

    `trials`, `usable` and `pooled` have a first axis for the repeats. A score is usable if the live rule would not
    hold it back for want of evidence. `settled` says that more repeats would hardly change the verdict.
    """

    cuts: Cuts
    n_folds: int
    over_time: Floats
    usable_over_time: np.ndarray
    trials: Floats
    usable: np.ndarray
    pooled: Floats
    ranking: Ranking
    settled: bool

    def any_usable(self, people: Ints) -> np.ndarray:
        """For each repeat and participant, whether any trial went into the pooled score."""
        return np.array([np.bincount(people, usable) > 0 for usable in self.usable])


class _Repeat(NamedTuple):
    trials: Floats
    usable: np.ndarray
    pooled: Floats


def hold_out(estimator: E, trials: list[TrialData], y: np.ndarray, judge: Judge, how: Folding) -> tuple[E, HeldOut]:
    """Fit a copy of `estimator` on everyone, and score everyone from folds that left them out.

    The first repeat fits all afresh in each fold, and follows the held-out trials with the live scorer.
    """
    people, steps = codes([trial.participant for trial in trials]), Cuts.of(trials)
    truth, rng = of_people(y, people), np.random.default_rng(how.seed)
    folds, cuts = estimator.folds(y, people, how.n_folds, rng), Cuts(steps.timed, (*steps.at, math.inf))
    jobs = [(estimator, trials, y, fold, cuts) for fold in [*folds, (np.arange(len(y)), np.arange(0))]]
    *parts, fitted = in_parallel(_fit_and_follow, jobs, "Validating")
    over_time, usable, pooled = _joined(parts, folds, people)
    repeats = [_Repeat(over_time[:, -1], usable[:, -1], pooled)]
    # A method that shares its work needs the trials no more, and they are slow to hand to another process.
    again = fitted, [] if fitted.shares_work else trials, people, usable[:, -1], how.n_folds

    least, most = (how.repeats, how.repeats) if how.repeats else _REPEATS[fitted.shares_work]
    if how.n_permutations:
        most = max(least, min(most, _MOST_WITH_PERMUTATIONS))
    if len(folds) == len(truth):  # there is only one way to leave one out
        least = most = 1
    wanted = least
    while True:
        seeds = rng.integers(2**31, size=wanted - len(repeats)).tolist()
        repeats += in_parallel(_repeat, [(*again, y, seed) for seed in seeds], "Repeating the folds")
        ranking = judge.rank(np.mean([each.pooled for each in repeats], axis=0), truth)
        settled = len(folds) == len(truth) or _is_settled(ranking, [judge.quick(r.pooled, truth) for r in repeats], how)
        if settled or wanted >= most:
            break
        wanted *= 2
    if how.n_permutations:
        draws = (rng.integers(2**31, size=len(repeats)).tolist() for _ in range(how.n_permutations))
        shuffles = [(again, judge, rng.permutation(truth), seeds) for seeds in draws]
        ranking = ranking._replace(chance=np.array(in_parallel(_by_chance, shuffles, "Shuffling labels")))
    ended, ended_usable, pooled = (np.array(part) for part in zip(*repeats, strict=True))
    return fitted, HeldOut(steps, len(folds), over_time, usable, ended, ended_usable, pooled, ranking, settled)


def _is_settled(ranking: Ranking, of_repeats: list[float], how: Folding) -> bool:
    """A few repeats can agree by luck, so their SD is taken to be at least an eighth of the interval."""
    sd = float(np.std(of_repeats, ddof=1)) if len(of_repeats) > 1 else 0.0
    if len(of_repeats) < _ENOUGH_FOR_SD:
        sd = max(sd, (ranking.high - ranking.low) / 8)
    else:
        sd *= _SWAY
    return abs(ranking.margin(how.alpha)) >= _STANDARD_ERRORS * sd / math.sqrt(len(of_repeats))


def _fit_and_follow(estimator: TrialEstimator, trials: list[TrialData], y: np.ndarray, fold: Fold, cuts: Cuts) -> Any:
    """What the live scorer says of the trials under test or, if there are none, the fitted estimator."""
    known, test = fold
    fitted = clone(estimator).fit([trials[row] for row in known], y[known])
    return fitted.follow([trials[row] for row in test], cuts) if len(test) else fitted


def _repeat(
    fitted: TrialEstimator,
    trials: list[TrialData],
    people: Ints,
    usable: np.ndarray,
    n_folds: int,
    y: np.ndarray,
    seed: int,
) -> _Repeat:
    folds = fitted.folds(y, people, n_folds, seed)
    if fitted.shares_work:
        retests = ((fitted.retest(y, fold, usable[fold[1]], seed), usable[fold[1]]) for fold in folds)
        parts = [Followed(ended[:, None], own[:, None], pooled) for (ended, pooled), own in retests]
    else:
        reseeded = clone(fitted).set_params(random_state=seed)
        parts = [_fit_and_follow(reseeded, trials, y, fold, AT_THE_END) for fold in folds]
    ended, usable, pooled = _joined(parts, folds, people)
    return _Repeat(ended[:, -1], usable[:, -1], pooled)


def _joined(parts: list[Followed], folds: list[Fold], people: Ints) -> Followed:
    """The folds' scores together, back in the order of the trials and of the participants."""
    rows = np.argsort(np.concatenate([test for _, test in folds]))
    who = np.argsort(np.concatenate([np.unique(people[test]) for _, test in folds]))
    scores, usable, pooled = (np.concatenate(part) for part in zip(*parts, strict=True))
    return Followed(scores[rows], usable[rows], pooled[who])


def _by_chance(again: tuple[Any, ...], judge: Judge, truth: np.ndarray, seeds: list[int]) -> float:
    fitted, trials, people, usable, n_folds = again
    repeats = [_repeat(fitted, trials, people, usable, n_folds, truth[people], seed) for seed in seeds]
    return judge.quick(np.mean([each.pooled for each in repeats], axis=0), truth)
