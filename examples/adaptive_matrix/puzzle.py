"""A 3x3 matrix that lacks its last cell, above eight options. Nothing here knows about gaze."""

from itertools import product
from random import Random

from psychopy import visual

FILLS = ("#ffffff", "#9aa3ad", "#2b3138")
CORNERS = (32, 4, 3)  # a circle, a diamond and a triangle


class Puzzle:
    """A figure is a shape, a fill and a count. Shape and fill rotate along each row, and the count rises."""

    def __init__(self, win: visual.Window, seed: int) -> None:
        self._win, self._parts = win, []
        rng = Random(seed)
        shapes, fills = rng.sample(CORNERS, 3), rng.sample(FILLS, 3)
        places = list(product(range(3), repeat=2))
        *figures, missing = [(shapes[(r + c) % 3], fills[(r - c) % 3], c + 1) for r, c in places]
        self.cells = [
            self._box(f"matrix_{r + 1}_{c + 1}", (0.25 * c - 0.25, 0.755 - 0.38 * r), 0.343, figure)
            for (r, c), figure in zip(places, [*figures, None], strict=True)
        ]
        offered = rng.sample([figure for figure in product(shapes, fills, (2, 3)) if figure != missing], 7)
        offered.insert(rng.randrange(8), missing)
        self.options = [
            self._box(f"option_{n + 1}", (0.25 * (n % 4) - 0.375, -0.468 - 0.324 * (n // 4)), 0.287, figure)
            for n, figure in enumerate(offered)
        ]
        self.answer = self.options[offered.index(missing)]

    def draw(self) -> None:
        for part in self._parts:
            part.draw()

    def _box(self, name: str, pos: tuple[float, float], height: float, figure: tuple | None) -> visual.Rect:
        style = {"lineColor": FILLS[2], "lineWidth": 2}
        box = visual.Rect(self._win, name=name, pos=pos, size=(0.229, height), fillColor=figure and "white", **style)
        self._parts.append(box)
        corners, fill, count = figure or (0, None, 0)
        for n in range(count):
            centre = (pos[0] + 0.067 * (n - (count - 1) / 2), pos[1])
            self._parts.append(
                visual.Polygon(self._win, corners, pos=centre, size=(0.058, 0.103), fillColor=fill, **style)
            )
        return box
