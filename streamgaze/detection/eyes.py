"""Kernel parts that make one position of two eyes.

While both are tracked it is their mean, and nothing else. A lone eye is moved by its usual offset from that mean.
"""

from math import nan, radians
from typing import Any

from streamgaze.detection.geometry import FARTHEST_TAN
from streamgaze.detection.jit import hot_part, lesser, part
from streamgaze.detection.state import BOTH, LEFT, NEITHER, RIGHT

_OFFSET_S = 0.25  # the time over which the offset is averaged
_KNOWN_S = 0.045  # it is used only once it rests on so much gaze, as the first samples of an eye are often wrong
_CLIP, _CLIP_RAD = 3.0, radians(0.1)  # an offset this many times the scatter from the usual one, and this more, is odd


@part
def is_gaze(s: Any, x: float, y: float) -> bool:
    return (abs(x - s.centre_x) * s.tan_per_x < FARTHEST_TAN) & (abs(y - s.centre_y) * s.tan_per_y < FARTHEST_TAN)


@hot_part
def follow_offset(s: Any, half_x: float, half_y: float) -> bool:
    """Take in half the way from the left eye to the right, and say whether it is unlike that used for a lone eye.

    The mean is clipped, since an eye is often degrees off just before it is lost and just after it returns.
    """
    off_x, off_y = half_x - s.half_x, half_y - s.half_y
    size = abs(off_x) * s.tan_per_x + abs(off_y) * s.tan_per_y
    most, known = _CLIP * s.half_scatter + _CLIP_RAD, s.paired_s > _KNOWN_S
    kept = most / size if known and size > most else 1.0
    s.half_scatter += (kept * size * (s.paired_s > 0) - s.half_scatter) * s.interval_s / _OFFSET_S
    s.paired_s = lesser(s.paired_s + s.interval_s, _OFFSET_S)
    weight = kept * s.interval_s / s.paired_s
    s.half_x += weight * off_x
    s.half_y += weight * off_y
    return size > most or not known


@part
def _last_lone(s: Any, side: float) -> tuple[float, float]:
    """The position that the lone eye of the last sample had before it was moved."""
    side *= s.paired_s > _KNOWN_S
    return s.gaze_x - side * s.half_x, s.gaze_y - side * s.half_y


@hot_part
def combine_eyes(s: Any, left_x: float, left_y: float, right_x: float, right_y: float) -> tuple[float, float, bool]:
    """The position, or NaN, and whether it may have jumped only because an eye came or went."""
    before, disagreed = s.eyes, s.disagreed
    eyes = LEFT * is_gaze(s, left_x, left_y)
    if right_x == right_x and is_gaze(s, right_x, right_y):
        eyes, s.has_right = eyes + RIGHT, 1
    if not s.has_right:  # a tracker with one position
        s.eyes = eyes
        return (left_x, left_y, False) if eyes else (nan, nan, False)
    if s.eye:
        eyes = s.eye if eyes & s.eye == s.eye else NEITHER
    s.eyes, s.disagreed = eyes, 0
    if eyes == NEITHER:
        return nan, nan, False

    x, y = (right_x, right_y) if eyes == RIGHT else (left_x, left_y)
    side = -1.0 if eyes == RIGHT else 1.0
    # Where one eye takes over from the other, their two samples serve as a pair.
    other_x, other_y = (right_x, right_y) if eyes == BOTH else _last_lone(s, -side)
    if eyes == BOTH or (before + eyes == BOTH and not s.eye):
        s.disagreed = follow_offset(s, side * (other_x - x) / 2, side * (other_y - y) / 2)
    jumped = eyes != before and before != NEITHER and (s.disagreed | disagreed) != 0
    if eyes == BOTH:
        return (x + other_x) / 2, (y + other_y) / 2, jumped
    side *= s.paired_s > _KNOWN_S
    return x + side * s.half_x, y + side * s.half_y, jumped
