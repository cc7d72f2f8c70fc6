"""Kernel parts for the pupil: one size from two eyes, and that size without blinks and their edges.

The track is cut into steps of about 20 ms. A gap, or a change that no pupil makes, spoils the steps around it. That
catches the lid before and after a blink, and a half blink in which the tracker loses nothing. This runs only when
someone asks or the track is about to be overwritten, and its result doesn't depend on when.
"""

from math import inf, nan
from typing import Any

from streamgaze.detection.jit import greater, hot_part, lesser, part
from streamgaze.detection.state import LARGEST_PUPIL, LEFT, PUPIL_MASK, RIGHT
from streamgaze.detection.track import track_row

# The odd times keep usual rates clear of ties.
_STEP_S = 0.0193
_GAP_S = 0.0917  # from the start of one step to the next; a shorter loss is no blink, unless the size jumps too
_BEFORE_S, _AFTER_S = 0.0583, 0.0983  # what an artefact spoils
_FASTEST_PER_S = 2.5  # as a share of the size; the light reflex changes a pupil's area about this fast
_NOISE_TIMES, _NOISE_WEIGHT = 5.0, 0.02
FIRST_PUPIL_NOISE = 0.01
_DIFFERENCE_S, _DIFFERENCE_CLIP = 2.0, 0.02


@hot_part
def combine_pupils(s: Any, left: float, right: float) -> float:
    """Their mean. A lone pupil is moved by its usual difference from it, so that losing an eye is no response."""
    has_left, has_right = 0 < left < LARGEST_PUPIL, 0 < right < LARGEST_PUPIL
    s.has_right_pupil |= has_right
    if not s.has_right_pupil:
        return left
    if s.has_right:  # some trackers repeat the last size of an eye that they have lost
        has_left, has_right = has_left and s.eyes & LEFT != 0, has_right and s.eyes & RIGHT != 0
    if not (has_left and has_right):
        return left + s.half_pupil if has_left else right - s.half_pupil if has_right else nan
    # Clipped, since one lid often closes before the other. The clip starts wide, or a wrong first sample would last.
    s.pupils_paired_s = lesser(s.pupils_paired_s + s.interval_s, _DIFFERENCE_S)
    most = _DIFFERENCE_CLIP * left * _DIFFERENCE_S / s.pupils_paired_s
    s.half_pupil += greater(lesser((right - left) / 2 - s.half_pupil, most), -most) * s.interval_s / s.pupils_paired_s
    return (left + right) / 2


@part
def _take_step(s: Any, time_s: float, size: float) -> None:
    """Steps up to `pupil_clean` are final. Those from there to `pupil_steps` may yet turn out to precede a blink."""
    span_s, is_artefact = time_s - s.pupil_s, True
    if span_s < _GAP_S:
        change = abs(size - s.pupil_size) / s.pupil_size
        most = greater(_FASTEST_PER_S * span_s, _NOISE_TIMES * s.pupil_noise)
        s.pupil_noise += (lesser(change, most) - s.pupil_noise) * _NOISE_WEIGHT
        is_artefact = change > most
    s.pupil_s, s.pupil_size = time_s, size
    if is_artefact:
        s.pupil_steps, s.pupil_spoilt_s = s.pupil_clean, time_s + _AFTER_S
    if time_s < s.pupil_spoilt_s:
        return
    last, step = s.pupil[(s.pupil_steps - 1) & PUPIL_MASK], s.pupil[s.pupil_steps & PUPIL_MASK]
    step.time_s, step.size, step.seen_s, step.total = time_s, size, last.seen_s + span_s, last.total + size * span_s
    s.pupil_steps += 1
    while time_s - s.pupil[s.pupil_clean & PUPIL_MASK].time_s > _BEFORE_S:
        s.pupil_clean += 1


@part
def follow_pupil(s: Any) -> None:
    """Take the rows of the track that have come since the last call."""
    first = s.pupil_row
    if track_row(s, s.tracked).pupils == track_row(s, first).pupils:
        first = s.tracked
    while first < s.tracked:
        start, stop = track_row(s, first), first + 1
        if track_row(s, stop).pupils > start.pupils:  # a step starts at a row with a pupil
            while stop < s.tracked and track_row(s, stop).time_s - start.time_s < _STEP_S and stop - first < 512:
                stop += 1
            if stop == s.tracked:
                break
            end = track_row(s, stop)
            _take_step(s, start.time_s, (end.sum_pupil - start.sum_pupil) / (end.pupils - start.pupils))
        first = stop
    s.pupil_row = first


@part
def forget_pupil(s: Any) -> None:
    """Start afresh on another clock."""
    follow_pupil(s)
    s.pupil_row, s.pupil_start, s.pupil_steps, s.pupil_s = s.tracked, s.pupil_clean, s.pupil_clean, -inf
