"""Learnt regions as polygons, so that they serve as AOIs wherever a study's own would."""

from pathlib import Path

import numpy as np
import shapely

from streamgaze.data import Floats
from streamgaze.detection.geometry import Geometry
from streamgaze.errors import TrainingError
from streamgaze.features.regions import Region, RegionMap
from streamgaze.formats.aois.files import write_aois
from streamgaze.settings.aois import Aoi
from streamgaze.settings.screen import Screen
from streamgaze.training.expertise.regions import NO_REGIONS

REACH_SD = 3.5
_CELLS = 120


def write_regions(path: Path, regions: dict[str, list[Region]], screen: Screen | None) -> None:
    if not regions:
        raise TrainingError(f"{path} was not written. {NO_REGIONS}")
    write_aois(path, regions_as_aois(regions, screen))


def regions_as_aois(regions: dict[str, list[Region]], screen: Screen | None) -> list[Aoi]:
    """For each region, the outline of where it wins a fixation, out to `REACH_SD` standard deviations.

    A region that lies within another leaves no hole in it, since the smallest AOI wins.
    """
    geometry, aois = Geometry(screen) if screen else None, []
    for stimulus, found in regions.items():
        region_map = RegionMap(found)
        for index, region in enumerate(found):
            if outline := _outline(region, index, region_map):
                points_px = tuple(geometry.to_px(x, y) if geometry else (x, y) for x, y in outline)
                aois.append(Aoi(region.name, shape="polygon", points_px=points_px, stimulus=stimulus or None))
    return aois


def _outline(region: Region, index: int, region_map: RegionMap) -> list[tuple[float, float]]:
    """Traced on a grid in the region's own standard deviations. Of several patches, the likeliest is kept."""
    shape = np.linalg.cholesky([[region.xx, region.xy], [region.xy, region.yy]])

    def placed(points: Floats) -> Floats:
        return points @ shape.T + [region.x, region.y]

    edges = np.linspace(-REACH_SD, REACH_SD, _CELLS + 1)
    middles = (edges[1:] + edges[:-1]) / 2
    grid = np.stack(np.meshgrid(middles, middles), axis=-1).reshape(-1, 2)
    won = np.array([region_map.locate(x, y) == index for x, y in placed(grid).tolist()]) & (
        np.hypot(*grid.T) < REACH_SD
    )
    if not won.any():
        return []
    rows, ends = np.nonzero(np.diff(won.reshape(_CELLS, _CELLS), prepend=False, append=False))
    runs = shapely.box(edges[ends[::2]], edges[rows[::2]], edges[ends[1::2]], edges[rows[::2] + 1])
    density = np.exp(-(grid**2).sum(axis=1) / 2)
    patch = max(shapely.get_parts(shapely.union_all(runs)), key=lambda part: density @ shapely.contains_xy(part, grid))
    outline = shapely.Polygon(patch.exterior).simplify(edges[1] - edges[0])
    return [(x, y) for x, y in placed(np.array(outline.exterior.coords)[:-1]).tolist()]
