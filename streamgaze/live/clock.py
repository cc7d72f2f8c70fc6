"""The present, on a stream's own time."""

from math import inf

from streamgaze.live.drift import Floor, Floors, slope_between

_BACK_S = 0.25
_AHEAD_S = 0.25  # no sample is from the future, so one further ahead shows another clock
_ALL_AHEAD_S = 0.025  # as does a whole second of samples that are this far ahead
_STEP_S = 1.0  # a move of more than this needs a second stamp, and shifts what was stamped before it
_SLIP_S = 0.1  # a trial whose markers were this far from its gaze doesn't count
_FOREIGN_LAG_S = 10.0
_FOREIGN_FOR_S = 2.0
_USUALLY_LATE_S = 3.0
_CATCHING_UP_S = 0.5  # a lag that shrinks by this much is a backlog, and no other clock
_DRIFT_PERIOD_S = 10.0
_LEAST_DRIFT, _USUAL_DRIFT, _MOST_DRIFT = 0.001, 0.01, 0.2  # in seconds a second
_WRONG_PACE = 0.04  # on a clock this far off, every duration and velocity is too wrong for a trial to count


class StreamClock:
    """Stamps are never rewritten. Where they aren't on LSL's clock, this clock moves to meet them instead.

    A replay has a speed, and counts as fresh whenever nothing of it is waiting. `local_s` is on LSL's clock.
    `rate_hz` is the rate that the stream claims, and samples up to `late_s` old are believed to be merely late.
    """

    def __init__(
        self, speed: float | None = None, own_clock: bool = False, rate_hz: float = 0.0, late_s: float = 0.0
    ) -> None:
        self.speed, self.replay = speed or 1.0, speed is not None
        self.follows = own_clock or self.replay
        self.in_doubt = False  # whether the stamps are, or may be, too wrong for a trial to count
        self.slips = 0  # how often this clock has turned out to be too far off for the trial in progress
        self._rate_hz, self._late_s = rate_hz, late_s
        self._anchored = self._doubted = False
        self._stamp_s = self._local_s = 0.0
        self._last_s = -inf
        self._behind_since_s = self._behind_s = inf
        self._least_age_s, self._period_end_s = inf, -inf
        self._floors = Floors()
        self._rose_from_s = inf

    def now_s(self, local_s: float) -> float:
        return self._stamp_s + (local_s - self._local_s) * self.speed if self._anchored else local_s

    def age_s(self, stamp_s: float, local_s: float) -> float:
        """In the seconds that a person waits."""
        return (self.now_s(local_s) - stamp_s) / self.speed

    def see(self, stamp_s: float, local_s: float, drained: bool, samples: int = 0) -> float:
        """Take the newest stamp, whether no later sample is waiting, and how many samples have come with this one.

        Returns the step that this clock took, if the engine can't tell it from the stamps; else 0.
        """
        went_back, age_s = stamp_s < self._last_s - _BACK_S, self.age_s(stamp_s, local_s)
        if self.follows:
            moves = age_s < 0 or went_back or not self._anchored or (self.replay and drained)
        else:
            if not (drained and age_s > _FOREIGN_LAG_S):
                self._behind_since_s = inf
            elif self._behind_since_s == inf or age_s < self._behind_s - _CATCHING_UP_S:
                self._behind_since_s, self._behind_s = local_s, age_s
            moves = (
                age_s < -_AHEAD_S or (went_back and age_s > _BACK_S) or local_s - self._behind_since_s > _FOREIGN_FOR_S
            )
        steps = moves and abs(age_s) > _STEP_S and not self.replay
        self._doubted = steps and not self._doubted and self._last_s > -inf
        if self._doubted:
            return 0.0
        self._last_s = stamp_s
        if moves:
            self._anchor(stamp_s, local_s)
        if self.replay:
            return 0.0
        if steps or (moves and went_back):
            self.in_doubt = False
            if went_back or age_s < 0:  # the stamps have jumped, so earlier ages say nothing of later ones
                self._floors = Floors()
            self.slips += any(floor.age_s < _FOREIGN_LAG_S for floor in self._floors.latest)  # it drifted, or paused
            return 0.0 if went_back else -age_s
        self.slips += moves and abs(age_s) > _SLIP_S
        if not drained:
            return 0.0
        if self._floors.add(local_s - stamp_s, local_s, samples) and (step_s := self._review(local_s)):
            return step_s
        return self._follow_drift(self.age_s(stamp_s, local_s), local_s) if self.follows else 0.0

    def _anchor(self, stamp_s: float, local_s: float) -> None:
        self.follows, self._anchored, self._stamp_s, self._local_s = True, True, stamp_s, local_s
        self._least_age_s, self._period_end_s = inf, local_s + _DRIFT_PERIOD_S

    def _correct(self, stamp_s: float, local_s: float) -> float:
        """Take this stamp as the present at `local_s`, after a drift."""
        step_s = stamp_s - self.now_s(local_s)
        self._anchor(stamp_s, local_s)
        self.slips += abs(step_s) > _SLIP_S
        return step_s if abs(step_s) > _STEP_S else 0.0

    def _follow_drift(self, age_s: float, local_s: float) -> float:
        """A slower clock would look like growing lag, so each period's youngest sample counts as fresh."""
        self._least_age_s = min(self._least_age_s, age_s)
        if local_s <= self._period_end_s:
            return 0.0
        return self._correct(self.now_s(local_s) - self._least_age_s * self.speed, local_s)

    def _review(self, local_s: float) -> float:
        """Judge the clock by the floors, twice a second."""
        floors, rise, step_s = list(self._floors.latest), self._floors.rise, 0.0
        if not self.follows:
            is_ahead = len(floors) > 1 and max(floors[-2].age_s, floors[-1].age_s) < -_ALL_AHEAD_S
            if is_ahead or (rise and self._is_slow_clock(*rise)):
                since_s = local_s - floors[-1].local_s
                step_s = self._correct(local_s - floors[-1].age_s - since_s * self._floors.slope(), local_s)
            elif rise and slope_between(*rise) < _MOST_DRIFT:
                self._rose_from_s = min(self._rose_from_s, rise[0].age_s)
        if self.follows:
            self._stamp_s, self._local_s, slope = self.now_s(local_s), local_s, self._floors.slope()
            self.speed = 1 - slope if _LEAST_DRIFT < abs(slope) < 0.5 else 1.0
        recent = [floor for floor in floors if floor.local_s > local_s - _FOREIGN_FOR_S - 0.5]
        ages_s = [self.age_s(floor.local_s - floor.age_s, floor.local_s) for floor in recent]
        least_s, most_s = (_BACK_S, inf) if self.follows else (max(self._late_s, _USUALLY_LATE_S), _FOREIGN_LAG_S)
        stays_behind = len(ages_s) > 3 and least_s < min(ages_s) < most_s
        if self.follows or floors[-1].age_s < self._rose_from_s + _ALL_AHEAD_S:
            self._rose_from_s = inf
        keeps_falling = floors[-1].age_s > self._rose_from_s + _SLIP_S
        stays_behind = stays_behind and ages_s[-1] > ages_s[0] - _CATCHING_UP_S
        self.in_doubt = keeps_falling or stays_behind or abs(self.speed - 1) > _WRONG_PACE
        return step_s

    def _is_slow_clock(self, first: Floor, last: Floor) -> bool:
        """A backlog that grows looks the same, but its samples arrive more slowly than the stream's rate."""
        slope = slope_between(first, last)
        arrival_hz = (last.samples - first.samples) / (last.local_s - first.local_s)
        return slope < _USUAL_DRIFT or abs(arrival_hz - self._rate_hz) < self._rate_hz * slope / 3
