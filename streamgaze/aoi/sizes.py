"""How large a display is in degrees, which a model that reads positions depends on."""

from collections.abc import Iterable
from math import hypot

from streamgaze.data import DisplaySize
from streamgaze.detection.geometry import Geometry
from streamgaze.settings.aois import Aoi


def display_size(aois: Iterable[Aoi], geometry: Geometry, earlier: DisplaySize | None = None) -> DisplaySize:
    """That of the screen, and of the first AOI of each role as if it lay at the centre. It adds to an `earlier` one."""
    per_x, per_y = geometry.px_per_deg
    aois_deg: dict[str, tuple[float, float]] = {}
    for aoi in aois:
        width_px, height_px = aoi.width_px, aoi.height_px
        if aoi.points_px:
            width_px, height_px = (max(axis) - min(axis) for axis in zip(*aoi.points_px, strict=True))
        if width_px and height_px:
            aois_deg.setdefault(aoi.role or aoi.name, (width_px / per_x, height_px / per_y))
    return DisplaySize(2 * hypot(*geometry.to_deg(0, 0)), earlier.aois_deg | aois_deg if earlier else aois_deg)
