"""The slow twin's input: the rate and the times of samples from their stamps, and one position from two eyes."""

import math

import numpy as np

from streamgaze.detection import clock, eyes

EPSILON_S = 2e-6


class PlainClock:
    """For stamps that never go back. `taken_s` is when the last sample was really taken."""

    def __init__(self):
        self.stamps, self.due, self.taken_s = [], 2, math.nan
        self.interval_s, self.limit_s, self.clumped = 1 / 60, 0.15, False

    def rows(self, span_s):
        return int(span_s / self.interval_s + 0.4999)

    def follows(self, stamp_s):
        return bool(self.stamps) and stamp_s - self.stamps[-1] <= self.limit_s + EPSILON_S

    def date(self, stamp_s):
        spread_out = np.clip(self.taken_s + clock._CATCH_UP * self.interval_s, stamp_s - self.limit_s, stamp_s)
        self.taken_s = float(spread_out) if self.clumped and self.follows(stamp_s) else stamp_s

    def steps(self, count):
        steps = np.diff(self.stamps[-count - 1 :])
        return steps[steps < clock.LONGEST_STEP_S - 1e-5]

    def add(self, stamp_s):
        self.stamps.append(stamp_s)
        if len(self.stamps) >= self.due:
            if (steps := self.steps(clock.RATE_STEPS)).sum() > 1e-5:
                self.measure(steps)
            self.due = len(self.stamps) + min(len(self.stamps), max(16, int(0.5013 / self.interval_s)))

    def measure(self, steps):
        close = steps[steps < 1.37 * steps.min() + EPSILON_S]
        share = len(close) / len(steps)
        is_steady = share >= 15 / 16 or (share > 2 / 5 and steps.min() > 0.41 * steps.mean())
        if is_steady and steps.min() > clock._SHORTEST_STEP_S and close.mean() > clock._SHORTEST_INTERVAL_S:
            self.interval_s, self.limit_s, self.clumped = close.mean(), 1.7 * close.mean(), False
            return
        short_s = 0.23 * steps.mean() + clock._SHORTEST_STEP_S
        self.clumped = np.mean(steps < short_s) > 1 / 4.1
        if self.clumped:
            steps = np.diff(self.stamps[-clock._CLUMPED_STEPS - 1 :])
            steps = self.steps(len(steps) - np.argmax(steps >= short_s))
        if steps.sum() > clock._SHORTEST_STEP_S * len(steps):
            usual_s = np.average(steps, weights=steps)
            self.interval_s, self.limit_s = steps.mean(), min((4.5 if self.clumped else 2.5) * usual_s, 0.15)


class PlainEyes:
    """For the setting `eye = "average"`."""

    def __init__(self, geometry):
        self.tan_per_px = np.array(geometry.tan_per_px)
        self.half, self.scatter, self.paired_s = np.zeros(2), 0.0, 0.0
        self.last, self.was_odd, self.has_right = {}, False, False

    def learn(self, half, interval_s):
        """Returns whether this offset is unlike the one that a lone eye gets."""
        off, is_known = half - self.half, self.paired_s > eyes._KNOWN_S
        size, most = abs(off) @ self.tan_per_px, eyes._CLIP * self.scatter + eyes._CLIP_RAD
        if is_known and size > most:
            off = off * most / size
        counted = abs(off) @ self.tan_per_px if self.paired_s else 0
        self.scatter += (counted - self.scatter) * interval_s / eyes._OFFSET_S
        self.paired_s = min(self.paired_s + interval_s, eyes._OFFSET_S)
        self.half = self.half + off * interval_s / self.paired_s
        return size > most or not is_known

    def combine(self, left, right, interval_s):
        """The position or None, and whether a change of eyes may have moved it."""
        seen = {side: point for side, point in ((-1, left), (1, right)) if not np.isnan(point).any()}
        last, self.last, was_odd = self.last, seen, self.was_odd
        pair = last | seen if len(last) == 1 else seen
        self.was_odd = bool(seen) and len(pair) == 2 and self.learn((pair[1] - pair[-1]) / 2, interval_s)
        if not seen:
            return None, False
        offset = self.half * (self.paired_s > eyes._KNOWN_S)
        position = np.mean([point - side * offset for side, point in seen.items()], axis=0)
        return position, bool(last) and last.keys() != seen.keys() and (was_odd or self.was_odd)
