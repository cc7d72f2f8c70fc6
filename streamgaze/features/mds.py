"""Classical multidimensional scaling, with Gower's (1968) rule for adding a point to a finished map."""

from typing import NamedTuple

import numpy as np

from streamgaze.data import Floats


class Map(NamedTuple):
    """A new point at the distances d from the map's `points` lies at `offset + d**2 @ projection`.

    `explained` is the share of the spread (the positive eigenvalues) that the map shows.
    """

    points: Floats
    projection: Floats
    offset: Floats
    explained: float


def fit_map(distances: Floats, dimensions: int = 2) -> Map:
    """From (n, n) symmetric distances. A dimension that they don't fill is zero."""
    squares = distances**2
    means = squares.mean(axis=0)
    values, vectors = np.linalg.eigh((means + means[:, None] - means.mean() - squares) / 2)
    kept = np.flatnonzero(values > 1e-10 * np.abs(values).max())[::-1][:dimensions]
    axes = vectors[:, kept]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), range(len(kept))])  # the same way up on every machine
    points, projection = np.zeros((2, len(distances), dimensions))
    points[:, : len(kept)] = axes * np.sqrt(values[kept])
    projection[:, : len(kept)] = -axes / np.sqrt(values[kept]) / 2
    return Map(points, projection, -means @ projection, float(values[kept].sum() / (values[values > 0].sum() or 1)))
