"""Kernel parts that write events, and the angles that those hold."""

from math import atan, atan2, degrees, floor, nan, sqrt
from typing import Any

from streamgaze.detection.jit import part
from streamgaze.detection.state import FIXATION, FIXATION_STARTED, FIXATION_WITH_PUPIL, NUMBERS, ROOM
from streamgaze.detection.track import track_row


@part
def put(s: Any, number: float) -> None:
    """Add the next field of the event that was emitted last."""
    s.numbers[s.numbered & (NUMBERS - 1)] = number
    s.numbered += 1


@part
def put_position(s: Any, x: float, y: float) -> None:
    put(s, x * s.gain_x + s.shift_x)
    put(s, y * s.gain_y + s.shift_y)


@part
def emit(s: Any, kind: float, time_s: float) -> None:
    """Begin an event. Its other fields must follow, in the order of its class."""
    s.kinds[s.events & (ROOM - 1)] = kind
    s.events += 1
    put(s, time_s)
    put(s, s.now_s)


@part
def duration_s(onset_s: float, end_s: float) -> float:
    """Never rounded up, which would take in the next sample."""
    span_s = end_s - onset_s
    return span_s * (1 - 2e-16) if onset_s + span_s > end_s else span_s


@part
def _mean(total: float, count: float) -> float:
    """Rounding hides the error of the long sums, so that a constant position comes out as it went in."""
    return floor(total / count * 1e6 + 0.5) / 1e6 if count else nan


@part
def describe(s: Any, kind: float, end: Any, stop: int, end_s: float) -> None:
    """Emit the fixation, or the leg of a pursuit, as far as row `stop`, whose sums `end` has."""
    rows = 1.0 * (stop - s.first)
    s.mean_x, s.mean_y = _mean(end.sum_x - s.base_x, rows), _mean(end.sum_y - s.base_y, rows)
    has_pupil = kind == FIXATION and end.pupils > s.base_pupils
    emit(s, FIXATION_WITH_PUPIL if has_pupil else kind, s.onset_s)
    if kind != FIXATION_STARTED:
        put(s, duration_s(s.onset_s, end_s))
    put_position(s, s.mean_x, s.mean_y)
    if has_pupil:
        put(s, _mean(end.sum_pupil - s.base_pupil, end.pupils - s.base_pupils))


@part
def describe_so_far(s: Any, kind: float) -> None:
    describe(s, kind, track_row(s, s.after), s.after, s.end_s)


@part
def tan_squared(s: Any, from_x: float, from_y: float, to_x: float, to_y: float) -> float:
    """Of the angle between two lines of sight; negative past a right angle."""
    tan_x, tan_y = s.tan_per_x * s.nearness, s.tan_per_y * s.nearness
    centre_x, centre_y = s.centre_x - s.shift_x, s.centre_y - s.shift_y
    a, b = (from_x * s.gain_x - centre_x) * tan_x, (from_y * s.gain_y - centre_y) * tan_y
    c, d = (to_x * s.gain_x - centre_x) * tan_x, (to_y * s.gain_y - centre_y) * tan_y
    dot, cross = 1 + a * c + b * d, a * d - b * c
    return ((c - a) * (c - a) + (d - b) * (d - b) + cross * cross) / (dot * abs(dot))


@part
def angle_deg(tan_squared: float) -> float:
    angle = degrees(atan(sqrt(abs(tan_squared))))
    return angle if tan_squared >= 0 else 180 - angle


@part
def direction_deg(s: Any, right_px: float, down_px: float) -> float:
    """0° is rightward and 90° is upward."""
    angle = degrees(atan2(-down_px * s.gain_y * s.tan_per_y, right_px * s.gain_x * s.tan_per_x)) + 360
    return angle - 360 if angle >= 360 else angle
