"""The two ways in which Kołodziej et al. (2018) choose features."""

from collections.abc import Callable

import numpy as np
from sklearn import config_context

from streamgaze.data import Floats, Ints
from streamgaze.models.classifiers import Classifier
from streamgaze.training.folds import balanced_weights, codes, of_people, participant_folds

_FORWARD_CANDIDATES = 20
_FORWARD_ROWS = 300
_FORWARD_FOLDS = 3


def separations(X: Floats, y: Ints, people: Ints) -> Floats:
    """Each column's F ratio over the participants' means. For two groups that is the square of Student's t."""
    people = codes(people)
    means, labels = _means(X, people), of_people(y, people)
    of_group = _means(means, labels)
    between = np.bincount(labels) @ (of_group - means.mean(axis=0)) ** 2 / (len(of_group) - 1)
    within = ((means - of_group[labels]) ** 2).sum(axis=0) / max(len(means) - len(of_group), 1)
    return between / (within + 1e-12)


def by_t_statistic(X: Floats, y: Ints, people: Ints) -> list[int]:
    """The columns, the best first."""
    return np.argsort(-separations(X, y, people), kind="stable").tolist()


def forward(
    learn: Callable[[list[int], Ints], Classifier],
    X: Floats,
    y: Ints,
    people: Ints,
    rows: Ints,
    ranked: list[int],
    n_features: int,
) -> list[int]:
    """Add, one at a time, the column that most raises the accuracy on held-out participants.

    To bound the cost, only the first of `rows` and of the `ranked` columns are tried. A tie goes to the better rank.
    """
    rows = rows[: max(_FORWARD_ROWS, len(set(people)))]
    weights = balanced_weights(y[rows], people[rows])
    folds = participant_folds(y[rows], codes(people[rows]), _FORWARD_FOLDS, seed=0)
    folds = [(train, test) for train, test in folds if len(set(y[rows[train]])) > y.max()]

    def accuracy(columns: list[int]) -> float:
        right = 0.0
        for train, test in folds:
            right += weights[test] @ (
                learn(columns, rows[train]).evidence(X[rows[test]]).argmax(axis=1) == y[rows[test]]
            )
        return round(right, 9)

    chosen: list[int] = []
    left = ranked[: max(_FORWARD_CANDIDATES, n_features)]
    with config_context(assume_finite=True, skip_parameter_validation=True):  # the checks cost more than these fits
        while left and len(chosen) < n_features:
            chosen.append(left.pop(int(np.argmax([accuracy([*chosen, column]) for column in left]))))
    return chosen


def _means(X: Floats, groups: Ints) -> Floats:
    return np.array([np.bincount(groups, column) for column in X.T]).T / np.bincount(groups)[:, None]
