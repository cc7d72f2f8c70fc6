"""An AOI that changes during a trial."""

from bisect import bisect_left, bisect_right
from itertools import chain
from math import inf

from msgspec.structs import replace

from streamgaze.settings.aois import Aoi

_BOX = ("x_px", "y_px", "width_px", "height_px")


class Track:
    """An AOI's shapes by time. Key frames glide into the next one; what a task sets holds until it."""

    def __init__(self, glides: bool) -> None:
        self._glides = glides
        self._times_s: list[float] = []
        self._states: list[list[Aoi]] = []

    def add(self, time_s: float, shapes: list[Aoi]) -> None:
        index = bisect_right(self._times_s, time_s)
        self._times_s.insert(index, time_s)
        self._states.insert(index, shapes)

    def at(self, time_s: float) -> list[Aoi] | None:
        """The shapes at `time_s`, or None before the first."""
        after = bisect_right(self._times_s, time_s)
        if after == 0:
            return None
        shapes = self._states[after - 1]
        if not self._glides or after == len(self._states) or len(shapes) != len(self._states[after]):
            return shapes
        from_s, to_s = self._times_s[after - 1 : after + 1]
        share = (time_s - from_s) / (to_s - from_s)
        return [_between(*pair, share) for pair in zip(shapes, self._states[after], strict=True)]

    def motion_at(self, time_s: float) -> tuple[float, float]:
        """The time of the next key frame, and the top speed along an axis until then, in pixels a second."""
        after = bisect_right(self._times_s, time_s)
        if after == len(self._times_s):
            return inf, 0.0
        to_s = self._times_s[after]
        if not (self._glides and after):
            return to_s, 0.0
        pairs = zip(*(chain(*map(_extremes_px, state)) for state in self._states[after - 1 : after + 1]), strict=False)
        return to_s, max((abs(b - a) for a, b in pairs), default=0.0) / (to_s - self._times_s[after - 1])

    def remove(self, time_s: float) -> None:
        span = slice(bisect_left(self._times_s, time_s), bisect_right(self._times_s, time_s))
        del self._times_s[span], self._states[span]

    def forget_before(self, time_s: float) -> None:
        outdated = max(0, bisect_right(self._times_s, time_s) - 1)
        del self._times_s[:outdated], self._states[:outdated]


def _extremes_px(aoi: Aoi) -> tuple[float, ...]:
    return tuple(chain(*aoi.points_px)) or (aoi.x_px, aoi.y_px, aoi.x_px + aoi.width_px, aoi.y_px + aoi.height_px)


def _between(first: Aoi, second: Aoi, share: float) -> Aoi:
    if first.shape != second.shape or len(first.points_px) != len(second.points_px):
        return first

    def mix(a: float, b: float) -> float:
        return a + (b - a) * share

    pairs = zip(first.points_px, second.points_px, strict=True)
    points_px = tuple((mix(a[0], b[0]), mix(a[1], b[1])) for a, b in pairs)
    return replace(first, points_px=points_px, **{key: mix(getattr(first, key), getattr(second, key)) for key in _BOX})
