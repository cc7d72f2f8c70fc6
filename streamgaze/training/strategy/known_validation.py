"""Whether a model tells known strategies apart in people whom it has not seen."""

from collections.abc import Callable

import numpy as np

from streamgaze.data import Floats, Ints
from streamgaze.models.strategy import Estimate, StrategyValidation
from streamgaze.training.expertise.metrics import WIDENING, auc_of
from streamgaze.training.significance import ALPHA, LEAST_AUC, p_from_draws
from streamgaze.training.strategy.validation import MIN_PARTICIPANTS

_DRAWS = 999


def tested(probabilities: Floats, y: Ints, people: Ints, random: np.random.Generator) -> StrategyValidation:
    """The accuracy, the AUC and its p, from each trial's held-out (trials, labels) probabilities."""
    auc, right = auc_of(probabilities), probabilities.argmax(axis=1) == y

    def balanced_accuracy(weights: Floats) -> float:
        return float(np.mean(np.bincount(y, weights * right) / np.bincount(y, weights)))

    def balanced_auc(weights: Floats, labels: Ints = y) -> float:
        return auc(labels, weights / np.bincount(labels, weights)[labels])

    n_people, ones = people.max() + 1, np.ones(len(y))
    cells, cell = np.unique(np.c_[people, y], axis=0, return_inverse=True)
    resampled = random.multinomial(n_people, np.full(n_people, 1 / n_people), _DRAWS)
    draws = [draw for draw in resampled if np.bincount(cells[:, 1], draw[cells[:, 0]]).all()]

    def estimate(figure: Callable[[Floats], float]) -> Estimate:
        value = figure(ones)
        spread = np.quantile([value, *(figure(draw[people].astype(float)) for draw in draws)], [0.025, 0.975]) - value
        return Estimate(value, *(value + WIDENING * spread).clip(0, 1).tolist())

    found = estimate(balanced_auc)
    chance = np.array([balanced_auc(ones, _shuffled(cells, random)[cell.ravel()]) for _ in range(_DRAWS)])
    p_value = p_from_draws(found.value, chance)
    return StrategyValidation(reliable=False, accuracy=estimate(balanced_accuracy), auc=found, p_value=p_value)


def objection(figures: StrategyValidation, n_participants: int) -> str | None:
    """Why the model can't be relied on, if it can't."""
    assert figures.auc is not None and figures.p_value is not None
    if n_participants < MIN_PARTICIPANTS:
        return f"Testing a model takes {MIN_PARTICIPANTS} participants or more, and the data has {n_participants}."
    if figures.p_value >= ALPHA:
        return (
            f"In participants that it has not seen, its AUC of {figures.auc.value:.2f} could be chance "
            f"(p = {figures.p_value:.2f}). More participants, or AOIs that suit the strategies, may help."
        )
    if figures.auc.low <= LEAST_AUC:
        return (
            f"In participants that it has not seen, its AUC of {figures.auc.value:.2f} could be as low as "
            f"{figures.auc.low:.2f}, where over {LEAST_AUC} is needed. More participants may help."
        )
    return None


def _shuffled(cells: Ints, random: np.random.Generator) -> Ints:
    """New labels for sorted pairs of a participant and a label, whose trials stay together since they are alike.

    People with one label swap labels with each other, and those with several swap their own.
    """
    people, labels = cells.T
    shuffled = labels[np.lexsort((random.random(len(people)), people))]
    single = np.bincount(people)[people] == 1
    shuffled[single] = random.permutation(shuffled[single])
    return shuffled
