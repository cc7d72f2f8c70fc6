"""Kernel parts that say whether gaze is moving, with a window and a threshold that can follow the noise.

Noise is the typical displacement across the window, per axis, so the threshold is an ellipse, as in
Engbert and Kliegl (2003). Unlike theirs it is estimated as samples come, by a running mean of clipped values.
"""

from math import copysign, degrees
from typing import Any

from streamgaze.detection.jit import hot_part, part
from streamgaze.detection.state import MASK, TIME, X, Y
from streamgaze.detection.track import mean_of, rows_in

_ADAPT_EVERY_S = 0.04
_NOISE_EVERY_S = 0.006  # windows that overlap more than this tell nothing new
_QUICK_S, _QUICK_SAMPLES = 0.05, 8  # noise changes from one fixation to the next, and differs between the axes
_SLOW_S, _SLOW_SHARE = 0.2, 0.35  # but so short an estimate is rough, so a slower one over both axes is blended in
_CLIP, _CLIP_DEG = 2.0, 0.005  # a saccade counts as twice the noise; the constant lets noise grow from zero
FIRST_NOISE_DEG = 0.15  # assumed before any sample, and given the weight of one
_SHORTEST_WINDOW = 0.1  # the share of `window_s` that is used on noiseless data
_FULL_WINDOW_DEG = 0.16  # the noise at which all of it is used
_LEAST_DEG = 0.04  # the threshold on noiseless data, as a displacement across the window
_CLEAR_OF_NOISE = 3.0  # the threshold stays this many times above the noise, even past `threshold_deg_s`


@part
def adapt(s: Any, row: int) -> None:
    """Fit the window to the rate and the noise, and the degrees per pixel to where gaze is."""
    s.adapt_due = row + rows_in(s, _ADAPT_EVERY_S)
    tan_x, tan_y = s.tan_per_x * s.nearness, s.tan_per_y * s.nearness
    right, down = (s.track[row & MASK, X] - s.centre_x) * tan_x, (s.track[row & MASK, Y] - s.centre_y) * tan_y
    shrink = degrees(1.0) / (1 + right * right + down * down)
    s.deg_per_x, s.deg_per_y = tan_x * shrink * (1 + down * down) ** 0.5, tan_y * shrink * (1 + right * right) ** 0.5

    window_s = s.window_s
    if s.noise_factor:
        window_s *= min(_SHORTEST_WINDOW + (1 - _SHORTEST_WINDOW) * s.noise / _FULL_WINDOW_DEG, 1.0)
        # Movement in one direction, such as pursuit, is no noise to stay clear of.
        s.clearance = _CLEAR_OF_NOISE * max(1 - (abs(s.trend_x) + abs(s.trend_y)) / (2 * s.noise + 1e-9), 0.0)
    before = s.behind + s.ahead
    if s.smoothing:
        s.behind = s.ahead = max(rows_in(s, window_s / 2), 1)
    else:
        steps = max(rows_in(s, window_s), 1)
        s.behind, s.ahead = steps - steps // 2, steps // 2 + 1
    if s.behind + s.ahead != before:  # the limits were set for the old window
        s.noise_due = row
    s.noise_every = max(rows_in(s, _NOISE_EVERY_S), 1)
    s.quick_weight = min(s.noise_every * s.interval_s / _QUICK_S, 1 / _QUICK_SAMPLES)
    s.slow_weight = s.noise_every * s.interval_s / _SLOW_S


@part
def noise_deg(s: Any) -> tuple[float, float]:
    return s.quick_x + _SLOW_SHARE * (s.noise - s.quick_x), s.quick_y + _SLOW_SHARE * (s.noise - s.quick_y)


@part
def _follow_noise(s: Any, across_x: float, across_y: float) -> None:
    size_x, size_y = abs(across_x), abs(across_y)
    s.noise_samples += 1
    share = 1 / (s.noise_samples + 1)  # a plain mean until there are enough
    quick, slow = max(s.quick_weight, share), max(s.slow_weight, share)
    s.quick_x += quick * (min(size_x, _CLIP * s.quick_x + _CLIP_DEG) - s.quick_x)
    s.quick_y += quick * (min(size_y, _CLIP * s.quick_y + _CLIP_DEG) - s.quick_y)
    most = _CLIP * s.noise + _CLIP_DEG
    s.noise += slow * (min((size_x + size_y) / 2, most) - s.noise)
    s.trend_x += slow * (copysign(min(size_x, 2 * most), across_x) - s.trend_x)
    s.trend_y += slow * (copysign(min(size_y, 2 * most), across_y) - s.trend_y)

    noise_x, noise_y = noise_deg(s)
    span_s = s.behind * s.interval_s if s.smoothing else (s.behind + s.ahead - 1) * s.interval_s
    usual_deg = s.threshold_deg_s * span_s
    s.limit_x = max(min(_LEAST_DEG + s.noise_factor * noise_x, usual_deg), s.clearance * noise_x) / span_s
    s.limit_y = max(min(_LEAST_DEG + s.noise_factor * noise_y, usual_deg), s.clearance * noise_y) / span_s


@part
def within(x: float, y: float, radius_x: float, radius_y: float) -> bool:
    """Whether a point lies in an ellipse about the origin."""
    return (x * radius_y) ** 2 + (y * radius_x) ** 2 <= (radius_x * radius_y) ** 2


@hot_part
def is_slow(s: Any, row: int, stop: int) -> bool:
    """Whether gaze arrives slowly at `row`, judged on a window that ends before `stop`."""
    first = max(row - s.behind, s.stretch)
    if s.smoothing:
        (from_x, from_y), (to_x, to_y) = mean_of(s, first, row), mean_of(s, row, stop)
        steps, last = s.ahead, row - 1
    else:
        start, end = s.track[first & MASK], s.track[(stop - 1) & MASK]
        from_x, from_y, to_x, to_y = start[X], start[Y], end[X], end[Y]
        steps, last = stop - 1 - first, first
    # Stamps that repeat or come in bursts would make the span too short.
    span_s = max(steps * s.interval_s, s.track[(stop - 1) & MASK, TIME] - s.track[last & MASK, TIME])
    across_x, across_y = (to_x - from_x) * s.deg_per_x, (to_y - from_y) * s.deg_per_y
    if s.noise_factor and row >= s.noise_due:
        s.noise_due = row + s.noise_every
        _follow_noise(s, across_x, across_y)
    return within(across_x, across_y, s.limit_x * span_s, s.limit_y * span_s)
