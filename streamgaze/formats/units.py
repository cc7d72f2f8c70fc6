"""Values in a file's own units, turned into what the engine takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from streamgaze.data import Fixations, Floats, Samples
from streamgaze.errors import StudyError
from streamgaze.formats.recording import Recording
from streamgaze.settings.reading import Origin, Units

Gaze = TypeVar("Gaze", bound=Samples | Fixations)
PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


@dataclass(frozen=True)
class ToPixels:
    x_scale: float = 1.0
    y_scale: float = 1.0
    x_origin_px: float = 0.0
    y_origin_px: float = 0.0

    def __call__(self, gaze: Gaze) -> Gaze:
        if self == ToPixels():
            return gaze
        axes = {"x_px": (self.x_scale, self.x_origin_px), "y_px": (self.y_scale, self.y_origin_px)}
        columns = {
            eye + axis: values * scale + origin_px
            for eye in ("", "right_")
            for axis, (scale, origin_px) in axes.items()
            if (values := getattr(gaze, eye + axis, None)) is not None
        }
        return replace(gaze, **columns)


def mean_of_eyes(columns: Sequence[Floats]) -> Floats:
    """A distance, from the eyes that have one above zero."""
    values = np.array(columns)
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(values > 0, values, 0).sum(axis=0) / (values > 0).sum(axis=0)


def sizes(pupils: Sequence[Floats]) -> tuple[Floats | None, Floats | None]:
    """The left or only pupil, and the right one. Trackers write a lost pupil as NaN, 0 or a negative number."""
    left, right, *_ = *(np.where(column > 0, column, np.nan) for column in pupils), None, None
    return left, right


def to_pixels(recording: Recording, units: Units | None, origin: Origin | None) -> ToPixels:
    """The conversion for a file with these units and origin; what is None must come from the study."""
    files, screen = recording.settings.files, recording.settings.screen or recording.screen
    units = units or files.units
    origin = (origin or files.origin) if units in ("pixels", "normalized") else "centre"
    if units is None or origin is None:
        raise StudyError(
            f"{recording.path} doesn't say what its positions are measured in. Add to the study file:\n[files]\n"
            'units = "pixels"     # or "normalized" (0 to 1), or PsychoPy\'s "pix", "height", "norm", "cm" or "deg"\n'
            'origin = "top left"  # or "bottom left" or "centre", where y points up; not needed for PsychoPy\'s units'
        )
    if (units, origin) == ("pixels", "top left"):
        return ToPixels()
    size_px = screen.size_px if screen else recording.size_px
    if size_px and units not in ("cm", "deg"):
        width, height = size_px
        scales = {"normalized": (width, height), "height": (height, height), "norm": (width / 2, height / 2)}
        x_scale, y_scale = scales.get(units, (1.0, 1.0))
    elif screen and screen.size_mm and screen.distance_mm:
        width, height = screen.size_px
        # PsychoPy's degrees are all as long as the one at the centre, and its pixels are square.
        unit_mm = 10.0 if units == "cm" else screen.distance_mm * math.radians(1)
        x_scale = y_scale = unit_mm * width / screen.size_mm[0]
    else:
        raise StudyError(
            f"{recording.path} has positions in {units} units from the {origin}, and doesn't give "
            "its screen. Add to the study file:\n"
            "[screen]\nsize_px = [WIDTH, HEIGHT]\nsize_mm = [WIDTH, HEIGHT]\ndistance_mm = DISTANCE"
        )
    if origin == "top left":
        return ToPixels(x_scale, y_scale)
    return ToPixels(x_scale, -y_scale, *((0.0, height) if origin == "bottom left" else (width / 2, height / 2)))
