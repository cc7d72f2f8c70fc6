"""AOIs, scanpaths and regions, drawn over the stimulus."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from numpy.typing import ArrayLike
from PIL import Image

from streamgaze.data import Floats, TrialFixation
from streamgaze.detection.geometry import Geometry
from streamgaze.report.figures import FAINT, INK, MOST_DRAWN, PALETTE, SOFT, short, vector_image
from streamgaze.settings.aois import Aoi
from streamgaze.study import Study

_MOST_SVG_BYTES = 500_000  # each panel holds a copy
_TURN = np.linspace(0, 2 * np.pi, 48)
_CIRCLE = np.c_[np.cos(_TURN), np.sin(_TURN)]


class Scene:
    """One stimulus of a study, in pixels. Whatever the study lacks (screen, image, AOIs) is left out."""

    def __init__(self, study: Study, stimulus: str | None) -> None:
        self._screen = study.settings.screen
        self._geometry = Geometry(self._screen) if self._screen else None
        self._image_path = study.image_of(stimulus)
        # A moving AOI is drawn where it starts.
        self._outlines = {aoi.name: outline_px(aoi) for aoi in reversed(study.aois_of(stimulus))}

    def draw(self, axes: Axes, names: bool = False) -> None:
        """The image and the AOIs' outlines. Call it first."""
        if self._image is not None:
            pixels, size_px = self._image
            width, height = self._screen.size_px if self._screen else size_px
            axes.imshow(pixels, extent=(0, width, height, 0))
        elif self._svg and self._screen:
            vector_image(axes, self._svg, *self._screen.size_px)
        outlines = list(self._outlines.values())
        fill = "#f4f6f8" if not axes.images else "none"
        axes.add_collection(PolyCollection(outlines, fc=fill, ec=FAINT, lw=0.6, rasterized=len(outlines) > 100))
        if names and len(outlines) <= 30:
            for name, outline in self._outlines.items():
                x, y = outline.min(axis=0)
                axes.text(x, y, " " + short(name), va="top", size=6, color=SOFT, clip_on=True)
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
        rows = np.asarray(points, dtype=float).reshape(-1, 2)
        return np.array([self._geometry.to_px(x, y) for x, y in rows]).reshape(-1, 2) if self._geometry else rows

    def scanpath(self, axes: Axes, fixations: Sequence[TrialFixation], colour: str = PALETTE[0]) -> None:
        """The fixations that have a position."""
        placed = [fixation for fixation in fixations if fixation.x is not None and fixation.y is not None]
        points_px = self.to_px(np.array([(fixation.x, fixation.y) for fixation in placed]))
        scanpath_px(axes, points_px, [fixation.duration_s or 0.2 for fixation in placed], colour)

    def region(self, axes: Axes, mean: ArrayLike, covariance: ArrayLike, name: str, colour: str = PALETTE[0]) -> None:
        """A Gaussian region in the unit of a fixation, out to two standard deviations."""
        edge_px = self.to_px(np.asarray(mean) + 2 * _CIRCLE @ np.linalg.cholesky(np.asarray(covariance)).T)
        axes.fill(*edge_px.T, fc=to_rgba(colour, 0.15), ec=colour, lw=1.2)
        x, y = self.to_px(mean)[0]
        axes.text(x, y, short(name), ha="center", va="center", size=8, color=INK, clip_on=True)

    @cached_property
    def _svg(self) -> bytes | None:
        path = self._image_path
        fits = path and path.suffix.lower() == ".svg" and path.stat().st_size <= _MOST_SVG_BYTES
        return path.read_bytes() if path and fits else None

    @cached_property
    def _image(self) -> tuple[Any, tuple[int, int]] | None:
        """Small and pale, and its size as it was. A report is worth having without an image that won't open."""
        if self._image_path is None:
            return None
        try:
            with Image.open(self._image_path) as image:
                size_px = image.size
                image.thumbnail((900, 900))
                white = Image.new("RGBA", image.size, "white")
                flat = Image.alpha_composite(white, image.convert("RGBA"))
                return np.asarray(Image.blend(white, flat, 0.65).convert("RGB")), size_px
        except (OSError, Image.DecompressionBombError):
            return None


def scanpath_px(axes: Axes, points_px: ArrayLike, durations_s: ArrayLike, colour: str = PALETTE[0]) -> None:
    """The first MOST_DRAWN of (n, 2) fixations. A dot's area is its duration, and a ring marks the first."""
    x, y = np.asarray(points_px, dtype=float).reshape(-1, 2)[:MOST_DRAWN].T
    areas = 110 * np.clip(np.nan_to_num(np.asarray(durations_s, dtype=float)[:MOST_DRAWN], nan=0.2), 0.03, 1.5)
    axes.plot(x, y, color=colour, lw=0.7, alpha=0.6)
    axes.scatter(x, y, areas, color=colour, alpha=0.55, lw=0, zorder=3, rasterized=len(x) > 60)
    axes.scatter(x[:1], y[:1], areas[:1] + 40, facecolors="none", edgecolors=INK, lw=1, zorder=4)


def outline_px(aoi: Aoi) -> Floats:
    if aoi.shape == "polygon":
        return np.array(aoi.points_px)
    unit = (_CIRCLE + 1) / 2 if aoi.shape == "ellipse" else np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    return np.array([aoi.x_px, aoi.y_px]) + unit * [aoi.width_px, aoi.height_px]
