"""How good held-out probabilities are. Each group weighs the same, and so does each participant within a group."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from streamgaze.data import Floats, Ints
from streamgaze.models.decision import DEFAULT_THRESHOLD, leader
from streamgaze.models.expertise import Metrics
from streamgaze.training.folds import balanced_weights, codes, of_people

N_RESAMPLES = 1999
# In cross-validation each pair of participants counts twice: either one helps to train the model that judges the
# other. For a linear learner with no signal, that doubles the variance which resampling fixed scores would show.
WIDENING = math.sqrt(2)
OVERCONFIDENT_P = 0.01


def auc_of(probabilities: Floats) -> Callable[[Ints, Floats], float]:
    """The AUC of these (n, n_labels) scores, given labels and weights: the mean of each label against the rest."""
    ranks = [codes(column) for column in probabilities.T]

    def auc(y: Ints, weights: Floats) -> float:
        areas = []
        for label, rank in enumerate(ranks):
            own, rest = np.bincount(rank, weights * (y == label)), np.bincount(rank, weights * (y != label))
            areas.append(own @ (rest.cumsum() - rest / 2) / (own.sum() * rest.sum()))
        return float(np.mean(areas))

    return auc


def metrics(probabilities: Floats, y: Ints, people: Ints, usable: NDArray[np.bool_]) -> Metrics:
    """Of (n_repeats, n, n_labels) scores. The AUC is that of their mean, and the others are means over the repeats.

    As live, only a `usable` score can be decided. The Brier score is halved, so that it runs from 0 to 1. Tied labels
    share the credit for a right answer.
    """
    weights = balanced_weights(y, people)
    weights /= weights.sum() * len(probabilities)
    truth, top = np.eye(probabilities.shape[2])[y], probabilities.max(axis=2, keepdims=True)
    right = (truth * (probabilities == top)).sum(axis=2) / (probabilities == top).sum(axis=2)
    decided = weights * usable * [[leader(row) is not None for row in repeat] for repeat in probabilities.tolist()]
    return Metrics(
        auc=auc_of(probabilities.mean(axis=0))(y, weights),
        accuracy=float((weights * right).sum()),
        brier=float((weights * ((probabilities - truth) ** 2).sum(axis=2)).sum() / 2),
        decided=float(decided.sum()),
        right_when_decided=float((decided * right).sum() / decided.sum()) if decided.any() else None,
        participants_decided=math.ceil(np.mean([len(set(people[repeat > 0])) for repeat in decided])),
    )


def is_overconfident(found: Metrics) -> bool:
    """Whether labels were wrong more often than their threshold allows, beyond luck.

    The test counts participants, since one unusual person is wrong in trial after trial.
    """
    if found.right_when_decided is None:
        return False
    n_wrong = round((1 - found.right_when_decided) * found.participants_decided)
    return bool(bdtrc(n_wrong - 1, found.participants_decided, 1 - DEFAULT_THRESHOLD) < OVERCONFIDENT_P)


def auc_interval(probabilities: Floats, y: Ints, people: Ints) -> tuple[float, float]:
    """A 95% interval, from drawing each group's participants anew."""
    auc, weights, labels = auc_of(probabilities), balanced_weights(y, people), of_people(y, people)
    rng, draws = resampling(), np.zeros((N_RESAMPLES, len(labels)))
    for label, size in enumerate(np.bincount(labels)):
        draws[:, labels == label] = rng.multinomial(size, np.full(size, 1 / size), N_RESAMPLES)
    return widened(auc(y, weights), np.array([auc(y, weights * row[people]) for row in draws]), len(labels))


def widened(found: float, resampled: Floats, n_people: int) -> tuple[float, float]:
    """The 95% interval of a held-out AUC, from its values on resampled participants."""
    low, high = found + WIDENING * (np.quantile(resampled, [0.025, 0.975]) - found)
    # Resampling a perfect result gives no width, though n people in a row can hide an error rate of 3 / n.
    return float(max(min(low, found * (1 - 3 / n_people)) if high >= 1 else low, 0)), float(min(high, 1))


def chance_aucs(probabilities: Floats, labels: Ints) -> Floats:
    """What the AUC of participants' held-out scores would be if their labels had been dealt at random."""
    auc, rng, weights = auc_of(probabilities), resampling(), 1 / np.bincount(labels)
    shuffles = (rng.permutation(labels) for _ in range(N_RESAMPLES))
    return 0.5 + WIDENING * (np.array([auc(shuffled, weights[shuffled]) for shuffled in shuffles]) - 0.5)


def resampling() -> np.random.Generator:
    """The draws are always the same, so that an interval and a p-value depend on the scores alone."""
    return np.random.default_rng(0)
