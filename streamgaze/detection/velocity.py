"""Kernel parts that say whether gaze is moving, with a window and a threshold that can follow the noise.

Noise is the typical displacement across the window, per axis, so the threshold is an ellipse, as in
Engbert and Kliegl (2003). Unlike theirs it is estimated as samples come, by a running mean of clipped values.
"""

from math import copysign, degrees, sqrt
from typing import Any

from streamgaze.detection.clock import rows_in
from streamgaze.detection.jit import greater, hot_part, lesser, part
from streamgaze.detection.track import track_row

_ADAPT_EVERY_S = 0.04
_NOISE_EVERY_S = 0.006  # windows that overlap more than this tell nothing new
_QUICK_S, _QUICK_SAMPLES = 0.05, 8  # noise changes from one fixation to the next, and differs between the axes
_SLOW_S, _SLOW_SHARE = 0.2, 0.35  # but so short an estimate is rough, so a slower one over both axes is blended in
_CLIP, _CLIP_DEG = 2.0, 0.005  # a saccade counts as twice the noise; the constant lets noise grow from zero
FIRST_NOISE_DEG = 0.15  # assumed before any sample, and given the weight of one
_SHORTEST_WINDOW = 0.1  # the share of `window_s` that is used on noiseless data
_FULL_WINDOW_DEG = 0.16  # the noise at which all of it is used
_LEAST_DEG = 0.04  # the threshold on noiseless data, as a displacement across the window
# A slow tracker gives noise fewer chances to pass the threshold, and the eye more time to drift between samples.
# So at 60 Hz and below, noise counts for this share less and the least threshold is this much higher.
_SPARSE_HZ, _SPARSE_SHARE, _SPARSE_DEG = 60.0, 0.27, 0.05
_GLIDE_S, _GLIDE_CHANGE = 0.03, 0.25  # no saccade keeps its velocity to within this share, for twice this time
_CLEAR_OF_NOISE = 3.0  # the threshold stays this many times above the noise, even past `threshold_deg_s`


@part
def adapt(s: Any, row: int) -> None:
    """Fit the window to the rate and the noise, and the degrees per pixel to where gaze is."""
    s.adapt_due = row + rows_in(s, _ADAPT_EVERY_S)
    tan_x, tan_y, at = s.tan_per_x * s.nearness, s.tan_per_y * s.nearness, track_row(s, row)
    right, down = (at.x - s.centre_x) * tan_x, (at.y - s.centre_y) * tan_y
    shrink = degrees(1.0) / (1 + right * right + down * down)
    s.deg_per_x, s.deg_per_y = tan_x * shrink * sqrt(1 + down * down), tan_y * shrink * sqrt(1 + right * right)

    window_s, before = s.window_s, s.behind + s.ahead
    if s.noise_factor:
        window_s *= lesser(_SHORTEST_WINDOW + (1 - _SHORTEST_WINDOW) / _FULL_WINDOW_DEG * s.noise, 1.0)
        sparse = lesser(s.interval_s * _SPARSE_HZ, 1.0)
        s.least_deg, s.noise_weight = _LEAST_DEG + _SPARSE_DEG * sparse, 1 - _SPARSE_SHARE * sparse
        # Movement in one direction, such as pursuit, is no noise to stay clear of.
        s.clearance = _CLEAR_OF_NOISE * greater(1 - (abs(s.trend_x) + abs(s.trend_y)) / (2 * s.noise + 1e-9), 0.0)
    steps = greater(rows_in(s, window_s / 2 if s.smoothing else window_s), 1)
    s.behind, s.ahead = (steps, steps) if s.smoothing else (steps - (steps >> 1), (steps >> 1) + 1)
    s.usual_deg = s.threshold_deg_s * steps * s.interval_s
    if not s.noise_factor:
        s.limit_x = s.limit_y = s.usual_deg
        s.noise_due = s.adapt_due + 1  # never reached, as this runs again first
    elif s.behind + s.ahead != before:  # the limits were set for the old window
        s.noise_due = row
    s.noise_every = greater(rows_in(s, _NOISE_EVERY_S), 1)
    s.quick_weight = lesser(s.noise_every * s.interval_s * (1 / _QUICK_S), 1 / _QUICK_SAMPLES)
    s.slow_weight = s.noise_every * s.interval_s * (1 / _SLOW_S)


@part
def admit_glide(s: Any, row: int) -> None:
    """Raise the noise at once to a steady movement below `threshold_deg_s`, and count that as slow from its start.

    In clean data the threshold is far lower, and the running mean would take a third of a second to get there.
    """
    rows = rows_in(s, _GLIDE_S)
    if row - 2 * rows < greater(s.stretch, s.after - 1):
        return
    first, middle, last = track_row(s, row - 2 * rows), track_row(s, row - rows), track_row(s, row)
    span = (s.behind if s.smoothing else s.behind + s.ahead - 1) / rows
    across_x, across_y = (last.x - middle.x) * s.deg_per_x * span, (last.y - middle.y) * s.deg_per_y * span
    change_x = across_x - (middle.x - first.x) * s.deg_per_x * span
    change_y = across_y - (middle.y - first.y) * s.deg_per_y * span
    size = across_x * across_x + across_y * across_y
    if (
        change_x * change_x + change_y * change_y < _GLIDE_CHANGE * _GLIDE_CHANGE * size
        and size < s.usual_deg * s.usual_deg
    ):
        s.quick_x, s.quick_y = greater(s.quick_x, abs(across_x)), greater(s.quick_y, abs(across_y))
        s.noise_due, s.run = row, row - 2 * rows


@part
def noise_deg(s: Any) -> tuple[float, float]:
    return s.quick_x + _SLOW_SHARE * (s.noise - s.quick_x), s.quick_y + _SLOW_SHARE * (s.noise - s.quick_y)


@hot_part
def _follow_noise(s: Any, across_x: float, across_y: float) -> None:
    size_x, size_y, quick, slow = abs(across_x), abs(across_y), s.quick_weight, s.slow_weight
    if s.noise_samples < 100:  # a plain mean until there are enough
        s.noise_samples += 1
        quick, slow = greater(quick, 1 / (s.noise_samples + 1)), greater(slow, 1 / (s.noise_samples + 1))
    s.quick_x += quick * (lesser(size_x, _CLIP * s.quick_x + _CLIP_DEG) - s.quick_x)
    s.quick_y += quick * (lesser(size_y, _CLIP * s.quick_y + _CLIP_DEG) - s.quick_y)
    most = _CLIP * s.noise + _CLIP_DEG
    s.noise += slow * (lesser((size_x + size_y) / 2, most) - s.noise)
    s.trend_x += slow * (copysign(lesser(size_x, 2 * most), across_x) - s.trend_x)
    s.trend_y += slow * (copysign(lesser(size_y, 2 * most), across_y) - s.trend_y)

    (noise_x, noise_y), factor = noise_deg(s), s.noise_factor * s.noise_weight
    s.limit_x = greater(lesser(s.least_deg + factor * noise_x, s.usual_deg), s.clearance * noise_x)
    s.limit_y = greater(lesser(s.least_deg + factor * noise_y, s.usual_deg), s.clearance * noise_y)


@part
def within(x: float, y: float, radius_x: float, radius_y: float) -> bool:
    """Whether a point lies in an ellipse about the origin."""
    a, b, c = x * radius_y, y * radius_x, radius_x * radius_y
    return a * a + b * b <= c * c


@part
def judge(s: Any, last: int, known: int, while_slow: bool) -> bool:
    """Judge the next rows, up to `last` or to the first whose verdict isn't `while_slow`, and give the final verdict.

    A row is slow if gaze arrives there slowly, over a window that ends before row `known`. The rows count as evenly
    spaced, since stamps that jitter or come in clumps would hide saccades and invent others.
    """
    row = s.judged
    behind, ahead = lesser(s.behind, row - s.stretch), lesser(s.ahead, known - row)
    if behind + ahead < s.behind + s.ahead:  # at the edge of a stretch, each row's window has its own size
        last = row
    last = lesser(last, known - ahead)
    smoothing, noise_due = s.smoothing, s.noise_due
    back, forth = 1 / behind, 1 / ahead if smoothing else (s.behind + s.ahead - 1) / (behind + ahead - 1)
    back_x, back_y, forth_x, forth_y = back * s.deg_per_x, back * s.deg_per_y, forth * s.deg_per_x, forth * s.deg_per_y
    while True:
        start = track_row(s, row - behind)
        if smoothing:
            middle, end = track_row(s, row), track_row(s, row + ahead)
            across_x = (end.sum_x - middle.sum_x) * forth_x - (middle.sum_x - start.sum_x) * back_x
            across_y = (end.sum_y - middle.sum_y) * forth_y - (middle.sum_y - start.sum_y) * back_y
        else:
            end = track_row(s, row + ahead - 1)
            across_x, across_y = (end.x - start.x) * forth_x, (end.y - start.y) * forth_y
        if row >= noise_due:
            noise_due = row + s.noise_every
            _follow_noise(s, across_x, across_y)
        row += 1
        slow = within(across_x, across_y, s.limit_x, s.limit_y)
        if slow != while_slow or row > last:
            s.judged, s.noise_due = row, noise_due
            return slow
