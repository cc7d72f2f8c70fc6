"""Cutting trials at fixed times. A cut at a share of the trial would leak its final length."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from streamgaze.looks import Look, Viewing

T = TypeVar("T")

_SECONDS = (0.5, 1, 2, 3, 5, 8, 12, 20, 30, 45, 60, 90, 120, 180, 300, 600, 1200, 3600)
_FIXATIONS = (2, 3, 5, 8, 12, 20, 30, 50, 80, 120, 200, 300, 500, 1000, 3000, 10_000)


@dataclass(frozen=True)
class Cuts:
    """Where trials are cut: in seconds if `timed`, and in fixations otherwise."""

    timed: bool
    at: tuple[float, ...]

    @classmethod
    def of(cls, viewings: Sequence[Viewing]) -> "Cuts":
        """The standard cuts, up to the first that nine trials in ten end before."""
        timed = all(look.onset_s is not None and look.duration_s is not None for v in viewings for look in v.looks)
        lengths = [_end_s(v.looks[-1]) if timed else len(v.looks) for v in viewings if v.looks]
        steps = _SECONDS if timed else _FIXATIONS
        last = int(np.searchsorted(steps, np.quantile(lengths, 0.9)))
        return cls(timed, tuple(map(float, steps[: last + 1])))

    def counts(self, looks: list[Look]) -> list[int]:
        """How many looks are over at each cut."""
        if self.timed:
            return [bisect_right(looks, cut, key=_end_s) for cut in self.at]
        return [int(min(cut, len(looks))) for cut in self.at]

    def follow(self, looks: list[Look], add: Callable[[Look], object], read: Callable[[], T]) -> list[T]:
        """Feed all the looks to `add`, and `read` at each cut."""
        readings: list[T] = []
        done = 0
        for count in self.counts(looks):
            for look in looks[done:count]:
                add(look)
            readings.append(readings[-1] if readings and count == done else read())
            done = count
        for look in looks[done:]:
            add(look)
        return readings

    def fresh(self, looks: list[Look]) -> list[bool]:
        """Whether each cut holds a look that the one before lacks, and so is worth a row in training."""
        counts = self.counts(looks)
        return [count > before for before, count in zip([0, *counts], counts, strict=False)]


def _end_s(look: Look) -> float:
    return (look.onset_s or 0.0) + (look.duration_s or 0.0)
