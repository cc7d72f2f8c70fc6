"""Where a stimulus is drawn: in PsychoPy's `pix`, from the window's centre and upward, and in the study's pixels."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from streamgaze.data import Floats
from streamgaze.errors import InputError
from streamgaze.settings.aois import Aoi

_SQUARE = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])
_FROM_LEFT = {"left": 0.0, "right": 1.0}  # anything else is centred
_FROM_BOTTOM = {"bottom": 0.0, "top": 1.0}


def outline_pix(stimulus: Any) -> Floats:
    """The (n, 2) corners as PsychoPy draws them, so units, anchor and rotation are its own."""
    return _reader_of(type(stimulus).__mro__)(stimulus)


class Placement:
    """Where a window lies on its screen.

    `pix` are the desktop's points, also on a Retina display. The study's screen is taken to be the window's, so a
    study that counts the display's real pixels gets those.
    """

    def __init__(self, win: Any, size_px: tuple[float, float]) -> None:
        scaled = win.viewScale is not None and np.any(np.not_equal(win.viewScale, 1))
        if scaled or win.viewOri or (win.viewPos is not None and np.any(win.viewPos)):
            raise InputError(
                "The window has a viewScale, viewPos or viewOri, which PsychoPy applies to some stimuli and not to "
                "others. Move the stimuli themselves, or give the AOIs in pixels with the client's set_aois."
            )
        corner, self.screen_pix = np.zeros(2), np.array(win.clientSize, float)
        if not win.fullscr:
            if win.winType != "pyglet":
                raise InputError(f"Can't tell where a {win.winType} window is. Use fullscr=True or winType='pyglet'.")
            screen = win.winHandle.screen
            corner = np.subtract(win.winHandle.get_location(), (screen.x, screen.y))
            self.screen_pix = np.array([screen.width, screen.height], float)
        px_per_pix = size_px / self.screen_pix
        self._centre_px = (corner + np.divide(win.clientSize, 2)) * px_per_pix
        self._scale = px_per_pix * (1, -1)

    def to_pix(self, x_px: float, y_px: float) -> Floats:
        return ((x_px, y_px) - self._centre_px) / self._scale

    def aoi(self, name: str, corners_pix: Floats) -> Aoi | None:
        """A rectangle if it is upright, or else a polygon; None if it has no area."""
        points = [(x, y) for x, y in (self._centre_px + corners_pix * self._scale).round(2).tolist()]
        xs, ys = sorted({x for x, _ in points}), sorted({y for _, y in points})
        if min(len(xs), len(ys)) < 2 or len(points) < 3:
            return None
        if len(xs) == len(ys) == 2 and len(set(points)) == 4:
            return Aoi(name, xs[0], ys[0], round(xs[1] - xs[0], 2), round(ys[1] - ys[0], 2))
        return Aoi(name, shape="polygon", points_px=tuple(points))


@cache
def _reader_of(ancestry: tuple[type, ...]) -> Callable[[Any], Floats]:
    # By name, since `psychopy.visual` holds lazy stand-ins for most of its classes.
    for kind in ancestry:
        if kind.__name__ in _READERS:
            return _READERS[kind.__name__]
    raise InputError(
        f"A {ancestry[0].__name__} can't be an AOI. Give a shape, image, movie, grating, text, text box, button or "
        "slider; for anything else, lay a Rect over it."
    )


def _shape(shape: Any) -> Floats:
    # A filled shape's verticesPix are its triangles. `contains` reads the border, as we do.
    corners = shape._borderPix if hasattr(shape, "border") else shape.verticesPix
    if corners.ndim != 2:
        raise InputError(f"The shape {shape.name!r} has several outlines. Lay a shape with just one over it.")
    return corners


def _text_box(text_box: Any) -> Floats:
    _ = text_box.verticesPix  # brings the box up to date
    return _shape(text_box.box)


def _text(text: Any) -> Floats:
    """The lines' own box. It is aligned within the wrap width, and that is what the anchor holds."""
    width, height = text.boundingBox
    wrap = text._wrapWidthPix
    left = (wrap - width) * _FROM_LEFT.get(text.alignText, 0.5) - wrap * _FROM_LEFT.get(text.anchorHoriz, 0.5)
    corners = _SQUARE * (width, height) + (left, -height * _FROM_BOTTOM.get(text.anchorVert, 0.5))
    corners *= (-1 if text.flipHoriz else 1, -1 if text.flipVert else 1)
    cos, sin = np.cos(np.radians(text.ori)), np.sin(np.radians(text.ori))
    return corners @ [[cos, -sin], [sin, cos]] + text.posPix


_READERS: dict[str, Callable[[Any], Floats]] = {
    **dict.fromkeys(("BaseShapeStim", "ImageStim", "GratingStim", "MovieStim"), _shape),
    "TextBox2": _text_box,
    "TextStim": _text,
    "Slider": lambda slider: _shape(slider.validArea),
}
