"""Whether a trial's gaze is like that of any strategy. Probabilities only say which strategy is the least unlike."""

from math import inf

from msgspec import Struct

UNLIKE = "the gaze fits none of the strategies"

_RATE = 1 / 12  # the newest fixation's part in each running mean


class Habits(Struct, frozen=True):
    """The share of fixations outside the model's AOIs, the share that repeat a role, and the surprise of the rest.

    A transition's surprise is minus the logarithm of its probability in the strategy that takes it most readily.
    """

    outside: float
    repeats: float
    surprise: float


class UsualGaze(Struct, frozen=True):
    """The training trials' mean habits, and the `limits` that their running means hardly ever passed."""

    typical: Habits
    limits: Habits


ANY_GAZE = UsualGaze(Habits(0.0, 0.0, 0.0), Habits(inf, inf, inf))


class Likeness:
    """Running means of the habits. Gaze is `unlike` while one is past its limit, or was for most of the trial."""

    def __init__(self, usual: UsualGaze) -> None:
        self.outside, self.repeats, self.surprise = usual.typical.outside, usual.typical.repeats, usual.typical.surprise
        self.unlike = False
        self._limits = usual.limits
        self._balance = 0

    def add(self, outside: bool, surprise: float | None) -> None:
        """Take a fixation. One in an AOI has a `surprise` unless it repeats the last role."""
        self.outside += _RATE * (outside - self.outside)
        if not outside:
            self.repeats += _RATE * ((surprise is None) - self.repeats)
            if surprise is not None:
                self.surprise += _RATE * (surprise - self.surprise)
        limits = self._limits
        is_past = self.outside > limits.outside or self.repeats > limits.repeats or self.surprise > limits.surprise
        self._balance += 1 if is_past else -1
        self.unlike = is_past or self._balance > 0
