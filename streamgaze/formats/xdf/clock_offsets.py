"""A recorded stream's stamps, put on the recorder's clock. Intervals stay as they are: nothing is dejittered."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamgaze.data import Floats
from streamgaze.formats.ordering import MAX_TIME_S

_RESET_S = 1.0
_LEAST_RESTART_S = 60.0  # that a clock which starts again moves by
_MEASURED_EVERY_S = 10.0  # at the least; LabRecorder measures every 5 s


class _Line(NamedTuple):
    """The offset between two resets of the source's clock, as a straight line through its measurements."""

    first_s: float
    last_s: float
    offset_s: float
    drift: float

    def distance_s(self, time_s: float) -> float:
        return max(self.first_s - time_s, time_s - self.last_s, 0.0)


class ClockOffsets:
    """Made from (source time, offset) pairs in the file's order, and then given the stamps in theirs."""

    def __init__(self, measured: list[tuple[float, float]]) -> None:
        pairs = np.array(measured).reshape(-1, 2)
        pairs = pairs[(np.abs(pairs) < MAX_TIME_S).all(axis=1)]
        # When a measurement times out, LabRecorder writes the last one again, or a wild one.
        pairs = pairs[(np.diff(pairs, axis=0, prepend=np.inf) != 0).any(axis=1)]
        jumps_s = np.abs(np.diff(pairs[:, 1], prepend=-np.inf, append=np.inf))
        nearest_s = np.minimum(jumps_s[:-1], jumps_s[1:])
        if (agreeing := nearest_s <= _RESET_S).any():
            pairs = pairs[agreeing | (nearest_s > _LEAST_RESTART_S)]
        times, offsets = pairs.T if len(pairs) else np.zeros((2, 1))
        resets = np.flatnonzero((np.diff(times) < 0) | (np.abs(np.diff(offsets)) > _RESET_S)) + 1
        self._lines = [_fit(times[start:end], offsets[start:end]) for start, end in pairwise([0, *resets, len(times)])]
        self._at, self._last_s = 0, -np.inf

    def applied(self, time_s: Floats) -> Floats:
        steps, moved = np.diff(time_s, prepend=self._last_s), time_s.copy()
        for start, end in pairwise(sorted({0, *np.flatnonzero(np.abs(steps) > _RESET_S), len(time_s)})):
            # After a reset the clock may read what it has read before, and only the step back tells.
            slack_s = _MEASURED_EVERY_S if steps[start] < -_RESET_S else 0.0
            distances = [line.distance_s(time_s[start]) for line in self._lines[self._at : self._at + 10]]
            if len(distances) > 1 and min(distances[1:]) < distances[0] + slack_s:
                self._at += 1 + int(np.argmin(distances[1:]))
            line = self._lines[self._at]
            moved[start:end] += line.offset_s + line.drift * (time_s[start:end] - line.first_s)
            self._last_s = time_s[end - 1]
        return moved


def _fit(times: Floats, offsets: Floats) -> _Line:
    """A line through the offsets. It rests on medians, since a busy network makes single measurements wild."""
    half = len(times) // 2
    spans, rises = (values[len(values) - half :] - values[:half] for values in (times, offsets))
    drift = float(np.median(rises / spans)) if half > 1 and spans.min() >= _RESET_S else 0.0
    return _Line(times[0], times[-1], float(np.median(offsets - drift * (times - times[0]))), drift)
