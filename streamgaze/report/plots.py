"""Plots written as SVG. They take no time to draw, and their text keeps its size however narrow the page is."""

import base64
import io
import math
from collections.abc import Iterable, Sequence
from html import escape

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageColor

from streamgaze.report.figures import FAINT, INK, PALETTE, short

LETTER_PX = 7  # the width of a letter of a label, with room to spare
ROW_PX = 15

_UNITS = 1000  # across and down a plot's data area
_N_SHADES = 32
_MOST_LETTERS = 22  # of a label
_MOST_NUMBERED = 8  # rows of a matrix whose cells have room for their figures
_PALEST = "#f7f9fb"


class Panel(Struct):
    """`svg` is markup, so whoever makes it escapes the text in it."""

    title: str
    svg: str


class Scale(Struct):
    """A bar that runs through `colours`, with a label at each end."""

    colours: list[str]
    low: str
    high: str


class Panels(Struct, tag=True):
    """Side by side as far as `least_px` each allows. A page holds each of the `shared` drawings once, by its id."""

    caption: str
    panels: list[Panel]
    legend: dict[str, str] = {}
    scales: list[Scale] = []
    least_px: int = 270
    shared: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self.panels)


class Plot:
    """A data area from `x[0]` to `x[1]` rightward, and from `y[0]` to `y[1]` upward. Without a height, it is square."""

    def __init__(self, x: tuple[float, float], y: tuple[float, float], height_px: int | None = 130) -> None:
        self._x, self._y, self._height_px = (float(x[0]), float(x[1])), (float(y[0]), float(y[1])), height_px
        self._left_px, self._below_px = 8, 6
        self._stretched: list[str] = []
        self._labels: list[str] = []

    @classmethod
    def of_rows(cls, x: tuple[float, float], names: Sequence[str], row_px: int = ROW_PX) -> "Plot":
        """Row n lies at y = n, from the top down. Of over 60 rows, only some are named."""
        step = -(-len(names) // 60)
        plot = cls(x, (len(names) - 0.5, -0.5), row_px * -(-len(names) // step))
        plot.y_labels({row: names[row] for row in range(0, len(names), step)})
        return plot

    def x_axis(self, title: str = "", form: str = "{:,g}", whole: bool = False) -> None:
        for value in round_values(*self._x, whole):
            self._labels.append(f'<text class="x" x="{self._left(value)}" y="100%" dy="15">{form.format(value)}</text>')
        self._labels.append(f'<text class="x" x="50%" y="100%" dy="30">{escape(title)}</text>' if title else "")
        self._stretched.append(f'<path d="M0 {_UNITS}H{_UNITS}" stroke="{FAINT}"/>')
        self._below_px = 36 if title else 20

    def y_axis(self, form: str = "{:,g}", whole: bool = False) -> None:
        values = round_values(*self._y, whole)
        self.y_labels({value: form.format(value) for value in values})
        self._rules(values)

    def y_labels(self, labels: dict[float, str]) -> None:
        for value, label in labels.items():
            whole = f"<title>{escape(label)}</title>" if len(label) > _MOST_LETTERS else ""
            text = f"{escape(short(label, _MOST_LETTERS))}{whole}"
            self._labels.append(f'<text class="y" x="-5" y="{self._top(value)}">{text}</text>')
            self._left_px = max(self._left_px, 6 + LETTER_PX * min(len(label), _MOST_LETTERS))

    def column_labels(self, names: Sequence[str]) -> None:
        """Upright, under the columns at x = 0, 1 and so on."""
        for column, name in enumerate(names):
            text = f'<text class="y" transform="rotate(-90)" x="-4">{escape(short(name, _MOST_LETTERS))}</text>'
            self._labels.append(f'<svg x="{self._left(column)}" y="100%">{text}</svg>')
            self._below_px = max(self._below_px, 6 + LETTER_PX * min(len(name), _MOST_LETTERS))

    def text(self, x: float, y: float, text: str, colour: str) -> None:
        place = f'x="{self._left(x)}" y="{self._top(y)}" dy="4"'
        self._labels.append(f'<text class="x" {place} style="fill:{colour}">{escape(text)}</text>' * bool(text))

    def _rules(self, y: ArrayLike) -> None:
        path = "".join(f"M0 {down}H{_UNITS}" for down in self._down(y))
        self._stretched.insert(0, f'<path d="{path}" stroke="#e6e9ee"/>')

    def line(
        self, x: ArrayLike, y: ArrayLike, colour: str = PALETTE[0], width_px: float = 1.8, dashed: bool = False
    ) -> None:
        dashes = ' stroke-dasharray="3 3"' * dashed
        self._stretched.append(f'<path d="M{self._path(x, y)}" stroke="{colour}" stroke-width="{width_px}"{dashes}/>')

    def upright(self, x: float, colour: str, dashed: bool = False) -> None:
        self.line([x, x], self._y, colour, 1.5, dashed)

    def sequence(self, aois: Sequence[str | None], names: Sequence[str], colour: str = PALETTE[0]) -> None:
        """On a plot `of_rows` with these names, the AOI of each fixation from x = 1. Others leave no dot."""
        row_of = {name: row for row, name in enumerate(names)}
        x, y = np.array([(n, row_of[aoi]) for n, aoi in enumerate(aois, 1) if aoi in row_of]).reshape(-1, 2).T
        self.line(x, y, colour, 1)
        self.dots(x, y, colour, 4.5 if len(aois) < 80 else 2.5)

    def steps(self, x: ArrayLike, y: ArrayLike, colour: str = PALETTE[0]) -> None:
        """Draw a line on which each value holds until the next."""
        self.line(*_stepped(x, y), colour, 1.6)

    def area(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, opacity: float = 1.0) -> None:
        """Fill the area between `low` and `high`, whose values each hold until the next."""
        (x, low), (_, high) = (_stepped(x, np.broadcast_to(y, np.shape(x))) for y in (low, high))
        path = self._path(np.r_[x, x[::-1]], np.r_[low, high[::-1]])
        self._stretched.append(f'<path d="M{path}Z" fill="{colour}" opacity="{opacity}"/>')

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str = PALETTE[0], size_px: float = 6) -> None:
        """Strokes of no length, which stay round as the plot stretches."""
        places = dict.fromkeys(zip(self._across(x), self._down(y), strict=True))
        path = "".join(f"M{across} {down}h.01" for across, down in places)
        self._stretched.append(f'<path class="dots" d="{path}" stroke="{colour}" stroke-width="{size_px}"/>')

    def cells(self, shares: ArrayLike) -> None:
        """Fill the area with a matrix, from pale at 0 to full at 1. NaN stays blank."""
        address = shaded(np.asarray(shares, dtype=float), [_PALEST, PALETTE[0]])
        self._stretched.append(
            f'<image href="{address}" width="{_UNITS}" height="{_UNITS}" preserveAspectRatio="none"/>'
        )

    def panel(self, title: str) -> Panel:
        area = f'<svg viewBox="0 0 {_UNITS} {_UNITS}" preserveAspectRatio="none">{"".join(self._stretched)}</svg>'
        size = f'height="{self._height_px}"' if self._height_px else 'class="square"'
        svg = f"<svg {size}>{area}{''.join(self._labels)}</svg>"
        margins = f"8px 14px {self._below_px}px {self._left_px}px"
        return Panel(title, f'<div class="plot" style="padding:{margins}">{svg}</div>')

    def _across(self, x: ArrayLike) -> list[int]:
        return _in_units(x, *self._x)

    def _down(self, y: ArrayLike) -> list[int]:
        return _in_units(y, *self._y[::-1])

    def _left(self, x: float) -> str:
        return f"{self._across([x])[0] / 10}%"

    def _top(self, y: float) -> str:
        return f"{self._down([y])[0] / 10}%"

    def _path(self, x: ArrayLike, y: ArrayLike) -> str:
        x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
        known = np.isfinite(x + y)
        return path_of(zip(self._across(x[known]), self._down(y[known]), strict=True)) or "0 0"


def histogram(values: ArrayLike, span: tuple[float, float], colour: str = PALETTE[0], n_bins: int = 25) -> Plot:
    counts, edges = np.histogram(np.asarray(values, dtype=float), n_bins, span)
    plot = Plot((edges[0], edges[-1]), (0, counts.max(initial=1)), 100)
    plot.area(edges, 0, np.r_[counts, 0], colour)
    return plot


def transition_panels(caption: str, matrices: dict[str, NDArray[np.float64]], names: Sequence[str]) -> Panels:
    """Matrices of the shares from each of the `names` to each, on one scale."""
    top, panels = max(matrix.max(initial=0) for matrix in matrices.values()) or 1.0, []
    for title, matrix in matrices.items() if names else ():
        plot = Plot.of_rows((-0.5, len(names) - 0.5), names, max(ROW_PX, 200 // len(names)))
        plot.cells(matrix / top)
        plot.column_labels(names)
        if len(names) <= _MOST_NUMBERED:
            for (row, column), share in np.ndenumerate(matrix):
                plot.text(column, row, f"{share:.0%}" * bool(share >= 0.005), "white" if share > 0.6 * top else INK)
        panels.append(plot.panel(title))
    return Panels(caption, panels, scales=[share_scale(top)], least_px=400)


def sequence_panel(title: str, aois: Sequence[str | None], names: Sequence[str], colour: str = PALETTE[0]) -> Panel:
    plot = Plot.of_rows((1, len(aois)), names, max(13, 60 // len(names)))
    plot.sequence(aois, names, colour)
    plot.x_axis("fixations", whole=True)
    return plot.panel(title)


def share_scale(top: float) -> Scale:
    """The colour scale that goes with `Plot.cells`."""
    return Scale([_PALEST, PALETTE[0]], "0%", f"{top:.0%}")


def shaded(shares: NDArray[np.float64], colours: Sequence[str]) -> str:
    """The address of an image with a pixel for each share, from the first colour at 0 to the last at 1."""
    stops = np.array([ImageColor.getcolor(colour, "RGBA") for colour in colours])
    along = np.linspace(0, len(colours) - 1, _N_SHADES + 1)
    shades = np.array([np.interp(along, range(len(colours)), channel) for channel in stops.T]).T.round()
    levels = np.where(np.isnan(shares), _N_SHADES + 1, (shares.clip(0, 1) * _N_SHADES).round())
    image = Image.fromarray(levels.astype(np.uint8))
    image.putpalette(np.r_[shades.ravel(), 0, 0, 0, 0].astype(np.uint8).tobytes(), "RGBA")
    return image_address(image, "png")


def image_address(image: Image.Image, kind: str, **options: int) -> str:
    image.save(file := io.BytesIO(), kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def path_of(points: Iterable[Sequence[int]]) -> str:
    return " ".join(f"{x} {y}" for x, y in points)


def round_values(first: float, last: float, whole: bool = False) -> list[float]:
    """Up to six round values between the two, for an axis."""
    low, high = sorted((first, last))
    step = max(round_step((high - low) / 5 or 1), whole)
    return [round(n * step, 12) for n in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]


def round_step(least: float) -> float:
    """The next of 1, 2, 5, 10, 20 and so on, at any scale."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * (1 - 1e-9))


def _in_units(values: ArrayLike, first: float, last: float) -> list[int]:
    shares = (np.nan_to_num(np.asarray(values, dtype=float)) - first) / (last - first or 1)
    return (shares * _UNITS).round().astype(int).tolist()


def _stepped(x: ArrayLike, y: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    return np.repeat(np.asarray(x, dtype=float), 2)[1:], np.repeat(np.asarray(y, dtype=float), 2)[:-1]
