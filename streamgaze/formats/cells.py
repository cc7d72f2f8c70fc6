"""A block of a table's rows as samples or fixations, with every vendor's code for a loss made NaN."""

import numpy as np
import polars as pl

from streamgaze.formats.dialect import Dialect
from streamgaze.formats.rows import Table
from streamgaze.gaze import Fixations, Floats, Samples

Point = tuple[Floats, Floats]


def samples_in(table: Table, rows: pl.DataFrame, dialect: Dialect, time_s: Floats) -> Samples:
    merged, left, right = (_point(table, rows, dialect, eye) for eye in ("", "left_", "right_"))
    if merged and left and right:
        # The merged point says which samples the vendor would use. The eyes are still better to detect on, as
        # that point jumps whenever one of them is lost.
        lost, only_merged = np.isnan(merged[0]), np.isnan(left[0]) & np.isnan(right[0])
        for axis in (0, 1):
            left[axis][only_merged] = merged[axis][only_merged]
            left[axis][lost] = right[axis][lost] = np.nan
    elif merged and not dialect.hand_made:
        left = right = None
    first, second = [*filter(None, (left or merged, right)), (None, None)][:2]
    return Samples(time_s, *first, *second, _mean(table, rows, "pupil"), _mean(table, rows, "distance"))


def fixations_in(table: Table, rows: pl.DataFrame, dialect: Dialect, onset_s: Floats, per_second: float) -> Fixations:
    duration_s = table.numbers(rows, "duration") / per_second
    table.refuse(rows, ~(duration_s >= 0), "duration", "is missing or below zero. Correct it, or remove the row")
    x, y = _point(table, rows, dialect, "") or (None, None)
    return Fixations(onset_s, duration_s, x, y, table.names(rows, "aoi") if "aoi" in rows.columns else None)


def _point(table: Table, rows: pl.DataFrame, dialect: Dialect, eye: str) -> Point | None:
    if f"{eye}x" not in rows.columns or f"{eye}y" not in rows.columns:
        return None
    x, y = table.numbers(rows, f"{eye}x"), table.numbers(rows, f"{eye}y")
    lost = np.isnan(x) | np.isnan(y)
    for code in dialect.lost:
        lost |= (x == code) & (y == code)
    if f"{eye}valid" in rows.columns and dialect.valid:
        code = table.numbers(rows, f"{eye}valid")
        lost |= ~((dialect.valid[0] <= code) & (code <= dialect.valid[1]))
    elif f"{eye}valid" in rows.columns:
        lost |= ~table.truths(rows, f"{eye}valid").fill_null(False).to_numpy()
    x[lost] = y[lost] = np.nan
    return x, y


def _mean(table: Table, rows: pl.DataFrame, role: str) -> Floats | None:
    """Over the eyes that have a value above zero."""
    roles = [eye + role for eye in ("", "left_", "right_") if eye + role in rows.columns]
    if not roles:
        return None
    values = np.array([table.numbers(rows, role) for role in roles])
    known = values > 0
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(known, values, 0).sum(axis=0) / known.sum(axis=0)
