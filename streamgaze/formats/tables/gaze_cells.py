"""A block of a table's rows as samples or fixations, with every vendor's code for a loss made NaN."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamgaze.data import Fixations, Floats, Samples
from streamgaze.errors import FileFormatError
from streamgaze.formats.ordering import MAX_TIME_S
from streamgaze.formats.tables.dialect_table import ROUNDED, DialectTable
from streamgaze.formats.units import PER_SECOND, mean_of_eyes, sizes

MAX_RATE_HZ = 20_000
_COARSEST_STAMP_S = 0.05
# Of their spread, successive fixations in reading lie a fifth apart, and noisy samples a twentieth.
_SAMPLE_STEP, _ROWS_TO_TELL_SAMPLES = 0.1, 100
Point = tuple[Floats, Floats]


def gaze_in(table: DialectTable, rows: pl.DataFrame, lost: tuple[float, ...] = ()) -> Samples | Fixations:
    """`lost` are values that mean a lost sample in both x and y, besides the table's own."""
    if table.dialect.kind == "sequences":
        return _sequence(table, rows)
    table.refuse_long_rows(rows)
    time_s = table.numbers(rows, "time") / table.per_second
    table.refuse(rows, ~(np.abs(time_s) < MAX_TIME_S), "time", "is missing or out of range. Correct or remove the row")
    _check_rounding(table, rows, time_s)
    gaze = _samples(table, rows, time_s, lost) if table.dialect.kind == "samples" else _fixations(table, rows, time_s)
    table.check_numbers()
    return gaze


def _sequence(table: DialectTable, rows: pl.DataFrame) -> Fixations:
    x, y = _point(table, rows, "") or (None, None)
    table.check_numbers()
    if x is not None and y is not None and len(steps := np.hypot(np.diff(x), np.diff(y))) >= _ROWS_TO_TELL_SAMPLES:
        steps = steps[~np.isnan(steps)]
        if len(steps) and np.median(steps) < _SAMPLE_STEP * np.hypot(np.nanstd(x), np.nanstd(y)):
            raise FileFormatError(
                f"{table.path} has no times, and its positions move as little from row to row as raw samples do. Name "
                "the column of their times time_ms, or give it under [files.columns] in the study."
            )
    return Fixations(None, None, x, y, table.names(rows, "aoi") if "aoi" in rows.columns else None)


def _check_rounding(table: DialectTable, rows: pl.DataFrame, time_s: Floats) -> None:
    steps_s = np.diff(time_s[:10_000])
    if 3 * (steps_s == 0).sum() <= 2 * len(steps_s):
        return
    is_coarse = len(steps_s) >= 20 and not ((steps_s > 0) & (steps_s < _COARSEST_STAMP_S)).any()
    is_large = abs(time_s[0]) * table.per_second >= 1e11
    if re.search(ROUNDED, first := str(rows["time"][0])) or (
        is_coarse and (is_large or table.dialect.kind == "samples")
    ):
        raise FileFormatError(
            f"{table.path}: most rows of {table.header.names[table.columns['time']]!r} repeat a stamp, such as "
            f"{first[:30]}. A spreadsheet rounds long numbers as it saves them, and their digits can't be got back. "
            "Give the tracker's own export, or one with finer stamps."
        )


def _check_thousands(table: DialectTable, rows: pl.DataFrame, role: str, values: Floats, below: float) -> None:
    """Whole numbers with a thousands separator read as decimals, all of them `below` what real data reaches."""
    fractions = values[values > np.floor(values)]
    if not fractions.size or fractions.min() < 1 or fractions.max() >= below:
        return
    marked = (cells := rows[role].cast(pl.String)).filter(cells.str.contains(r"\d[.,]\d"))
    if len(marked) > 1 and marked.str.contains(r"^\W*[1-9]\d{0,2}[.,]\d{3}\W*$").all():
        raise FileFormatError(
            f"{table.path}: {table.header.names[table.columns[role]]!r} has numbers such as {marked[0]}, which seem to "
            "group thousands. Save it without thousands separators."
        )


def _samples(table: DialectTable, rows: pl.DataFrame, time_s: Floats, codes: tuple[float, ...]) -> Samples:
    steps_s = np.diff(time_s[:1000])
    if (steps_s > 0).sum() >= 10 and np.quantile(steps_s[steps_s > 0], 0.8) < 1 / MAX_RATE_HZ:
        raise FileFormatError(
            f"{table.path} would have over {MAX_RATE_HZ} samples a second, so its time is in another unit than it "
            f"says, or has thousands separators. Correct the column {table.header.names[table.columns['time']]!r}."
        )
    merged, left, right = (_point(table, rows, eye, codes) for eye in ("", "left_", "right_"))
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
    if table.per_second > 1 and not table.hand_made:  # a short trial of our own tables has onsets such as 333.333
        _check_thousands(table, rows, "time", (onset_s * table.per_second).round(6), 1000)
    unit = table.dialect.duration_unit
    role = "duration" if "duration" in rows.columns else "end"
    duration_s = table.numbers(rows, role) / (PER_SECOND[unit] if unit else table.per_second)
    duration_s -= onset_s if role == "end" else 0.0
    sound = (duration_s >= 0) & (duration_s < MAX_TIME_S)
    table.refuse(rows, ~sound, role, "is missing or out of range. Correct or remove the row")
    x, y = _point(table, rows, "") or (None, None)
    return Fixations(onset_s, duration_s, x, y, table.names(rows, "aoi") if "aoi" in rows.columns else None)


def _point(table: DialectTable, rows: pl.DataFrame, eye: str, codes: tuple[float, ...] = ()) -> Point | None:
    if f"{eye}x" not in rows.columns:
        return None
    x, y = table.numbers(rows, f"{eye}x"), table.numbers(rows, f"{eye}y")
    if table.dialect.units == "pixels":
        _check_thousands(table, rows, f"{eye}x", x, 10)
        _check_thousands(table, rows, f"{eye}y", y, 10)
    lost = np.isnan(x) | np.isnan(y)
    for code in table.lost:
        lost |= (x == code) | (y == code) if table.dialect.lost_on_either_axis else (x == code) & (y == code)
    for code in codes:
        lost |= (x == code) & (y == code)
    # A merged point without a flag of its own is good if either eye is.
    roles = [f"{eye}valid"] if eye or "valid" in rows.columns or table.hand_made else ["left_valid", "right_valid"]
    if flags := [_valid(table, rows, role) for role in roles if role in rows.columns]:
        lost |= ~np.any(flags, axis=0)
    x[lost] = y[lost] = np.nan
    if "x_offset" in rows.columns and "y_offset" in rows.columns:
        x, y = x + np.nan_to_num(table.numbers(rows, "x_offset")), y + np.nan_to_num(table.numbers(rows, "y_offset"))
    return x, y


def _valid(table: DialectTable, rows: pl.DataFrame, role: str) -> NDArray[np.bool_]:
    if table.dialect.valid is None:
        return table.truths(rows, role).fill_null(True).to_numpy()
    code, (low, high) = table.numbers(rows, role), table.dialect.valid
    return (low <= code) & (code <= high)


def _of_eyes(table: DialectTable, rows: pl.DataFrame, role: str) -> list[Floats]:
    columns = {
        name: table.numbers(rows, name) for eye in ("", "left_", "right_") if (name := eye + role) in rows.columns
    }
    for name, values in columns.items():
        if f"{name}_valid" in rows.columns:
            values[~_valid(table, rows, f"{name}_valid")] = np.nan
    return list(columns.values())
