"""Support vector machines and nearest neighbours, as plain arrays that numpy alone can score."""

from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from streamgaze.data import Floats

Kernel = Literal["linear", "rbf", "sigmoid"]


class Classifier(Struct, kw_only=True, dict=True):
    """Reads only the selected `columns` of a feature row. `typical` and `points` hold just those."""

    columns: list[Annotated[int, Meta(ge=0)]]
    typical: list[float]
    points: list[list[float]]
    weights: list[list[float]]  # a row for each point, and a column for each label

    def __post_init__(self) -> None:
        if not self.points or len(self.points) != len(self.weights):
            raise ValueError("each of a classifier's points needs its weights")
        if any(len(row) != len(self.columns) for row in (self.typical, *self.points)):
            raise ValueError("a classifier's points don't match its columns")

    def evidence(self, rows: Floats) -> Floats:
        """(n, n_labels) from (n, n_features)."""
        selected = rows[:, self.columns]
        return np.concatenate([self._evidence(selected[first : first + 500]) for first in range(0, len(rows), 500)])

    def parts(self, row: Floats) -> tuple[Floats, Floats]:
        """Each selected feature's departure from the typical, and the evidence that would go if it were typical."""
        selected = row[self.columns]
        others = np.where(np.eye(len(selected), dtype=bool), self.typical, selected)
        return selected - self.typical, self._evidence(selected[None]) - self._evidence(others)

    def _evidence(self, selected: Floats) -> Floats:
        raise NotImplementedError

    def _squared_distances(self, selected: Floats) -> Floats:
        points, norms, _ = self._arrays
        return np.maximum((selected**2).sum(axis=1, keepdims=True) - 2 * selected @ points + norms, 0)

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats, Floats]:
        points = np.array(self.points).T.copy()
        return points, (points**2).sum(axis=0), np.array(self.weights)


class Svm(Classifier, tag="svm", kw_only=True):
    """Each label against the rest. The points are support vectors, and the weights their dual coefficients."""

    kernel: Kernel
    gamma: float
    intercepts: list[float]

    def _evidence(self, selected: Floats) -> Floats:
        points, _, weights = self._arrays
        if self.kernel == "rbf":
            similarity = np.exp(-self.gamma * self._squared_distances(selected))
        elif self.kernel == "sigmoid":
            similarity = np.tanh(self.gamma * selected @ points)
        else:
            similarity = selected @ points
        return similarity @ weights + self.intercepts


class Neighbours(Classifier, tag="knn", kw_only=True):
    """Each label's share of the votes of the `k` nearest points. Any that are as near as the last vote too."""

    k: Annotated[int, Meta(ge=1)]

    def _evidence(self, selected: Floats) -> Floats:
        distances = self._squared_distances(selected)
        last = min(self.k, len(self.points)) - 1
        near = distances <= np.partition(distances, last, axis=1)[:, last, None] + 1e-9
        votes = near @ self._arrays[2]
        return votes / votes.sum(axis=1, keepdims=True)
