"""Kernel parts that build the track: usable samples, with short gaps filled and spikes filtered, and their sums."""

from math import nan
from typing import Any

from streamgaze.detection.jit import part
from streamgaze.detection.state import MASK, MEASURED, PUPILS, RING, SUM_PUPIL, SUM_X, SUM_Y, TIME, X, Y

_MOST_FILLED = 1000  # half a second at 2000 Hz


@part
def _append(s: Any, time_s: float, x: float, y: float, pupil: float, measured: float) -> None:
    row, following = s.track[s.tracked & MASK], s.track[(s.tracked + 1) & MASK]
    s.tracked += 1
    has_pupil = 0 < pupil < 1e6
    row[TIME], row[X], row[Y], row[MEASURED] = time_s, x, y, measured
    following[SUM_X], following[SUM_Y] = row[SUM_X] + x, row[SUM_Y] + y
    following[SUM_PUPIL], following[PUPILS] = row[SUM_PUPIL] + (pupil if has_pupil else 0.0), row[PUPILS] + has_pupil


@part
def _median(s: Any, column: int, centre: int, reach: int) -> float:
    """The smallest value that has more than half of the window at or below it."""
    median = 1e300
    for candidate in range(centre - reach, centre + reach + 1):
        value, rank = s.unfiltered[candidate & 15, column], 0
        for other in range(centre - reach, centre + reach + 1):
            rank += s.unfiltered[other & 15, column] <= value
        if rank > reach:
            median = min(median, value)
    return median


@part
def release(s: Any, held: int) -> None:
    """Pass all but `held` samples through the median filter, whose window shrinks at the edges of a stretch."""
    while s.released < s.received - held:
        centre = s.released
        s.released += 1
        reach = min(s.median_samples // 2, centre, s.received - 1 - centre)
        row = s.unfiltered[centre & 15]
        _append(s, row[0], _median(s, 1, centre, reach), _median(s, 2, centre, reach), row[3], row[4])


@part
def extend(s: Any, time_s: float, x: float, y: float, pupil: float, measured: float) -> None:
    if s.median_samples == 1:
        _append(s, time_s, x, y, pupil, measured)
    else:
        row = s.unfiltered[s.received & 15]
        row[0], row[1], row[2], row[3], row[4] = time_s, x, y, pupil, measured
        s.received += 1
        release(s, s.median_samples // 2)


@part
def fill_gap(s: Any, time_s: float, x: float, y: float) -> None:
    """Draw a straight line from the last usable sample up to this one, at the tracker's rate."""
    steps = min(int((time_s - s.gaze_s) / s.interval_s + 0.4999), _MOST_FILLED)
    for step in range(1, steps):
        share = step / steps
        between_x, between_y = s.gaze_x + share * (x - s.gaze_x), s.gaze_y + share * (y - s.gaze_y)
        extend(s, s.gaze_s + share * (time_s - s.gaze_s), between_x, between_y, nan, 0.0)


@part
def mean_of(s: Any, first: int, stop: int) -> tuple[float, float]:
    start, end, share = s.track[first & MASK], s.track[stop & MASK], 1 / (stop - first)
    return (end[SUM_X] - start[SUM_X]) * share, (end[SUM_Y] - start[SUM_Y]) * share


@part
def rows_in(s: Any, span_s: float) -> int:
    """The number of samples in a span of time. The odd half keeps usual rates clear of a tie."""
    return min(int(span_s / s.interval_s + 0.4999), RING // 4)
