"""The distance between scanpaths of Glady, Thibaut and French (2013), whole or while one is still being made.

Saccade vectors are simplified, then aligned by dynamic programming. The distance is the cost of the cheapest
alignment over the number of comparisons on it.

The paper merges two saccades that are short "and" in line, but says "or" in its next sentence. We take "or": they are
together short, or turn by at most 30°. Merging runs once, from the start, so that a running trial gets the same result.
Short is 15.6% of the diagonal of the area that a stimulus's fixations cover, as 200 px is of the paper's screen.

To classify, Gower's rule places a new trial on the MDS map. The network has five hidden units, as in the paper, but
takes the two coordinates as numbers and is fitted by L-BFGS with weight decay, since the paper doesn't give its coding.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from streamgaze._util.compiling import kernel
from streamgaze.data import Floats, TrialFixation

# The paper's 200 px, as a share of the diagonal of its 1024 x 768 screen.
_SHORT_SHARE = 200 / 1280
_FAR = 1e15


class Alignment(Struct, frozen=True):
    """Two successive saccades merge if together they are shorter than `merge_length`, in the unit of the fixations,
    or if they turn by less than `merge_angle_deg`. Directions differ in radians."""

    metric: Literal["length", "direction"] = "length"
    merge_length: Annotated[float, Meta(ge=0)] = 0.0
    merge_angle_deg: Annotated[float, Meta(ge=0, le=90)] = 30.0


def points_of(fixations: Iterable[TrialFixation]) -> Floats:
    """The (n, 2) positions of those fixations that have one."""
    flat = [
        value
        for fixation in fixations
        if fixation.x is not None and fixation.y is not None
        for value in (fixation.x, fixation.y)
    ]
    return np.array(flat, dtype=np.float64).reshape(-1, 2)


def short_length(scanpaths: Sequence[Floats]) -> float:
    """The paper's `merge_length`, scaled to the area that these scanpaths cover, so that it suits any unit."""
    points = np.concatenate([np.empty((0, 2)), *scanpaths])
    if not len(points):
        return 0.0
    low, high = np.percentile(points, [1, 99], axis=0)
    return _SHORT_SHARE * float(np.hypot(*(high - low)))


class Simplifier:
    """Turns a scanpath into the lengths or directions of its simplified saccades, piece by piece."""

    def __init__(self, alignment: Alignment) -> None:
        straight = math.cos(math.radians(alignment.merge_angle_deg))
        self._rule = float(alignment.merge_length), straight, alignment.metric == "direction"
        self._state = np.zeros(5)

    def add(self, points: Floats) -> Floats:
        """The saccades that `points` closed, and last the open one, which may still grow and will come again."""
        return _simplify(np.ascontiguousarray(points, dtype=np.float64), self._state, *self._rule)


class References:
    """Simplified scanpaths, each of one saccade or more, laid end to end."""

    def __init__(self, saccades: Sequence[Floats | list[float]], alignment: Alignment) -> None:
        self.alignment = alignment
        self.saccades = np.concatenate(saccades, dtype=np.float64)
        self.starts = np.array([0, *map(len, saccades)], dtype=np.int64).cumsum()


class Aligner:
    """A growing scanpath against every reference. Of each table it keeps one row, so its cost stays flat.

    `whole` holds the distance to each reference, and `prefix` that to the beginning of it that fits best. Both are
    NaN until there is a saccade.
    """

    def __init__(self, references: References) -> None:
        self._references = references
        self._simplifier = Simplifier(references.alignment)
        self._period = math.tau if references.alignment.metric == "direction" else math.inf
        self._rows = np.zeros((4, len(references.saccades)))
        self._distances = np.full((2, len(references.starts) - 1), np.nan)
        self.whole, self.prefix = self._distances

    def add(self, points: Floats) -> None:
        if len(saccades := self._simplifier.add(points)):
            references = self._references
            _align(saccades, references.saccades, references.starts, self._period, self._rows, self._distances)


def scanpath_distance(first: Sequence[TrialFixation], second: Sequence[TrialFixation], alignment: Alignment) -> float:
    """NaN if either has fewer than two positions."""
    saccades = Simplifier(alignment).add(points_of(second))
    if not len(saccades):
        return math.nan
    aligner = Aligner(References([saccades], alignment))
    aligner.add(points_of(first))
    return float(aligner.whole[0])


def scanpath_distances(scanpaths: Sequence[Floats], alignment: Alignment) -> Floats:
    """The (n, n) distances between scanpaths of two or more points each."""
    saccades = [Simplifier(alignment).add(points) for points in scanpaths]
    distances = np.zeros((len(scanpaths), len(scanpaths)))
    for row in range(1, len(scanpaths)):
        aligner = Aligner(References(saccades[:row], alignment))
        aligner.add(scanpaths[row])
        distances[row, :row] = distances[:row, row] = aligner.whole
    return distances


@kernel()
def _simplify(points: Floats, state: Floats, short: float, straight: float, by_direction: bool) -> Floats:
    seen, x, y, open_x, open_y = state
    saccades, n = np.empty(len(points) + 1), 0
    for row in range(len(points)):
        step_x, step_y = points[row, 0] - x, points[row, 1] - y
        x, y, seen = points[row, 0], points[row, 1], seen + 1
        if seen > 2:
            before, after = math.sqrt(open_x**2 + open_y**2), math.sqrt(step_x**2 + step_y**2)
            if before + after >= short and open_x * step_x + open_y * step_y < straight * before * after:
                saccades[n] = math.atan2(open_y, open_x) if by_direction else before
                n, open_x, open_y = n + 1, 0.0, 0.0
        if seen > 1:
            open_x, open_y = open_x + step_x, open_y + step_y
    state[:] = seen, x, y, open_x, open_y
    saccades[n] = math.atan2(open_y, open_x) if by_direction else math.sqrt(open_x**2 + open_y**2)
    return saccades[: n + (seen > 1)]


@kernel(nogil=True, error_model="numpy")
def _align(saccades: Floats, others: Floats, starts: Floats, period: float, rows: Floats, distances: Floats) -> None:
    """`rows` holds the costs and comparisons after the last closed saccade, then those after the open one."""
    for n in range(len(starts) - 1):
        span = slice(starts[n], starts[n + 1])
        other, costs, steps = others[span], rows[0, span], rows[1, span]
        open_costs, open_steps = rows[2, span], rows[3, span]
        for saccade in saccades[:-1]:
            _next_row(saccade, other, period, costs, steps, costs, steps)
        _next_row(saccades[-1], other, period, costs, steps, open_costs, open_steps)
        best = np.inf
        for column in range(len(other)):
            best = min(best, open_costs[column] / open_steps[column])
        distances[0, n], distances[1, n] = open_costs[-1] / open_steps[-1], best


@kernel(inline="always")
def _next_row(
    saccade: float, other: Floats, period: float, costs: Floats, steps: Floats, new_costs: Floats, new_steps: Floats
) -> None:
    """Of equally cheap alignments the shorter wins, which keeps the distance symmetric."""
    above = np.inf if steps[0] == 0 else 0.0  # there is no row above the first
    diagonal, diagonal_steps = 0.0 if steps[0] == 0 else np.inf, 0.0
    cost, count = np.inf, 0.0
    for column in range(len(other)):
        up, up_steps = costs[column] + above, steps[column]
        best = min(min(up, diagonal), cost)
        # Arithmetic in place of branches, which the processor would guess wrong half the time.
        from_above = min(up_steps + _FAR * (up > best), diagonal_steps + _FAR * (diagonal > best))
        count = min(from_above, count + _FAR * (cost > best))
        difference = abs(saccade - other[column])
        cost, count = best + min(difference, period - difference), count + 1
        new_costs[column], new_steps[column] = cost, count
        diagonal, diagonal_steps = up, up_steps
