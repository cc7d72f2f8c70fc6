"""The default method: a ridge regression on oculomotor, AOI and transition features, with a logistic calibration."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from streamgaze.data import Floats, Ints, TrialData
from streamgaze.models.expertise import ExpertisePool
from streamgaze.models.logistic import LogisticModel
from streamgaze.training.expertise.calibration import error_correlation, fit_scale
from streamgaze.training.expertise.estimator import ExpertiseEstimator, pools_of
from streamgaze.training.expertise.linear import Targets, learn_linear
from streamgaze.training.folds import INNER_FOLDS, Fold, codes, participant_folds


@dataclass(eq=False, repr=False)
class LogisticEstimator(ExpertiseEstimator):
    """Learns one set of weights from each trial's prefixes, for running trials, and one from complete trials.

    With `length`, the second also reads how long the trial took.
    """

    shares_work = True

    length: bool = True

    def _learn_and_hold_out(self, trials: list[TrialData], y: Ints, folds: list[Fold]) -> tuple[LogisticModel, Floats]:
        self.people_ = codes([trial.participant for trial in trials])
        linear, held_out, self.whole_ = learn_linear(trials, self.cuts_, _targets(y, self.people_), folds, self.length)
        return LogisticModel(labels=self.labels_, roles=linear.vocabulary.all_roles, linear=linear), held_out

    def retest(self, y: np.ndarray, fold: Fold, usable: np.ndarray, seed: int) -> tuple[Floats, Floats]:
        (known, test), y = fold, codes(y)
        people = codes(self.people_[known])
        folds = participant_folds(y[known], people, INNER_FOLDS, seed)
        fit, held_out = self.whole_.learn(known, _targets(y[known], people), folds)
        scale, offsets, _ = fit_scale(held_out, y[known], people)
        logs = log_softmax(scale * self.whole_.evidence(fit, test) + offsets, axis=1)
        correlation = error_correlation(held_out, y[known], people)
        pools = pools_of(logs, self.people_[test], usable, lambda: ExpertisePool(logs.shape[1], correlation))
        return np.exp(logs), np.array([pool.probabilities() for pool in pools])


def _targets(y: Ints, people: Ints) -> Targets:
    return Targets(np.eye(y.max() + 1)[y], y, people)
