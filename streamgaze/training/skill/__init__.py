"""Learning a skill that is a number, such as years of practice or a test score."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit
from scipy.stats import rankdata
from sklearn.base import RegressorMixin

from streamgaze.data import Floats, Ints, TrialData
from streamgaze.errors import TrainingError
from streamgaze.models.decision import DEFAULT_THRESHOLD
from streamgaze.models.skill import Estimates, SkillModel, SkillPool, SkillScale, Support
from streamgaze.training.expertise.calibration import calibration_of, correlation_within
from streamgaze.training.expertise.estimator import AT_THE_END, TrialEstimator, pools_of, with_fixations
from streamgaze.training.expertise.linear import Targets, learn_linear
from streamgaze.training.folds import INNER_FOLDS, Fold, codes, of_people, participant_folds

_MOST_KNOTS = 21
_LEAST_CORRELATION = 0.02  # with no sign of a signal, estimates keep their order but hardly leave the median


@dataclass(eq=False, repr=False)
class SkillEstimator(RegressorMixin, TrialEstimator):
    """`y` has the skill of each trial's participant, and `name` says what it is.

    The features are those of `LogisticEstimator`, and `length` is as there.
    """

    shares_work = True

    name: str = "skill"
    length: bool = True

    def fit(self, X: Sequence[TrialData], y: ArrayLike) -> "SkillEstimator":
        trials, skills = with_skills(X, y, least=4)
        self._fit(trials, skills)
        return self

    def predict(self, X: Sequence[TrialData]) -> Floats:
        """For each whole trial: what the live estimate says at its end."""
        return self.follow(X, AT_THE_END).scores[:, 0, 0]

    def folds(self, y: NDArray[Any], people: Ints, n_folds: int, seed: int | np.random.Generator | None) -> list[Fold]:
        """People of like skill go to different folds. Else a fold of experts would be judged by a model of novices."""
        rng = np.random.default_rng(seed)
        skills = of_people(y, people)
        places = np.lexsort((rng.random(len(skills)), skills)).argsort()
        return participant_folds((places // n_folds)[people], people, n_folds, rng)

    def retest(self, y: NDArray[Any], fold: Fold, usable: NDArray[np.bool_], seed: int) -> tuple[Floats, Floats]:
        known, test = fold
        people = codes(self.people_[known])
        targets, scale = _targets(y[known], people)
        fit, held_out = self.whole_.learn(known, targets, self.folds(y[known], people, INNER_FOLDS, seed))
        slope, (offset, information), errors = _line(held_out[:, 0], targets)
        pulls = slope * self.whole_.evidence(fit, test)[:, 0] + offset
        supports, correlation = np.c_[pulls, np.full(len(pulls), information)], correlation_within(errors, people)
        pools = pools_of(supports, self.people_[test], usable, lambda: SkillPool(correlation))
        estimates = Estimates(scale, _widening(people))
        return (
            np.array([estimates.of(Support(pull, information)) for pull in pulls.tolist()]),
            np.array([estimates.of(pool.support()) for pool in pools]),
        )

    def _numbers(self, score: Any) -> list[float]:
        return [score.value, score.low, score.high]

    def _calibrated(self, trials: list[TrialData], y: Floats, people: Ints, folds: list[Fold]) -> SkillModel:
        targets, scale = _targets(y, people)
        self.people_ = people
        linear, held_out, self.whole_ = learn_linear(trials, self.cuts_, targets, folds, self.length)
        lines = [_line(evidence, targets) for evidence in held_out[:, :, 0].T]
        correlation = correlation_within(lines[-1][2], people)
        return SkillModel(
            labels=[self.name],
            roles=linear.vocabulary.all_roles,
            calibration=calibration_of(self.cuts_, [line[:2] for line in lines], correlation),
            linear=linear,
            scale=scale,
            widening=_widening(people),
        )


def with_skills(X: Sequence[TrialData], y: ArrayLike, least: int) -> tuple[list[TrialData], Floats]:
    """The trials that count and their skills, which must be one to a participant, and vary among `least` of them."""
    trials, skills = with_fixations(X, y)
    if skills.dtype.kind not in "iuf" or not np.isfinite(skills).all():
        raise TrainingError("Each skill must be a number. For groups, use `train expertise`.")
    people = codes([trial.participant for trial in trials])
    own = of_people(skills, people)
    if (torn := np.flatnonzero(own[people] != skills)).size:
        raise TrainingError(f"The participant {trials[torn[0]].participant} has two skills. Give each just one.")
    if len(own) < least:
        raise TrainingError(f"A skill needs at least {least} participants with data, but there are {len(own)}.")
    values, counts = np.unique(own, return_counts=True)
    if len(own) - counts.max() < least // 2:
        raise TrainingError(
            f"{counts.max()} of the {len(own)} participants have the skill {values[counts.argmax()]:g}, so there is "
            "too little to learn. Record people who differ in it."
        )
    return trials, skills.astype(float)


def _targets(y: Floats, people: Ints) -> tuple[Targets, SkillScale]:
    """Skills as normal scores, so that a veteran of forty years doesn't rule the fit, and the way back."""
    skills = of_people(y, people)
    scores = ndtri(rankdata(skills) / (len(skills) + 1))
    scores = (scores - scores.mean()) / (scores.std() or 1)
    values, first = np.unique(skills, return_index=True)
    knots = np.unique(np.linspace(0, len(values) - 1, _MOST_KNOTS).round().astype(int))
    # Years and scores don't go below 0, and nor do shares go above 1.
    least, most = (0.0 if values[0] >= 0 else None), (1.0 if values[0] >= 0 and values[-1] <= 1 else None)
    scale = SkillScale(scores[first[knots]].tolist(), values[knots].tolist(), float(skills.std()), least, most)
    halves = 2 * skills.argsort(kind="stable").argsort() // len(skills)
    return Targets(scores[people, None], halves[people], people), scale


def _line(evidence: Floats, targets: Targets) -> tuple[float, list[float], Floats]:
    """The scale of held-out evidence, the offset and the information that go with it, and its errors.

    Evidence is taken as a line over skill, with noise. Their correlation is shrunk as if two more participants had
    shown none, so that a few people who happen to lie on a line give no certainty.
    """
    scores, n_trials = targets.values[:, 0], np.bincount(targets.people)
    weights = 1 / n_trials[targets.people] / len(n_trials)
    mean = weights @ evidence
    sd = math.sqrt(weights @ (evidence - mean) ** 2) or 1.0
    standard = (evidence - mean) / sd
    found = float(weights @ (standard * scores))
    r = max(found * len(n_trials) / (len(n_trials) + 2), _LEAST_CORRELATION)
    scale = r / (1 - r**2) / sd
    return scale, [float(-scale * mean), r**2 / (1 - r**2)], (standard - found * scores)[:, None]


def _widening(people: Ints) -> float:
    """The factor that widens an interval for a small sample, as in a regression's prediction interval."""
    n_people = int(people.max()) + 1
    return float(stdtrit(n_people - 1, DEFAULT_THRESHOLD) / ndtri(DEFAULT_THRESHOLD)) * math.sqrt(1 + 1 / n_people)
