"""A solver's work on one puzzle, sample by sample, so that a hint can change what is still to come."""

import numpy as np
from numpy.typing import NDArray

from streamgaze_drivers.simulator.solver import Solver


class Attempt:
    """`trial` is how it will go if no further hint comes."""

    def __init__(self, solver: Solver, number: int, rate_hz: float, change_at_s: float | None = None) -> None:
        self.trial = solver.trial(number, change_at_s)
        self.taken = 0
        self._solver, self._rate_hz = solver, rate_hz
        self._sample()

    @property
    def is_over(self) -> bool:
        return self.taken >= len(self._rows)

    def take(self, count: int) -> NDArray[np.float64]:
        """The next rows of x_px, y_px and pupil_mm; fewer at the end."""
        rows = self._rows[self.taken : self.taken + count]
        self.taken += len(rows)
        return rows

    def hint(self, hint_s: float) -> bool:
        """Show a hint at this time of the trial. Returns whether the solver heeds it."""
        before, self.trial = self.trial, self._solver.hinted(self.trial, hint_s)
        if self.trial is not before:
            self._sample()
        return self.trial is not before

    def _sample(self) -> None:
        gaze = self.trial.gaze(self._rate_hz)
        self._rows = np.column_stack([gaze.x_px, gaze.y_px, gaze.pupil_mm])
