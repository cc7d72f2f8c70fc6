"""The present, on a stream's own time."""

from math import inf

_AHEAD_S = 0.25  # no sample is from the future, so one further ahead shows another clock
_BACK_S = 0.25
_FOREIGN_LAG_S = 10.0
_FOREIGN_FOR_S = 2.0
_DRIFT_PERIOD_S = 10.0


class StreamClock:
    """Stamps are never rewritten. Where they aren't on LSL's clock, this clock moves to meet them instead.

    A replay has a speed, and counts as fresh whenever nothing of it is waiting. `local_s` is on LSL's clock.
    """

    def __init__(self, speed: float | None = None, own_clock: bool = False) -> None:
        self.speed = speed or 1.0
        self._replay = speed is not None
        self._anchored = False
        self._follows = own_clock or self._replay
        self._stamp_s = self._local_s = 0.0
        self._last_s = -inf
        self._behind_since_s = inf
        self._least_age_s, self._period_end_s = inf, -inf

    def now_s(self, local_s: float) -> float:
        return self._stamp_s + (local_s - self._local_s) * self.speed if self._anchored else local_s

    def age_s(self, stamp_s: float, local_s: float) -> float:
        """In the seconds that a person waits."""
        return (self.now_s(local_s) - stamp_s) / self.speed

    def see(self, stamp_s: float, local_s: float, drained: bool) -> bool:
        """Take the newest stamp, and whether no later sample is waiting. True if it shows an unforeseen clock."""
        went_back, self._last_s = stamp_s < self._last_s - _BACK_S, stamp_s
        age_s = self.age_s(stamp_s, local_s)
        if self._follows:
            if age_s < 0 or went_back or not self._anchored or (self._replay and drained):
                self._anchor(stamp_s, local_s)
            else:
                self._follow_drift(age_s, local_s, drained)
            return False
        far_behind = drained and age_s > _FOREIGN_LAG_S
        self._behind_since_s = min(self._behind_since_s, local_s) if far_behind else inf
        if age_s < -_AHEAD_S or (went_back and age_s > _BACK_S) or local_s - self._behind_since_s > _FOREIGN_FOR_S:
            self._follows = True
            self._anchor(stamp_s, local_s)
        return self._follows

    def _anchor(self, stamp_s: float, local_s: float) -> None:
        self._anchored, self._stamp_s, self._local_s = True, stamp_s, local_s
        self._least_age_s, self._period_end_s = inf, local_s + _DRIFT_PERIOD_S

    def _follow_drift(self, age_s: float, local_s: float, drained: bool) -> None:
        """A slower clock would look like growing lag, so each period's youngest sample counts as fresh."""
        if drained:
            self._least_age_s = min(self._least_age_s, age_s)
            if local_s > self._period_end_s:
                self._anchor(self.now_s(local_s) - self._least_age_s * self.speed, local_s)
