"""The kernel's slow twin: one step after another over whole lists, for one eye on a steady clock."""

import math
from dataclasses import dataclass
from itertools import pairwise
from types import SimpleNamespace

import numpy as np

from streamgaze.detection import ivt, velocity
from streamgaze.detection.geometry import Geometry

EPSILON_S = 2e-6


def stretches(time_s, xy, interval_s, gap_fill_s):
    """Yield (times, positions) between the gaps that are too long to fill."""
    seen = np.flatnonzero(~np.isnan(xy).any(axis=1))
    breaks = [i + 1 for i, (a, b) in enumerate(pairwise(seen)) if (b - a - 1) * interval_s > gap_fill_s + EPSILON_S]
    for rows in np.split(seen, breaks):
        if len(rows):
            times = time_s[rows[0] : rows[-1] + 1]
            yield times, np.column_stack([np.interp(times, time_s[rows], xy[rows, axis]) for axis in (0, 1)])


def median_filtered(xy, samples):
    reaches = [min(samples // 2, i, len(xy) - 1 - i) for i in range(len(xy))]
    return np.array([np.median(xy[i - reach : i + reach + 1], axis=0) for i, reach in enumerate(reaches)])


def inside(point, radii):
    return np.sum((point / radii) ** 2) <= 1 if np.all(radii) else False


@dataclass
class Verdict:
    slow: bool
    behind: int
    stop: int
    noise: np.ndarray
    deg_per_px: np.ndarray


class PlainDetector:
    def __init__(self, screen, settings, rate_hz):
        self.geometry, self.set, self.interval_s = Geometry(screen), SimpleNamespace(**settings.resolved()), 1 / rate_hz
        first = velocity.FIRST_NOISE_DEG
        self.quick, self.slow, self.trend, self.noise_samples, self.noise_due = (
            np.full(2, first),
            first,
            np.zeros(2),
            1,
            0,
        )
        self.limit = np.full(2, self.set.threshold_deg_s)
        self.times, self.xy = np.empty(0), np.empty((0, 2))
        self.found, self.open, self.steps = [], None, 0

    def rows(self, span_s):
        return int(span_s / self.interval_s + 0.4999)

    def deg_per_px(self, point):
        """The angle that a tiny step along each axis turns the line of sight by."""

        def sight(at):
            ray = np.r_[(at - self.geometry.centre_px) * self.geometry.tan_per_px, 1]
            return ray / np.linalg.norm(ray)

        return np.degrees([np.linalg.norm(sight(point + d) - sight(point - d)) / 0.02 for d in np.eye(2) * 0.01])

    def follow_noise(self, across, span_s, clearance):
        every_s = max(self.rows(velocity._NOISE_EVERY_S), 1) * self.interval_s
        self.noise_samples += 1
        size, share = abs(across), velocity._SLOW_SHARE
        quick = max(min(every_s / velocity._QUICK_S, 1 / velocity._QUICK_SAMPLES), 1 / self.noise_samples)
        slow = max(every_s / velocity._SLOW_S, 1 / self.noise_samples)
        most_quick, most = (velocity._CLIP * level + velocity._CLIP_DEG for level in (self.quick, self.slow))
        self.quick = (1 - quick) * self.quick + quick * np.minimum(size, most_quick)
        self.slow = (1 - slow) * self.slow + slow * min(size.mean(), most)
        self.trend = (1 - slow) * self.trend + slow * across.clip(-2 * most, 2 * most)
        noise = ((1 - share) * self.quick + share * self.slow) / span_s
        clean = np.minimum(velocity._LEAST_DEG / span_s + self.set.noise_factor * noise, self.set.threshold_deg_s)
        self.limit = np.maximum(clean, clearance * noise)

    def verdicts(self, stretch):
        """Yield each row after the stretch's first with its `Verdict`."""
        xy, adapt_due = self.xy, 0
        for row in range(stretch + 1, len(xy)):
            if row >= adapt_due:
                adapt_due, scale = row + self.rows(velocity._ADAPT_EVERY_S), self.deg_per_px(xy[row])
                share = np.interp(self.slow, [0, velocity._FULL_WINDOW_DEG], [velocity._SHORTEST_WINDOW, 1])
                window_s = self.set.window_s * (share if self.set.noise_factor else 1)
                steps = max(self.rows(window_s / 2 if self.set.smoothing else window_s), 1)
                behind, ahead = (steps, steps) if self.set.smoothing else (math.ceil(steps / 2), steps // 2 + 1)
                if steps != self.steps:
                    self.steps, self.noise_due = steps, row
                clearance = velocity._CLEAR_OF_NOISE * max(1 - abs(self.trend).sum() / (2 * self.slow + 1e-9), 0)
            first, stop = max(row - behind, stretch), min(row + ahead, len(xy))
            if self.set.smoothing:
                across, span = (xy[row:stop].mean(0) - xy[first:row].mean(0)) * scale, steps
            else:
                across, span = (xy[stop - 1] - xy[first]) * scale, stop - 1 - first
            if self.set.noise_factor and row >= self.noise_due:
                self.noise_due = row + max(self.rows(velocity._NOISE_EVERY_S), 1)
                self.follow_noise(across, steps * self.interval_s, clearance)
            noise = self.quick + velocity._SLOW_SHARE * (self.slow - self.quick)
            yield row, Verdict(inside(across / (span * self.interval_s), self.limit), behind, stop, noise, scale)

    def leave(self, noise):
        fixation, reach = self.open, np.full(2, self.set.merge_deg)
        tail = self.xy[fixation.first : fixation.after][-max(self.rows(ivt._TAIL_S), 1) :]
        if self.set.noise_factor and self.set.merge_deg:
            clean = ivt._MERGE_SLOPE * np.maximum(noise - ivt._CLEAN_DEG, 1e-3)
            reach = np.minimum(clean, reach + ivt._MERGE_MARGIN * noise)
        fixation.pending, fixation.tail, fixation.reach = True, tail.mean(0), reach

    def is_near(self, first, verdict, times=1):
        away = (self.xy[first : verdict.stop].mean(0) - self.open.tail) * verdict.deg_per_px
        return inside(away, times * self.open.reach)

    def is_overdue(self, time_s):
        return not (self.set.merge_s and self.set.merge_deg) or time_s - self.open.end_s > self.set.merge_s + EPSILON_S

    def has_probed(self, rows):
        return not self.set.smoothing or rows * self.interval_s > ivt._PROBE_S - EPSILON_S

    def end(self):
        if self.open and self.open.long_enough:
            self.found.append(self.open)
        self.open = None

    def begin(self, row, run, stretch, verdict):
        free = self.found[-1].after if self.found else 0
        first = max(free, run if run == stretch else run + (not self.set.smoothing) + self.rows(self.set.settle_s))
        if first <= row:
            earliest = max(run - verdict.behind, stretch)
            off_px = abs(self.xy - self.xy[row : verdict.stop].mean(0)).sum(1)
            near_px = ivt._LANDED * off_px[earliest] * (verdict.behind > 1) + 1e-3
            while self.set.smoothing and first > max(earliest, free) and off_px[first - 1] <= near_px:
                first -= 1
            self.open = SimpleNamespace(first=first, pending=False, long_enough=False)

    def take_stretch(self, stretch):
        run = None
        for row, verdict in self.verdicts(stretch):
            run = (row - 1 if run is None else run) if verdict.slow else None
            if self.open and not verdict.slow:
                if not self.open.pending:
                    self.leave(verdict.noise)
                    self.open.after += int(ivt._EARLY * (verdict.stop - row - 1) * self.set.smoothing + 0.4999)
                    self.open.end_s = self.times[self.open.after]
                gone = self.set.noise_factor and not self.is_near(row, verdict, ivt._GONE)
                if gone or self.is_overdue(self.times[row]):
                    self.end()
            elif self.open and self.open.pending and self.has_probed(row + 1 - run):
                self.open.pending = False
                if not self.is_near(run + (not self.set.smoothing), verdict):
                    self.end()
            if verdict.slow and not self.open:
                self.begin(row, run, stretch, verdict)
            if self.open and not self.open.pending:
                self.open.after, self.open.end_s = row + 1, self.times[row] + self.interval_s
                lasted_s = self.open.end_s - self.times[self.open.first]
                self.open.long_enough |= lasted_s > self.set.min_duration_s - EPSILON_S
        if self.open and not self.open.pending:
            self.leave(verdict.noise)

    def fixations(self, time_s, xy):
        """Rows of onset, end, x and y."""
        for times, points in stretches(time_s, xy, self.interval_s, self.set.gap_fill_s):
            if self.open and self.is_overdue(times[0]):
                self.end()
            stretch = len(self.times)
            self.times = np.r_[self.times, times]
            self.xy = np.r_[self.xy, median_filtered(points, self.set.median_samples)]
            self.take_stretch(stretch)
        self.end()
        rows = [(self.times[f.first], f.end_s, *self.xy[f.first : f.after].mean(0)) for f in self.found]
        return np.array(rows).reshape(-1, 4)
