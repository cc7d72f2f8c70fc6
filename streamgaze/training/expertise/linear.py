"""Learning the weighted sums on which the default expertise method and the skill model rest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from streamgaze.data import Floats, Ints, TrialData
from streamgaze.errors import TrainingError
from streamgaze.features.kinds import Kind
from streamgaze.features.measures import WORDS, MeasurePlan, measured_aois, measures_in
from streamgaze.features.regions import stimulus_key
from streamgaze.features.trial import LENGTH, POSITION, TrialFeatures, Vocabulary, standardised
from streamgaze.models.linear import Linear, Weights, scales_for_new_stimuli
from streamgaze.training.expertise.classifiers import usable_scales, weighted_mean
from streamgaze.training.expertise.estimator import common_roles, commonest
from streamgaze.training.expertise.shrinkage import kindwise_ridge
from streamgaze.training.folds import Fold, balanced_weights, codes, folds_of_rows
from streamgaze.training.prefixes import Cuts, Prefixes

_VIEWERS_PER_GROUP = 3
_LENGTH_MARGIN = 1.5


@dataclass(frozen=True)
class Targets:
    """What to learn, with a row for each trial. The `groups` weigh equally; for a skill, they are its two halves."""

    values: Floats
    groups: Ints
    people: Ints

    def __getitem__(self, rows: Ints) -> "Targets":
        return Targets(self.values[rows], self.groups[rows], self.people[rows])


@dataclass(frozen=True)
class _Fit:
    """`centres` has a row for each stimulus, which is its own if it `has_own`, and the general one otherwise."""

    general: Floats
    centres: Floats
    has_own: np.ndarray
    scales: Floats
    coefficients: Floats

    def evidence(self, X: Floats, stimulus: Ints) -> Floats:
        wider = scales_for_new_stimuli(self.scales, self.centres[self.has_own])
        scales = np.where(self.has_own[stimulus, None], self.scales, wider)
        return standardised(X, self.centres[stimulus], scales) @ self.coefficients.T

    def weights(self, stimuli: np.ndarray) -> Weights:
        own = dict(zip(stimuli[self.has_own].tolist(), self.centres[self.has_own].tolist(), strict=True))
        return Weights(self.general.tolist(), own, self.scales.tolist(), self.coefficients.tolist())


class WholeTrials:
    """The features of complete trials. No label goes into them, so all folds and repeats can share them."""

    def __init__(self, trials: Sequence[TrialData], kinds: list[Kind], rows: Floats, completeness: Floats) -> None:
        self.stimuli, self.stimulus = np.unique([stimulus_key(t.stimulus) for t in trials], return_inverse=True)
        self.kinds, self.rows, self._completeness = kinds, rows, completeness[:, None]

    def learn(self, known: Ints, targets: Targets, folds: list[Fold]) -> tuple[_Fit, Floats]:
        """The fit to the `known` trials, which have these targets and folds, and their held-out evidence."""
        weights = balanced_weights(targets.groups, targets.people)
        fit, held_out = self.fit(self.rows[known], self.stimulus[known], targets, weights, folds)
        return fit, held_out * self._completeness[known]

    def evidence(self, fit: _Fit, test: Ints) -> Floats:
        return fit.evidence(self.rows[test], self.stimulus[test]) * self._completeness[test]

    def fit(
        self, X: Floats, stimulus: Ints, targets: Targets, weights: Floats, folds: list[Fold]
    ) -> tuple[_Fit, Floats]:
        general = weighted_mean(X, weights)
        own, has_own = _stimulus_centres(X, stimulus, len(self.stimuli), targets, weights)
        centres = np.where(has_own[:, None] & ~np.isnan(own), own, general)
        departures = X - centres[stimulus]
        variances = weighted_mean(departures**2, weights)
        for kind in set(self.kinds):
            columns = np.array([each == kind for each in self.kinds])
            if kind.per_aoi:  # so that a rarely seen AOI is not blown up
                variances[columns] = (variances[columns] + variances[columns].mean()) / 2
            variances[columns] = np.maximum(variances[columns], kind.least_sd**2)
        scales = usable_scales(variances)
        # Centring leaves rounding errors in a feature that never varies, and those must not pass for a signal.
        Z = standardised(departures, np.zeros(1), scales).round(9)
        coefficients, held_out = kindwise_ridge(Z, targets.values, targets.people, weights, self.kinds, folds)
        return _Fit(general, centres, has_own, scales, coefficients), held_out


def learn_linear(
    trials: list[TrialData], cuts: Cuts, targets: Targets, folds: list[Fold], length: bool
) -> tuple[Linear, Floats, WholeTrials]:
    """The weights, the (n_trials, n_cuts + 1, n_outputs) held-out evidence with the ended trial last, and features."""
    if any(trial.measures for trial in trials):
        return _learn_from_measures(trials, targets, folds)
    vocabulary = vocabulary_of(trials, cuts.timed)
    features = [TrialFeatures(vocabulary) for _ in trials]
    prefixes = Prefixes.of(trials, cuts, features)
    for trial, own, done in zip(trials, features, prefixes.n_fixations[prefixes.last_rows], strict=True):
        for fixation in trial.looks[done:]:
            own.add(fixation)
        own.end()
    rows, completeness = np.array([own.vector() for own in features]), [own.completeness() for own in features]
    if not length:
        rows[:, [vocabulary.names.index(name) for name in LENGTH]] = np.nan
    whole = WholeTrials(trials, vocabulary.kinds, rows, np.array(completeness))
    ended, at_end = whole.learn(np.arange(len(trials)), targets, folds)

    # A mean over n fixations is n times as precise as one fixation.
    of_row = prefixes.trial
    shares = prefixes.n_fixations / np.bincount(of_row, prefixes.n_fixations)[of_row]
    weights = balanced_weights(targets.groups, targets.people)[of_row] * shares
    running, at_cuts = whole.fit(
        prefixes.rows, whole.stimulus[of_row], targets[of_row], weights, folds_of_rows(folds, of_row)
    )
    linear = Linear(
        vocabulary=vocabulary,
        running=running.weights(whole.stimuli),
        ended=ended.weights(whole.stimuli),
        positions=bool(np.isfinite(rows[:, vocabulary.names.index(POSITION[0])]).any()),
    )
    return linear, np.concatenate([prefixes.by_cut(at_cuts), at_end[:, None]], axis=1), whole


def _learn_from_measures(
    trials: list[TrialData], targets: Targets, folds: list[Fold]
) -> tuple[Linear, Floats, WholeTrials]:
    plan = measure_plan_of(trials)
    if not (plan.measures and plan.roles):
        raise TrainingError(
            "The participants share no AOI, or the trials no measure. Give tables with the same AOIs and columns."
        )
    rows = np.array([plan.vector(measured_aois(trial)) for trial in trials])
    whole = WholeTrials(trials, plan.kinds, rows, np.ones(len(trials)))
    ended, at_end = whole.learn(np.arange(len(trials)), targets, folds)
    linear = Linear(vocabulary=plan, running=None, ended=ended.weights(whole.stimuli), positions=False)
    return linear, at_end[:, None], whole


def measure_plan_of(trials: Sequence[TrialData]) -> MeasurePlan:
    """The measures that every trial has, so that it can't matter which file a group came in."""
    seen = [[aoi for aoi in measured_aois(trial) if aoi.was_seen] for trial in trials]
    shared = set(WORDS).intersection(*(measures_in(aois) for aois in seen if aois))
    roles = commonest(trials, [{aoi.role for aoi in aois} for aois in seen])
    return MeasurePlan([measure for measure in WORDS if measure in shared], roles)


def vocabulary_of(trials: Sequence[TrialData], timed: bool) -> Vocabulary:
    """Only the roles and transitions that most participants share get a feature."""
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
    fewest, most = np.quantile([len(trial.looks) for trial in trials], [0.02, 0.98]).tolist()
    usual = fewest / _LENGTH_MARGIN, most * _LENGTH_MARGIN
    return Vocabulary(timed, step, common_roles(trials), commonest(trials, transitions), usual)


def _stimulus_centres(
    X: Floats, stimulus: Ints, n_stimuli: int, targets: Targets, weights: Floats
) -> tuple[Floats, np.ndarray]:
    """Each stimulus's mean, with equal weight for the groups, and whether enough of each group viewed it."""
    groups, people = codes(targets.groups), targets.people
    n_groups, n_people = groups.max() + 1, people.max() + 1
    cell = stimulus * n_groups + groups
    viewers = np.bincount(np.unique(cell * n_people + people) // n_people, minlength=n_stimuli * n_groups)
    has_own = (viewers.reshape(n_stimuli, n_groups).min(axis=1) >= _VIEWERS_PER_GROUP) & (n_stimuli > 1)
    shares = weights / np.bincount(cell, weights)[cell]
    summing = csr_array((shares, (stimulus, np.arange(len(X)))), shape=(n_stimuli, len(X)))
    known = ~np.isnan(X)
    with np.errstate(invalid="ignore"):
        return summing @ np.where(known, X, 0) / (summing @ known), has_own
