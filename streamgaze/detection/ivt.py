"""Kernel parts that turn slow and fast samples into fixations and saccades, after Olsen (2012).

A run of slow samples opens a fixation. A fast sample leaves it pending: the next run joins it if that comes soon
and lies near, and otherwise it ends. Its start is announced once it has lasted `min_duration_s`.
"""

from math import atan, atan2, degrees, nan, sqrt
from typing import Any

from streamgaze.detection.jit import hot_part, part
from streamgaze.detection.state import (
    FIXATING,
    FIXATION,
    MASK,
    MEASURED,
    MOVING,
    PENDING,
    PUPILS,
    ROOM,
    SACCADE,
    STARTED,
    SUM_PUPIL,
    SUM_X,
    SUM_Y,
    TIME,
    TOLERANCE_S,
    X,
    Y,
)
from streamgaze.detection.track import mean_of, release, rows_in
from streamgaze.detection.velocity import adapt, is_slow, noise_deg, within

_TAIL_S = 0.06  # where a fixation ended is its mean over this time
_PROBE_S = 0.03  # how much of a run is seen before it may join, if positions are smoothed
_EARLY = 0.3  # the share of its look-ahead by which a smoothed window sees a saccade coming
_LANDED = 0.03  # samples this close to where a jump landed, as a share of its size, need no time to settle
_CLEAN_DEG, _MERGE_SLOPE = 0.018, 6.7  # below this noise nothing merges; above it the merge distance rises steeply
_MERGE_MARGIN = 2.0  # up to `merge_deg` plus this many times the noise
_GONE = 2.2  # gaze that is this many merge distances away won't come back, so the end is announced at once
_LONGEST_SACCADE_S = 0.3


@part
def emit(s: Any, kind: float, time_s: float, a: float, b: float, c: float, d: float) -> None:
    row = s.outbox[min(s.events, ROOM - 1)]
    s.events = min(s.events + 1, ROOM)
    row[0], row[1], row[2], row[3], row[4], row[5], row[6] = kind, time_s, s.now_s, a, b, c, d


@part
def describe(s: Any, kind: float) -> None:
    """Emit the fixation as far as it is known."""
    end, rows = s.track[s.after & MASK], s.after - s.first
    # Rounding hides the error of the long sums, so that a constant position comes out as it went in.
    x, y = round((end[SUM_X] - s.base_x) / rows * 1e6) / 1e6, round((end[SUM_Y] - s.base_y) / rows * 1e6) / 1e6
    pupils = end[PUPILS] - s.base_pupils
    pupil = round((end[SUM_PUPIL] - s.base_pupil) / pupils * 1e6) / 1e6 if pupils else nan
    duration_s = s.end_s - s.onset_s
    if s.onset_s + duration_s > s.end_s:  # rounded up, it would take in the next sample
        duration_s *= 1 - 2e-16
    emit(s, kind, s.onset_s, duration_s, x, y, pupil)


@part
def _tan_squared(s: Any, from_x: float, from_y: float, to_x: float, to_y: float) -> float:
    """Of the angle between two lines of sight; negative past a right angle."""
    tan_x, tan_y = s.tan_per_x * s.nearness, s.tan_per_y * s.nearness
    a, b = (from_x - s.centre_x) * tan_x, (from_y - s.centre_y) * tan_y
    c, d = (to_x - s.centre_x) * tan_x, (to_y - s.centre_y) * tan_y
    dot = 1 + a * c + b * d
    return ((c - a) ** 2 + (d - b) ** 2 + (a * d - b * c) ** 2) / (dot * abs(dot))


@part
def _angle_deg(tan_squared: float) -> float:
    angle = degrees(atan(sqrt(abs(tan_squared))))
    return angle if tan_squared >= 0 else 180 - angle


@part
def _describe_saccade(s: Any) -> None:
    to_x, to_y = mean_of(s, s.first, s.after)
    # Over half the steps of the detection window, which would flatten the peak.
    steps, peak = max(s.behind // 2, 1), 0.0
    for row in range(s.previous_after, s.first + 1):
        start, end = s.track[max(row - steps, s.stretch) & MASK], s.track[row & MASK]
        peak = max(peak, _tan_squared(s, start[X], start[Y], end[X], end[Y]))
    amplitude_deg = _angle_deg(_tan_squared(s, s.previous_x, s.previous_y, to_x, to_y))
    direction_deg = degrees(atan2((s.previous_y - to_y) * s.tan_per_y, (to_x - s.previous_x) * s.tan_per_x))
    peak_deg_s = _angle_deg(peak) / (steps * s.interval_s)
    emit(s, SACCADE, s.previous_s, s.onset_s - s.previous_s, amplitude_deg, (direction_deg + 360) % 360, peak_deg_s)


@part
def end_fixation(s: Any) -> None:
    if s.announced:
        describe(s, FIXATION)
        s.previous_after, s.previous_s, s.previous_x, s.previous_y = s.after, s.end_s, s.tail_x, s.tail_y
    s.phase, s.announced = MOVING, 0


@part
def _landing(s: Any, first: int, row: int, stop: int) -> int:
    """The first row that was already where gaze settled. A smoothed window sees an abrupt jump for too long."""
    x, y = mean_of(s, row, stop)
    earliest = max(s.run - s.behind, s.stretch)
    origin = s.track[earliest & MASK]
    near_px = _LANDED * (s.behind > 1) * (abs(origin[X] - x) + abs(origin[Y] - y)) + 1e-3
    while first > max(earliest, s.previous_after):
        before = s.track[(first - 1) & MASK]
        if before[TIME] < s.previous_s - TOLERANCE_S or abs(before[X] - x) + abs(before[Y] - y) > near_px:
            break
        first -= 1
    return first


@part
def _begin(s: Any, row: int, stop: int) -> None:
    """Open a fixation, if the run has settled."""
    first = s.run if s.run == s.stretch else s.run + 1 - s.smoothing + rows_in(s, s.settle_s)
    first = max(first, s.previous_after)
    if first > row:
        return
    if s.track[first & MASK, TIME] < s.previous_s - TOLERANCE_S:  # an early stamp would overlap the last fixation
        s.run += 1
        return
    if s.smoothing:
        first = _landing(s, first, row, stop)
    start = s.track[first & MASK]
    s.phase, s.first, s.onset_s = FIXATING, first, start[TIME]
    s.base_x, s.base_y, s.base_pupil, s.base_pupils = start[SUM_X], start[SUM_Y], start[SUM_PUPIL], start[PUPILS]


@part
def _merge_deg(s: Any, noise: float) -> float:
    if not (s.noise_factor and s.merge_deg):
        return s.merge_deg
    return min(_MERGE_SLOPE * max(noise - _CLEAN_DEG, 1e-3), s.merge_deg + _MERGE_MARGIN * noise)


@part
def _leave(s: Any) -> None:
    """Note where the fixation ended, and how near a run must be to join it."""
    s.phase = PENDING
    s.tail_x, s.tail_y = mean_of(s, max(s.first, s.after - max(rows_in(s, _TAIL_S), 1)), s.after)
    noise_x, noise_y = noise_deg(s)
    s.merge_x, s.merge_y = _merge_deg(s, noise_x), _merge_deg(s, noise_y)


@part
def _is_near(s: Any, first: int, stop: int, times: float) -> bool:
    x, y = mean_of(s, first, stop)
    return within((x - s.tail_x) * s.deg_per_x, (y - s.tail_y) * s.deg_per_y, times * s.merge_x, times * s.merge_y)


@part
def expire(s: Any, time_s: float) -> None:
    """End a pending fixation that no run starting at `time_s` could join."""
    if s.phase == PENDING and not (s.merge_s and s.merge_deg and time_s - s.end_s < s.merge_s + TOLERANCE_S):
        end_fixation(s)


@part
def _change(s: Any, row: int, stop: int, slow: bool) -> None:
    """Take a sample that doesn't simply continue a fixation."""
    if slow:
        if s.run < 0:
            s.run = row - 1
        if s.phase == PENDING and (row + 1 - s.run) * s.interval_s > _PROBE_S * s.smoothing - TOLERANCE_S:
            if _is_near(s, s.run + 1 - s.smoothing, stop, 1.0):
                s.phase = FIXATING
            else:
                end_fixation(s)
        if s.phase == MOVING:
            _begin(s, row, stop)
        return
    s.run = -1
    if s.phase == FIXATING:
        _leave(s)
        s.after += int(_EARLY * (stop - row - 1) * s.smoothing + 0.4999)
        s.end_s = s.track[s.after & MASK, TIME]
    expire(s, s.track[row & MASK, TIME])
    if s.phase == PENDING and s.noise_factor and not _is_near(s, row, stop, _GONE):
        end_fixation(s)


@hot_part
def _hold(s: Any, row: int) -> None:
    """Add a sample to the fixation, and to the totals of precision."""
    sample, before = s.track[row & MASK], s.track[(row - 1) & MASK]
    s.after, s.end_s = row + 1, sample[TIME] + s.interval_s
    if not s.announced:
        if s.end_s - s.onset_s > s.min_duration_s - TOLERANCE_S:
            s.announced = 1
            if s.previous_after > s.stretch and s.onset_s - s.previous_s < _LONGEST_SACCADE_S + TOLERANCE_S:
                _describe_saccade(s)
            describe(s, STARTED)
    elif sample[MEASURED] * before[MEASURED]:
        share = 1 / (s.after - s.first)
        off_x = (sample[X] - (sample[SUM_X] + sample[X] - s.base_x) * share) * s.deg_per_x
        off_y = (sample[Y] - (sample[SUM_Y] + sample[Y] - s.base_y) * share) * s.deg_per_y
        s.steady += 1
        s.steps += ((sample[X] - before[X]) * s.deg_per_x) ** 2 + ((sample[Y] - before[Y]) * s.deg_per_y) ** 2
        s.spread += (off_x * off_x + off_y * off_y) * (1 + 2 * share)  # the mean so far leans towards this sample


@hot_part
def classify(s: Any) -> None:
    """Judge the samples whose window is complete, or all of them once the stretch is closed."""
    while s.judged < s.tracked:
        row = s.judged
        if row >= s.adapt_due:
            adapt(s, row)
        if row + s.ahead > s.tracked and s.is_open:
            return
        s.judged += 1
        stop = min(row + s.ahead, s.tracked)
        slow = is_slow(s, row, stop)
        if not (slow and s.phase == FIXATING):
            _change(s, row, stop, slow)
        if s.phase == FIXATING:
            _hold(s, row)


@part
def open_stretch(s: Any) -> None:
    """Start a stretch of track without gaps. Its first sample has no velocity, and goes with the second."""
    s.is_open, s.stretch, s.judged, s.adapt_due = 1, s.tracked, s.tracked + 1, 0
    s.received = s.released = 0


@part
def close_stretch(s: Any) -> None:
    """Judge what is left before a gap. A fixation is left pending, as it may go on after a short one."""
    if s.is_open:
        s.is_open = 0
        release(s)
        classify(s)
        if s.phase == FIXATING:
            _leave(s)
            if s.onset_s < s.lost_since_s < s.end_s:
                s.end_s = s.lost_since_s
        s.run = -1
