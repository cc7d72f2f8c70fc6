"""Whether a trial's gaze is like that of any strategy. Probabilities only say which strategy is the least unlike.

Gaze fits no strategy while a running mean of one of its habits passes what 99.8% of held-out fixations reached. Each
mean is kept over about 12 and about 40 fixations.
"""

from math import inf

from msgspec import Struct
from msgspec.structs import astuple

UNLIKE = "the gaze fits none of the strategies"

# The newest fixation's part in each running mean. The quick one sees a sharp departure, and the slow one a lasting one.
_QUICK, _SLOW = 1 / 12, 1 / 40


class Habits(Struct, frozen=True):
    """The share of fixations outside the model's AOIs, the share that repeat a role, and the surprise of the rest.

    A transition's surprise is minus the logarithm of its probability in the strategy that takes it most readily.
    """

    outside: float
    repeats: float
    surprise: float


class UsualGaze(Struct, frozen=True):
    """The training trials' mean habits, and the limits that their quick and slow running means hardly ever passed."""

    typical: Habits
    limits: tuple[Habits, Habits]


ANY_GAZE = UsualGaze(Habits(0.0, 0.0, 0.0), (Habits(inf, inf, inf),) * 2)


class Likeness:
    """Quick and slow running `means` of the habits. Gaze is `unlike` while one is past its limit."""

    def __init__(self, usual: UsualGaze) -> None:
        self.means = [list(astuple(usual.typical)) for _ in usual.limits]
        self.unlike = False
        self._paces = list(zip(self.means, (_QUICK, _SLOW), map(astuple, usual.limits), strict=True))

    def add(self, outside: bool, surprise: float | None) -> None:
        """Take a fixation. One in an AOI has a `surprise` unless it repeats the last role."""
        unlike = False
        for means, rate, (most_outside, most_repeats, most_surprise) in self._paces:
            outsides, repeats, surprises = means
            if outside:
                means[0] = outsides = outsides + rate * (1.0 - outsides)
            else:
                means[0] = outsides = outsides - rate * outsides
                if surprise is None:
                    means[1] = repeats = repeats + rate * (1.0 - repeats)
                else:
                    means[1] = repeats = repeats - rate * repeats
                    means[2] = surprises = surprises + rate * (surprise - surprises)
            if outsides > most_outside or repeats > most_repeats or surprises > most_surprise:
                unlike = True
        self.unlike = unlike
