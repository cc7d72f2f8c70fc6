"""Accuracy at known targets, and a correction of gaze that is kept only while it helps at targets it wasn't fitted to.

The error at one target may be a drift of the whole screen, or belong to that place alone, as a wrong gain does. So all
that a participant's targets have shown is kept, and every correction is fitted to the whole of it.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from streamgaze.data import Floats
from streamgaze.detection.geometry import Geometry

_STEADY_DEG = 1.0  # half of the samples must lie this close to their median
_SAME_PLACE_DEG = 2.0
_ROUND_PAUSE_S = 30.0  # checks of different places that follow one another sooner than this see the same drift
_MOST_PLACES = 50
_LEAST_SPAN = 0.25  # of the screen; a gain from closer targets says little about its edges
_LEAST_GAIN, _MOST_GAIN = 0.8, 1.25
_HELPS = 0.9  # a correction must leave less than this share of the error, which chance seldom does
_NO_HELP = "a correction would not help at targets that it wasn't fitted to"


class Correction(NamedTuple):
    """A corrected position is the tracker's times the gain, plus the shift."""

    gain_x: float = 1.0
    gain_y: float = 1.0
    shift_x_px: float = 0.0
    shift_y_px: float = 0.0

    def applied(self, gaze_px: Floats) -> Floats:
        return gaze_px * self[:2] + self[2:]

    def undone(self, gaze_px: Floats) -> Floats:
        return (gaze_px - self[2:]) / self[:2]


class Outcome(NamedTuple):
    """`accuracy_deg` is the mean error that a new correction leaves at left-out targets. `words` say what was done."""

    corrected: bool = False
    accuracy_deg: float | None = None
    words: str | None = None


def resting_point(gaze_px: Floats, geometry: Geometry) -> tuple[Floats | None, str | None]:
    """The median of (n, 2) positions, and why it can't be trusted, if it can't."""
    gaze_px = gaze_px[~np.isnan(gaze_px[:, 0])]
    if len(gaze_px) < 3:
        return None, "too little gaze was tracked"
    centre = np.median(gaze_px, axis=0)
    is_steady = np.median(np.hypot(*((gaze_px - centre) / geometry.px_per_deg).T)) <= _STEADY_DEG
    return centre, None if is_steady else "gaze did not rest on one point"


class Corrector:
    """One participant's. A pair is a (2, 2) array: a target, and the uncorrected gaze that rested on it."""

    def __init__(self, geometry: Geometry, max_correction_deg: float) -> None:
        self.in_force = Correction()
        self._geometry, self._max_deg = geometry, max_correction_deg
        self._known: Floats = np.empty((0, 2, 2))  # the latest pair of each place
        self._round: Floats = self._known  # those of the checks in progress
        self._checked_s = -inf
        self.has_measured = False

    def take_check(self, time_s: float, pair: Floats, correct: bool) -> Outcome:
        """Take a lone target."""
        self.has_measured = True
        if (off_deg := self._errors_deg(pair[None], Correction())[0]) > self._max_deg:
            return Outcome(words=self._too_far(off_deg))
        self._learn(time_s, pair)
        if not correct:
            return Outcome()
        if len(self._known) == 1:  # nothing speaks for or against it, and the task has asked
            self.in_force = self._fitted(self._known, with_gain=False)
            return Outcome(True, None, "the offset was corrected")
        self.in_force = Correction()  # it was fitted to these same targets, so it can't be judged on them
        return self._choose(self._known)

    def take_targets(self, time_s: float, pairs: Floats, correct: bool) -> Outcome:
        """Take the (n, 2, 2) pairs of a validation, which outdate all that came before."""
        if len(pairs) < 2:
            return self.take_check(time_s, pairs[0], correct) if len(pairs) else Outcome()
        off_deg, self.has_measured = self._errors_deg(pairs, Correction()), True
        is_stale = off_deg.mean() < _HELPS * self._errors_deg(pairs, self.in_force).mean()  # as after a calibration
        if is_stale:
            self.in_force = Correction()
        near = pairs[off_deg <= self._max_deg]  # at the others, the participant may have looked elsewhere
        is_usable = 3 * len(near) >= 2 * len(pairs)
        self._known, self._round = near if is_usable else near[:0], near[:0]
        outcome = Outcome()
        if correct:
            outcome = self._choose(near) if is_usable else Outcome(words=self._too_far(off_deg.max()))
        if is_stale and not outcome.corrected:
            return Outcome(False, float(off_deg.mean()), "the earlier correction made gaze worse, and was removed")
        return outcome

    def _learn(self, time_s: float, pair: Floats) -> None:
        """Where the error at this place could be foreseen, what is new in it is a drift, which moves every place."""
        known, is_here = self._known, self._is_near(self._known, pair)
        target, gaze = pair
        expected = None
        if is_here.any():
            old_target, old_gaze = known[is_here][-1]
            expected = old_gaze + (target - old_target)
        if self._is_near(self._round, pair).any() or not 0 <= time_s - self._checked_s < _ROUND_PAUSE_S:
            self._round = self._round[:0]
        if expected is None and len(known) >= 3 and len(known) > len(self._round):
            expected = self._fitted(known, with_gain=True).undone(target)
        if expected is not None:
            known = known + np.array([(0.0, 0.0), gaze - expected])
        self._round, self._checked_s = np.append(self._round, [pair], axis=0)[-_MOST_PLACES:], time_s
        is_whole_round = len(self._round) >= min(max(len(known), 3), 5)
        self._known = self._round if is_whole_round else np.append(known[~is_here], [pair], axis=0)[-_MOST_PLACES:]

    def _choose(self, pairs: Floats) -> Outcome:
        """Put in force the simplest correction that does clearly best at each target when fitted to the others."""
        outcome, least_deg = Outcome(words=_NO_HELP), self._errors_deg(pairs, self.in_force).mean()
        for with_gain, words in (False, "the offset was corrected"), (True, "gain and offset were corrected"):
            fits = (self._fitted(np.delete(pairs, number, axis=0), with_gain) for number in range(len(pairs)))
            left_deg = np.mean([self._errors_deg(pair[None], fit) for pair, fit in zip(pairs, fits, strict=True)])
            if left_deg < _HELPS * least_deg:
                self.in_force, least_deg = self._fitted(pairs, with_gain), left_deg
                outcome = Outcome(True, float(left_deg), words)
        return outcome

    def _fitted(self, pairs: Floats, with_gain: bool) -> Correction:
        """By least squares, for each axis by itself."""
        targets, gaze, gains = pairs[:, 0], pairs[:, 1], np.ones(2)
        for axis, centre_px in enumerate(self._geometry.centre_px):
            if with_gain and np.ptp(targets[:, axis]) >= _LEAST_SPAN * 2 * centre_px:
                slope = np.polyfit(targets[:, axis], gaze[:, axis], 1)[0]
                gains[axis] = 1 / np.clip(slope, 1 / _MOST_GAIN, 1 / _LEAST_GAIN)
        return Correction(*gains.tolist(), *(targets - gains * gaze).mean(axis=0).tolist())

    def _errors_deg(self, pairs: Floats, correction: Correction) -> Floats:
        return self._geometry.angles_deg(pairs[:, 0], correction.applied(pairs[:, 1]))

    def _is_near(self, pairs: Floats, pair: Floats) -> np.ndarray:
        return self._geometry.angles_deg(pairs[:, 0], pair[0]) < _SAME_PLACE_DEG

    def _too_far(self, off_deg: float) -> str:
        return f"gaze is {off_deg:.1f}° off, more than the {self._max_deg:g}° that is corrected; recalibrate"
