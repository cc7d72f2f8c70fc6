"""Pixels to degrees of visual angle and back, for an eye in front of the screen's centre or a pinhole camera."""

from math import atan, degrees, radians, tan

import numpy as np

from streamgaze.data import Floats
from streamgaze.settings.screen import Screen

FARTHEST_TAN = 5.0  # 79° from the centre; trackers write such values to mean "lost"


class Geometry:
    """Angles count from the centre, rightward and downward like pixels."""

    def __init__(self, screen: Screen) -> None:
        width_px, height_px = screen.size_px
        if screen.field_of_view_deg is not None:
            width, height = (2 * tan(radians(angle / 2)) for angle in screen.field_of_view_deg)
        else:
            assert screen.size_mm is not None and screen.distance_mm is not None
            width, height = (side / screen.distance_mm for side in screen.size_mm)
        self.centre_px = width_px / 2, height_px / 2
        self.tan_per_px = width / width_px, height / height_px
        self.px_per_deg = radians(1) / self.tan_per_px[0], radians(1) / self.tan_per_px[1]  # at the centre

    def to_deg(self, x_px: float, y_px: float) -> tuple[float, float]:
        (centre_x, centre_y), (scale_x, scale_y) = self.centre_px, self.tan_per_px
        return degrees(atan((x_px - centre_x) * scale_x)), degrees(atan((y_px - centre_y) * scale_y))

    def to_px(self, x_deg: float, y_deg: float) -> tuple[float, float]:
        (centre_x, centre_y), (scale_x, scale_y) = self.centre_px, self.tan_per_px
        return centre_x + tan(radians(x_deg)) / scale_x, centre_y + tan(radians(y_deg)) / scale_y

    def angles_deg(self, from_px: Floats, to_px: Floats) -> Floats:
        """The angles between the lines of sight to two (..., 2) arrays of positions."""
        (a, b), (c, d) = (np.moveaxis((px - self.centre_px) * self.tan_per_px, -1, 0) for px in (from_px, to_px))
        return np.degrees(np.arctan2(np.sqrt((c - a) ** 2 + (d - b) ** 2 + (a * d - b * c) ** 2), 1 + a * c + b * d))
