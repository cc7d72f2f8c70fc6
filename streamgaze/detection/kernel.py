"""The one compiled entry point: samples in the state's inbox become events in its outbox."""

import zlib
from collections.abc import Callable
from functools import cache
from math import floor, inf, nan
from pathlib import Path
from typing import Any

import numba

from streamgaze._util.compiling import kernel
from streamgaze.detection.clock import RATE_STEPS, date_sample, measure_rate
from streamgaze.detection.eyes import combine_eyes, follow_offset
from streamgaze.detection.ivt import catch_up, close_stretch, end_fixation, expire, note_precision, open_stretch
from streamgaze.detection.jit import OPTIONS, compile_for, hot_part, lesser, part
from streamgaze.detection.outbox import describe_so_far, emit, put
from streamgaze.detection.pupil import combine_pupils, follow_pupil, forget_pupil
from streamgaze.detection.quality import tell_quality, tell_rolling_quality
from streamgaze.detection.raw import is_within, keep_sample, must_wake, tell_waking
from streamgaze.detection.state import (
    BLINK,
    BOTH,
    DESCRIBE,
    DISTANCE,
    FINISH,
    FIXATION,
    FOLLOW_PUPIL,
    FULL,
    INBOX_MASK,
    INTERRUPT,
    JUDGE,
    JUMPED,
    LARGEST_STAMP_S,
    LAYOUT,
    LEFT,
    LONGEST_RUN,
    LOST,
    MASK,
    MEASURE,
    NEITHER,
    PUPIL,
    PURSUIT_LEG,
    PUSH,
    PUSH_ONE,
    RESUMED,
    RIGHT_PUPIL,
    RIGHT_X,
    RIGHT_Y,
    RING,
    TIME,
    TOLERANCE_S,
    X,
    Y,
)
from streamgaze.detection.track import extend, fill_gap, sums_before, write

_JUMP_S = 0.25  # a stamp this far back is a new clock; one less far back is out of order
_LEAP_S = 60.0  # a stamp this far ahead may be a stray one


@part
def _tell_loss(s: Any, since_s: float) -> None:
    if not s.lost_told and s.now_s - since_s > s.max_blink_s + TOLERANCE_S:
        s.lost_told = 1
        emit(s, LOST, since_s)


@part
def _take_loss(s: Any, x: float, y: float) -> None:
    """Take a sample without gaze, or the first with gaze after a loss, whether that was flagged or rows were absent."""
    lost_s = s.taken_s - s.lost_since_s
    _tell_loss(s, s.lost_since_s)
    if x != x:
        return
    if s.lost_told:
        s.lost_told = 0
        emit(s, RESUMED, s.taken_s)
        put(s, lost_s)
    elif lost_s > s.min_blink_s - TOLERANCE_S and s.gaze_s == s.gaze_s:
        emit(s, BLINK, s.lost_since_s)
        put(s, lost_s)
    if s.is_open:
        fill_gap(s, x, y)
    s.lost_since_s = nan


@part
def _forget(s: Any) -> None:
    """Start afresh on another clock. The fixation in progress must have been ended."""
    s.seen_s += s.interval_s * (s.eyes != NEITHER)
    s.log_start, s.rate_due = s.logged, s.logged + 2
    s.eyes = s.has_right = s.disagreed = 0
    s.half_x = s.half_y = s.half_scatter = s.paired_s = 0.0
    s.last_s = s.gaze_s = s.lost_since_s = nan
    s.previous_s = s.followed_s = -inf
    s.previous_x = s.previous_y = inf
    s.run, s.window_from = -1, s.totalled
    note_precision(s, -inf)
    forget_pupil(s)


@hot_part
def _is_on_screen(s: Any, x: float, y: float) -> bool:
    return (abs(x - s.centre_x) <= s.centre_x) & (abs(y - s.centre_y) <= s.centre_y)


@hot_part
def _log(s: Any, number: int, time_s: float, x: float, y: float, seen_s: float) -> None:
    """Keep a sample, and the totals as they stand with it."""
    row = s.log[number & MASK]
    row.time_s, row.x, row.y, row.seen_s = time_s, x, y, seen_s
    row.interval_s, row.limit_s, row.lost, row.off_screen = s.interval_s, s.limit_s, s.lost, s.off_screen


@part
def _believes(s: Any, time_s: float) -> bool:
    """A jump or a leap counts only once the next stamp bears it out."""
    follows = not (time_s - s.last_s <= -_JUMP_S or time_s - s.last_s >= _LEAP_S)  # as the first stamp does
    return abs(time_s) < LARGEST_STAMP_S and (follows or -_JUMP_S < time_s - s.suspect_s < _LEAP_S)


@part
def _accepts(s: Any, time_s: float) -> bool:
    """Judge a stamp that doesn't simply follow the last."""
    step_s = time_s - s.last_s
    if -_JUMP_S < step_s < 0:
        return step_s > -TOLERANCE_S
    if not _believes(s, time_s):
        s.suspect_s = time_s
        return False
    if step_s < 0:
        from_s, s.now_s, s.halted = s.last_s, time_s, 1
        close_stretch(s)
        end_fixation(s)
        _forget(s)
        emit(s, JUMPED, time_s)
        put(s, from_s)
    if s.last_s != s.last_s:
        s.quality_due_s = time_s
    return True


@part
def _take(s: Any, row: int) -> bool:
    """Take any sample, and say whether its stamp was accepted."""
    inbox = s.inbox
    time_s = inbox[TIME, row]
    step_s = time_s - s.last_s
    if not 0 <= step_s < _LEAP_S:
        if not _accepts(s, time_s):
            return False
        if not step_s > 0:  # the first on its clock, or a hair behind the last
            time_s, step_s = s.last_s if time_s < s.last_s else time_s, 0.0
    s.suspect_s = nan
    follows = time_s - s.last_s <= s.limit_s + TOLERANCE_S
    if s.eyes != NEITHER:
        if follows:
            s.seen_s += step_s
        else:
            s.seen_s += s.interval_s
            s.lost_since_s = s.taken_s + s.interval_s
            s.rate_due = lesser(s.rate_due, s.logged + RATE_STEPS)  # perhaps the tracker has slowed down
    s.now_s = s.last_s = time_s
    date_sample(s, time_s, follows)

    x, y, eyes_jumped = combine_eyes(s, inbox[X, row], inbox[Y, row], inbox[RIGHT_X, row], inbox[RIGHT_Y, row])
    in_loss = x != x or s.lost_since_s == s.lost_since_s or s.lost_told != 0
    if in_loss or eyes_jumped:
        if in_loss and s.lost_since_s != s.lost_since_s:
            s.lost_since_s = s.taken_s
        if eyes_jumped or s.taken_s - s.lost_since_s > s.gap_fill_s + TOLERANCE_S:
            close_stretch(s)
            expire(s, s.taken_s)
        if in_loss:
            _take_loss(s, x, y)
    if time_s > s.quality_due_s - TOLERANCE_S:
        tell_rolling_quality(s)
    s.lost += x != x
    s.off_screen += x == x and not _is_on_screen(s, x, y)
    _log(s, s.logged, time_s, x, y, s.seen_s)
    s.logged += 1
    # The head moves slowly, so its distance is taken only as often as the rate, and after each gap.
    if (s.logged >= s.rate_due or not s.is_open) and 100 < inbox[DISTANCE, row] < 10_000 and s.distance_mm:
        s.nearness = s.distance_mm / inbox[DISTANCE, row]
    if s.logged >= s.rate_due:
        measure_rate(s)
    if s.tracked - s.pupil_row > RING // 4:
        follow_pupil(s)
    pupil = combine_pupils(s, inbox[PUPIL, row], inbox[RIGHT_PUPIL, row])
    if s.keeps_samples:
        keep_sample(s, row, x, y, pupil)
    if x == x:
        s.gaze_s, s.gaze_x, s.gaze_y = time_s, x, y
        if not s.is_open:
            open_stretch(s)
        extend(s, s.taken_s, x, y, pupil, 1.0)
    return True


@part
def _take_plain(s: Any, row: int, stop: int, until_s: float) -> int:
    """Go on with the samples for which `_take` would do no more than this, and return the first for which it would.

    They follow on a steady clock, with the same eyes on the screen and in the calm box, and nothing is due.
    """
    inbox, both = s.inbox, s.eyes == BOTH
    if s.clumped or s.median_samples > 1 or s.lost_told or not (both or (s.eyes == LEFT and not s.has_right)):
        return row
    if s.keeps_samples or ((s.given[RIGHT_PUPIL] or s.has_right_pupil) and not both):
        return row
    stop = lesser(stop, row + lesser(s.rate_due - s.logged - 1, LONGEST_RUN))
    until_s = lesser(lesser(until_s, s.wake_s), s.quality_due_s - TOLERANCE_S)
    logged, tracked, last_s, seen_s, sums = s.logged, s.tracked, s.last_s, s.seen_s, sums_before(s, s.tracked)
    # A column that wasn't given is NaN throughout, and reading it at one place spares the processor's cache.
    first, (has_right, has_pupil) = row & INBOX_MASK, (s.given[RIGHT_X], s.given[PUPIL])
    while row < stop:
        at = row & INBOX_MASK
        time_s, x, y, right_x = inbox[TIME, at], inbox[X, at], inbox[Y, at], inbox[RIGHT_X, at if has_right else first]
        step_s, pupil = time_s - last_s, inbox[PUPIL, at if has_pupil else first]
        if not (0 <= step_s <= s.limit_s and time_s < until_s and is_within(s.plain, x, y)):
            break
        if both:
            right_y = inbox[RIGHT_Y, at]
            if not is_within(s.plain, right_x, right_y):
                break
            s.disagreed = follow_offset(s, (right_x - x) / 2, (right_y - y) / 2)
            x, y = (x + right_x) / 2, (y + right_y) / 2
            pupil = combine_pupils(s, pupil, inbox[RIGHT_PUPIL, at if s.given[RIGHT_PUPIL] else first])
        elif right_x == right_x:
            break
        last_s, seen_s = time_s, seen_s + step_s
        _log(s, logged, time_s, x, y, seen_s)
        sums = write(s, tracked, sums, time_s, x, y, pupil, 1.0)
        row, logged, tracked = row + 1, logged + 1, tracked + 1
    last = s.log[(logged - 1) & MASK]
    s.logged, s.tracked, s.seen_s, s.gaze_x, s.gaze_y = logged, tracked, seen_s, last.x, last.y
    s.last_s = s.taken_s = s.gaze_s = last_s
    return row


@part
def _push(s: Any, row: int, stop: int, until_s: float) -> None:
    """Take the inbox from `row` to `stop`, but end before `until_s`, once halted, or when the outbox is full."""
    while row < stop and s.events < FULL and not s.halted:
        stamp_s = s.inbox[TIME, row & INBOX_MASK]
        if stamp_s >= until_s and _believes(s, stamp_s):
            break
        row += 1
        if abs(stamp_s) < LARGEST_STAMP_S and _take(s, (row - 1) & INBOX_MASK):
            wakes = s.is_watched and must_wake(s)
            if row < stop and not (s.halted or wakes):
                row = _take_plain(s, row, stop, until_s)
            catch_up(s)
            s.now_s = s.last_s
            if wakes:
                tell_waking(s)
        else:
            s.discarded += 1
    s.next_row = row


@part
def _stop(s: Any, finishing: bool) -> None:
    close_stretch(s)
    end_fixation(s)
    if finishing:
        _forget(s)
        s.lost_told = 0
    else:
        _tell_loss(s, s.taken_s + s.interval_s if s.lost_since_s != s.lost_since_s else s.lost_since_s)


@cache
def compiled() -> Callable[..., int]:
    """The kernel, loaded from numba's cache or compiled."""
    # numba's cache notices changes to this file and to a closure's values, but not to the parts in other files.
    sources = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))

    @kernel(**OPTIONS)
    def advance(state: Any, time_s: float, a: float, b: float, c: float, d: float, e: float, f: float, g: float) -> int:
        """Do the state's job and return the number of events. Unless it is changed, the next job is PUSH_ONE.

        PUSH_ONE takes the eight numbers as a sample, and PUSH the inbox from row `a` to `b`, until `time_s`.
        """
        s = state[0]
        job, s.job = s.job, PUSH_ONE
        s.events = s.numbered = s.halted = 0 * sources
        if job <= PUSH:
            if job == PUSH_ONE:
                inbox = s.inbox
                inbox[TIME, 0], inbox[X, 0], inbox[Y, 0], inbox[RIGHT_X, 0], inbox[RIGHT_Y, 0] = time_s, a, b, c, d
                inbox[PUPIL, 0], inbox[DISTANCE, 0], inbox[RIGHT_PUPIL, 0], time_s, a, b = e, f, g, inf, 0.0, 1.0
            _push(s, floor(a), floor(b), time_s)
        elif job == JUDGE:
            return 1 if _believes(s, time_s) else 0
        elif job == MEASURE:
            tell_quality(s, s.asked[0], s.asked[1])
        elif job == FOLLOW_PUPIL:
            follow_pupil(s)
        elif job == DESCRIBE:
            if s.announced:
                describe_so_far(s, PURSUIT_LEG if s.pursuing else FIXATION)
        elif job == FINISH or time_s >= s.last_s:
            if job == INTERRUPT:
                s.now_s = time_s
            _stop(s, job == FINISH)
        return s.events

    return compile_for(advance, LAYOUT, *[numba.float64] * 8)
