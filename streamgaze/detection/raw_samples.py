"""Kernel parts that make sense of raw samples: the clock's rate, the two eyes, and the totals behind data quality."""

from math import hypot, nan, radians
from typing import Any

from streamgaze.detection.jit import hot_part, part
from streamgaze.detection.state import (
    BOTH,
    INTERVAL,
    LEFT,
    LIMIT,
    MASK,
    NEITHER,
    OFF_SCREEN,
    RIGHT,
    SAMPLES,
    SEEN,
    SPREAD,
    STEADY,
    STEPS,
    TIME,
    USABLE,
    X,
    Y,
)

RATE_STEPS = 48  # how many steps between stamps the rate is taken from
_LONGEST_STEP_S = 0.15  # a longer step between stamps is a gap at any rate
_FARTHEST_TAN = 5.0  # 79° from the centre; trackers write such values to mean "lost"
_DISPARITY_S = 0.05  # the time over which the distance between the eyes' positions is averaged
_SHIFT_RAD_S = radians(2)  # far below any saccade threshold


@part
def measure_rate(s: Any) -> None:
    """Estimate the sampling interval, and the longest step that leaves no row out, from the latest stamps."""
    # The odd factors keep stamps in whole milliseconds clear of ties.
    known = s.logged - s.log_start
    first = s.logged - min(known - 1, RATE_STEPS)
    count, total, squares, least = 0, 0.0, 0.0, _LONGEST_STEP_S
    for row in range(first, s.logged):
        step = s.log[row & MASK, TIME] - s.log[(row - 1) & MASK, TIME]
        if step < _LONGEST_STEP_S - 1e-5:
            count, total, squares, least = count + 1, total + step, squares + step * step, min(least, step)
    if total > 1e-5:
        close, close_total = 0, 0.0
        for row in range(first, s.logged):
            step = s.log[row & MASK, TIME] - s.log[(row - 1) & MASK, TIME]
            if step < min(1.37 * least, _LONGEST_STEP_S):
                close, close_total = close + 1, close_total + step
        few_gaps = 16 * close >= 15 * count and least > 1.9e-4
        short_gaps = 5 * close > 2 * count and least > 0.41 * total / count
        if few_gaps or short_gaps:  # a steady clock, perhaps with rows left out
            s.interval_s = close_total / close
            s.limit_s = 1.7 * s.interval_s
        else:  # stamps repeat or come in bursts: only the mean says anything, and long steps are normal
            s.interval_s = total / count
            s.limit_s = min(2.5 * squares / total, _LONGEST_STEP_S)
        s.interval_s = max(s.interval_s, 1e-5)
    s.rate_due = s.logged + min(known, max(16, int(0.501 / s.interval_s)))


@part
def _is_gaze(s: Any, x: float, y: float) -> bool:
    return (abs(x - s.centre_x) * s.tan_per_x < _FARTHEST_TAN) & (abs(y - s.centre_y) * s.tan_per_y < _FARTHEST_TAN)


@hot_part
def combine_eyes(s: Any, sample: Any, step_s: float) -> tuple[float, float]:
    """One position from the eyes that have one, or NaN. It doesn't jump when an eye drops out or returns."""
    left_x, left_y, right_x, right_y = sample[1], sample[2], sample[3], sample[4]
    eyes = LEFT * _is_gaze(s, left_x, left_y) + RIGHT * (right_x == right_x and _is_gaze(s, right_x, right_y))
    before = s.eyes if step_s < _LONGEST_STEP_S else NEITHER
    s.has_right |= eyes & RIGHT
    if not s.has_right:  # a tracker with one position
        s.eyes = eyes
        return (left_x, left_y) if eyes else (nan, nan)
    if s.eye:
        eyes = s.eye if eyes & s.eye == s.eye else NEITHER
    s.eyes = eyes
    if eyes == NEITHER:
        return nan, nan
    if before == NEITHER:
        s.shift_x = s.shift_y = 0.0

    if eyes == BOTH:
        x, y = (left_x + right_x) / 2, (left_y + right_y) / 2
        weight = min(max(step_s, s.interval_s) / _DISPARITY_S, 1.0) if before == BOTH else 1.0
        change_x, change_y = weight * (right_x - x - s.half_x), weight * (right_y - y - s.half_y)
        s.half_x += change_x
        s.half_y += change_y
        if before in (LEFT, RIGHT):  # the eye that stayed says where gaze was thought to be
            sign = 1 if before == RIGHT else -1
            s.shift_x += sign * change_x
            s.shift_y += sign * change_y
    else:
        x, y = (left_x + s.half_x, left_y + s.half_y) if eyes == LEFT else (right_x - s.half_x, right_y - s.half_y)
        if before + eyes == BOTH and not s.eye:  # one eye took over from the other
            s.shift_x, s.shift_y = s.gaze_x - x, s.gaze_y - y

    if s.shift_x or s.shift_y:
        kept = max(0.0, 1 - _SHIFT_RAD_S * step_s / hypot(s.shift_x * s.tan_per_x, s.shift_y * s.tan_per_y))
        s.shift_x *= kept
        s.shift_y *= kept
    return x + s.shift_x, y + s.shift_y


@hot_part
def log_sample(s: Any, time_s: float, x: float, y: float) -> None:
    """Count a sample, and keep the totals as they stand with it."""
    if x == x:
        s.usable += 1
        s.off_screen += (abs(x - s.centre_x) > s.centre_x) | (abs(y - s.centre_y) > s.centre_y)
    row = s.logged & MASK
    s.logged += 1
    s.log[row, TIME], s.log[row, X], s.log[row, Y] = time_s, x, y
    s.log[row, INTERVAL], s.log[row, LIMIT] = s.interval_s, s.limit_s
    s.log[row, SAMPLES], s.log[row, USABLE], s.log[row, OFF_SCREEN] = s.logged, s.usable, s.off_screen
    s.log[row, SEEN], s.log[row, STEADY], s.log[row, STEPS], s.log[row, SPREAD] = s.seen_s, s.steady, s.steps, s.spread
