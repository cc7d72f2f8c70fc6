"""Whether the data of a moment can carry a decision."""

from streamgaze.commands import Lag


class Trust:
    def __init__(self, max_lag_s: float) -> None:
        self._max_lag_s = max_lag_s
        self.lag: Lag | None = None
        self.problem: str | None = None  # that of the latest Quality
        self.tracking_lost = False

    def lag_s(self, detected_s: float) -> float | None:
        """How old a sample was when the engine took it; None for a file, which has no lag."""
        return max(self.lag.lag_s, self.lag.time_s - detected_s) if self.lag else None

    def doubt(self, detected_s: float) -> str | None:
        if self.lag and (self.lag_s(detected_s) or 0.0) > self._max_lag_s:
            return "the data is stale"
        return "tracking is lost" if self.tracking_lost else self.problem
