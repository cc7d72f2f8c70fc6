"""Kernel parts that build the track: usable samples, with short gaps filled and spikes filtered, and their sums."""

from math import floor, nan
from typing import Any

from streamgaze.detection.jit import hot_part, lesser, part
from streamgaze.detection.state import LARGEST_PUPIL, MASK

Sums = tuple[float, float, float, float]

_MOST_FILLED = 1000  # half a second at 2000 Hz


@hot_part
def track_row(s: Any, row: int) -> Any:
    return s.track[row & MASK]


@hot_part
def sums_before(s: Any, row: int) -> Sums:
    at = track_row(s, row)
    return at.sum_x, at.sum_y, at.sum_pupil, at.pupils


@hot_part
def write(s: Any, row: int, sums: Sums, time_s: float, x: float, y: float, pupil: float, measured: float) -> Sums:
    """Fill a row, given the sums before it, and return those before the next."""
    at, following, (sum_x, sum_y, sum_pupil, pupils) = track_row(s, row), track_row(s, row + 1), sums
    at.time_s, at.x, at.y, at.measured = time_s, x, y, measured
    if 0 < pupil < LARGEST_PUPIL:
        sum_pupil, pupils = sum_pupil + pupil, pupils + 1
    sums = sum_x + x, sum_y + y, sum_pupil, pupils
    following.sum_x, following.sum_y, following.sum_pupil, following.pupils = sums
    return sums


@part
def _append(s: Any, time_s: float, x: float, y: float, pupil: float, measured: float) -> None:
    write(s, s.tracked, sums_before(s, s.tracked), time_s, x, y, pupil, measured)
    s.tracked += 1


@part
def _median(values: Any, centre: int, reach: int) -> float:
    candidate = centre - reach
    while True:
        value, below, above, other = values[candidate & 15], 0, 0, centre - reach
        while other <= centre + reach:
            below, above, other = below + (values[other & 15] < value), above + (values[other & 15] > value), other + 1
        if below <= reach and above <= reach:
            return value
        candidate += 1


@part
def release(s: Any) -> None:
    """Pass samples through the median filter, whose window shrinks at the edges of a stretch."""
    held = s.held
    while s.released < s.received - s.is_open * (s.median_samples >> 1):
        centre, slot = s.released, s.released & 15
        s.released += 1
        reach = lesser(s.median_samples >> 1, lesser(centre, s.received - 1 - centre))
        x, y = _median(held[1], centre, reach), _median(held[2], centre, reach)
        _append(s, held[0, slot], x, y, held[3, slot], held[4, slot])


@part
def extend(s: Any, time_s: float, x: float, y: float, pupil: float, measured: float) -> None:
    if s.median_samples == 1:
        _append(s, time_s, x, y, pupil, measured)
    else:
        held, slot = s.held, s.received & 15
        s.received += 1
        held[0, slot], held[1, slot], held[2, slot], held[3, slot], held[4, slot] = time_s, x, y, pupil, measured
        release(s)


@part
def fill_gap(s: Any, x: float, y: float) -> None:
    """Draw a straight line from the last usable sample up to this one, at the tracker's rate."""
    from_s = s.lost_since_s - s.interval_s if s.clumped else s.gaze_s
    step, steps = 1, lesser(floor((s.taken_s - from_s) * s.rate_hz + 0.4999), _MOST_FILLED)
    while step < steps:
        share = step / steps
        step += 1
        between_x, between_y = s.gaze_x + share * (x - s.gaze_x), s.gaze_y + share * (y - s.gaze_y)
        extend(s, from_s + share * (s.taken_s - from_s), between_x, between_y, nan, 0.0)


@part
def mean_of(s: Any, first: int, stop: int) -> tuple[float, float]:
    start, end, share = track_row(s, first), track_row(s, stop), 1 / (stop - first)
    return (end.sum_x - start.sum_x) * share, (end.sum_y - start.sum_y) * share
