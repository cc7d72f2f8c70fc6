"""Simulated gaze for the detector's tests, and a short way to run it."""

import numpy as np

from streamgaze.data import Samples
from streamgaze.detection.detector import Detector
from streamgaze.detection.geometry import Geometry
from streamgaze.settings.detector import DetectorSettings, QualitySettings
from streamgaze.settings.screen import Screen

SCREEN = Screen((1920, 1080), (528, 297), 600)
GEOMETRY = Geometry(SCREEN)
PX_PER_DEG = GEOMETRY.px_per_deg[0]
PRESETS = ["adaptive", "tobii", "fixed"]


def new_detector(screen=SCREEN, quality=None, **settings):
    return Detector(screen, DetectorSettings(**settings), quality or QualitySettings())


def push_all(detector, samples):
    events, row = [], 0
    while row < len(samples):
        more, row = detector.push(samples, row)
        events += more
    return events


def detect(*columns, **settings):
    detector = new_detector(**settings)
    return push_all(detector, Samples(*columns)) + detector.finish()


def only(kind, events):
    return [event for event in events if type(event) is kind]


def looking(points_deg, rate_hz, each_s=0.4, noise_deg=0.0, move_s=0.0, seed=0):
    """Time, x and y of gaze that rests on each point in turn, and takes `move_s` to get to the next."""
    time_s = np.arange(round((len(points_deg) * (each_s + move_s) - move_s) * rate_hz)) / rate_hz
    number, since_s = np.divmod(time_s + 1e-9, each_s + move_s)
    way = (1 - np.cos(np.pi * ((since_s - each_s) / (move_s or 1)).clip(0, 1))) / 2
    points = np.array([GEOMETRY.to_px(*point) for point in [*points_deg, points_deg[-1]]])
    start, end = points[number.astype(int)], points[number.astype(int) + 1]
    xy = start + way[:, None] * (end - start)
    xy += np.random.default_rng(seed).normal(0, noise_deg * PX_PER_DEG, xy.shape)
    return time_s, xy[:, 0].copy(), xy[:, 1].copy()


def wandering(seed, rate_hz, noise_deg, seconds=2.0):
    """Fixations of any length, saccades of any size, glides, spikes and gaps."""
    random = np.random.default_rng(seed)
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    xy = 540 + random.normal(0, noise_deg * PX_PER_DEG, (len(time_s), 2))
    for at_s in random.uniform(0, seconds, round(4 * seconds)):
        xy += ((time_s - at_s) / 0.03).clip(0, 1)[:, None] * random.normal(0, random.choice([10, 30, 150]), 2)
    for at_s in random.uniform(-0.3, seconds, round(seconds)):
        xy += (time_s - at_s).clip(0, random.uniform(0.2, 1))[:, None] * random.normal(0, random.choice([100, 400]), 2)
    xy[random.integers(len(xy), size=2)] += 40
    for at_s in random.uniform(0, seconds, round(1.5 * seconds)):
        xy[(time_s >= at_s) & (time_s < at_s + random.choice([0.01, 0.03, 0.06, 0.15, 0.6]))] = np.nan
    return time_s, xy[:, 0].copy(), xy[:, 1].copy()


def gliding(corners, rate_hz, noise_deg=0.0):
    """Time, x and y of gaze that moves evenly between corners of (time_s, x_deg, y_deg), on a flat scale."""
    times_s, *axes = zip(*corners, strict=True)
    time_s, random = np.arange(round(times_s[-1] * rate_hz)) / rate_hz, np.random.default_rng(0)
    x, y = (np.interp(time_s, times_s, axis) + random.normal(0, noise_deg, len(time_s)) for axis in axes)
    return time_s, 960 + PX_PER_DEG * x, 540 + PX_PER_DEG * y


def clumped(time_s, size, apart_s=2e-5):
    """Stamps as a link gives them that delivers `size` samples at once."""
    rows = np.arange(len(time_s))
    return time_s[np.minimum(rows // size * size + size - 1, rows[-1])] + rows % size * apart_s
