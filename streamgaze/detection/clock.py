"""Kernel parts that make sense of the stamps: the tracker's rate, and when each sample was really taken."""

from math import floor
from typing import Any

from streamgaze.detection.jit import greater, hot_part, lesser, part
from streamgaze.detection.state import MASK, RING, TOLERANCE_S

RATE_STEPS = 48  # how many steps between stamps the rate is taken from
_CLUMPED_STEPS = 480  # and how many if the stamps come in clumps, each of which tells no more than one step
LONGEST_STEP_S = 0.15  # a longer step between stamps is a gap at any rate
_SHORTEST_STEP_S = 1.9e-4  # no tracker's own stamps lie closer together
_SHORTEST_INTERVAL_S = 4.51e-4  # trackers go up to 2000 Hz, so even steps that are shorter lie within clumps
_MISJUDGED = 0.749  # an early estimate of the rate was wrong if the next is less than this share of it
_CATCH_UP = 1.1  # samples of a clump are spaced a little too widely, so that their times never fall far behind


@part
def _step_s(s: Any, row: int) -> float:
    return s.log[row & MASK].time_s - s.log[(row - 1) & MASK].time_s


@part
def _summed_steps(s: Any, first: int, below_s: float) -> tuple[float, float, float, float]:
    """The count, sum, sum of squares and least of the steps from row `first` on that are shorter than `below_s`."""
    count, total, squares, least = 0.0, 0.0, 0.0, below_s
    while first < s.logged:
        step = _step_s(s, first)
        first += 1
        if step < below_s:
            count, total, squares, least = count + 1, total + step, squares + step * step, lesser(least, step)
    return count, total, squares, least


@part
def measure_rate(s: Any) -> None:
    """Estimate the sampling interval, and the longest step that leaves no row out, from the latest stamps."""
    # The odd factors keep stamps in whole milliseconds clear of ties.
    known, longest_s = s.logged - s.log_start, LONGEST_STEP_S - 1e-5
    first = s.logged - lesser(known - 1, RATE_STEPS)
    count, total, squares, least = _summed_steps(s, first, longest_s)
    if total > 1e-5:
        close, close_total, _, _ = _summed_steps(s, first, lesser(1.37 * least + TOLERANCE_S, longest_s))
        few_gaps = 16 * close >= 15 * count and least > _SHORTEST_STEP_S
        short_gaps = 5 * close > 2 * count and least > greater(0.41 * total / count, _SHORTEST_STEP_S)
        if (few_gaps or short_gaps) and close_total > _SHORTEST_INTERVAL_S * close:
            # A steady clock, perhaps with rows left out.
            s.clumped, s.interval_s = 0, close_total / close
            s.limit_s = 1.7 * s.interval_s
        else:  # stamps jitter, repeat or come in clumps: only the mean says anything, and long steps are normal
            short_s = 0.23 * total / count + _SHORTEST_STEP_S
            s.clumped = 4.1 * _summed_steps(s, first, short_s)[0] > count
            if s.clumped:
                first = s.logged - lesser(known - 1, _CLUMPED_STEPS)
                while first < s.logged - 1 and _step_s(s, first) < short_s:  # a clump counts with the wait before it
                    first += 1
                count, total, squares, _ = _summed_steps(s, first, longest_s)
            if total > _SHORTEST_STEP_S * count or (
                known > _CLUMPED_STEPS and total > 0
            ):  # else it is all one clump so far
                s.interval_s = greater(total / count, 1e-5)
                s.limit_s = lesser((2.5 + 2 * s.clumped) * squares / total, LONGEST_STEP_S)
        if known <= _CLUMPED_STEPS and s.rate_hz * s.interval_s * _MISJUDGED > 1:
            # The first clump passed for a fast tracker. Windows and their next updates are counted in rows, so at
            # the real rate they may last for seconds.
            s.adapt_due = s.watch_due = 0
        s.rate_hz = 1 / s.interval_s
    s.rate_due = s.logged + lesser(known, greater(16, floor(0.5013 * s.rate_hz)))


@hot_part
def date_sample(s: Any, time_s: float, follows: bool) -> None:
    """Note when the sample was taken. Stamps in clumps tell when samples arrived, so those are spread out again."""
    if s.clumped and follows:
        time_s = greater(lesser(s.taken_s + _CATCH_UP * s.interval_s, time_s), time_s - s.limit_s)
    s.taken_s = time_s


@part
def rows_in(s: Any, span_s: float) -> int:
    """The number of samples in a span of time. The odd half keeps usual rates clear of a tie."""
    return floor(lesser(span_s * s.rate_hz + 0.4999, RING / 4))
