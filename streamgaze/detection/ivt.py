"""Kernel parts that turn slow and fast samples into fixations and saccades, after Olsen (2012).

A run of slow samples opens a fixation. A fast sample leaves it pending: the next run joins it if that comes soon
and lies near, and otherwise it ends. Its start is announced once it has lasted `min_duration_s`. `pursuit` may then
turn any part of it into a pursuit.
"""

from math import floor
from typing import Any

from streamgaze.detection.clock import rows_in
from streamgaze.detection.jit import greater, lesser, part
from streamgaze.detection.onsets import restart_watch, tell_onset, watch
from streamgaze.detection.outbox import angle_deg, describe_so_far, direction_deg, emit, put, put_position, tan_squared
from streamgaze.detection.pursuit import begin_steps, end_pursuit, take_steps
from streamgaze.detection.state import (
    FIXATING,
    FIXATION,
    FIXATION_STARTED,
    MARK_MASK,
    MOVING,
    PENDING,
    SACCADE,
    TOLERANCE_S,
)
from streamgaze.detection.track import mean_of, release, track_row
from streamgaze.detection.velocity import adapt, admit_glide, judge, noise_deg, within

_TAIL_S = 0.06  # where a fixation ended is its mean over this time
_PROBE_S = 0.03  # how much of a run is seen before it may join, if positions are smoothed
_EARLY = 0.3  # the share of its look-ahead by which a smoothed window sees a saccade coming
_LANDED = 0.03  # samples this close to where a jump landed, as a share of its size, need no time to settle
_CLEAN_DEG, _MERGE_SLOPE = 0.018, 6.7  # below this noise nothing merges; above it the merge distance rises steeply
_MERGE_MARGIN = 2.0  # up to `merge_deg` plus this many times the noise
_GONE = 2.2  # gaze that is this many merge distances away won't come back, so the end is announced at once
_LONGEST_SACCADE_S = 0.3


@part
def _describe_saccade(s: Any) -> None:
    to_x, to_y = mean_of(s, s.first, s.after)
    # Over half the steps of the detection window, which would flatten the peak.
    steps, peak, row = greater(s.behind >> 1, 1), 0.0, s.previous_after
    while row <= s.first:
        start, end = track_row(s, greater(row - steps, s.stretch)), track_row(s, row)
        peak, row = greater(peak, tan_squared(s, start.x, start.y, end.x, end.y)), row + 1
    emit(s, SACCADE, s.previous_s)
    put(s, s.onset_s - s.previous_s)
    put(s, angle_deg(tan_squared(s, s.previous_x, s.previous_y, to_x, to_y)))
    put(s, direction_deg(s, to_x - s.previous_x, to_y - s.previous_y))
    put(s, angle_deg(peak) * s.rate_hz / steps)
    put_position(s, s.previous_x, s.previous_y)
    put_position(s, to_x, to_y)


@part
def end_fixation(s: Any) -> None:
    """End the fixation or pursuit in progress."""
    if s.announced:
        if s.pursuing:
            end_pursuit(s)
        else:
            describe_so_far(s, FIXATION)
        s.previous_after, s.previous_s, s.previous_x, s.previous_y = s.after, s.end_s, s.tail_x, s.tail_y
    s.phase, s.announced = MOVING, 0


@part
def _landing(s: Any, first: int, row: int, stop: int) -> int:
    """The first row that was already where gaze settled. A smoothed window sees an abrupt jump for too long."""
    x, y = mean_of(s, row, stop)
    earliest = greater(s.run - s.behind, s.stretch)
    origin = track_row(s, earliest)
    near_px = _LANDED * (s.behind > 1) * (abs(origin.x - x) + abs(origin.y - y)) + 1e-3
    while first > greater(earliest, s.previous_after):
        before = track_row(s, first - 1)
        if before.time_s < s.previous_s - TOLERANCE_S or abs(before.x - x) + abs(before.y - y) > near_px:
            break
        first -= 1
    return first


@part
def _begin(s: Any, row: int, stop: int) -> None:
    """Open a fixation, if the run has settled."""
    first = s.run if s.run == s.stretch else s.run + 1 - s.smoothing + rows_in(s, s.settle_s)
    first = greater(first, s.previous_after)
    if first > row:
        return
    if track_row(s, first).time_s < s.previous_s - TOLERANCE_S:  # an early stamp would overlap the last fixation
        s.run += 1
        return
    if s.smoothing:
        first = _landing(s, first, row, stop)
    s.phase = FIXATING
    begin_steps(s, first)


@part
def _merge_deg(s: Any, noise: float) -> float:
    if not (s.noise_factor and s.merge_deg):
        return s.merge_deg
    return lesser(
        _MERGE_SLOPE * s.noise_weight * greater(noise - _CLEAN_DEG, 1e-3), s.merge_deg + _MERGE_MARGIN * noise
    )


@part
def _leave(s: Any) -> None:
    """Note where the fixation ended, and how near a run must be to join it."""
    s.phase = PENDING
    s.tail_x, s.tail_y = mean_of(s, greater(s.first, s.after - greater(rows_in(s, _TAIL_S), 1)), s.after)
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
        s.after += floor(_EARLY * (stop - row - 1) * s.smoothing + 0.4999)
        s.end_s = track_row(s, s.after).time_s
    expire(s, track_row(s, row).time_s)
    if s.phase == PENDING and s.noise_factor and not _is_near(s, row, stop, _GONE):
        end_fixation(s)


@part
def _is_long_enough(s: Any, end_s: float) -> bool:
    return end_s - s.onset_s > s.min_duration_s - TOLERANCE_S


@part
def _announce(s: Any) -> None:
    s.announced = 1
    if s.previous_after > s.stretch and s.onset_s - s.previous_s < _LONGEST_SACCADE_S + TOLERANCE_S:
        _describe_saccade(s)
    describe_so_far(s, FIXATION_STARTED)


@part
def _hold(s: Any, first: int, stop: int) -> None:
    """Add rows to the fixation or pursuit. Those of a fixation also go into the totals of precision."""
    s.after, s.end_s = stop, track_row(s, stop - 1).time_s + s.interval_s
    if s.pursuing or not s.announced:
        return
    steady, steps, spread, rows = s.steady, s.steps, s.spread, 1.0 * (first - s.first)
    before = track_row(s, first - 1)
    last_x, last_y, last_measured = before.x, before.y, before.measured
    while first < stop:
        sample = track_row(s, first)
        first, rows = first + 1, rows + 1
        if sample.measured * last_measured > 0:
            share = 1 / rows
            off_x = (sample.x - (sample.sum_x + sample.x - s.base_x) * share) * s.deg_per_x
            off_y = (sample.y - (sample.sum_y + sample.y - s.base_y) * share) * s.deg_per_y
            step_x, step_y = (sample.x - last_x) * s.deg_per_x, (sample.y - last_y) * s.deg_per_y
            steady, steps = steady + 1, steps + (step_x * step_x + step_y * step_y)
            spread += (off_x * off_x + off_y * off_y) * (1 + 2 * share)  # the mean so far leans towards this sample
        last_x, last_y, last_measured = sample.x, sample.y, sample.measured
    s.steady, s.steps, s.spread = steady, steps, spread


@part
def note_precision(s: Any, time_s: float) -> None:
    totals = s.precision[s.precisions & MARK_MASK]
    s.precisions += 1
    totals.time_s, totals.steady, totals.steps, totals.spread = time_s, s.steady, s.steps, s.spread


@part
def _classify(s: Any, known: int) -> None:
    """Judge the rows whose window lies before row `known`, or all of them once the stretch is closed."""
    while s.judged < known:
        if s.judged >= s.adapt_due:
            s.now_s = greater(s.now_s, track_row(s, s.judged).time_s)
            take_steps(s, 0.0)
            adapt(s, s.judged)
            if s.noise_factor and s.phase != FIXATING and s.run < 0:
                admit_glide(s, s.judged)
            note_precision(s, s.now_s)
        last = known - (s.ahead if s.is_open or known < s.tracked else 1)
        if s.judged > last:
            return
        # Rows that are judged like the one before change nothing, unless a fixation is about to start or end.
        first, fixating = s.judged, s.phase == FIXATING
        if fixating and not s.announced:
            row = first
            while row < last and not _is_long_enough(s, track_row(s, row).time_s + s.interval_s):
                row += 1
            last = row
        elif not fixating and (s.phase == PENDING or s.run >= 0):
            last = first
        slow = judge(s, lesser(last, s.adapt_due - 1), known, fixating)
        row = s.judged - 1
        stop = lesser(row + s.ahead, known)
        s.now_s = greater(s.now_s, track_row(s, stop - 1).time_s)
        if fixating and row + slow > first:
            _hold(s, first, row + slow)
        if not (slow and fixating):
            take_steps(s, 1.0)
            _change(s, row, stop, slow)
            if s.phase == FIXATING:
                _hold(s, row, row + 1)
        if s.phase == FIXATING and not s.announced and _is_long_enough(s, s.end_s):
            _announce(s)


@part
def catch_up(s: Any) -> None:
    """Take the new rows of the track. Events come in the order, and with the stamps, of one row at a time."""
    while True:
        onset = watch(s)
        _classify(s, s.watched - onset)
        if not onset:
            return
        tell_onset(s)


@part
def open_stretch(s: Any) -> None:
    """Start a stretch of track without gaps. Its first sample has no velocity, and goes with the second."""
    s.is_open, s.stretch, s.judged, s.adapt_due = 1, s.tracked, s.tracked + 1, 0
    s.received = s.released = 0
    restart_watch(s)


@part
def close_stretch(s: Any) -> None:
    """Judge what is left before a gap. A fixation is left pending, as it may go on after a short one."""
    if s.is_open:
        s.is_open = 0
        release(s)
        catch_up(s)
        _leave_at_gap(s)


@part
def _leave_at_gap(s: Any) -> None:
    if s.phase == FIXATING:
        _leave(s)
        if s.onset_s < s.lost_since_s < s.end_s:
            s.end_s = s.lost_since_s
    s.run = -1
