"""Whether a stream's clock runs at another pace than LSL's, told from how old its samples are as they arrive."""

from collections import deque
from itertools import count, pairwise, starmap
from statistics import median
from typing import NamedTuple

_WINDOW_S = 0.5
_STEADY_FLOORS, _PACE_FLOORS = 6, 20
_LEAST_RISE_S = 0.025  # a tracker's batches can beat against its sampling by nearly this much


class Floor(NamedTuple):
    """The youngest sample of a window. A busy machine delays most samples, but seldom all."""

    age_s: float
    local_s: float
    samples: int  # how many had come by then


class Floors:
    """The latest floors of windows of half a second, of one second, of two and so on, so that any pace shows soon."""

    def __init__(self) -> None:
        self.latest: deque[Floor] = deque(maxlen=_PACE_FLOORS)
        self.rise: tuple[Floor, Floor] | None = None  # the ends of a steady rise that the last window completed
        self._scales = [self.latest]
        self._windows = 0
        self._floor: Floor | None = None
        self._end_s = 0.0

    def add(self, age_s: float, local_s: float, samples: int) -> bool:
        """True if a window has ended before this sample."""
        ended = self._floor is not None and local_s > self._end_s
        if ended and self._floor:
            self._keep(self._floor)
        if ended or self._floor is None:
            self._floor, self._end_s = Floor(age_s, local_s, samples), local_s + _WINDOW_S
        elif age_s < self._floor.age_s:
            self._floor = Floor(age_s, local_s, samples)
        return ended

    def slope(self) -> float:
        """The seconds of age that each second adds. A sudden change of delay doesn't move it."""
        return median(starmap(slope_between, pairwise(self.latest))) if len(self.latest) >= _STEADY_FLOORS else 0.0

    def _keep(self, floor: Floor) -> None:
        self._windows, self.rise = self._windows + 1, None
        for scale in count():
            if scale == len(self._scales):
                self._scales.append(deque(maxlen=_STEADY_FLOORS))
            floors = self._scales[scale]
            floors.append(floor)
            if len(floors) >= _STEADY_FLOORS and _rises_steadily(last := list(floors)[-_STEADY_FLOORS:]):
                self.rise = last[0], last[-1]
            if self._windows % (2 << scale):
                return
            floor = min(floors[-2], floors[-1])


def slope_between(first: Floor, last: Floor) -> float:
    return (last.age_s - first.age_s) / (last.local_s - first.local_s)


def _rises_steadily(floors: list[Floor]) -> bool:
    """Whether the floors lie on a rising line, to within a tenth of the rise."""
    first, last = floors[0], floors[-1]
    rise_s, slope = last.age_s - first.age_s, slope_between(first, last)
    off_s = (abs(floor.age_s - first.age_s - slope * (floor.local_s - first.local_s)) for floor in floors)
    return rise_s > _LEAST_RISE_S and max(off_s) < rise_s / 10
