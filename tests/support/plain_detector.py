"""The kernel's slow twin: a sample at a time, on plain lists, with no rings, running sums or batches."""

import math
from types import SimpleNamespace

import numpy as np
from support.plain_input import EPSILON_S, PlainClock, PlainEyes
from support.plain_movements import PlainPursuit, PlainWatch

from streamgaze.detection import ivt, velocity
from streamgaze.detection.clock import _CLUMPED_STEPS, _MISJUDGED
from streamgaze.detection.geometry import Geometry


def inside(point, radii):
    return np.sum((point / radii) ** 2) <= 1 if np.all(radii) else False


class PlainDetector:
    """`told` has a row for each event: its kind, `detected_s`, `time_s`, and its duration and positions if any."""

    def __init__(self, screen, settings):
        self.geometry, self.set = Geometry(screen), SimpleNamespace(**settings.resolved())
        self.clock, self.eyes = PlainClock(), PlainEyes(self.geometry)
        self.watch, self.pursuit = PlainWatch(self), PlainPursuit(self)
        self.quick, self.slow = np.full(2, velocity.FIRST_NOISE_DEG), velocity.FIRST_NOISE_DEG
        self.trend, self.noise_samples, self.noise_due, self.steps = np.zeros(2), 1, 0, 0
        self.times, self.xy, self.held, self.told = [], [], None, []  # `held` is the open stretch, unfiltered
        self.open, self.run, self.lost_since_s, self.last = None, None, None, None
        self.previous, self.held_until = SimpleNamespace(after=0, end_s=-math.inf, tail=math.inf), 0

    def tell(self, kind, *numbers):
        self.told.append((kind, self.now_s, *numbers))

    def mean(self, first, stop):
        return np.mean(self.xy[first:stop], axis=0)

    # Velocity

    def scale_at(self, point):
        """The angle that a tiny step along each axis turns the line of sight by."""

        def sight(at):
            ray = np.r_[(at - self.geometry.centre_px) * self.geometry.tan_per_px, 1]
            return ray / np.linalg.norm(ray)

        return np.degrees([np.linalg.norm(sight(point + d) - sight(point - d)) / 0.02 for d in np.eye(2) * 0.01])

    def adapt(self, row):
        rows, smoothing = self.clock.rows, self.set.smoothing
        self.adapt_due, self.deg_per_px = row + rows(velocity._ADAPT_EVERY_S), self.scale_at(self.xy[row])
        share = np.interp(self.slow, [0, velocity._FULL_WINDOW_DEG], [velocity._SHORTEST_WINDOW, 1])
        window_s = self.set.window_s * (share if self.set.noise_factor else 1)
        steps = max(rows(window_s / 2 if smoothing else window_s), 1)
        self.behind, self.ahead = (steps, steps) if smoothing else (math.ceil(steps / 2), steps // 2 + 1)
        if steps != self.steps:
            self.steps, self.noise_due = steps, row
        self.usual_deg = self.set.threshold_deg_s * steps * self.clock.interval_s
        self.clearance = velocity._CLEAR_OF_NOISE * max(1 - abs(self.trend).sum() / (2 * self.slow + 1e-9), 0)
        self.sparse = min(self.clock.interval_s * velocity._SPARSE_HZ, 1)
        self.every = max(rows(velocity._NOISE_EVERY_S), 1)
        self.every_s = self.every * self.clock.interval_s
        if not self.set.noise_factor:
            self.limit = np.full(2, self.usual_deg)

    def admit_glide(self, row):
        rows = self.clock.rows(velocity._GLIDE_S)
        if rows and row - 2 * rows >= max(self.stretch, self.held_until - 1):
            points = np.array([self.xy[row - 2 * rows], self.xy[row - rows], self.xy[row]])
            earlier, later = np.diff(points, axis=0) * self.deg_per_px * self.steps / rows
            size = np.linalg.norm(later)
            if np.linalg.norm(later - earlier) < velocity._GLIDE_CHANGE * size and size < self.usual_deg:
                self.quick, self.noise_due, self.run = np.maximum(self.quick, abs(later)), row, row - 2 * rows

    @property
    def noise(self):
        return self.quick + velocity._SLOW_SHARE * (self.slow - self.quick)

    @property
    def noise_weight(self):
        return 1 - velocity._SPARSE_SHARE * self.sparse

    def follow_noise(self, across):
        self.noise_samples += 1
        size, plain = abs(across), 1 / self.noise_samples if self.noise_samples <= 101 else 0
        quick = max(min(self.every_s / velocity._QUICK_S, 1 / velocity._QUICK_SAMPLES), plain)
        slow = max(self.every_s / velocity._SLOW_S, plain)
        most_quick, most = (velocity._CLIP * level + velocity._CLIP_DEG for level in (self.quick, self.slow))
        self.quick = (1 - quick) * self.quick + quick * np.minimum(size, most_quick)
        self.slow = (1 - slow) * self.slow + slow * min(size.mean(), most)
        self.trend = (1 - slow) * self.trend + slow * across.clip(-2 * most, 2 * most)
        least = velocity._LEAST_DEG + velocity._SPARSE_DEG * self.sparse
        clean = np.minimum(least + self.set.noise_factor * self.noise_weight * self.noise, self.usual_deg)
        self.limit = np.maximum(clean, self.clearance * self.noise)

    def is_slow(self, row, stop):
        first = max(row - self.behind, self.stretch)
        if self.set.smoothing:
            across = (self.mean(row, stop) - self.mean(first, row)) * self.deg_per_px
        else:
            across = (self.xy[stop - 1] - self.xy[first]) * self.deg_per_px * self.steps / (stop - 1 - first)
        if self.set.noise_factor and row >= self.noise_due:
            self.noise_due = row + self.every
            self.follow_noise(across)
        return inside(across, self.limit)

    # Fixations

    @property
    def is_fixating(self):
        return self.open is not None and not self.open.pending

    def announce(self):
        self.open.announced = True
        self.tell("FixationStarted", self.times[self.open.first], *self.mean(self.open.first, self.open.after))

    def leave(self):
        run, reach = self.open, np.full(2, self.set.merge_deg)
        if self.set.noise_factor and self.set.merge_deg:
            clean = ivt._MERGE_SLOPE * self.noise_weight * np.maximum(self.noise - ivt._CLEAN_DEG, 1e-3)
            reach = np.minimum(clean, reach + ivt._MERGE_MARGIN * self.noise)
        first = max(run.first, run.after - max(self.clock.rows(ivt._TAIL_S), 1))
        run.pending, run.tail, run.reach = True, self.mean(first, run.after), reach

    def is_near(self, first, stop, times=1):
        return inside((self.mean(first, stop) - self.open.tail) * self.deg_per_px, times * self.open.reach)

    def is_overdue(self, time_s):
        return not (self.set.merge_s and self.set.merge_deg) or time_s - self.open.end_s > self.set.merge_s + EPSILON_S

    def end(self):
        if (run := self.open) and run.announced:
            if self.pursuit.path:
                self.pursuit.end_with_run()
            else:
                onset_s = self.times[run.first]
                self.tell("Fixation", onset_s, run.end_s - onset_s, *self.mean(run.first, run.after))
            self.previous = run
        self.open = None

    def is_free(self, row):
        return row >= self.previous.after and self.times[row] >= self.previous.end_s - EPSILON_S

    def begin(self, row, stop):
        settled = self.run + (not self.set.smoothing) + self.clock.rows(self.set.settle_s)
        first = max(self.previous.after, self.run if self.run == self.stretch else settled)
        if first > row:
            return
        if not self.is_free(first):
            self.run += 1
            return
        earliest, place = max(self.run - self.behind, self.stretch), self.mean(row, stop)
        near_px = ivt._LANDED * abs(self.xy[earliest] - place).sum() * (self.behind > 1) + 1e-3
        while self.set.smoothing and first > earliest and self.is_free(first - 1):
            if abs(self.xy[first - 1] - place).sum() > near_px:
                break
            first -= 1
        self.open = SimpleNamespace(first=first, pending=False, announced=False)
        self.pursuit.begin(first, self.previous.tail)

    def take_fast(self, row, stop):
        self.run = None
        if self.is_fixating:
            self.pursuit.take_steps(leaving=True)
            self.leave()
            self.open.after += int(ivt._EARLY * (stop - row - 1) * self.set.smoothing + 0.4999)
            self.open.end_s, self.held_until = self.times[self.open.after], self.open.after
        if self.open and (
            self.is_overdue(self.times[row]) or (self.set.noise_factor and not self.is_near(row, stop, ivt._GONE))
        ):
            self.end()

    def take_slow(self, row, stop):
        self.run = row - 1 if self.run is None else self.run
        probed = not self.set.smoothing or (row + 1 - self.run) * self.clock.interval_s > ivt._PROBE_S - EPSILON_S
        if self.open and self.open.pending and probed:
            self.open.pending = False
            if not self.is_near(self.run + (not self.set.smoothing), stop):
                self.end()
        if not self.open:
            self.begin(row, stop)
        if self.is_fixating:
            run, self.held_until = self.open, row + 1
            run.after, run.end_s = row + 1, self.times[row] + self.clock.interval_s
            if not run.announced and run.end_s - self.times[run.first] > self.set.min_duration_s - EPSILON_S:
                self.announce()

    def judge(self, closing):
        while (row := self.judged) < len(self.xy):
            if row >= self.adapt_due:
                if self.is_fixating:
                    self.pursuit.take_steps(leaving=False)
                self.adapt(row)
                if self.set.noise_factor and not self.is_fixating and self.run is None:
                    self.admit_glide(row)
            if row + self.ahead > len(self.xy) and not closing:
                return
            self.judged, stop = row + 1, min(row + self.ahead, len(self.xy))
            (self.take_slow if self.is_slow(row, stop) else self.take_fast)(row, stop)

    # Samples

    def release(self, closing):
        """Pass samples through the median filter, and each of them on to the watch and the I-VT."""
        reach, points = self.set.median_samples // 2, [point for _, point in self.held]
        for i in range(len(self.xy) - self.stretch, len(points) - (0 if closing else reach)):
            near = min(reach, i, len(points) - 1 - i)
            self.times.append(self.held[i][0])
            self.xy.append(np.median(points[i - near : i + near + 1], axis=0) if near else points[i])
            self.watch.look(len(self.xy) - 1)
            self.judge(closing=False)
        self.judge(closing)

    def close(self):
        if self.held is not None:
            self.release(closing=True)
            if self.is_fixating:
                self.leave()
                if self.lost_since_s is not None and self.times[self.open.first] < self.lost_since_s < self.open.end_s:
                    self.open.end_s = self.lost_since_s
            self.held = self.run = None

    def fill(self, point):
        clock, (from_s, start) = self.clock, self.last
        from_s = self.lost_since_s - clock.interval_s if clock.clumped else from_s
        for share in np.linspace(0, 1, max(clock.rows(clock.taken_s - from_s), 1) + 1)[1:-1]:
            self.held.append((from_s + share * (clock.taken_s - from_s), start + share * (point - start)))

    def push(self, stamp_s, left, right):
        clock, self.now_s = self.clock, stamp_s
        if self.eyes.last and not clock.follows(stamp_s):
            self.lost_since_s, clock.due = clock.taken_s + clock.interval_s, min(clock.due, len(clock.stamps) + 48)
        clock.date(stamp_s)
        point, jumped = self.eyes.combine(left, right, clock.interval_s)
        if point is None and self.lost_since_s is None:
            self.lost_since_s = clock.taken_s
        is_lost = self.lost_since_s is not None
        if jumped or (is_lost and clock.taken_s - self.lost_since_s > self.set.gap_fill_s + EPSILON_S):
            self.close()
            if self.open and self.is_overdue(clock.taken_s):
                self.end()
        if point is not None and is_lost:
            if self.held is not None:
                self.fill(point)
            self.lost_since_s = None
        former_s = clock.interval_s
        clock.add(stamp_s)
        if len(clock.stamps) <= _CLUMPED_STEPS and former_s < _MISJUDGED * clock.interval_s:
            self.adapt_due = self.watch.due = 0
            if self.held is not None:  # rows that waited for too wide a window come before this one
                self.judge(closing=False)
        if point is not None:
            if self.held is None:
                self.held, self.stretch, self.judged, self.adapt_due = [], len(self.xy), len(self.xy) + 1, 0
                self.watch.restart(self.stretch)
            self.held.append((clock.taken_s, point))
            self.last = stamp_s, point
            self.release(closing=False)

    def run_over(self, time_s, left, right):
        for sample in zip(time_s.tolist(), left, right, strict=True):
            self.push(*sample)
        self.close()
        self.end()
        return self.told
