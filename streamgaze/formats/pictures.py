"""A stimulus's picture: its size, and where it lies on the screen."""

import os
import re
import warnings
from math import inf
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from streamgaze.aoi.placement import Box, picture_box
from streamgaze.record.stimuli import for_stimulus
from streamgaze.settings.study import StudySettings

PICTURE_TYPES = {
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
}
PICTURE_KINDS = "PNG, JPEG, SVG, GIF, WebP, AVIF or BMP"
_CSS_PX = {"": 1.0, "px": 1.0, "pt": 96 / 72, "pc": 16.0, "in": 96.0, "cm": 96 / 2.54, "mm": 96 / 25.4}
_ORIENTATION, _SIDEWAYS = 274, (5, 6, 7, 8)  # EXIF's tag, and its values for a quarter turn


class Picture(NamedTuple):
    """`box` is its place on the screen. It is None if the picture can't be shown, and `problem` then says why."""

    path: Path
    box: Box | None
    problem: str | None = None


def picture_of(settings: StudySettings, folder: Path, stimulus: str | None) -> Picture | None:
    """The stimulus's picture, or the one listed under `*`. Without a screen, it keeps its own pixels."""
    if not (name := for_stimulus(settings.stimuli, stimulus) or settings.stimuli.get("*")):
        return None
    if not os.path.isfile(path := folder / name):  # Path's raises for a name that the system can't have
        return Picture(path, None, f"The picture {name} is not in the study's folder. Correct its path in [stimuli].")
    if (size_px := picture_size(path)) is None:
        return Picture(path, None, f"The picture {name} can't be read. Save it again as {PICTURE_KINDS}.")
    screen_px = settings.screen.size_px if settings.screen else size_px
    return Picture(path, picture_box(size_px, screen_px, settings.files.image_placement or "fit"))


def picture_size(path: Path) -> tuple[float, float] | None:
    """Width and height in pixels, as a browser shows it. None if it is absent, or no picture."""
    if path.suffix.lower() == ".svg":
        return _svg_size(path)
    from PIL import Image

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the memory that its pixels would take, which aren't read
            with Image.open(path) as picture:
                width, height = picture.size
                is_sideways = picture.format == "JPEG" and picture.getexif().get(_ORIENTATION) in _SIDEWAYS
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    return (height, width) if is_sideways else (width, height)


def _svg_size(path: Path) -> tuple[float, float] | None:
    """Its `width` and `height`, or else those of its `viewBox`."""
    try:
        with path.open("rb") as file:
            _, root = next(ElementTree.iterparse(file, events=["start"]))
        sides = [re.fullmatch(r"([\d.]+)([a-z]*)", root.get(side, "").strip()) for side in ("width", "height")]
        size_px = [float(side[1]) * _CSS_PX[side[2]] for side in sides if side and side[2] in _CSS_PX]
        width, height = (
            size_px if len(size_px) == 2 else map(float, root.get("viewBox", "").replace(",", " ").split()[2:])
        )
    except (OSError, ValueError, LookupError, ElementTree.ParseError):
        return None
    return (width, height) if 0 < width < inf and 0 < height < inf else None
