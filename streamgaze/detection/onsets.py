"""Kernel parts that report a saccade while the eye is in flight, from the newest samples alone.

As in Schweitzer and Rolfs (2019), the threshold is an ellipse that follows the noise of the samples before. Here that
is a running estimate, the time over which velocity is taken grows with it, and a second sample must go the same way.
"""

from math import radians
from typing import Any

from streamgaze.detection.clock import rows_in
from streamgaze.detection.jit import greater, hot_part, lesser, part
from streamgaze.detection.outbox import direction_deg, emit, put, put_position
from streamgaze.detection.state import SACCADE_STARTED
from streamgaze.detection.track import track_row

_ONSET_DEG_S, _NOISE_FACTOR = 25.0, 4.5  # the threshold: this velocity, plus this many times the jitter
_NOISE_DEG_S, _LONGEST_LAG_S = 60.0, 0.012  # the lag grows until the second term is no more than this velocity
_ADAPT_EVERY_S, _JITTER_WEIGHT = 0.06, 0.35
_CLIP, _CLIP_DEG = 3.0, 0.005  # a saccade counts as three times the jitter; the constant lets that grow from zero
_CONFIRM_ABOVE_HZ = 167.0  # at lower rates, a small saccade is over before a second sample could confirm it
_ONWARD = 0.5  # the confirming sample must go on the same way, at this share of the velocity so far
_CALM_S = 0.02  # the eye must have been slow for so long, or the wobble after a saccade would count as another


@part
def _adapt(s: Any) -> None:
    """Fit the lag and the threshold to the jitter, which is the usual displacement over the lag, in pixels."""
    if s.jitter_rows:
        s.jitter_spans += 1
        weight, share = greater(_JITTER_WEIGHT, 1 / s.jitter_spans), 1 / s.jitter_rows
        s.jitter_x += weight * (s.jitter_sum_x * share - s.jitter_x)
        s.jitter_y += weight * (s.jitter_sum_y * share - s.jitter_y)
    s.jitter_sum_x = s.jitter_sum_y = 0.0
    s.jitter_rows = 0
    px_per_x, px_per_y = radians(1.0) / (s.tan_per_x * s.nearness), radians(1.0) / (s.tan_per_y * s.nearness)
    lag_s = _NOISE_FACTOR / _NOISE_DEG_S * (s.jitter_x + s.jitter_y) / (px_per_x + px_per_y)
    s.lag = rows_in(s, greater(lesser(lag_s, _LONGEST_LAG_S), s.interval_s))
    s.watch_due = s.watched + rows_in(s, greater(_ADAPT_EVERY_S, s.interval_s))
    s.calm_rows = rows_in(s, greater(_CALM_S, s.interval_s))
    least_deg = _ONSET_DEG_S * s.lag * s.interval_s
    s.onset_per_x = 1 / (least_deg * px_per_x + _NOISE_FACTOR * s.jitter_x)
    s.onset_per_y = 1 / (least_deg * px_per_y + _NOISE_FACTOR * s.jitter_y)
    s.most_x, s.most_y = _CLIP * s.jitter_x + _CLIP_DEG * px_per_x, _CLIP * s.jitter_y + _CLIP_DEG * px_per_y


@hot_part
def _shows_onset(s: Any, row: int) -> bool:
    """Take a fast row. A spike is fast too, but its second sample stays or turns back."""
    now, last, origin = track_row(s, row), track_row(s, row - 1), track_row(s, s.launch)
    way_x, way_y = last.x - origin.x, last.y - origin.y
    along = ((now.x - last.x) * way_x + (now.y - last.y) * way_y) * (row - 1 - s.launch)
    onward = along > _ONWARD * (way_x * way_x + way_y * way_y)
    confirmed, armed = onward and s.fast_row == row - 1, row > s.armed_from
    s.fast_row = row
    if not confirmed:
        s.launch = row - s.lag
    if confirmed or s.rate_hz < _CONFIRM_ABOVE_HZ:
        s.armed_from = row + s.calm_rows
        return armed
    s.armed_from += not armed
    return False


@part
def watch(s: Any) -> bool:
    """Look at the new rows of the track, and stop after one that shows a saccade's onset."""
    while s.watched < s.tracked:
        if s.watched >= s.watch_due:
            _adapt(s)
        first = row = greater(s.watched, s.stretch + s.lag)
        stop, lag, sum_x, sum_y = lesser(s.tracked, s.watch_due), s.lag, s.jitter_sum_x, s.jitter_sum_y
        most_x, most_y, per_x, per_y, onset = s.most_x, s.most_y, s.onset_per_x, s.onset_per_y, False
        while row < stop:
            now, before = track_row(s, row), track_row(s, row - lag)
            size_x, size_y = abs(now.x - before.x), abs(now.y - before.y)
            sum_x, sum_y = sum_x + lesser(size_x, most_x), sum_y + lesser(size_y, most_y)
            size_x, size_y = size_x * per_x, size_y * per_y
            row += 1
            if size_x * size_x + size_y * size_y > 1 and _shows_onset(s, row - 1):
                onset = True
                break
        s.jitter_sum_x, s.jitter_sum_y, s.watched = sum_x, sum_y, lesser(row, stop)
        s.jitter_rows += row - first
        if onset:
            return True
    return False


@part
def tell_onset(s: Any) -> None:
    now, origin = track_row(s, s.watched - 1), track_row(s, s.launch)
    s.now_s = greater(s.now_s, now.time_s)
    emit(s, SACCADE_STARTED, origin.time_s)
    put_position(s, origin.x, origin.y)
    put(s, direction_deg(s, now.x - origin.x, now.y - origin.y))


@part
def restart_watch(s: Any) -> None:
    """The eye is often still moving when it is found again, so it must first be calm."""
    s.watch_due, s.armed_from = 0, s.tracked + s.lag + s.calm_rows
