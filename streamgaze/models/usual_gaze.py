"""Whether a trial's gaze is like that of any strategy. Probabilities only say which strategy is the least unlike.

Gaze fits no strategy while a running mean of one of its habits passes what 99.8% of held-out fixations reached. Each
mean is kept over about 12 and about 40 fixations.
"""

from functools import cached_property
from math import inf

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from streamgaze._util.compiling import kernel
from streamgaze.data import Floats
from streamgaze.detection.jit import OPTIONS

UNLIKE = "the gaze fits none of the strategies"

# The newest fixation's part in each running mean. The quick one sees a sharp departure, and the slow one a lasting one.
_QUICK, _SLOW = 1 / 12, 1 / 40
N_PACES = 2


class Habits(Struct, frozen=True):
    """The share of fixations outside the model's AOIs, the share that repeat a role, and the surprise of the rest.

    A transition's surprise is minus the logarithm of its probability in the strategy that takes it most readily.
    """

    outside: float
    repeats: float
    surprise: float


class UsualGaze(Struct, frozen=True, dict=True):
    """The training trials' mean habits, and the limits that their quick and slow running means hardly ever passed."""

    typical: Habits
    limits: tuple[Habits, Habits]

    def new_habits(self) -> Floats:
        """A trial's quick and slow running means as they start, and their limits, as four rows."""
        return self._first_habits.copy()

    @cached_property
    def _first_habits(self) -> Floats:
        return np.array([astuple(habits) for habits in (self.typical, self.typical, *self.limits)], dtype=float)


ANY_GAZE = UsualGaze(Habits(0.0, 0.0, 0.0), (Habits(inf, inf, inf),) * 2)


@kernel(**OPTIONS | {"fastmath": False})
def follow_habits(habits: Floats, outside: bool, surprise: float) -> bool:
    """Take a fixation into `UsualGaze.new_habits`, and say whether a running mean is now past its limit.

    One in an AOI has a `surprise` unless it repeats the last role, and then that is NaN.
    """
    unlike = False
    for pace in range(N_PACES):
        means, limits, rate = habits[pace], habits[N_PACES + pace], _SLOW if pace else _QUICK
        means[0] += rate * (outside - means[0])
        if not outside:
            means[1] += rate * ((surprise != surprise) - means[1])
            if surprise == surprise:
                means[2] += rate * (surprise - means[2])
        unlike |= means[0] > limits[0] or means[1] > limits[1] or means[2] > limits[2]
    return unlike
