"""Participants as the unit of training: their groups, their weights and their folds."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.intp]
Floats = NDArray[np.float64]
Fold = tuple[Ints, Ints]


def codes(values: ArrayLike) -> Ints:
    """Each value's rank among the distinct ones."""
    return np.unique(np.asarray(values), return_inverse=True)[1]


def labels_of_people(y: Ints, people: Ints) -> Ints:
    """The label of each participant, given each row's label and participant, both counted from 0."""
    labels = np.zeros(people.max() + 1, dtype=np.intp)
    labels[people] = y
    return labels


def balanced_weights(y: Ints, people: Ints) -> Floats:
    """Row weights that add up to the number of participants, equal for each group and each participant within it."""
    _, first, person, n_rows = np.unique(people, return_index=True, return_inverse=True, return_counts=True)
    weights = 1 / (n_rows[person] * np.bincount(y[first])[y])
    return weights * len(first) / weights.sum()


def participant_folds(y: Ints, people: Ints, n_folds: int, seed: int | None) -> list[Fold]:
    """The rows to train on and to test in each fold. Each group's participants are shuffled and dealt out in turn.

    With as many folds as participants, or more, that leaves one out.
    """
    labels = labels_of_people(y, people)
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    dealt = shuffled[np.argsort(labels[shuffled], kind="stable")]
    fold = (np.argsort(dealt) % n_folds)[people]
    return [(np.flatnonzero(fold != n), np.flatnonzero(fold == n)) for n in range(min(n_folds, len(labels)))]
