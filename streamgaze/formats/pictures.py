"""The size of a stimulus's picture."""

import warnings
from pathlib import Path

_ORIENTATION, _SIDEWAYS = 274, (5, 6, 7, 8)  # EXIF's tag, and its values for a quarter turn


def picture_size(path: Path) -> tuple[float, float] | None:
    """Width and height in pixels, as a browser shows it. None if it is absent, or no picture made of pixels."""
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
