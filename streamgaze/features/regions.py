"""Regions learnt from fixations: the components of a Gaussian mixture (Kołodziej et al., 2018)."""

import math

import numpy as np
from msgspec import Struct

from streamgaze._util.compiling import kernel
from streamgaze.data import Floats, TrialFixation


class Region(Struct, frozen=True):
    """A Gaussian over the positions of fixations, in their unit. `xx`, `xy` and `yy` are its covariance."""

    name: str
    x: float
    y: float
    xx: float
    xy: float
    yy: float

    def __post_init__(self) -> None:
        if not (self.xx > 0 and self.xx * self.yy > self.xy**2):
            raise ValueError(f"the region {self.name!r} has no extent")


class RegionMap:
    """The regions of one stimulus.

    The paper gives a fixation to the region with the greatest p_ik / p_k. The mixture's weights cancel in that
    ratio, which leaves the greatest density.
    """

    def __init__(self, regions: list[Region]) -> None:
        self._names = [region.name for region in regions]
        rows = []
        for region in regions:
            area = region.xx * region.yy - region.xy**2
            rows.append((region.x, region.y, region.yy / area, -2 * region.xy / area, region.xx / area, math.log(area)))
        self._table = np.array(rows)

    def locate(self, x: float, y: float) -> int:
        """The index of the region that a position belongs to."""
        return _densest(self._table, float(x), float(y))

    def placed(self, fixations: list[TrialFixation]) -> list[TrialFixation]:
        return [self.place(fixation) for fixation in fixations]

    def place(self, fixation: TrialFixation) -> TrialFixation:
        """The fixation, with its region as its AOI and role."""
        return with_aoi(
            fixation,
            None if fixation.x is None or fixation.y is None else self._names[self.locate(fixation.x, fixation.y)],
        )


@kernel()
def _densest(table: Floats, x: float, y: float) -> int:
    best, least = 0, math.inf
    for index in range(len(table)):
        dx, dy = x - table[index, 0], y - table[index, 1]
        cost = table[index, 2] * dx * dx + table[index, 3] * dx * dy + table[index, 4] * dy * dy + table[index, 5]
        if cost < least:
            best, least = index, cost
    return best


def with_aoi(fixation: TrialFixation, name: str | None) -> TrialFixation:
    return TrialFixation(fixation.onset_s, fixation.duration_s, fixation.x, fixation.y, name, name)


def stimulus_key(stimulus: str | None) -> str:
    """What a model files a stimulus under: JSON has no key for None."""
    return stimulus or ""
