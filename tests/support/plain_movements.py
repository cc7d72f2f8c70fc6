"""The slow twin's watch for the onset of a saccade, and its rules for pursuit."""

import math
from itertools import pairwise

import numpy as np

from streamgaze.detection import onsets, pursuit, velocity


class PlainWatch:
    def __init__(self, detector):
        self.d, self.px_per_deg = detector, np.array(detector.geometry.px_per_deg)
        self.jitter, self.sizes, self.spans = self.px_per_deg.copy(), [], 0
        self.lag, self.calm_rows, self.due, self.armed_from, self.fast_row, self.launch = 1, 0, 0, 0, None, 0

    def restart(self, row):
        self.due, self.armed_from = 0, row + self.lag + self.calm_rows

    def adapt(self, row):
        clock = self.d.clock
        if self.sizes:
            self.spans += 1
            self.jitter += max(onsets._JITTER_WEIGHT, 1 / self.spans) * (np.mean(self.sizes, axis=0) - self.jitter)
        lag_s = onsets._NOISE_FACTOR * self.jitter.sum() / self.px_per_deg.sum() / onsets._NOISE_DEG_S
        self.lag = max(clock.rows(min(lag_s, onsets._LONGEST_LAG_S)), 1)
        self.sizes, self.due = [], row + max(clock.rows(onsets._ADAPT_EVERY_S), 1)
        self.calm_rows = max(clock.rows(onsets._CALM_S), 1)
        least = onsets._ONSET_DEG_S * self.lag * clock.interval_s * self.px_per_deg
        self.limit = least + onsets._NOISE_FACTOR * self.jitter

    def look(self, row):
        d, xy = self.d, self.d.xy
        if row >= self.due:
            self.adapt(row)
        if row - self.lag < d.stretch:
            return
        size = abs(xy[row] - xy[row - self.lag])
        self.sizes.append(np.minimum(size, onsets._CLIP * self.jitter + onsets._CLIP_DEG * self.px_per_deg))
        if np.linalg.norm(size / self.limit) <= 1:
            return
        way = xy[row - 1] - xy[self.launch]
        goes_on = (xy[row] - xy[row - 1]) @ way * (row - 1 - self.launch) > onsets._ONWARD * way @ way
        confirmed, armed = self.fast_row == row - 1 and goes_on, row > self.armed_from
        self.fast_row, self.launch = row, self.launch if confirmed else row - self.lag
        if confirmed or d.clock.interval_s > 1 / onsets._CONFIRM_ABOVE_HZ:
            self.armed_from = row + self.calm_rows
            if armed:
                d.tell("SaccadeStarted", d.times[self.launch], *xy[self.launch])
        elif not armed:
            self.armed_from += 1


class PlainPursuit:
    """Cuts the detector's open run into steps, whose first rows are `edges`."""

    def __init__(self, detector):
        self.d, self.noise, self.bends, self.followed_s = detector, velocity.FIRST_NOISE_DEG, 0, -math.inf
        self.jerk, self.waver_deg = velocity.FIRST_NOISE_DEG, 0.0

    def begin(self, row, came_from):
        self.edges, self.rows = [row], max(self.d.clock.rows(pursuit._STEP_S), 1)
        self.start, self.path = 0, None  # the step where the fixation or leg starts; a pursuit's times and places
        self.jump_deg = min(self.deg(self.d.xy[row] - came_from), pursuit._LARGEST_JUMP_DEG)

    def deg(self, px):
        return np.linalg.norm(px * self.d.deg_per_px)

    def mean(self, first, stop=None):
        return self.d.mean(self.edges[first], self.edges[first + 1 if stop is None else stop])

    def time_s(self, step):
        return self.d.times[self.edges[step]]

    def is_rest(self, steps, deg_s):
        span_s = steps * self.rows * self.d.clock.interval_s - 2e-6
        is_clear = span_s > pursuit._SURE_REST_S or span_s * deg_s > pursuit._REST_DEG
        return is_clear and span_s > max(pursuit._REST_S, self.d.set.min_duration_s)

    def cut(self, kind, step):
        onset_s, place = self.time_s(self.start), self.mean(self.start, step)
        self.d.tell(kind, onset_s, self.time_s(step) - onset_s, *place)
        if self.path:
            self.path.append(((onset_s + self.time_s(step)) / 2, place))
        self.start, self.d.open.first = step, self.edges[step]

    def velocity_deg_s(self):
        path_deg, span_s = sum(self.hops_deg()), self.path[-1][0] - self.path[0][0]
        return path_deg / span_s if span_s > 2e-6 else 0.0

    def hops_deg(self):
        """Each hop keeps the scale of the moment when it was made."""
        self.hops += [self.deg(b[1] - a[1]) for a, b in pairwise(self.path[len(self.hops) :])]
        return self.hops

    def end(self, end_s, place):
        self.d.tell("Pursuit", self.onset_s, end_s - self.onset_s, *self.path[0][1], *place, self.velocity_deg_s())
        self.path, self.followed_s = None, end_s

    def end_with_run(self):
        run = self.d.open
        onset_s, place = self.d.times[run.first], self.d.mean(run.first, run.after)
        self.d.tell("PursuitLeg", onset_s, run.end_s - onset_s, *place)
        self.path.append(((onset_s + run.end_s) / 2, place))
        self.end(run.end_s, self.mean(len(self.edges) - 2))

    def rest(self):
        self.jump_deg = 0
        self.d.announce()

    def try_pursuit(self, first, way, steps):
        toward = way * self.d.deg_per_px**2 / self.deg(way)
        along = {step: self.mean(step) @ toward for step in range(min(first, self.start), steps)}
        seen = np.array([along[step] for step in range(first, steps)])
        lags = (np.linspace(seen[0], seen[-1], len(seen)) - seen)[:-1]
        before, step_s = int(lags.argmax()), self.rows * self.d.clock.interval_s
        speed_up = lags[before] * (1 / max(before, 1) + 1 / (len(lags) - before)) / step_s
        if self.is_rest(first + before - self.start, speed_up):
            first += before
        elif not self.is_rest(first - self.start, 1e9):
            first = self.start
        moves = np.diff([along[step] for step in range(first, steps)])
        if moves.max() < pursuit._LARGEST_STEP * moves.sum():
            if first > self.start:
                self.cut("Fixation", first)
            self.onset_s, self.hops = self.time_s(first), []
            self.path = [(self.onset_s + step_s / 2, self.mean(first))]
            self.d.tell("PursuitStarted", self.onset_s, *self.mean(first))

    def measure(self, steps):
        count, pursuit_deg = min(steps - self.start, pursuit._MOST_STEPS), self.d.set.pursuit_deg
        first, half, centre = steps - count, count // 2, self.mean(self.start, steps)
        early, late = self.mean(first, first + half), self.mean(steps - half, steps)
        way, last_way = (late - early) * count / (count - half), self.mean(steps - 1) - (early + late) / 2
        primed = pursuit._PRIMED * max(1 - (self.time_s(steps - 1) - self.followed_s) / pursuit._PRIMED_S, 0)
        least = pursuit_deg * (1 + pursuit._PER_JUMP_DEG * self.jump_deg) * (1 - primed) + self.waver_deg
        noise = pursuit._CLEAR_OF_NOISE * self.noise
        if self.deg(way * [1, pursuit._VERTICAL]) > math.hypot(least, 4 * noise / math.sqrt(count)):
            self.try_pursuit(first, way, steps)
        elif self.deg(last_way) > least + noise:
            self.try_pursuit(first, last_way, steps)
        has_drifted = self.deg(late - centre) > pursuit_deg + noise
        if not self.path and first > self.start and has_drifted:
            self.cut("Fixation", steps - half)
            self.rest()

    def step(self):
        steps = len(self.edges) - 1
        if steps >= 3:
            bend = self.deg(self.mean(steps - 1) - 2 * self.mean(steps - 2) + self.mean(steps - 3))
            size, self.bends = min(bend / pursuit._BEND, pursuit._CLIP * self.noise + pursuit._CLIP_DEG), self.bends + 1
            self.noise += max(1 / self.bends, pursuit._NOISE_WEIGHT) * (size - self.noise)
        if steps >= 4 * (size := pursuit._BLOCK_STEPS):
            blocks = [self.mean(stop - size, stop) for stop in steps - size * np.arange(4)]
            jerk = min(self.deg(np.diff(blocks, 3, axis=0)[0]), pursuit._LARGEST_JERK_DEG)
            self.jerk += pursuit._WAVER_WEIGHT * (jerk - self.jerk)
            waver = math.sqrt(max(self.jerk**2 - (pursuit._JERK * self.noise) ** 2 / size, 0))
            extra_deg = pursuit._PER_WAVER_DEG * (waver - pursuit._USUAL_WAVER_DEG)
            self.waver_deg = np.clip(extra_deg, 0, pursuit._MOST_FOR_WAVER_DEG)
        news = [steps - 1]
        if not self.path and self.d.open.announced and steps - self.start >= pursuit._FEWEST_STEPS:
            self.measure(steps)
            news = range(self.start + 1, steps)
        if self.path:
            for step in news:
                away_deg = self.deg(self.mean(step) - self.mean(self.start, step))
                if away_deg > pursuit._LEG_DEG + pursuit._LEG_NOISE * self.noise:
                    self.cut("PursuitLeg", step)
            if len(self.path) > 1 and self.is_rest(steps - self.start, self.velocity_deg_s()):
                self.end(self.time_s(self.start), self.mean(self.start))
                self.rest()

    def take_steps(self, leaving):
        after = self.d.open.after
        while self.d.set.pursuit_deg and self.edges[-1] + self.rows < after + leaving * (1 + self.rows // 2):
            self.edges.append(min(self.edges[-1] + self.rows, after))
            self.step()
