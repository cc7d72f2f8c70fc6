"""Pupil Core's gaze as one signal, which is lost only when neither eye has any.

While one eye is poor, Pupil gives a sample for each eye, and the poor eye's come up to ten frames ahead of the good
eye's. Taken as they come, they would be losses, and would make the good samples out of order. Left out, they would
halve the rate from one moment to the next, which also counts as loss. So they are given the good eye's gaze.
"""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from math import inf, isfinite
from operator import itemgetter

import numpy as np

from streamgaze.data import Samples

Sample = tuple[list[float], float]  # the channels and the stamp, as LSL gives them
_TIME = itemgetter(1)
_MOST_HELD = 24  # more than can run ahead of a good eye, even from a camera with twice its rate
_MOST_OF_ONE_EYE = 2  # between two frames of a good eye; a longer run of poor samples means that both were poor
_USUAL_FRAME_S = 1 / 120  # of the eye cameras, which run at 120 or 200 Hz unless they are set slower
_NEW_CLOCK_S = 1.0


class InterleavedEyes:
    """Samples with gaze pass at once. Those without wait until it is known whether the other eye had gaze then.

    If it had, they are spaced evenly between its two frames, as Pupil's pairs are, with `gaze_channels` interpolated.
    """

    def __init__(self, gaze_channels: Sequence[int]) -> None:
        self._gaze_channels = gaze_channels
        self._held: list[Sample] = []
        self._passed_s = -inf
        self._gaze: list[float] | None = None  # the sample that passed last, if it had gaze
        self._step_s = 0.0  # between the last two samples with gaze

    def take(self, values: list[float], time_s: float, has_gaze: bool) -> list[Sample]:
        """Return the samples to go on with, in order."""
        if not isfinite(time_s):
            return [(values, time_s)]  # for the detector to count as discarded
        if time_s < self._passed_s - _NEW_CLOCK_S:
            return self.flush() + self.take(values, time_s, has_gaze)
        if has_gaze:
            return [*self._before(values, time_s), (values, time_s)]
        if time_s > self._passed_s:
            insort(self._held, (values, time_s), key=_TIME)
        if len(self._held) <= _MOST_HELD:
            return []
        lost = self._held.pop(0)
        self._passed_s, self._gaze = lost[1], None
        return [lost]

    def flush(self) -> list[Sample]:
        """At the end of a clock: what is held, since no gaze came for that time."""
        held, self._held, self._passed_s, self._gaze = self._held, [], -inf, None
        return held

    def _before(self, gaze: list[float], time_s: float) -> list[Sample]:
        """Let go of the samples from before this one with gaze."""
        count, step_s = bisect_left(self._held, time_s, key=_TIME), time_s - self._passed_s
        earlier, self._held = self._held[:count], self._held[count:]
        # As the poor eye comes back, Pupil pairs images up to two frames apart, and stamps them with their mean.
        is_next_frame = step_s < (2.25 if count > 1 else 1.5) * max(self._step_s, _USUAL_FRAME_S)
        last = self._gaze if is_next_frame and 0 < count <= _MOST_OF_ONE_EYE else None
        if last:
            for number, (values, _) in enumerate(earlier):
                share = (number + 1) / (count + 1)
                earlier[number] = values, self._passed_s + share * step_s
                for channel in self._gaze_channels:
                    values[channel] = last[channel] + share * (gaze[channel] - last[channel])
        self._step_s = step_s if self._gaze else 0.0
        self._passed_s, self._gaze = max(time_s, self._passed_s), gaze
        return earlier


def one_signal(blocks: Iterable[Samples]) -> Iterator[Samples]:
    """Pass a file's blocks of samples through `InterleavedEyes`."""
    time, x, y = range(3)  # the first columns of Samples
    eyes, names = InterleavedEyes((x, y)), list[str]()

    def as_block(samples: list[Sample]) -> list[Samples]:
        columns = np.array([[time_s, *values[1:]] for values, time_s in samples]).T.copy()
        return [Samples(**dict(zip(names, columns, strict=True)))] if samples else []

    for block in blocks:
        names = [field.name for field in fields(block) if getattr(block, field.name) is not None]
        rows = np.column_stack([getattr(block, name) for name in names]).tolist()
        yield from as_block([sample for row in rows for sample in eyes.take(row, row[time], isfinite(row[x]))])
    yield from as_block(eyes.flush())
