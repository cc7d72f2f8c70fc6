"""A validation's targets in a PsychoPy window."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

from psychopy import event, visual

from streamgaze.errors import InputError
from streamgaze.plugins.psychopy.outlines import Placement

_RADIUS = 0.009  # of the screen's height
_SHRINKS_FROM = 3.0  # a target draws the eyes by shrinking from this many times its size


def target_shower(win: Any, placement: Placement, target_s: float) -> Callable[[float, float], bool]:
    """A function that shows one target for its whole time, and returns False if Escape was pressed."""
    radius_pix = _RADIUS * placement.screen_pix[1]
    plain = {"units": "pix", "autoLog": False, "lineColor": "white"}
    disc = visual.Circle(win, radius=radius_pix, fillColor="black", **plain)
    dot = visual.Circle(win, radius=radius_pix / 5, fillColor="white", **plain)

    def show(x_px: float, y_px: float) -> bool:
        disc.pos = dot.pos = placement.to_pix(x_px, y_px)
        if (abs(disc.pos) > win.clientSize / 2).any():
            raise InputError(f"The target at {x_px:g}, {y_px:g} px is outside the window. Use fullscr=True.")
        began_s = perf_counter()
        while (share := (perf_counter() - began_s) / target_s) < 1:
            disc.radius = radius_pix * max(_SHRINKS_FROM - 3 * share * (_SHRINKS_FROM - 1), 1)
            disc.draw()
            dot.draw()
            win.flip()
            if event.getKeys(["escape"]):
                return False
        return True

    return show
