"""The one compiled entry point: samples in the state's inbox become rows of its outbox."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from math import nan
from pathlib import Path
from typing import Any

import numba

from streamgaze.detection.intake import combine_eyes, log_sample, measure_rate
from streamgaze.detection.ivt import close, describe, emit, extend
from streamgaze.detection.jit import part
from streamgaze.detection.state import (
    BLINK,
    DESCRIBE,
    FINISH,
    FIXATION,
    INTERRUPT,
    JUMPED,
    LAYOUT,
    LOST,
    PUSH,
    QUALITY,
    RESUMED,
    ROOM,
    TOLERANCE_S,
)

QUALITY_PERIOD_S = 0.5
_JUMP_S = 0.25  # a stamp this far back is a new clock; one less far back is out of order
_LARGEST_STAMP_S = 1e13


@part
def _note_loss(s: Any) -> None:
    if s.is_open and s.now_s - s.lost_since_s > max(s.gap_fill_s, 0.05) + TOLERANCE_S:
        close(s)
    if not s.lost_told and s.now_s - s.lost_since_s > s.max_blink_s + TOLERANCE_S:
        s.lost_told = 1
        emit(s, LOST, s.lost_since_s, 0.0, 0.0, 0.0, 0.0)


@part
def _restart(s: Any) -> None:
    close(s)
    s.seen_s += s.interval_s * (s.eyes != 0)
    s.log_start, s.rate_due = s.logged, s.logged + 2
    s.eyes = s.has_right = 0
    s.half_x = s.half_y = 0.0
    s.last_s = s.gaze_s = s.lost_since_s = nan


@part
def _take(s: Any, row: int) -> None:
    time_s = s.inbox[row, 0]
    step_s = time_s - s.last_s
    if not step_s >= 0:
        if step_s > -TOLERANCE_S:
            time_s = s.last_s
        elif step_s > -_JUMP_S:
            s.discarded += 1
            return
        else:
            if step_s < 0:
                from_s, s.now_s = s.last_s, time_s
                _restart(s)
                emit(s, JUMPED, time_s, from_s, 0.0, 0.0, 0.0)
            s.quality_due_s = time_s
        step_s = 0.0
    s.now_s = time_s
    if s.eyes:
        absent = step_s > s.limit_s + TOLERANCE_S
        s.seen_s += s.interval_s if absent else step_s
        if absent:
            s.lost_since_s = s.last_s + s.interval_s
    s.last_s = time_s

    x, y = combine_eyes(s, row, step_s)
    if x != x and s.lost_since_s != s.lost_since_s:
        s.lost_since_s = time_s
    if s.lost_since_s == s.lost_since_s:
        _note_loss(s)
    if x == x:
        lost_s = time_s - s.lost_since_s
        if s.lost_told:
            s.lost_told = 0
            emit(s, RESUMED, time_s, lost_s if lost_s > 0 else 0.0, 0.0, 0.0, 0.0)
        elif lost_s > s.min_blink_s - TOLERANCE_S and s.gaze_s == s.gaze_s:
            emit(s, BLINK, s.lost_since_s, lost_s, 0.0, 0.0, 0.0)
        if s.distance_mm and 100 < s.inbox[row, 6] < 10_000:
            s.nearness = s.distance_mm / s.inbox[row, 6]
        extend(s, time_s, x, y, s.inbox[row, 5])
        s.gaze_s, s.gaze_x, s.gaze_y, s.lost_since_s = time_s, x, y, nan

    if time_s > s.quality_due_s - TOLERANCE_S:
        s.quality_due_s += QUALITY_PERIOD_S * (1 + (time_s + TOLERANCE_S - s.quality_due_s) // QUALITY_PERIOD_S)
        emit(s, QUALITY, time_s, float(s.logged), s.usable, s.off_screen, s.seen_s)
        s.outbox[s.events - 1, 7], s.outbox[s.events - 1, 8], s.outbox[s.events - 1, 9] = s.steady, s.steps, s.spread
    log_sample(s, time_s, x, y)
    if s.logged >= s.rate_due:
        measure_rate(s)


@cache
def compiled() -> Callable[[Any, int, int, int, float], int]:
    """The kernel, loaded from numba's cache or compiled."""
    # numba notices changes to this file and to a closure's values, but not to the parts in other files.
    sources = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))

    def advance(state: Any, job: int, first: int, stop: int, time_s: float) -> int:
        """Do a job and return the number of events. PUSH takes inbox rows `first` to `stop`, until `time_s`."""
        s = state[0]
        s.events = 0 * sources
        if job == PUSH:
            row = first
            while row < stop and s.events < ROOM // 4:
                if not abs(s.inbox[row, 0]) < _LARGEST_STAMP_S:
                    s.discarded += 1
                elif s.inbox[row, 0] >= time_s:
                    break
                else:
                    _take(s, row)
                row += 1
            s.next_row = row
        elif job == INTERRUPT and time_s > s.last_s:
            s.now_s = time_s
            close(s)
        elif job == FINISH:
            _restart(s)
            s.lost_told = 0
        elif job == DESCRIBE and s.told:
            describe(s, FIXATION)
        return s.events

    kernel = numba.njit(advance, error_model="numpy", no_cfunc_wrapper=True)
    with suppress(RuntimeError):  # no folder is writable, so every start compiles
        kernel.enable_caching()
    whole = numba.int64
    # The entry point itself spares each call the search for a signature.
    return kernel.compile((numba.from_dtype(LAYOUT)[::1], whole, whole, whole, numba.float64))
