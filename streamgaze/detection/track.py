"""Kernel parts that build the track: usable samples, with short gaps filled and spikes filtered, and their sums."""

from math import nan
from typing import Any

from streamgaze.detection.jit import hot_part, part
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
def _median(values: Any, centre: int, reach: int) -> float:
    for candidate in range(centre - reach, centre + reach):
        value, below, above, other = values[candidate & 15], 0, 0, centre - reach
        while other <= centre + reach and max(below, above) <= reach:
            below, above, other = below + (values[other & 15] < value), above + (values[other & 15] > value), other + 1
        if max(below, above) <= reach:
            return value
    return values[(centre + reach) & 15]


@part
def release(s: Any) -> None:
    """Pass samples through the median filter, whose window shrinks at the edges of a stretch."""
    times, xs, ys, pupils, measured = s.held[0], s.held[1], s.held[2], s.held[3], s.held[4]
    while s.released < s.received - s.is_open * (s.median_samples // 2):
        centre, slot = s.released, s.released & 15
        s.released += 1
        reach = min(s.median_samples // 2, centre, s.received - 1 - centre)
        _append(s, times[slot], _median(xs, centre, reach), _median(ys, centre, reach), pupils[slot], measured[slot])


@hot_part
def extend(s: Any, time_s: float, x: float, y: float, pupil: float, measured: float) -> None:
    if s.median_samples == 1:
        _append(s, time_s, x, y, pupil, measured)
    else:
        slot = s.received & 15
        s.received += 1
        s.held[0, slot], s.held[1, slot], s.held[2, slot] = time_s, x, y
        s.held[3, slot], s.held[4, slot] = pupil, measured
        release(s)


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
