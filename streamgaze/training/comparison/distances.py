"""Distances between participants, and tests of whether groups lie further apart than their members do."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from streamgaze.data import Floats, Ints, TrialData
from streamgaze.features.graphs import GraphSettings, graph_distances, stops_of
from streamgaze.features.sampling import spread_over_participants
from streamgaze.features.scanpath import Alignment, points_of, scanpath_distances

_MOST_TRIALS = 1000
_MOST_FIXATIONS = 60_000


def participant_distances(
    trials: Sequence[TrialData], people: Ints, graph: GraphSettings, alignment: Alignment, seed: int | None = 0
) -> tuple[dict[str, Floats], int]:
    """For one stimulus, each distance that the data allows, and how many trials were used.

    `people` numbers each trial's participant from 0. Two participants' distance is the mean over their pairs of
    trials; it is NaN on the diagonal, and for someone without a usable trial. Every pair of trials is compared, so
    of very many we draw a sample.
    """
    n_people, n_fixations = people.max() + 1, sum(len(trial.looks) for trial in trials)
    most = max(n_people, min(_MOST_TRIALS, _MOST_FIXATIONS * len(trials) // max(n_fixations, 1)))
    rows = spread_over_participants(trials, range(len(trials)), most, seed)
    found: dict[str, Floats] = {}
    if sequences := {row: stops for row in rows if (stops := stops_of(trials[row].looks, graph.match))}:
        spatial, temporal = graph_distances(list(sequences.values()), graph)
        owners = np.eye(n_people)[people[list(sequences)]]
        found |= {"spatial": _by_participant(spatial, owners), "temporal": _by_participant(temporal, owners)}
    if paths := {row: points for row in rows if len(points := points_of(trials[row].looks)) > 1}:
        owners = np.eye(n_people)[people[list(paths)]]
        found["scanpath"] = _by_participant(scanpath_distances(list(paths.values()), alignment), owners)
    return found, len(rows)


def permutation_test(distances: Floats, in_first: NDArray[np.bool_], n_permutations: int, seed: int | None) -> dict:
    """Shuffles who is in the first group, since distances that share a participant aren't independent.

    `p_value` is for the mean distance between the groups exceeding the average of the two within them. `p_spread`
    is for the two within them differing, as when children vary more than adults.
    """
    random = np.random.default_rng(seed)
    known = np.isfinite(distances).astype(np.float64)
    filled = np.nan_to_num(distances)

    def means(members: Floats) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            counts = _block_sums(known, members)
            return np.where(counts > 0, _block_sums(filled, members) / counts, np.nan)

    rows = np.tile(in_first, (n_permutations + 1, 1))
    rows[1:] = random.permuted(rows[1:], axis=1)
    first, second, between = np.hstack(
        [means(rows[n : n + 1000].astype(np.float64)) for n in range(0, len(rows), 1000)]
    )
    tie = 1e-9 * filled.max()

    def p_value(statistic: Floats) -> float:
        return float(np.mean(~(statistic < statistic[0] - tie)))  # an undefined one counts against us

    return {
        "within_a": float(first[0]),
        "within_b": float(second[0]),
        "between": float(between[0]),
        "p_value": p_value(between - (first + second) / 2),
        "p_spread": p_value(np.abs(first - second)),
    }


def group_tests(
    distances: Floats, groups: Ints, labels: list[str], n_permutations: int, seed: int | None
) -> Iterator[dict[str, Any]]:
    """A permutation test for each pair of groups that both have two participants or more."""
    present = np.isfinite(distances).any(axis=0)
    for a, b in combinations(range(len(labels)), 2):
        (chosen,) = np.nonzero(present & np.isin(groups, (a, b)))
        in_first = groups[chosen] == a
        n_a, n_b = int(in_first.sum()), int((~in_first).sum())
        if min(n_a, n_b) > 1:
            test = permutation_test(distances[np.ix_(chosen, chosen)], in_first, n_permutations, seed)
            if math.isfinite(test["within_a"] + test["within_b"] + test["between"]):
                yield {"group_a": labels[a], "group_b": labels[b], "n_a": n_a, "n_b": n_b, **test}


def mann_whitney_tests(distances: Floats, groups: Ints, labels: list[str]) -> Iterator[dict[str, Any]]:
    """The paper's Table 2: the distances from one group to a second against those from it to a third, or to itself."""
    for anchor, label in enumerate(labels):
        order = [anchor, *(other for other in range(len(labels)) if other != anchor)]
        sets = {labels[other]: pair_distances(distances, groups, anchor, other) for other in order}
        for (first, near), (second, far) in combinations(sets.items(), 2):
            if len(near) and len(far):
                u, p_value = stats.mannwhitneyu(near, far)
                yield {
                    "from_group": label,
                    "to_first": first,
                    "to_second": second,
                    "median_first": float(np.median(near)),
                    "median_second": float(np.median(far)),
                    "u": float(u),
                    "p_value": float(np.nan_to_num(p_value, nan=1)),
                }


def pair_distances(distances: Floats, groups: Ints, a: int, b: int) -> Floats:
    """The known distances between a member of `a` and another of `b`, each pair once."""
    block = distances[np.ix_(groups == a, groups == b)]
    values = block[np.triu_indices(len(block), 1)] if a == b else block.ravel()
    return values[np.isfinite(values)]


def _by_participant(distances: Floats, owners: Floats) -> Floats:
    n_trials = owners.sum(axis=0)
    with np.errstate(invalid="ignore"):
        means = owners.T @ distances @ owners / np.outer(n_trials, n_trials)
    np.fill_diagonal(means, np.nan)
    return means


def _block_sums(matrix: Floats, members: Floats) -> Floats:
    """For each row of `members`: the sums within the first group, within the second, and between them."""
    from_first = members @ matrix
    first, either = (from_first * members).sum(axis=1), from_first.sum(axis=1)
    return np.array([first, matrix.sum() - 2 * either + first, either - first])
