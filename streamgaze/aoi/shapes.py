"""The geometry of one AOI at one moment."""

from functools import cached_property
from math import cos, hypot, inf, pi, sin, sqrt
from typing import Any, NamedTuple

from streamgaze.settings.aois import Aoi

Box = tuple[float, float, float, float]  # left, top, right and bottom, in pixels

_ELLIPSE_CORNERS = 128


class Place(NamedTuple):
    """What an AOI is called: by itself, across stimuli, and for counting toggles."""

    name: str
    role: str
    group: str | None


class Shape:
    """Answers whether a point is in an AOI, and how far outside. A box holds its left and top edges only."""

    def __init__(self, aoi: Aoi, place: Place, px_per_deg: tuple[float, float]) -> None:
        self.place = place
        self._kind = aoi.shape
        self._points_px = aoi.points_px
        self._px_per_deg = px_per_deg
        if aoi.shape == "polygon":
            xs, ys = zip(*aoi.points_px, strict=True)
            self.left, self.top, self.right, self.bottom = min(xs), min(ys), max(xs), max(ys)
            self.area_px2 = self._outline_deg.area * px_per_deg[0] * px_per_deg[1]
        else:
            self.left, self.top = aoi.x_px, aoi.y_px
            self.right, self.bottom = aoi.x_px + aoi.width_px, aoi.y_px + aoi.height_px
            self.area_px2 = aoi.width_px * aoi.height_px * (pi / 4 if aoi.shape == "ellipse" else 1)

    def contains(self, x_px: float, y_px: float) -> bool:
        if not (self.left <= x_px < self.right and self.top <= y_px < self.bottom):
            return False
        if self._kind == "ellipse":
            across, down = (x_px - self.left) / (self.right - self.left), (y_px - self.top) / (self.bottom - self.top)
            return hypot(across - 0.5, down - 0.5) <= 0.5
        return self._kind == "rectangle" or self.distance_deg(x_px, y_px) == 0

    def distance_deg(self, x_px: float, y_px: float) -> float:
        per_x, per_y = self._px_per_deg
        if self._kind == "rectangle":
            beside, above = max(self.left - x_px, x_px - self.right, 0), max(self.top - y_px, y_px - self.bottom, 0)
            return hypot(beside / per_x, above / per_y)
        import shapely

        return float(shapely.distance(self._outline_deg, shapely.points(x_px / per_x, y_px / per_y)))

    def box_on_side(self, x_px: float, y_px: float) -> Box:
        """A box around the point, of which the inside lies on the same side of the outline as the point does."""
        beyond_px, box = max(
            (self.left - x_px, (-inf, -inf, self.left, inf)),
            (x_px - self.right, (self.right, -inf, inf, inf)),
            (self.top - y_px, (-inf, -inf, inf, self.top)),
            (y_px - self.bottom, (-inf, self.bottom, inf, inf)),
        )
        if beyond_px > 0:
            return box
        if self._kind == "rectangle":
            return self.left, self.top, self.right, self.bottom
        # On these scales the outline is `clear` away, which leaves room for a square in a circle of that radius.
        if self._kind == "ellipse":
            per_x, per_y = (self.right - self.left) / 2, (self.bottom - self.top) / 2
            clear = abs(hypot((x_px - self.left) / per_x - 1, (y_px - self.top) / per_y - 1) - 1)
        else:
            import shapely

            per_x, per_y = self._px_per_deg
            clear = float(shapely.distance(self._edges_deg, shapely.points(x_px / per_x, y_px / per_y)))
        across_px, down_px = per_x * clear / sqrt(2), per_y * clear / sqrt(2)
        return x_px - across_px, y_px - down_px, x_px + across_px, y_px + down_px

    def encloses(self, other: "Shape") -> bool:
        return (
            other.area_px2 < self.area_px2
            and self.left <= other.left < other.right <= self.right
            and self.top <= other.top < other.bottom <= self.bottom
        )

    @cached_property
    def _edges_deg(self) -> Any:
        import shapely

        per_x, per_y = self._px_per_deg
        return shapely.LineString([(x / per_x, y / per_y) for x, y in (*self._points_px, self._points_px[0])])

    @cached_property
    def _outline_deg(self) -> Any:
        import shapely  # here, so that a study of rectangles starts without it

        points_px = self._points_px
        if self._kind == "ellipse":
            half_x, half_y = (self.right - self.left) / 2, (self.bottom - self.top) / 2
            angles = (2 * pi * corner / _ELLIPSE_CORNERS for corner in range(_ELLIPSE_CORNERS))
            points_px = tuple((self.left + half_x * (1 + cos(a)), self.top + half_y * (1 + sin(a))) for a in angles)
        per_x, per_y = self._px_per_deg
        return shapely.make_valid(shapely.Polygon([(x / per_x, y / per_y) for x, y in points_px]))
