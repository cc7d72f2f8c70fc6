"""Kernel parts for those who need single samples: a copy of each, and a stop at the one that leaves a rectangle."""

from math import nan
from typing import Any

from streamgaze.detection.eyes import is_gaze
from streamgaze.detection.jit import hot_part, part
from streamgaze.detection.outbox import emit, put_position
from streamgaze.detection.state import (
    DISTANCE,
    KEPT,
    LARGEST_PUPIL,
    MASK,
    PUPIL,
    RIGHT_PUPIL,
    RIGHT_X,
    RIGHT_Y,
    WOKEN,
    X,
    Y,
)


@hot_part
def is_within(box: Any, x: float, y: float) -> bool:
    return (box.left < x) & (x < box.right) & (box.top < y) & (y < box.bottom)


@part
def _corrected(s: Any, x: float, y: float) -> tuple[float, float]:
    return (x * s.gain_x + s.shift_x, y * s.gain_y + s.shift_y) if is_gaze(s, x, y) else (nan, nan)


@part
def _size(value: float) -> float:
    return value if 0 < value < LARGEST_PUPIL else nan


@part
def keep_sample(s: Any, row: int, x: float, y: float, pupil: float) -> None:
    """Copy the sample as the fields of `protocol.Sample`, and stop the call when there is no room for another."""
    inbox, kept = s.inbox, s.kept[s.kept_count & (KEPT - 1)]
    kept.time_s, kept.pupil, kept.distance_mm = s.last_s, _size(pupil), _size(inbox[DISTANCE, row])
    kept.x, kept.y = _corrected(s, x, y)
    kept.left_x, kept.left_y = _corrected(s, inbox[X, row], inbox[Y, row])
    kept.right_x, kept.right_y = _corrected(s, inbox[RIGHT_X, row], inbox[RIGHT_Y, row])
    kept.left_pupil, kept.right_pupil = _size(inbox[PUPIL, row]), _size(inbox[RIGHT_PUPIL, row])
    s.kept_count += 1
    s.halted |= s.kept_count >= KEPT


@part
def must_wake(s: Any) -> bool:
    """Whether the time to wake has come with the last sample, or gaze has left the calm box, or it came or went."""
    last = s.log[(s.logged - 1) & MASK]
    return s.last_s >= s.wake_s or (last.x == last.x if s.awaits_gaze else not is_within(s.calm, last.x, last.y))


@part
def tell_waking(s: Any) -> None:
    """Stop the call, with the last sample as its last event."""
    last, s.halted = s.log[(s.logged - 1) & MASK], 1
    emit(s, WOKEN, s.last_s)
    put_position(s, last.x, last.y)
