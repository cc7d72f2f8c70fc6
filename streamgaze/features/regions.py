"""Regions learnt from fixations: the components of a Gaussian mixture (Kołodziej et al., 2018)."""

import math

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from streamgaze.looks import Look


class Region(Struct, frozen=True):
    """A Gaussian over the positions of looks, in their unit. `xx`, `xy` and `yy` are its covariance."""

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
        self.names = [region.name for region in regions]
        self._centres = np.array([(region.x, region.y) for region in regions])
        covariances = np.array([[[region.xx, region.xy], [region.xy, region.yy]] for region in regions])
        self._precisions = np.linalg.inv(covariances)
        self._log_areas = np.log(np.linalg.det(covariances))

    def squared_distances(self, points: ArrayLike) -> NDArray[np.float64]:
        """From (n, 2) points to each region's centre, in its own standard deviations: (n, n_regions)."""
        offsets = np.asarray(points)[:, None] - self._centres
        return np.einsum("nki,kij,nkj->nk", offsets, self._precisions, offsets)

    def locate(self, points: ArrayLike) -> NDArray[np.intp]:
        """The index of the region of each of (n, 2) points."""
        return (self.squared_distances(points) + self._log_areas).argmin(axis=1)

    def placed(self, looks: list[Look]) -> list[Look]:
        """The looks, with their region as their AOI and role."""
        points = [(math.nan, math.nan) if look.x is None or look.y is None else (look.x, look.y) for look in looks]
        found = self.locate(points).tolist() if points else []
        names = [None if math.isnan(x) else self.names[index] for (x, _), index in zip(points, found, strict=True)]
        return [with_aoi(look, name) for look, name in zip(looks, names, strict=True)]


def with_aoi(look: Look, name: str | None) -> Look:
    return Look(look.onset_s, look.duration_s, look.x, look.y, name, name)


def stimulus_key(stimulus: str | None) -> str:
    """What a model files a stimulus under: JSON has no key for None."""
    return stimulus or ""
