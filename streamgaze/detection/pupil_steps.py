"""Reading the pupil's clean steps, of which the kernel keeps the last ten seconds or more."""

from bisect import bisect_left
from collections.abc import Callable
from statistics import fmean, median

import numpy as np

from streamgaze.detection.state import PUPIL_MASK, State

SETTLES_S = 0.12  # a step is known to be clean this long after it, at 30 Hz and above
_SMOOTHED_STEPS, _SMOOTHED_S = 5, 0.11
_PENDING_STEPS = 8  # room in the ring for those that aren't final yet


class PupilSteps:
    """`follow` has the kernel bring `steps` up to date."""

    def __init__(self, state: State, steps: np.ndarray, follow: Callable[[], object]) -> None:
        self._state, self._follow = state, follow
        self._time_s, self._size, self._seen_s, self._total = (steps[name].data for name in steps.dtype.names or ())

    @property
    def is_given(self) -> bool:
        """Whether any sample has had a pupil."""
        self._follow()
        return bool(self._state.pupil_size)

    def latest(self) -> tuple[float, float] | None:
        """The time of the last clean step, and the mean size over the tenth of a second that ends with it."""
        if not (rows := [number & PUPIL_MASK for number in self._numbers()[-_SMOOTHED_STEPS:]]):
            return None
        time_s = self._time_s[rows[-1]]
        return time_s, fmean([self._size[row] for row in rows if time_s - self._time_s[row] < _SMOOTHED_S])

    def median_between(self, start_s: float, end_s: float) -> float | None:
        numbers = self._numbers()
        between = numbers[self._count_before(numbers, start_s) : self._count_before(numbers, end_s)]
        return median(self._size[number & PUPIL_MASK] for number in between) if between else None

    def totals_before(self, time_s: float) -> tuple[float, float]:
        """The time with a clean pupil, and the size summed over it. Only differences of these mean anything."""
        numbers = self._numbers()
        row = (numbers.start + self._count_before(numbers, time_s) - 1) & PUPIL_MASK
        return self._seen_s[row], self._total[row]

    def _numbers(self) -> range:
        self._follow()
        state = self._state
        return range(max(state.pupil_start, state.pupil_clean - PUPIL_MASK + _PENDING_STEPS), state.pupil_clean)

    def _count_before(self, numbers: range, time_s: float) -> int:
        # The margin decides a tie alike on any clock.
        return bisect_left(numbers, time_s - 1e-5, key=lambda number: self._time_s[number & PUPIL_MASK])
