"""Pictures for reports: matplotlib without pyplot, in one style, as inline SVG."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct

# Matplotlib takes as long to load as a small file takes to analyse, so only the functions that draw import it.
if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK, SOFT, FAINT = "#1c2430", "#5b6675", "#c9cfd8"
# Okabe and Ito's colours come first: readers with colour blindness can tell them apart.
PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#6a4c93", "#8c6d31", "#9bb319", "#444c56"]
MOST_DRAWN = 300  # fixations of one trial

_STAND_IN = re.compile(r'xlink:href="data:image/png[^"]*" id="(data:image/svg[^"]*)"')
_STYLE = {
    "axes.edgecolor": FAINT,
    "axes.labelcolor": SOFT,
    "axes.prop_cycle": f"cycler(color={PALETTE})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # else every label is measured again, to keep the title clear of it
    "font.size": 9,
    "grid.color": "#eceff3",
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 4.5,
    "svg.fonttype": "none",  # text stays text, and the browser finds a font for any script
    "svg.hashsalt": "streamgaze",
    "text.color": INK,
    "text.parse_math": False,  # a name may hold dollar signs
    "xtick.color": FAINT,
    "xtick.labelcolor": SOFT,
    "ytick.color": FAINT,
    "ytick.labelcolor": SOFT,
}


class Picture(Struct, tag=True):
    """`legend` maps names to colours, and is set above the picture as ordinary text."""

    caption: str
    half: bool = False
    legend: dict[str, str] = {}
    axes: list[Any] = []
    svg: str = ""


@contextmanager
def drawing(
    caption: str,
    *,
    panels: int = 1,
    columns: int = 3,
    height_in: float = 3.0,
    half: bool = False,
    legend: dict[str, str] | None = None,
    **shared: Any,
) -> Iterator[Picture]:
    """Yield a picture to draw on the `axes` of. It is finished when the block ends.

    `height_in` is that of a row of panels. Two `half` pictures sit side by side. `shared` is `sharex` or `sharey`.
    """
    from matplotlib import style
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.figure import Figure

    columns = min(columns, panels)
    rows = -(-panels // columns)
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(Glyph .* missing|Matplotlib currently does not support)")
        figure = Figure(figsize=(4.6 if half else 9.5, rows * height_in), dpi=130, layout="constrained")
        axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
        for spare in axes[panels:]:
            spare.remove()
        picture = Picture(caption, half, legend or {}, axes[:panels])
        yield picture
        text = io.StringIO()
        # `savefig` would draw it all twice.
        FigureCanvasSVG(figure).print_svg(text, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = _STAND_IN.sub(r'xlink:href="\1" preserveAspectRatio="none" opacity="0.65"', text.getvalue())
    picture.svg, picture.axes = svg[svg.index("<svg") :], []


def vector_image(axes: "Axes", address: str, extent: tuple[float, float, float, float]) -> None:
    """Matplotlib can't read SVG, so a blank holds its place until `drawing` ends."""
    left, right, bottom, top = extent
    blank = np.zeros((min(round(100 * (bottom - top) / (right - left)) + 1, 1000), 100, 4))
    axes.imshow(blank, extent=extent, interpolation="none", gid=address)


def colours(names: Iterable[str]) -> dict[str, str]:
    return {name: PALETTE[n % len(PALETTE)] for n, name in enumerate(names)}


def short(name: str, most: int = 18) -> str:
    """A name cut in the middle, so that it can't squeeze the panel that it labels."""
    name = " ".join(name.split())
    return name if len(name) <= most else f"{name[: most // 2]}…{name[-(most // 2 - 1) :]}"


def most_used(counts: Counter[str | None], most: int | None = None) -> list[str]:
    """The `most` commonest names, in the order that a person would list them: 2 before 10."""
    names = [name for name, _ in counts.most_common() if name is not None][:most]
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(12), name))
