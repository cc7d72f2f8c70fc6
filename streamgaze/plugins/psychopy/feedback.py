"""The experts' places as highlights in a PsychoPy window, and an expert's scanpath as a worked example."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from streamgaze.errors import InputError
from streamgaze.feedback import ExpertFixation, ExpertPlace
from streamgaze.plugins.psychopy.outlines import Placement
from streamgaze.settings.aois import Aoi

if TYPE_CHECKING:
    from streamgaze.plugins.psychopy.window import WindowGaze

_TRAIL = 4  # fixations
_DOT_OF_HEIGHT = 0.02
_TURN = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_DISC = (np.c_[np.cos(_TURN), np.sin(_TURN)] + 1) / 2
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


class ExpertFeedback:
    """Call `draw()` in each frame, after the stimulus. It never waits for the service."""

    def __init__(self, gaze: "WindowGaze", colour: Any = "orange") -> None:
        from psychopy import visual  # it needs a display, which Builder's own process may lack

        assert gaze.study.size_px, "a live service has a screen"
        self._win, self._size_px, self._shape = gaze.win, gaze.study.size_px, visual.ShapeStim
        self._style = {"units": "pix", "lineColor": colour, "lineWidth": 4, "autoLog": False}
        radius = _DOT_OF_HEIGHT * Placement(self._win, self._size_px).screen_pix[1]
        self._dot = visual.Circle(self._win, radius=radius, fillColor=colour, opacity=0.7, **self._style)
        self._trail = visual.ShapeStim(self._win, closeShape=False, fillColor=None, opacity=0.5, **self._style)
        self.clear()

    def clear(self) -> None:
        """Remove the highlights, and stop the scanpath."""
        self._outlines: list[Any] = []
        self._onsets_s: list[float] = []
        self._points_pix: list[Any] = []
        self._start_s: float | None = None
        self._length_s, self._shown = 0.0, 0

    def highlight(self, places: Iterable[ExpertPlace]) -> None:
        """Outline these places, and no others."""
        placement = Placement(self._win, self._size_px)
        corners = ([placement.to_pix(*p) for p in _corners_px(aoi)] for place in places for aoi in place.shapes)
        self._outlines = [self._shape(self._win, vertices=own, fillColor=None, **self._style) for own in corners]

    def play(self, scanpath: Sequence[ExpertFixation], speed: float = 1.0) -> None:
        """Move a dot along the scanpath, from the next `draw`. A `speed` of 0.5 takes twice as long."""
        if not speed > 0:
            raise InputError(f"speed is {speed}. Give a number above 0.")
        placement = Placement(self._win, self._size_px)
        self._onsets_s = [fixation.onset_s / speed for fixation in scanpath]
        self._points_pix = [placement.to_pix(fixation.x_px, fixation.y_px) for fixation in scanpath]
        self._length_s = (scanpath[-1].onset_s + scanpath[-1].duration_s) / speed if scanpath else 0.0
        self._start_s, self._shown = None, 0

    @property
    def playing(self) -> bool:
        return self._length_s > (0.0 if self._start_s is None else perf_counter() - self._start_s)

    def draw(self) -> None:
        for outline in self._outlines:
            outline.draw()
        if not self.playing:
            return
        if self._start_s is None:
            self._start_s = perf_counter()
        if (count := max(bisect_right(self._onsets_s, perf_counter() - self._start_s), 1)) != self._shown:
            self._shown, self._dot.pos = count, self._points_pix[count - 1]
            if count > 1:
                self._trail.vertices = self._points_pix[max(count - _TRAIL, 0) : count]
        if count > 1:
            self._trail.draw()
        self._dot.draw()


def _corners_px(aoi: Aoi) -> Any:
    unit = _DISC if aoi.shape == "ellipse" else _SQUARE
    return aoi.points_px or (aoi.x_px, aoi.y_px) + unit * (aoi.width_px, aoi.height_px)
