"""A device's time on LSL's clock. Both ways follow drift and resets, and keep the device's own intervals."""

from collections.abc import Callable
from math import inf

from streamgaze._util.lsl import local_clock


class AskedClock:
    """For a device that tells its time when asked. `ask_s` returns that time."""

    def __init__(self, ask_s: Callable[[], float]) -> None:
        self._ask_s = ask_s
        self.offset_s = sum(min((self._bounds() for _ in range(5)), key=lambda pair: pair[1] - pair[0])) / 2

    def update(self) -> None:
        """Ask again, and move the offset only as far as the answer proves it wrong: a slow answer does no harm."""
        low_s, high_s = self._bounds()
        if not low_s - 1 < self.offset_s < high_s + 1:  # the clock was set
            self.offset_s = (low_s + high_s) / 2
        self.offset_s = min(max(self.offset_s, low_s), high_s)

    def _bounds(self) -> tuple[float, float]:
        asked_s, device_s = local_clock(), self._ask_s()
        return asked_s - device_s, local_clock() - device_s


class ArrivalClock:
    """For a device that only stamps its samples: the quickest arrivals give the offset.

    Stamps are thus late by the least delay from camera to driver, but free of the jitter on the way.
    """

    _DRIFT_S = 0.0005  # the most that the offset rises in a second, so that a backlog can't drag it along

    def __init__(self) -> None:
        self._offset_s = self._least_s = self._least_before_s = inf
        self._device_s = self._review_s = -inf

    def stamp(self, device_s: float, arrival_s: float) -> float:
        if device_s < self._device_s:  # a reset
            self._offset_s = self._least_s = inf
        self._device_s = device_s
        self._least_s = min(self._least_s, arrival_s - device_s)
        self._offset_s = min(self._offset_s, self._least_s)
        if arrival_s >= self._review_s:
            # A backlog grows or drains. A large delay that holds still means that the device's clock had paused.
            paused = self._least_s - self._offset_s > 0.1 and abs(self._least_s - self._least_before_s) < 0.005
            self._offset_s = self._least_s if paused else min(self._least_s, self._offset_s + self._DRIFT_S)
            self._least_before_s, self._least_s, self._review_s = self._least_s, inf, arrival_s + 1
        return device_s + self._offset_s
