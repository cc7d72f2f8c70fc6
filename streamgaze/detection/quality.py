"""Data quality between two moments, from the kernel's running totals."""

from math import nan, sqrt
from typing import Any, NamedTuple

from streamgaze.detection.jit import part
from streamgaze.detection.outbox import emit, put
from streamgaze.detection.state import DOUBTFUL_QUALITY, QUALITY, QUALITY_MASK, TOLERANCE_S
from streamgaze.events import Quality

_EVERY_S = 0.5
_SOUND, _NO_GAZE, _LOST, _OFF_SCREEN, _NOISY, _SLOW = map(float, range(6))


class Totals(NamedTuple):
    """Counters over all samples so far. Only the difference between two of them means anything."""

    samples: float
    usable: float
    off_screen: float
    seen_s: float  # the time with gaze
    steady: float  # the samples inside fixations, over which the next two are summed
    steps: float  # squared steps from one sample to the next, in degrees
    spread: float  # squared distances from the fixation's centre, in degrees


@part
def tell_quality(s: Any, start: Any, end: Any) -> None:
    """Emit the quality between two records of the totals."""
    duration_s, usable, steady = end.time_s - start.time_s, end.usable - start.usable, end.steady - start.steady
    seen_s = end.seen_s - start.seen_s
    lost_s = duration_s - seen_s if seen_s > 0 else duration_s
    loss, rate_hz = lost_s / duration_s if lost_s > 1e-5 else 0.0, usable / duration_s
    off_screen, share = (end.off_screen - start.off_screen) / usable, 1 / steady if steady > 0 else nan
    rms_deg, problem = sqrt((end.steps - start.steps) * share), _SOUND
    if usable <= 0 or duration_s <= 0:
        problem = _NO_GAZE
    elif loss > s.max_loss and lost_s > s.max_blink_s:  # one blink never spoils a short span
        problem = _LOST
    elif off_screen > s.max_off_screen:
        problem = _OFF_SCREEN
    elif rms_deg > s.max_rms_deg:
        problem = _NOISY
    elif rate_hz < s.min_rate_hz and usable + 1 < s.min_rate_hz * (duration_s - lost_s):
        problem = _SLOW
    is_plain = problem == _SOUND and steady > 0
    emit(s, QUALITY if is_plain else DOUBTFUL_QUALITY, end.time_s)
    sd_deg = sqrt((end.spread - start.spread) * share)
    for number in (duration_s, end.samples - start.samples, loss, rate_hz, rms_deg, sd_deg, off_screen):
        put(s, number)
    if not is_plain:
        put(s, problem)


@part
def tell_rolling_quality(s: Any) -> None:
    """Note the totals, and emit the quality of the window that ends now, unless they are the first on this clock."""
    s.quality_due_s += _EVERY_S * (1 + (s.now_s + TOLERANCE_S - s.quality_due_s) // _EVERY_S)
    now = s.totals[s.totalled & QUALITY_MASK]
    now.time_s, now.samples, now.usable, now.off_screen = s.now_s, s.logged, s.logged - s.lost, s.off_screen
    now.seen_s, now.steady, now.steps, now.spread = s.seen_s, s.steady, s.steps, s.spread
    oldest_s = s.now_s - s.quality_window_s - 0.2503  # the records lie half a second apart, give or take a sample
    while s.window_from < s.totalled - 1 and s.totals[s.window_from & QUALITY_MASK].time_s < oldest_s:
        s.window_from += 1
    if s.window_from < s.totalled:
        tell_quality(s, s.totals[s.window_from & QUALITY_MASK], now)
    s.totalled += 1


def doubtful_quality(*numbers: float) -> Quality:
    """The event for the numbers of one that has a problem, or lacks a value."""
    time_s, detected_s, duration_s, samples, loss, rate_hz, rms_deg, sd_deg, off_screen, problem = numbers
    if problem == _NO_GAZE:
        return Quality(time_s, detected_s, duration_s, int(samples), 1.0, None, None, None, None, "no gaze was tracked")
    words = {
        _LOST: f"{loss:.0%} of the gaze was lost",
        _OFF_SCREEN: f"{off_screen:.0%} of the gaze was off the screen",
        _NOISY: f"the gaze is noisy, at {rms_deg:.1f}° RMS",
        _SLOW: f"only {rate_hz:.0f} samples a second have gaze",
    }
    rms, sd = (rms_deg, sd_deg) if rms_deg == rms_deg else (None, None)
    return Quality(time_s, detected_s, duration_s, int(samples), loss, rate_hz, rms, sd, off_screen, words.get(problem))
