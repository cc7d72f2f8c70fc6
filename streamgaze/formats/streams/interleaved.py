"""Pupil Core's gaze as one signal, which is lost only when neither eye has any.

While one eye is poor, Pupil gives a sample for each eye, and the poor eye's come up to ten frames ahead of the good
eye's. Taken as they come, they would be losses, and would make the good samples out of order.
"""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from dataclasses import fields
from math import inf, isfinite
from operator import itemgetter
from typing import Generic, TypeVar

import numpy as np

from streamgaze.data import Samples

_Sample = TypeVar("_Sample")
_TIME = itemgetter(0)
_MOST_HELD = 24  # more than can run ahead of a good eye, even from a camera with twice its rate
_MOST_OF_ONE_EYE = 2  # between two frames of a good eye; a longer run of poor samples means that both were poor
_USUAL_FRAME_S = 1 / 120  # of the eye cameras, which run at 120 or 200 Hz unless they are set slower
_NEW_CLOCK_S = 1.0


class InterleavedEyes(Generic[_Sample]):
    """Samples with gaze pass at once. Those without wait until it is known whether the other eye had gaze then."""

    def __init__(self) -> None:
        self._held: list[tuple[float, _Sample]] = []
        self._passed_s = -inf
        self._step_s = 0.0  # between the last two samples with gaze
        self._is_lost = self._on_one_eye = False

    def take(self, time_s: float, has_gaze: bool, sample: _Sample) -> list[_Sample]:
        """Return the samples to go on with, in order."""
        if not isfinite(time_s):
            return [sample]  # for the detector to count as discarded
        if time_s < self._passed_s - _NEW_CLOCK_S:
            return self.flush() + self.take(time_s, has_gaze, sample)
        if has_gaze:
            count, step_s = bisect_left(self._held, time_s, key=_TIME), time_s - self._passed_s
            # As the poor eye comes back, Pupil pairs images up to two frames apart, and stamps them with their mean.
            is_next_frame = step_s < (2.0 if self._on_one_eye else 1.5) * max(self._step_s, _USUAL_FRAME_S)
            was_tracked = is_next_frame and count <= _MOST_OF_ONE_EYE and not self._is_lost
            lost = [] if was_tracked else [held for _, held in self._held[:count]]
            del self._held[:count]
            self._step_s, self._on_one_eye = step_s if step_s < inf else 0.0, was_tracked and count > 0
            self._passed_s, self._is_lost = max(time_s, self._passed_s), False
            return [*lost, sample]
        if time_s > self._passed_s:
            insort(self._held, (time_s, sample), key=_TIME)
        if len(self._held) <= _MOST_HELD:
            return []
        (self._passed_s, sample), self._is_lost = self._held.pop(0), True
        return [sample]

    def flush(self) -> list[_Sample]:
        """At the end of a clock: what is held, since no gaze came for that time."""
        held, self._held, self._passed_s, self._is_lost = self._held, [], -inf, False
        return [sample for _, sample in held]


def one_signal(blocks: Iterable[Samples]) -> Iterator[Samples]:
    """The same for a file's blocks of samples."""
    eyes: InterleavedEyes[list[float]] = InterleavedEyes()
    names: list[str] = []

    def as_block(rows: list[list[float]]) -> list[Samples]:
        return [Samples(**dict(zip(names, np.array(rows).T.copy(), strict=True)))] if rows else []

    for block in blocks:
        names = [field.name for field in fields(block) if getattr(block, field.name) is not None]
        rows = np.column_stack([getattr(block, name) for name in names]).tolist()
        yield from as_block([kept for row in rows for kept in eyes.take(row[0], isfinite(row[1]), row)])
    yield from as_block(eyes.flush())
