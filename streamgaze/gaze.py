"""Gaze in bulk, as readers and streams hand it to the engine. Pixels count from the top left."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Samples:
    """Raw gaze in columns of one length; NaN is missing. With a right eye given, `x_px` and `y_px` are the left."""

    time_s: Floats
    x_px: Floats
    y_px: Floats
    right_x_px: Floats | None = None
    right_y_px: Floats | None = None
    pupil: Floats | None = None
    distance_mm: Floats | None = None

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Samples":
        columns = ((field.name, getattr(self, field.name)) for field in fields(self))
        return Samples(**{name: column[rows] for name, column in columns if column is not None})


@dataclass(frozen=True, slots=True)
class Fixations:
    """Fixations that something else detected, in order. A bare sequence has `aoi` alone."""

    onset_s: Floats | None = None
    duration_s: Floats | None = None
    x_px: Floats | None = None
    y_px: Floats | None = None
    aoi: list[str | None] | None = None
