"""A chore that each station needs now and then, spread out so that no sample waits for all of them at once."""

from collections.abc import Collection
from math import inf


class Rota:
    def __init__(self, every_s: float) -> None:
        self._every_s = every_s
        self._due_s = -inf
        self._next = 0

    def due(self, now_s: float, stations: int) -> Collection[int]:
        """The numbers of the stations whose turn has come. After a long pause that is each of them, once."""
        if now_s < self._due_s:
            return ()
        step_s = self._every_s / stations
        count = 1 + int(min((now_s - self._due_s) / step_s, stations - 1))
        self._due_s = now_s + step_s if count == stations else self._due_s + count * step_s
        first, self._next = self._next, (self._next + count) % stations
        return {number % stations for number in range(first, first + count)}
