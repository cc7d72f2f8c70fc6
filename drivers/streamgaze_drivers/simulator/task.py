"""The puzzle on the screen: a 3x3 matrix that lacks its last cell, above eight options."""

import math

from streamgaze.settings.aois import Aoi
from streamgaze.settings.screen import Screen

SCREEN = Screen(size_px=(1920, 1080), size_mm=(528, 297), distance_mm=600)
PX_PER_DEG = 1920 / 528 * 600 * math.tan(math.radians(1))
STIMULUS = "matrix"

MATRIX = [
    [
        Aoi(f"matrix_{row + 1}_{column + 1}", 610.0 + 240 * column, 40.0 + 205 * row, 220.0, 185.0, group="matrix")
        for column in range(3)
    ]
    for row in range(3)
]
OPTIONS = [
    Aoi(f"option_{n + 1}", 490.0 + 240 * (n % 4), 715.0 + 175 * (n // 4), 220.0, 155.0, group="options")
    for n in range(8)
]
CELLS = [cell for row in MATRIX for cell in row]
AOIS = CELLS + OPTIONS
ANSWER = OPTIONS[5]

# A figure is (shape, fill, count). Each wrong option breaks one or two of the matrix's three rules.
_OPTION_FIGURES = [(1, 1, 3), (0, 0, 3), (1, 0, 2), (2, 2, 3), (1, 2, 1), (1, 0, 3), (2, 0, 3), (0, 1, 2)]
_FILLS = ("#ffffff", "#9aa3ad", "#2b3138")


def stimulus_svg() -> str:
    """A picture that fills the screen. Shape and fill rotate along each row, and the count rises."""
    figures = [((row + column) % 3, (row - column) % 3, column + 1) for row in range(3) for column in range(3)]
    boxes = [_box(aoi, figure) for aoi, figure in zip(AOIS, [*figures[:8], None, *_OPTION_FIGURES], strict=True)]
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="1920" height="1080" viewBox="0 0 1920 1080">\n'
        '<rect width="1920" height="1080" fill="#e9ebee"/>\n<g stroke="#2b3138" stroke-width="3">\n'
        + "\n".join(boxes)
        + "\n</g>\n</svg>\n"
    )


def _box(aoi: Aoi, figure: tuple[int, int, int] | None) -> str:
    box = f'<rect x="{aoi.x_px:g}" y="{aoi.y_px:g}" width="{aoi.width_px:g}" height="{aoi.height_px:g}" rx="8"'
    if figure is None:
        return f'{box} fill="none" stroke-dasharray="12 10"/>'
    shape, fill, count = figure
    parts, y = [f'{box} fill="#ffffff"/>'], aoi.y_px + aoi.height_px / 2
    for number in range(count):
        x = aoi.x_px + aoi.width_px / 2 + 64 * (number - (count - 1) / 2)
        outline = (
            f'circle cx="{x:g}" cy="{y:g}" r="25"',
            f'rect x="{x - 23:g}" y="{y - 23:g}" width="46" height="46"',
            f'path d="M{x:g} {y - 25:g}l26 48h-52z"',
        )[shape]
        parts.append(f'<{outline} fill="{_FILLS[fill]}"/>')
    return "".join(parts)
