"""Which of some AOIs a single sample lies in, and how far gaze may move before that has to be asked again."""

from math import inf
from typing import NamedTuple

from streamgaze.aoi.scene import Scene
from streamgaze.aoi.shapes import Box

_GLIDE_S = 0.05  # how far ahead a gliding AOI's way is allowed for


class Sides(NamedTuple):
    """The names, roles and groups that hold a point. They are the same for all of `box_px`, until `until_s`."""

    inside: set[str | None]
    box_px: Box
    until_s: float


def sides_of(scene: Scene, names: frozenset[str], x_px: float, y_px: float, time_s: float) -> Sides:
    """A boundary is exact: margins don't widen it, and no smaller AOI takes a point from it."""
    until_s, speed_px_s = scene.motion_of(names, time_s)
    if speed_px_s:
        until_s = min(until_s, time_s + _GLIDE_S)
    way_px = speed_px_s and speed_px_s * (until_s - time_s)
    shapes = scene.shapes_of(names, time_s)
    boxes = (shape.box_on_side(x_px, y_px) for shape in shapes)
    lefts, tops, rights, bottoms = zip((-inf, -inf, inf, inf), *boxes, strict=True)
    box_px = max(lefts) + way_px, max(tops) + way_px, min(rights) - way_px, min(bottoms) - way_px
    return Sides({name for shape in shapes if shape.contains(x_px, y_px) for name in shape.place}, box_px, until_s)
