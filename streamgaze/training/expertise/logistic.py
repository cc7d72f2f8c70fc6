"""The default method: regularised logistic regression on oculomotor, AOI and transition features."""

import math
from itertools import pairwise

import numpy as np

from streamgaze.data import Floats, TrialData
from streamgaze.features.regions import stimulus_key
from streamgaze.features.trial import N_GENERAL, OCULOMOTOR, TrialFeatures, Vocabulary, standardised
from streamgaze.models.logistic import LogisticModel
from streamgaze.training.expertise.classifiers import averaged_logistic, usable_scales, weighted_mean
from streamgaze.training.expertise.estimator import ExpertiseEstimator, common_roles, commonest
from streamgaze.training.folds import Fold, Ints, balanced_weights, codes, folds_of_rows
from streamgaze.training.prefixes import Prefixes

_VIEWERS_PER_GROUP = 3
# The prior standard deviation of a coefficient: for the general features, and for single roles and transitions.
_PRIORS = ((0.1, 0.05), (0.3, 0.15), (0.7, 0.15), (0.1, 0.5))


class LogisticEstimator(ExpertiseEstimator):
    """Trained on each trial's prefixes. Only the roles and transitions that most participants share get a feature."""

    def _learn_and_hold_out(self, trials: list[TrialData], y: Ints, folds: list[Fold]) -> tuple[LogisticModel, Floats]:
        vocabulary = _vocabulary(trials, self.cuts_.timed)
        prefixes = Prefixes.of(trials, self.cuts_, (TrialFeatures(vocabulary) for _ in trials))
        X, of_row = prefixes.rows, prefixes.trial
        people = codes([trial.participant for trial in trials])
        # A mean over n fixations is n times as precise as one fixation.
        shares = prefixes.n_fixations / np.bincount(of_row, prefixes.n_fixations)[of_row]
        weights = balanced_weights(y, people)[of_row] * shares

        centres, own_centres = weighted_mean(X, weights), {}
        departures = X - centres
        stimuli, stimulus = np.unique([stimulus_key(trial.stimulus) for trial in trials], return_inverse=True)
        for index, name in enumerate(stimuli.tolist() if len(stimuli) > 1 else []):
            viewers = np.unique(np.c_[y, people][stimulus == index], axis=0)
            if np.bincount(viewers[:, 0], minlength=len(self.labels_)).min() >= _VIEWERS_PER_GROUP:
                rows = np.flatnonzero(stimulus[of_row] == index)
                labels = y[of_row[rows]]
                own = weighted_mean(X[rows], weights[rows] / np.bincount(labels, weights[rows])[labels])
                departures[rows], own_centres[name] = X[rows] - own, own.tolist()

        variances, reach = weighted_mean(departures**2, weights), np.zeros(X.shape[1])
        first_transition = N_GENERAL + len(vocabulary.roles)
        for block in (slice(N_GENERAL, first_transition), slice(first_transition, None)):
            if size := len(variances[block]):
                # A rarely seen AOI is not blown up, and many AOIs together weigh no more than the general features.
                variances[block] = (variances[block] + variances[block].mean()) / 2
                reach[block] = min(1, math.sqrt(N_GENERAL / size))
        scales = usable_scales(variances)
        priors = [np.where(reach > 0, single * reach, general) for general, single in _PRIORS]

        Z = standardised(departures, np.zeros(1), scales)
        coefficients, held_out = averaged_logistic(
            Z, y[of_row], people[of_row], weights, folds_of_rows(folds, of_row), priors
        )
        model = LogisticModel(
            labels=self.labels_,
            roles=sorted({*vocabulary.roles, *(role for pair in vocabulary.transitions for role in pair)}),
            vocabulary=vocabulary,
            centres=centres.tolist(),
            stimulus_centres=own_centres,
            scales=scales.tolist(),
            weights=coefficients.tolist(),
            positions=bool(np.isfinite(X[:, OCULOMOTOR.index("position downward")]).any()),
        )
        return model, prefixes.by_cut(held_out)


def _vocabulary(trials: list[TrialData], timed: bool) -> Vocabulary:
    transitions, lengths = [], []
    for trial in trials:
        inside = [fixation for fixation in trial.looks if fixation.role is not None]
        transitions.append({(left.role, entered.role) for left, entered in pairwise(inside) if left.aoi != entered.aoi})
    for trial in trials[:: 1 + len(trials) // 500]:
        points = [
            (fixation.x, fixation.y) for fixation in trial.looks if fixation.x is not None and fixation.y is not None
        ]
        lengths += [length for start, end in pairwise(points) if (length := math.dist(start, end))]
    step = float(np.median(lengths)) if lengths else 1.0
    return Vocabulary(timed, step, common_roles(trials), commonest(trials, transitions))
