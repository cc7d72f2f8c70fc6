"""The order in which Pupil Capture gives gaze, modelled on its matcher (gaze_mapping/matching.py in Pupil 3).

Each eye's images wait in a line, and each new image lets at most one sample of gaze out. An image of low confidence
leaves alone as soon as it is first in its line. A good one waits for the other eye's, or until ten more are behind it.
"""

from collections import deque
from typing import NamedTuple

import numpy as np


class Gaze(NamedTuple):
    time_s: float
    x_px: float
    y_px: float
    confidence: float


class Matcher:
    def __init__(self, rate_hz):
        self._lines, self._near_s = (deque(), deque()), 2 / rate_hz

    def see(self, eye, image):
        self._lines[eye].append(image)
        lines = [line for line in self._lines if line]
        for line in lines:
            if line[0].confidence < 0.6:
                return [line.popleft()]
        if len(lines) == 1:
            return [lines[0].popleft()] if len(lines[0]) > 10 else []
        earlier, later = sorted(lines, key=lambda line: line[0].time_s)
        first, second = earlier.popleft(), later[0]
        is_pair = second.time_s - first.time_s < self._near_s
        return [Gaze(*((a + b) / 2 for a, b in zip(first, second, strict=True))) if is_pair else first]


POINTS = [(300 + 300 * (n % 5), 200 + 200 * (n // 5)) for n in range(20)]
STAY_S = 0.25


def session(is_poor, rate_hz=120, points=POINTS, phase=0.3):
    """The gaze of someone who looks at each point in turn. `is_poor(eye, time_s)` says when an eye's image is."""
    matcher, noise, gaze = Matcher(rate_hz), np.random.default_rng(0), []
    for frame in range(round((len(points) + 1) * STAY_S * rate_hz)):
        for eye in 0, 1:
            time_s = (frame + phase * eye) / rate_hz
            x_px, y_px = [*points, (100, 1000)][int(time_s / STAY_S)] + noise.normal(0, 0.3, 2)
            image = Gaze(time_s, 5, 5, 0.2) if is_poor(eye, time_s) else Gaze(time_s, float(x_px), float(y_px), 0.95)
            gaze += matcher.see(eye, image)
    return gaze
