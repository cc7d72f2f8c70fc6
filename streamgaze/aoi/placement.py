"""Where a picture lies on the screen."""

from typing import NamedTuple

from streamgaze.settings.reading import Placement


class Box(NamedTuple):
    """In the screen's pixels, from its top left. It may reach past the screen's edges."""

    left_px: float
    top_px: float
    width_px: float
    height_px: float


def picture_box(picture_px: tuple[float, float], screen_px: tuple[float, float], placement: Placement) -> Box:
    """`fit` is as large as fits, centred; `stretch` fills the screen; `centre` and `top left` keep its own size."""
    (width, height), (screen_width, screen_height) = picture_px, screen_px
    if placement == "stretch":
        width, height = screen_px
    elif placement == "fit":
        scale = min(screen_width / width, screen_height / height)
        width, height = scale * width, scale * height
    if placement == "top left":
        return Box(0.0, 0.0, width, height)
    return Box((screen_width - width) / 2, (screen_height - height) / 2, width, height)
