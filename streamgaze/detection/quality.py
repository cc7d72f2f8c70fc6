"""Data quality between two moments, from the kernel's running totals."""

from collections import deque
from math import sqrt
from typing import NamedTuple

from streamgaze.events import Quality
from streamgaze.settings.detector import QualitySettings


class Totals(NamedTuple):
    """Counters over all samples so far. Only the difference between two of them means anything."""

    samples: float
    usable: float
    off_screen: float
    seen_s: float  # the time with gaze
    steady: float  # the samples inside fixations, over which the next two are summed
    steps: float  # squared steps from one sample to the next, in degrees
    spread: float  # squared distances from the fixation's centre, in degrees


class QualityMeter:
    """Turns totals into `Quality` events, for a trial or over the rolling window."""

    def __init__(self, settings: QualitySettings, max_blink_s: float) -> None:
        self._settings = settings
        self._max_blink_s = max_blink_s
        self._reach_s = settings.window_s + 0.2503  # marks lie half a second apart, give or take a sample
        self._marks: deque[tuple[float, tuple[float, ...]]] = deque()

    def restart(self) -> None:
        self._marks.clear()

    def rolling(self, time_s: float, detected_s: float, totals: tuple[float, ...]) -> Quality | None:
        """The quality of the window that ends now. The first call after a restart only marks the start."""
        marks, oldest_s = self._marks, time_s - self._reach_s
        marks.append((time_s, totals))
        start_s, start = marks[0]
        while start_s < oldest_s and len(marks) > 2:
            marks.popleft()
            start_s, start = marks[0]
        return None if start is totals else self.between(start, totals, start_s, time_s, detected_s)

    def between(
        self, start: tuple[float, ...], end: tuple[float, ...], start_s: float, end_s: float, detected_s: float
    ) -> Quality:
        samples, usable, outside, seen_s, steady, steps, spread = end
        a, b, c, d, e, f, g = start  # this runs twice a second of gaze, and indexing would double its time
        samples, usable, outside, seen_s, steady = int(samples - a), usable - b, outside - c, seen_s - d, steady - e
        limits, duration_s = self._settings, end_s - start_s
        if usable <= 0.0 or duration_s <= 0.0:
            return Quality(end_s, detected_s, duration_s, samples, 1.0, None, None, None, None, "no gaze was tracked")
        lost_s = duration_s - seen_s if seen_s > 0.0 else duration_s
        loss = lost_s / duration_s if lost_s > 1e-5 else 0.0
        rate_hz, off_screen = usable / duration_s, outside / usable
        rms_deg, sd_deg = (sqrt((steps - f) / steady), sqrt((spread - g) / steady)) if steady > 0.0 else (None, None)

        problem = None
        if loss > limits.max_loss and lost_s > self._max_blink_s:  # one blink never spoils a short span
            problem = f"{loss:.0%} of the gaze was lost"
        elif off_screen > limits.max_off_screen:
            problem = f"{off_screen:.0%} of the gaze was off the screen"
        elif rms_deg is not None and rms_deg > limits.max_rms_deg:
            problem = f"the gaze is noisy, at {rms_deg:.1f}° RMS"
        elif rate_hz < limits.min_rate_hz and usable + 1 < limits.min_rate_hz * (duration_s - lost_s):
            problem = f"only {rate_hz:.0f} samples a second have gaze"
        return Quality(end_s, detected_s, duration_s, samples, loss, rate_hz, rms_deg, sd_deg, off_screen, problem)
