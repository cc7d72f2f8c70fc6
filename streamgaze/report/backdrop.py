"""A stimulus as SVG, and the heat maps, scanpaths and names that reports draw over it."""

import base64
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from html import escape
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from streamgaze.aoi.placement import Box
from streamgaze.data import Floats
from streamgaze.detection.geometry import Geometry
from streamgaze.features.regions import Region
from streamgaze.formats.pictures import picture_of
from streamgaze.report.figures import INK, MOST_DRAWN, PALETTE, short
from streamgaze.report.plots import LETTER_PX, Panel, image_address, path_of, shaded
from streamgaze.settings.aois import Aoi
from streamgaze.settings.screen import Screen
from streamgaze.study import Study

HEAT = ["#ffe06600", "#ffd23fa0", "#f77f00c8", "#d62828dc", "#6a040fe6"]

_WIDTH = 1000  # of a panel, in its own units
_LEAST_PX = 320  # the width of a panel on a phone, at which names must not collide
_MOST_SVG_BYTES = 500_000
_MOST_OUTLINES, _MOST_NAMES = 2000, 100
_TURN = np.linspace(0, 2 * np.pi, 48)
CIRCLE = np.c_[np.cos(_TURN), np.sin(_TURN)]


class Backdrop:
    """The part of the screen that holds the picture, the `outlines` and nearly all `points_px`.

    `around_px` shows the surroundings of those points instead. `detail_px` is the width at which the picture is kept.
    """

    def __init__(
        self,
        study: Study,
        stimulus: str | None,
        screen: Screen | None,
        outlines: Mapping[str, Floats],
        points_px: Floats,
        detail_px: int = 900,
        around_px: Floats | None = None,
    ) -> None:
        path, box = placed_picture(study, stimulus, screen)
        corners = [np.array([box[:2], np.add(box[:2], box[2:])])] if box else []
        corners += [np.quantile(points_px, [0.005, 0.995], axis=0)] if len(points_px) else []
        within = np.vstack([*corners, *outlines.values()] or [np.zeros(2)])
        within = within.clip(0, screen.size_px) if screen else within
        self._origin_px, self.size_px = _frame(within if around_px is None else around_px, screen, around_px is None)
        self._height = round(_WIDTH * self.size_px[1] / self.size_px[0])
        self._outlines = dict(list(outlines.items())[:_MOST_OUTLINES])
        self.shared: dict[str, str] = {}
        layers = []
        if path and box and (address := picture_address(path, detail_px)):
            (left, top), scale = self._units(box[:2])[0], _WIDTH / self.size_px[0]
            placing = f"translate({left} {top}) scale({box.width_px * scale:.1f} {box.height_px * scale:.1f})"
            image = f'<image href="{address}" width="1" height="1" preserveAspectRatio="none" opacity="0.65"/>'
            layers.append(f'<use href="#{self._share(image)}" transform="{placing}"/>')
        shapes = "".join(f"M{path_of(self._units(outline).tolist())}Z" for outline in self._outlines.values())
        layers.append(f'<path class="aois" d="{shapes}" fill="{"none" if layers else "#f4f6f8"}"/>')
        self._id = self._share("".join(layers))

    def panel(self, title: str, marks: str = "", names: str = "") -> Panel:
        svg = f'<svg viewBox="0 0 {_WIDTH} {self._height}"><use href="#{self._id}"/>{marks}</svg>'
        return Panel(title, f'<div class="stage">{svg}{names}</div>')

    def density(self, points_px: Floats, weights: Floats, blur_px: float, n_across: int) -> Floats:
        """The weights on a grid over the panel, each spread as a Gaussian with `blur_px` as its deviation."""
        cell_px = self.size_px[0] / n_across
        shape = max(round(self.size_px[1] / cell_px), 1), n_across
        x, y = ((points_px - self._origin_px) / self.size_px).T
        grid = np.histogram2d(y, x, shape, [(0, 1), (0, 1)], weights=weights)[0]
        down, across = (_blurring(n, max(blur_px / cell_px, 1.0)) for n in shape)
        return np.asarray(down @ grid @ across)

    def heat(self, shares: Floats, colours: Sequence[str] = HEAT) -> str:
        size = f'width="{_WIDTH}" height="{self._height}"'
        return f'<image href="{shaded(shares, colours)}" {size} preserveAspectRatio="none"/>'

    def path(self, points_px: ArrayLike, colour: str, width_px: float = 0.8) -> str:
        line = path_of(self._units(points_px).tolist())
        return f'<path class="line" d="M{line or "0 0"}" stroke="{colour}" stroke-width="{width_px}"/>'

    def scanpath(
        self, points_px: Floats, durations_s: ArrayLike, colour: str = PALETTE[0], width_px: float = 0.8
    ) -> str:
        """The first MOST_DRAWN fixations. A dot's area is its duration, and a ring marks the first."""
        points = self._units(points_px[:MOST_DRAWN])
        durations_s = np.nan_to_num(np.asarray(durations_s, dtype=float)[:MOST_DRAWN], nan=0.2).clip(0.03, 1.5)
        widths = 4 * (11 * np.sqrt(durations_s)).round().astype(int)
        # A dot is a round stroke of no length, which takes a third of the text of a circle.
        dots = "".join(
            f'<path stroke-width="{width}" d="{"".join(f"M{x} {y}h0" for x, y in points[widths == width].tolist())}"/>'
            for width in np.unique(widths)
        )
        ring = "".join(f'<circle cx="{x}" cy="{y}" r="{widths[0] // 2 + 6}" stroke="{INK}"/>' for x, y in points[:1])
        return (
            f'{self.path(points_px[:MOST_DRAWN], colour, width_px)}<g class="dots" stroke="{colour}">{dots}</g>{ring}'
        )

    def aoi_names(self) -> str:
        """Each in a corner of its box, or amid any other shape, unless another name is in the way."""

        def spots(name: str, edge: Floats) -> list[Floats]:
            size, (low, high) = _name_size(name), self._units([edge.min(axis=0), edge.max(axis=0)])
            if len(edge) != 4:
                return [(low + high - size) / 2 + (0, row * size[1]) for row in (0, 1, -1)]
            last = np.maximum(high - size, low)
            return [low, np.array([low[0], last[1]]), last]

        outlines = list(self._outlines.items())
        return self._names((name, spots(name, edge)) for name, edge in outlines[:: len(outlines) // _MOST_NAMES + 1])

    def names_beside(self, places_px: Mapping[str, Floats], path_px: Floats) -> str:
        """Each name near its place, where it covers the least of the path."""
        path = self._units(path_px)
        along = np.linspace(path, np.r_[path[1:], path[-1:]], 40).reshape(-1, 2)
        turns = np.array([(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1)])

        def spots(name: str, place_px: Floats) -> list[Floats]:
            half = _name_size(name) / 2
            centres = self._units(place_px) + np.vstack([turns * (half + gap) for gap in (24, 60)])
            covered = (np.abs(along[:, None] - centres) < half + 10).all(axis=2).sum(axis=0)
            return list((centres - half)[np.argsort(covered, kind="stable")])

        return self._names((name, spots(name, place)) for name, place in places_px.items())

    def _names(self, wishes: Iterable[tuple[str, Sequence[Floats]]]) -> str:
        """Each name goes to the first of its top left corners where it fits, or is left out."""
        taken, names = np.empty((0, 2, 2)), []
        for name, corners in wishes:
            size, whole = _name_size(name), np.array([_WIDTH, self._height])
            for corner in (corner.clip(0, whole - size) for corner in corners if (corner < whole).all()):
                if not ((corner < taken[:, 1]) & (corner + size > taken[:, 0])).all(axis=1).any():
                    taken, (left, top) = np.r_[taken, [[corner, corner + size]]], 100 * corner / whole
                    names.append(f'<span style="left:{left:.1f}%;top:{top:.1f}%">{escape(short(name))}</span>')
                    break
        return "".join(names)

    def _units(self, points_px: ArrayLike) -> Floats:
        points = (np.asarray(points_px, dtype=float).reshape(-1, 2) - self._origin_px) * _WIDTH / self.size_px[0]
        return np.asarray(points.clip(-1e6, 1e6).round().astype(int))

    def _share(self, drawing: str) -> str:
        key = "d" + hashlib.sha256(drawing.encode()).hexdigest()[:12]
        self.shared[key] = drawing
        return key


def placed_picture(study: Study, stimulus: str | None, screen: Screen | None) -> tuple[Path | None, Box | None]:
    """The stimulus's picture, and where it lay on this screen."""
    picture = picture_of(replace(study.settings, screen=screen), study.folder, stimulus)
    return (picture.path, picture.box) if picture else (None, None)


def picture_address(path: Path, most_px: int) -> str | None:
    """As an address that holds it. An SVG that is shown as an image runs no script."""
    stat = path.stat()
    if path.suffix.lower() != ".svg":
        return _small_copy(path, most_px, stat.st_mtime_ns)
    fits = stat.st_size <= _MOST_SVG_BYTES
    return f"data:image/svg+xml;base64,{base64.b64encode(path.read_bytes()).decode()}" if fits else None


def small_picture(path: Path, most_px: int) -> Image.Image | None:
    """Upright and on white. A report is worth having without a picture that won't open."""
    try:
        with Image.open(path) as image:
            image.thumbnail((most_px, most_px), reducing_gap=1.5)
            small = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    return Image.alpha_composite(Image.new("RGBA", small.size, "white"), small).convert("RGB")


def region_px(region: Region, screen: Screen | None) -> Floats:
    """A learnt region's outline, at two standard deviations."""
    spread = np.linalg.cholesky([[region.xx, region.xy], [region.xy, region.yy]])
    return in_px((region.x, region.y) + 2 * CIRCLE @ spread.T, screen)


def in_px(points: ArrayLike, screen: Screen | None) -> Floats:
    """(n, 2) positions in the unit of a fixation, as pixels."""
    rows, geometry = np.asarray(points, dtype=float).reshape(-1, 2), screen and Geometry(screen)
    return np.array([geometry.to_px(x, y) for x, y in rows]).reshape(-1, 2) if geometry else rows


def outline_px(aoi: Aoi) -> Floats:
    if aoi.shape == "polygon":
        return np.array(aoi.points_px)
    unit = (CIRCLE + 1) / 2 if aoi.shape == "ellipse" else np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    return np.array([aoi.x_px, aoi.y_px]) + unit * [aoi.width_px, aoi.height_px]


@lru_cache(maxsize=4)  # many stimuli may have one picture
def _small_copy(path: Path, most_px: int, changed_ns: int) -> str | None:
    picture = small_picture(path, most_px)
    return image_address(picture, "jpeg", quality=50, optimize=True) if picture else None


def _frame(points_px: Floats, screen: Screen | None, on_screen: bool) -> tuple[Floats, Floats]:
    """The corner and size of a box around the points, which is neither very flat nor taller than wide."""
    low, high = points_px.min(axis=0), points_px.max(axis=0)
    width, height = 1.06 * (high - low)
    width = max(width, height, screen.size_px[0] / 5 if screen else 0) or 1.0
    size = np.array([width, max(height, 0.5 * width)])
    if screen and on_screen:
        size = np.minimum(size, screen.size_px)
        return ((low + high - size) / 2).clip(0, screen.size_px - size), size
    return (low + high - size) / 2, size


def _blurring(n: int, deviation: float) -> Floats:
    return np.asarray(np.exp(-0.5 * (np.subtract.outer(np.arange(n), np.arange(n)) / deviation) ** 2))


def _name_size(name: str) -> Floats:
    return np.array([LETTER_PX * len(short(name)) + 2, 11]) * _WIDTH / _LEAST_PX
