"""Checks on what callers hand to the engine."""

from collections.abc import Iterator
from itertools import repeat
from math import isnan, nan
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamgaze.data import Fixations, Samples
from streamgaze.errors import InputError

_COLUMNS = ("time_s", "x_px", "y_px", "right_x_px", "right_y_px", "pupil", "distance_mm", "right_pupil")
_REQUIRED = _COLUMNS[:3]


def as_samples(*columns: ArrayLike) -> Samples:
    """Numbers or arrays of one length. An optional column that is one number holds for every sample."""
    try:
        arrays = {
            name: np.asarray(column, np.float64)
            for name, column in zip(_COLUMNS, columns, strict=True)
            if column is not nan or name in _REQUIRED
        }
    except (TypeError, ValueError) as error:
        raise InputError(f"Samples must be numbers or arrays of numbers, with NaN for lost gaze: {error}.") from error
    given: dict[str, Any] = {}
    shape = arrays["time_s"].shape[:1] or (1,)
    for name, array in arrays.items():
        if array.ndim == 0 and name not in _REQUIRED and isnan(array):
            continue
        if array.ndim == 0 and (name not in _REQUIRED or shape == (1,)):
            given[name] = np.broadcast_to(array, shape)
        elif array.shape == shape:
            given[name] = array
        else:
            raise InputError(
                f"{name} has the shape {array.shape}. Pass flat arrays, each as long as time_s: {shape[0]}."
            )
    return Samples(**given)


def fixation_rows(table: Fixations) -> Iterator[tuple[Any, ...]]:
    """Each row's onset_s, duration_s, x_px, y_px and aoi, with None for what is missing."""
    numbers = table.onset_s, table.duration_s, table.x_px, table.y_px
    count = max((len(column) for column in (*numbers, table.aoi) if column is not None), default=0)
    columns = (
        repeat(None, count) if column is None else [value if value == value else None for value in column.tolist()]
        for column in numbers
    )
    return zip(*columns, table.aoi or repeat(None, count), strict=True)
