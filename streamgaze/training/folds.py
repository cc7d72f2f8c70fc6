"""Participants as the unit of training: their groups, their weights and their folds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamgaze.data import Floats, Ints
from streamgaze.errors import TrainingError

Fold = tuple[Ints, Ints]

INNER_FOLDS = 4


def codes(values: ArrayLike) -> Ints:
    """Each value's rank among the distinct ones."""
    return np.unique(np.asarray(values), return_inverse=True)[1]


def of_people(values: NDArray[Any], people: Ints) -> NDArray[Any]:
    """Each participant's label or skill, given each row's value and participant. It is taken from their first row."""
    return values[np.unique(people, return_index=True)[1]]


def balanced_weights(y: Ints, people: Ints) -> Floats:
    """Row weights that add up to the number of participants, equal for each group and each participant within it."""
    _, first, person, n_rows = np.unique(people, return_index=True, return_inverse=True, return_counts=True)
    weights = 1 / (n_rows[person] * np.bincount(y[first])[y])
    return weights * len(first) / weights.sum()


def participant_folds(y: Ints | None, people: Ints, n_folds: int, seed: int | np.random.Generator | None) -> list[Fold]:
    """The rows to train on and to test in each fold. Participants are shuffled, and dealt out group by group.

    With as many folds as participants, or more, that leaves one out. Without labels `y`, all are one group.
    """
    turns = np.random.default_rng(seed).permutation(people.max() + 1)
    if y is not None:
        turns = np.argsort(turns[np.argsort(of_people(y, people)[turns], kind="stable")])
    fold = (turns % n_folds)[people]
    return [(np.flatnonzero(fold != n), np.flatnonzero(fold == n)) for n in range(min(n_folds, len(turns)))]


def check_groups(participants: Sequence[str], y: Ints, labels: list[str], least: int) -> None:
    """Refuse labels that aren't one to a participant, or groups of fewer than `least` participants."""
    people = codes(participants)
    own = of_people(y, people)
    if (torn := np.flatnonzero(own[people] != y)).size:
        raise TrainingError(f"The participant {participants[torn[0]]} has two labels. Give each just one.")
    if len(labels) < 2:
        raise TrainingError(f"Every participant with data is labelled {labels[0]}. Two groups or more are needed.")
    if small := [f"{label} has {n}" for label, n in zip(labels, np.bincount(own), strict=True) if n < least]:
        raise TrainingError(
            f"Each group needs at least {least} participants with data, but {', '.join(small[:8])}. "
            "Record more people, merge groups, or take the small ones out of the labels."
        )


def folds_of_rows(folds: list[Fold], owners: Ints) -> list[Fold]:
    """Folds of trials as folds of rows, given the trial that owns each row."""
    return [(np.flatnonzero(np.isin(owners, train)), np.flatnonzero(np.isin(owners, test))) for train, test in folds]
