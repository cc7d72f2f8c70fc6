"""The one compiled entry point: samples in the state's inbox become rows of its outbox."""

import zlib
from collections.abc import Callable
from functools import cache
from math import inf, isnan, nan
from pathlib import Path
from typing import Any

import numba

from streamgaze._util.compiling import kernel
from streamgaze.detection.ivt import classify, close_stretch, describe, emit, end_fixation, expire, open_stretch
from streamgaze.detection.jit import OPTIONS, part, top_part
from streamgaze.detection.raw_samples import RATE_STEPS, combine_eyes, log_sample, measure_rate
from streamgaze.detection.state import (
    BLINK,
    DESCRIBE,
    FINISH,
    FIXATION,
    INTERRUPT,
    JUDGE,
    JUMPED,
    LARGEST_STAMP_S,
    LAYOUT,
    LOST,
    NEITHER,
    PUSH,
    QUALITY,
    RESUMED,
    ROOM,
    TOLERANCE_S,
)
from streamgaze.detection.track import extend, fill_gap

_QUALITY_EVERY_S = 0.5
_JUMP_S = 0.25  # a stamp this far back is a new clock; one less far back is out of order
_LEAP_S = 60.0  # a stamp this far ahead may be a stray one


@part
def _tell_loss(s: Any, since_s: float) -> None:
    if not s.lost_told and s.now_s - since_s > s.max_blink_s + TOLERANCE_S:
        s.lost_told = 1
        emit(s, LOST, since_s, 0.0, 0.0, 0.0, 0.0)


@top_part
def _take_loss(s: Any, x: float, y: float) -> None:
    """Take a sample without gaze, or the first with gaze after a loss, whether that was flagged or rows were absent."""
    if isnan(s.lost_since_s):
        s.lost_since_s = s.now_s
    lost_s = s.now_s - s.lost_since_s
    if lost_s > s.gap_fill_s + TOLERANCE_S:
        close_stretch(s)
        expire(s, s.now_s)
    _tell_loss(s, s.lost_since_s)
    if isnan(x):
        return
    if s.lost_told:
        s.lost_told = 0
        emit(s, RESUMED, s.now_s, lost_s, 0.0, 0.0, 0.0)
    elif lost_s > s.min_blink_s - TOLERANCE_S and not isnan(s.gaze_s):
        emit(s, BLINK, s.lost_since_s, lost_s, 0.0, 0.0, 0.0)
    if s.is_open:
        fill_gap(s, s.now_s, x, y)
    s.lost_since_s = nan


@part
def _restart(s: Any) -> None:
    close_stretch(s)
    end_fixation(s)
    s.seen_s += s.interval_s * (s.eyes != NEITHER)
    s.log_start, s.rate_due = s.logged, s.logged + 2
    s.eyes = s.has_right = 0
    s.half_x = s.half_y = 0.0
    s.last_s = s.gaze_s = s.lost_since_s = nan
    s.previous_s, s.run = -inf, -1


@part
def _tell_totals(s: Any) -> None:
    s.quality_due_s += _QUALITY_EVERY_S * int(1 + (s.now_s + TOLERANCE_S - s.quality_due_s) / _QUALITY_EVERY_S)
    emit(s, QUALITY, s.now_s, float(s.logged), s.usable, s.off_screen, s.seen_s)
    row = s.outbox[s.events - 1]
    row[7], row[8], row[9] = s.steady, s.steps, s.spread


@part
def _believes(s: Any, time_s: float) -> bool:
    """A jump or a leap counts only once the next stamp bears it out."""
    follows = not (time_s - s.last_s <= -_JUMP_S or time_s - s.last_s >= _LEAP_S)  # as the first stamp does
    return abs(time_s) < LARGEST_STAMP_S and (follows or -_JUMP_S < time_s - s.suspect_s < _LEAP_S)


@top_part
def _accepts(s: Any, time_s: float) -> bool:
    """Judge a stamp that doesn't simply follow the last."""
    step_s = time_s - s.last_s
    if -_JUMP_S < step_s < 0:
        return step_s > -TOLERANCE_S
    if not _believes(s, time_s):
        s.suspect_s = time_s
        return False
    if step_s < 0:
        from_s, s.now_s, s.jumped = s.last_s, time_s, 1
        _restart(s)
        emit(s, JUMPED, time_s, from_s, 0.0, 0.0, 0.0)
    if isnan(s.last_s):
        s.quality_due_s = time_s
    return True


@top_part
def _take(s: Any, sample: Any) -> None:
    time_s = sample[0]
    step_s = time_s - s.last_s
    if not 0 <= step_s < _LEAP_S:
        if not _accepts(s, time_s):
            s.discarded += 1
            return
        if not step_s > 0:  # the first on its clock, or a hair behind the last
            time_s, step_s = s.last_s if time_s < s.last_s else time_s, 0.0
    s.suspect_s = nan
    if s.eyes != NEITHER:
        if step_s > s.limit_s + TOLERANCE_S:
            s.seen_s += s.interval_s
            s.lost_since_s = s.last_s + s.interval_s
            s.rate_due = min(s.rate_due, s.logged + RATE_STEPS)  # perhaps the tracker has slowed down
        else:
            s.seen_s += step_s
    s.now_s = s.last_s = time_s

    x, y = combine_eyes(s, sample, step_s)
    if isnan(x) or not isnan(s.lost_since_s) or s.lost_told:
        _take_loss(s, x, y)
    if time_s > s.quality_due_s - TOLERANCE_S:
        _tell_totals(s)
    log_sample(s, time_s, x, y)
    if s.logged >= s.rate_due:
        measure_rate(s)
    if not isnan(x):
        s.gaze_s, s.gaze_x, s.gaze_y = time_s, x, y
        if 100 < sample[6] < 10_000 and s.distance_mm:
            s.nearness = s.distance_mm / sample[6]
        if not s.is_open:
            open_stretch(s)
        extend(s, time_s, x, y, sample[5], 1.0)
        classify(s)


@cache
def compiled() -> Callable[[Any, int, int, int, float], int]:
    """The kernel, loaded from numba's cache or compiled."""
    # numba's cache notices changes to this file and to a closure's values, but not to the parts in other files.
    sources = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))

    @kernel(**OPTIONS)
    def advance(state: Any, job: int, first: int, stop: int, time_s: float) -> int:
        """Do a job and return the number of events. PUSH takes inbox rows `first` to `stop`, until `time_s`."""
        s = state[0]
        s.events = s.jumped = 0 * sources
        if job == PUSH:
            row = first
            while row < stop and s.events < ROOM // 4 and not s.jumped:
                sample = s.inbox[row]
                if not abs(sample[0]) < LARGEST_STAMP_S:
                    s.discarded += 1
                elif sample[0] >= time_s and _believes(s, sample[0]):
                    break
                else:
                    _take(s, sample)
                row += 1
            s.next_row = row
        elif job == INTERRUPT and time_s >= s.last_s:
            s.now_s = time_s
            close_stretch(s)
            end_fixation(s)
            _tell_loss(s, s.last_s + s.interval_s if isnan(s.lost_since_s) else s.lost_since_s)
        elif job == JUDGE:
            return int(_believes(s, time_s))
        elif job == FINISH:
            _restart(s)
            s.lost_told = 0
        elif job == DESCRIBE and s.announced:
            describe(s, FIXATION)
        return s.events

    whole = numba.int64
    # The entry point itself spares each call the search for a signature.
    signature = numba.from_dtype(LAYOUT)[::1], whole, whole, whole, numba.float64
    return advance.compile(signature)  # type: ignore[attr-defined]
