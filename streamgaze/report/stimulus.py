"""AOIs, scanpaths and regions, drawn over the stimulus with matplotlib."""

from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from numpy.typing import ArrayLike
from PIL import Image

from streamgaze.data import Floats
from streamgaze.report.backdrop import CIRCLE, in_px, outline_px, picture_address, placed_picture, small_picture
from streamgaze.report.figures import FAINT, INK, MOST_DRAWN, PALETTE, short, vector_image
from streamgaze.study import Study

_PICTURE_PX = 900


class Scene:
    """One stimulus of a study, in pixels. Whatever the study lacks (screen, image, AOIs) is left out."""

    def __init__(self, study: Study, stimulus: str | None) -> None:
        self._screen = study.settings.screen
        self._path, self._box = placed_picture(study, stimulus, self._screen)
        # A moving AOI is drawn where it starts.
        self._outlines = {aoi.name: outline_px(aoi) for aoi in reversed(study.aois_of(stimulus))}

    def draw(self, axes: Axes) -> None:
        """Draw the image and the AOIs' outlines. Call it before drawing anything else."""
        if self._box and self._image is not None:
            left, top, width, height = self._box
            extent = left, left + width, top + height, top
            if isinstance(self._image, str):
                vector_image(axes, self._image, extent)
            else:
                axes.imshow(self._image, extent=extent)
        outlines = list(self._outlines.values())
        fill = "#f4f6f8" if not axes.images else "none"
        axes.add_collection(PolyCollection(outlines, fc=fill, ec=FAINT, lw=0.6, rasterized=len(outlines) > 100))
        if self._screen:
            axes.set(xlim=(0, self._screen.size_px[0]), ylim=(self._screen.size_px[1], 0))
        else:
            axes.yaxis.set_inverted(True)
            axes.autoscale()
        axes.set_aspect("equal", adjustable="box" if self._screen else "datalim")
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_visible(True)

    def to_px(self, points: ArrayLike) -> Floats:
        """(n, 2) positions in the unit of a fixation, as pixels."""
        return in_px(points, self._screen)

    def region(self, axes: Axes, mean: ArrayLike, covariance: ArrayLike, name: str, colour: str = PALETTE[0]) -> None:
        """A Gaussian region in the unit of a fixation, out to two standard deviations."""
        edge_px = self.to_px(np.asarray(mean) + 2 * CIRCLE @ np.linalg.cholesky(np.asarray(covariance)).T)
        axes.fill(*edge_px.T, fc=to_rgba(colour, 0.15), ec=colour, lw=1.2)
        x, y = self.to_px(mean)[0]
        axes.text(x, y, short(name), ha="center", va="center", size=8, color=INK, clip_on=True)

    @cached_property
    def _image(self) -> Any:
        """The address of an SVG, or else pale pixels."""
        if not (self._path and self._box):
            return None
        if self._path.suffix.lower() == ".svg":
            return picture_address(self._path, _PICTURE_PX)
        picture = small_picture(self._path, _PICTURE_PX)
        return picture and np.asarray(Image.blend(Image.new("RGB", picture.size, "white"), picture, 0.65))


def scanpath_px(axes: Axes, points_px: ArrayLike, durations_s: ArrayLike, colour: str = PALETTE[0]) -> None:
    """The first MOST_DRAWN of (n, 2) fixations. A dot's area is its duration, and a ring marks the first."""
    x, y = np.asarray(points_px, dtype=float).reshape(-1, 2)[:MOST_DRAWN].T
    areas = 110 * np.clip(np.nan_to_num(np.asarray(durations_s, dtype=float)[:MOST_DRAWN], nan=0.2), 0.03, 1.5)
    axes.plot(x, y, color=colour, lw=0.7, alpha=0.6)
    axes.scatter(x, y, areas, color=colour, alpha=0.55, lw=0, zorder=3, rasterized=len(x) > 60)
    axes.scatter(x[:1], y[:1], areas[:1] + 40, facecolors="none", edgecolors=INK, lw=1, zorder=4)
