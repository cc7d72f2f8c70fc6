"""Training trials through the live scorers."""

from collections.abc import Sequence

import numpy as np

from streamgaze.data import Floats, Ints, TrialData
from streamgaze.models.strategy import ChainScorer, StrategyModel

HeldOut = Sequence[tuple[StrategyModel, TrialData]]  # each trial with a model that never saw its participant

_MOST_FIXATIONS = 60_000  # plenty to calibrate on, and each goes through a live scorer


def begun(model: StrategyModel, trial: TrialData) -> ChainScorer:
    scorer = model.scorer(trial.stimulus)
    scorer.take_variables(trial.info.variables)
    return scorer


def played(model: StrategyModel, trial: TrialData) -> ChainScorer:
    """The scorer at the trial's end."""
    scorer = begun(model, trial)
    for fixation in trial.looks:
        scorer.add(fixation)
    scorer.end()
    return scorer


def final_probabilities(model: StrategyModel, trials: Sequence[TrialData]) -> Floats:
    return np.array([played(model, trial).probabilities() for trial in trials]).reshape(-1, len(model.labels))


def sample_of(trials: Sequence[TrialData], random: np.random.Generator, most_fixations: int = _MOST_FIXATIONS) -> Ints:
    """The indexes of trials drawn at random, until they have about `most_fixations` in all."""
    order = random.permutation(len(trials))
    lengths = np.array([len(trials[n].looks) for n in order])
    return order[np.cumsum(lengths) - lengths < most_fixations]
