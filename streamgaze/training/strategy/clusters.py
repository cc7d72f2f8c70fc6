"""Two ways to put trials in clusters by their transitions. Each gives (trials, clusters) memberships.

The default is a mixture of Markov chains. Clusters are found on log2(1 + count), so that a few long trials can't make a
cluster, and each chain is then refitted on the plain counts. Real fixations are less independent than a chain's, so the
live log likelihood gets a weight of at most 1, fitted on held-out trials. A transition that no training trial took is
no evidence. Given a variable, each cluster has a chain for each of its values, and is expected to depart from the
common chain alike at all of them.

The number of clusters is the fewest that predict held-out gaze within a standard error of the best. Only numbers whose
gain is two standard errors above zero count, and only stable ones if there are any; otherwise it is one.
"""

import warnings

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from streamgaze.data import Floats, Ints
from streamgaze.training.strategy.transition_counts import TransitionCounts
from streamgaze.training.strategy.validation import renumbering

_TRIALS_FOR_STARTS = 600


def markov_clusters(counts: TransitionCounts, n_clusters: int, n_starts: int, seed: int) -> Floats:
    """A mixture of Markov chains by EM. It sees no repeats, or it would sort people by how often they refixate."""
    random = np.random.default_rng(seed)
    between = counts.without_repeats.damped()
    sample = between[random.permutation(len(between))[:_TRIALS_FOR_STARTS]]
    # With many AOIs, a trial stays in whichever cluster it starts in, so one of the starts is an informed one.
    directions, strengths, _ = randomized_svd(normalize(sample.table), n_clusters, random_state=seed)
    starts = [_kmeans(directions * strengths, n_clusters, 3, seed)]
    starts += [random.dirichlet(np.ones(n_clusters), len(sample)) for _ in range(n_starts - 1)]
    best, _ = max((_climb(sample, start, 12, tied=True) for start in starts), key=lambda climbed: climbed[1])
    return _climb(between, mixture(sample, best, between, tied=True)[0], 100, tied=False)[0]


def kmeans_clusters(counts: TransitionCounts, n_clusters: int, n_starts: int, seed: int) -> Floats:
    """K-means on the flattened transition matrices, as in Kucharský et al. (2020)."""
    matrices = counts.matrices()
    return _kmeans(matrices.toarray() if matrices.shape[1] <= 200 else matrices, n_clusters, n_starts, seed)


def linked_by_people(memberships: Floats, level: Ints, people: Ints) -> Floats:
    """The memberships, renumbered at each level where that clearly keeps people in the same cluster.

    If a display changes most transitions, those can't tell which cluster at one level is which at another.
    """
    linked, shape = memberships.copy(), (people.max() + 1, memberships.shape[1])
    earlier = np.zeros(shape)
    for number in np.argsort(-np.bincount(level), kind="stable"):
        rows, here = level == number, np.zeros(shape)
        np.add.at(here, people[rows], memberships[rows])
        own, others = normalize(here, "l1"), normalize(earlier, "l1")
        order = renumbering(own, others)
        gains = ((own[:, order] - own) * others).sum(axis=1)
        if gains.sum() > 2 * np.sqrt(gains @ gains):
            linked[rows], here = memberships[rows][:, order], here[:, order]
        earlier += here
    return linked


def mixture(
    known: TransitionCounts, memberships: Floats, others: TransitionCounts, tied: bool = False
) -> tuple[Floats, Floats]:
    """The memberships and log likelihoods of `others` under the chains of the clusters of `known`."""
    sizes = memberships.sum(axis=0) + 1
    logs = np.log(known.chains_given(memberships, tied)).reshape(-1, len(sizes))
    joint = np.ascontiguousarray((others.by_level @ logs + np.log(sizes / sizes.sum())).T)
    top = joint.max(axis=0)
    weights = np.exp(joint - top)
    totals = weights.sum(axis=0)
    return (weights / totals).T, top + np.log(totals)


def centres(counts: TransitionCounts, memberships: Floats) -> Floats:
    """(transitions, clusters): each cluster's mean transition matrix."""
    return (counts.matrices().T @ memberships) / np.maximum(memberships.sum(axis=0), 1e-9)


def distances(counts: TransitionCounts, centres: Floats) -> Floats:
    """(trials, clusters): the Euclidean distance from each trial's transition matrix to each centre."""
    matrices = counts.matrices()
    squared = np.asarray(matrices.power(2).sum(axis=1)) - 2 * (matrices @ centres) + (centres**2).sum(axis=0)
    return np.sqrt(np.maximum(squared, 0))


def bic(counts: TransitionCounts, memberships: Floats) -> float:
    """Of the clusters' mixture of chains, without repeats. A transition that never occurs is no parameter."""
    between, n_clusters = counts.without_repeats, memberships.shape[1]
    parameters = n_clusters * len(counts.levels) * (len(between.source) - len(set(between.source))) + n_clusters - 1
    return float(parameters * np.log(len(between)) - 2 * mixture(between, memberships, between)[1].sum())


def _kmeans(points: Floats | sparse.csr_matrix, n_clusters: int, n_starts: int, seed: int) -> Floats:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # too few distinct trials: validation says so
        found = KMeans(min(n_clusters, points.shape[0]), n_init=n_starts, random_state=seed).fit_predict(points)
    return np.eye(n_clusters)[found]


def _climb(counts: TransitionCounts, memberships: Floats, most_rounds: int, tied: bool) -> tuple[Floats, float]:
    last = -np.inf
    for _ in range(most_rounds):
        memberships, logs = mixture(counts, memberships, counts, tied)
        if abs(logs.mean() - last) < 1e-4:
            break
        last = logs.mean()
    return memberships, float(logs.mean())
