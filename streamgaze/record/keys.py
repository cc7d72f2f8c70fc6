"""A name of its own for each of a session's trials, whatever the task repeats."""


def numbered(name: str, repeat: int) -> str:
    """The second trial named 7 is `7 (2)` in tables."""
    return name if repeat == 1 else f"{name} ({repeat})"


class Repeats:
    """Counts the uses of each name, so that `numbered` never gives the same text twice."""

    def __init__(self) -> None:
        self._last: dict[str, int] = {}

    def next(self, name: str) -> int:
        repeat = self._last.get(name, 0) + 1
        while numbered(name, repeat) in self._last:
            repeat += 1
        self._last[numbered(name, repeat)] = 1
        self._last[name] = repeat
        return repeat
