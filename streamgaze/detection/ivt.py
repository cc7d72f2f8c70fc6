"""Kernel parts that turn a track of usable samples into fixations and saccades."""

from math import atan, atan2, degrees, nan, radians, sqrt
from typing import Any

from streamgaze.detection.jit import part
from streamgaze.detection.state import (
    FIXATION,
    MASK,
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


@part
def emit(s: Any, kind: int, time_s: float, a: float, b: float, c: float, d: float) -> None:
    row = min(s.events, ROOM - 1)
    s.events = row + 1
    s.outbox[row, 0], s.outbox[row, 1], s.outbox[row, 2] = kind, time_s, s.now_s
    s.outbox[row, 3], s.outbox[row, 4], s.outbox[row, 5], s.outbox[row, 6] = a, b, c, d


@part
def apart(s: Any, x0: float, y0: float, x1: float, y1: float) -> float:
    dx, dy = (x1 - x0) * s.tan_per_x, (y1 - y0) * s.tan_per_y
    return (dx * dx + dy * dy) * s.nearness**2


@part
def describe(s: Any, kind: int) -> tuple[float, float]:
    row, n = s.after & MASK, s.after - s.first
    x, y = (s.track[row, SUM_X] - s.base_x) / n, (s.track[row, SUM_Y] - s.base_y) / n
    pupils = s.track[row, PUPILS] - s.base_pupils
    emit(
        s,
        kind,
        s.onset_s,
        s.end_s - s.onset_s,
        x,
        y,
        (s.track[row, SUM_PUPIL] - s.base_pupil) / pupils if pupils else nan,
    )
    return x, y


@part
def end_fixation(s: Any) -> None:
    if s.told:
        s.previous_x, s.previous_y = describe(s, FIXATION)
        s.previous_s, s.has_previous = s.end_s, 1
    s.told, s.first = 0, -1


@part
def judge(s: Any) -> None:
    i = s.judged
    s.judged += 1
    a, b = max(s.stretch, i - s.half), min(s.tracked, i + s.half + 1)
    t = s.track[i & MASK, TIME]
    speed = 0.0
    if a < i < b - 1:
        x0 = (s.track[i & MASK, SUM_X] - s.track[a & MASK, SUM_X]) / (i - a)
        y0 = (s.track[i & MASK, SUM_Y] - s.track[a & MASK, SUM_Y]) / (i - a)
        x1 = (s.track[b & MASK, SUM_X] - s.track[(i + 1) & MASK, SUM_X]) / (b - i - 1)
        y1 = (s.track[b & MASK, SUM_Y] - s.track[(i + 1) & MASK, SUM_Y]) / (b - i - 1)
        speed = apart(s, x0, y0, x1, y1) / ((b - a + 1) / 2 * s.interval_s) ** 2
    if speed > radians(s.threshold_deg_s) ** 2:
        s.peak = max(s.peak, speed)
        end_fixation(s)
        return
    if s.first < 0:
        row = i & MASK
        s.first, s.onset_s = i, t
        s.base_x, s.base_y = s.track[row, SUM_X], s.track[row, SUM_Y]
        s.base_pupil, s.base_pupils = s.track[row, SUM_PUPIL], s.track[row, PUPILS]
    s.after = i + 1
    s.end_s = s.track[(i + 1) & MASK, TIME] if i + 1 < s.tracked else t + s.interval_s
    if not s.told and s.end_s - s.onset_s > s.min_duration_s - TOLERANCE_S:
        s.told = 1
        if s.has_previous:
            x, y = s.track[i & MASK, X], s.track[i & MASK, Y]
            emit(
                s,
                SACCADE,
                s.previous_s,
                s.onset_s - s.previous_s,
                degrees(atan(sqrt(apart(s, s.previous_x, s.previous_y, x, y)))),
                degrees(atan2(s.previous_y - y, x - s.previous_x)) % 360,
                degrees(sqrt(s.peak)),
            )
        s.peak = 0.0
        describe(s, STARTED)


@part
def extend(s: Any, time_s: float, x: float, y: float, pupil: float) -> None:
    if not s.is_open:
        s.is_open, s.stretch = 1, s.tracked
    row, following = s.tracked & MASK, (s.tracked + 1) & MASK
    s.tracked += 1
    s.track[row, TIME], s.track[row, X], s.track[row, Y] = time_s, x, y
    s.track[following, SUM_X], s.track[following, SUM_Y] = s.track[row, SUM_X] + x, s.track[row, SUM_Y] + y
    s.track[following, SUM_PUPIL] = s.track[row, SUM_PUPIL] + (pupil if 0 < pupil < 1e6 else 0)
    s.track[following, PUPILS] = s.track[row, PUPILS] + (0 < pupil < 1e6)
    s.half = min(500, max(1, int(s.window_s / 2 / s.interval_s + 0.51)))
    while s.judged + s.half < s.tracked:
        judge(s)


@part
def close(s: Any) -> None:
    while s.judged < s.tracked:
        judge(s)
    end_fixation(s)
    s.is_open = s.has_previous = 0
