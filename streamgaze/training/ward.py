"""K-means with the number of clusters from Ward's method, their silhouette, and rotated principal components."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.cluster import KMeans

from streamgaze.data import Floats

_MOST_FOR_WARD = 2000


@dataclass(frozen=True)
class Clusters:
    """`merges` is scipy's linkage matrix, of at most the first 2,000 points."""

    merges: Floats
    centres: Floats
    labels: NDArray[np.intp]


def ward_kmeans(points: Floats, n_clusters: int | None, most: int) -> Clusters:
    """K-means starts from the centres of Ward's clusters, so the result holds no chance.

    The paper reads the number off a change of slope. We take the one, from 2 to `most`, whose next merge costs the
    most relative to the merge before.
    """
    some = points[:_MOST_FOR_WARD]
    merges = linkage(some, "ward")
    if n_clusters is None:
        costs = merges[::-1, 2][:most]
        costs = costs[costs > 1e-9 * costs[0]]
        n_clusters = 2 + int(np.argmax(costs[:-1] / costs[1:])) if len(costs) > 1 else 2
    groups = fcluster(merges, n_clusters, "maxclust")
    starts = np.array([some[groups == group].mean(axis=0) for group in np.unique(groups)])
    fitted = KMeans(len(starts), init=starts, n_init=1, tol=0).fit(points)
    return Clusters(merges, fitted.cluster_centers_, fitted.labels_.astype(np.intp))


def separations(samples: Floats, n_clusters: int | None, most: int) -> Floats:
    """The silhouette of each sample's clusters. All go through the same steps, the choice of their number included."""
    with config_context(assume_finite=True, skip_parameter_validation=True):  # the checks cost more than these fits
        return np.array([silhouette(each, ward_kmeans(each, n_clusters, most).labels) for each in samples])


def varimax_components(scores: Floats) -> tuple[Floats, Floats]:
    """From (n, variables) z-scores: the (variables, 2) loadings, and the weights that give standardised factor scores.

    The first two principal components are rotated by varimax with Kaiser's normalisation, for which two components
    have a closed form (Kaiser, 1958).
    """
    values, vectors = np.linalg.eigh(np.cov(scores.T))
    spreads, vectors = np.sqrt(np.maximum(values[:-3:-1], 0)), vectors[:, :-3:-1]
    loadings = vectors * spreads
    rows = loadings @ [1, 1j]
    squares = np.exp(2j * np.angle(rows[np.abs(rows) > 1e-9]))
    angle = np.angle((squares**2).sum() - squares.sum() ** 2 / len(squares)) / 4
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    # The larger component comes first, and each rises with the first variable.
    rotation = rotation[:, np.argsort(-((loadings @ rotation) ** 2).sum(axis=0))]
    rotation *= np.where(loadings[0] @ rotation < 0, -1, 1)
    return loadings @ rotation, vectors / np.where(spreads > 1e-6, spreads, np.inf) @ rotation


def silhouette(points: Floats, labels: NDArray[np.intp]) -> float:
    """Rousseeuw's mean silhouette, and 0 for one cluster. scikit-learn's takes several times as long on few points."""
    own = labels[:, None] == np.unique(labels)
    if own.shape[1] == 1:
        return 0.0
    sums, sizes = cdist(points, points) @ own, own.sum(axis=0)
    others = own @ sizes - 1
    near, far = sums[own] / np.maximum(others, 1), np.where(own, np.inf, sums / sizes).min(axis=1)
    return float(np.mean((others > 0) * (far - near) / np.maximum(np.maximum(near, far), 1e-300)))
