"""A block of a table's rows as samples or fixations, with every vendor's code for a loss made NaN."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamgaze.data import Fixations, Floats, Samples
from streamgaze.errors import FileFormatError
from streamgaze.formats.ordering import MAX_TIME_S
from streamgaze.formats.tables.dialect_table import DialectTable
from streamgaze.formats.units import PER_SECOND, mean_of_eyes, sizes

MAX_RATE_HZ = 20_000
Point = tuple[Floats, Floats]


def gaze_in(table: DialectTable, rows: pl.DataFrame) -> Samples | Fixations:
    if table.dialect.kind == "sequences":
        return Fixations(aoi=table.names(rows, "aoi"))
    time_s = table.numbers(rows, "time") / table.per_second
    table.refuse(rows, ~(np.abs(time_s) < MAX_TIME_S), "time", "is missing or out of range. Correct or remove the row")
    gaze = (_samples if table.dialect.kind == "samples" else _fixations)(table, rows, time_s)
    table.check_numbers()
    return gaze


def _samples(table: DialectTable, rows: pl.DataFrame, time_s: Floats) -> Samples:
    steps_s = np.diff(time_s[:1000])
    if (steps_s > 0).sum() >= 10 and np.quantile(steps_s[steps_s > 0], 0.8) < 1 / MAX_RATE_HZ:
        raise FileFormatError(
            f"{table.path} would have over {MAX_RATE_HZ} samples a second, so its time is in another unit than it "
            f"says, or has thousands separators. Correct the column {table.header.names[table.columns['time']]!r}."
        )
    merged, left, right = (_point(table, rows, eye) for eye in ("", "left_", "right_"))
    if merged and table.dialect.merged_decides and left and right:
        # The eyes are better to detect on than the merged point, which jumps whenever one of them is lost.
        lost, only_merged = np.isnan(merged[0]), np.isnan(left[0]) & np.isnan(right[0])
        for axis in (0, 1):
            left[axis][only_merged] = merged[axis][only_merged]
            left[axis][lost] = right[axis][lost] = np.nan
    elif merged and table.dialect.merged_decides:
        left = right = None
    first, *second = filter(None, (left or merged, right))
    right_x, right_y = second[0] if second else (None, None)
    pupil, right_pupil = sizes(_of_eyes(table, rows, "pupil")[-2:])
    distances_mm = _of_eyes(table, rows, "distance")
    distance_mm = mean_of_eyes(distances_mm) if distances_mm else None
    return Samples(time_s, *first, right_x, right_y, pupil, distance_mm, right_pupil)


def _fixations(table: DialectTable, rows: pl.DataFrame, onset_s: Floats) -> Fixations:
    unit = table.dialect.duration_unit
    duration_s = table.numbers(rows, "duration") / (PER_SECOND[unit] if unit else table.per_second)
    sound = (duration_s >= 0) & (duration_s < MAX_TIME_S)
    table.refuse(rows, ~sound, "duration", "is missing or out of range. Correct or remove the row")
    x, y = _point(table, rows, "") or (None, None)
    return Fixations(onset_s, duration_s, x, y, table.names(rows, "aoi") if "aoi" in rows.columns else None)


def _point(table: DialectTable, rows: pl.DataFrame, eye: str) -> Point | None:
    if f"{eye}x" not in rows.columns:
        return None
    x, y = table.numbers(rows, f"{eye}x"), table.numbers(rows, f"{eye}y")
    lost = np.isnan(x) | np.isnan(y)
    for code in table.dialect.lost:
        lost |= (x == code) & (y == code)
    # A merged point without a flag of its own is good if either eye is.
    roles = [f"{eye}valid"] if eye or "valid" in rows.columns or table.hand_made else ["left_valid", "right_valid"]
    if flags := [_valid(table, rows, role) for role in roles if role in rows.columns]:
        lost |= ~np.any(flags, axis=0)
    x[lost] = y[lost] = np.nan
    return x, y


def _valid(table: DialectTable, rows: pl.DataFrame, role: str) -> NDArray[np.bool_]:
    if table.dialect.valid is None:
        return table.truths(rows, role).fill_null(True).to_numpy()
    code, (low, high) = table.numbers(rows, role), table.dialect.valid
    return (low <= code) & (code <= high)


def _of_eyes(table: DialectTable, rows: pl.DataFrame, role: str) -> list[Floats]:
    return [table.numbers(rows, eye + role) for eye in ("", "left_", "right_") if eye + role in rows.columns]
