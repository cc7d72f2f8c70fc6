"""From fixations to the samples that a tracker would give."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamgaze_drivers.simulator.task import PX_PER_DEG

_DRIFT_DEG = 0.12  # the spread of the eye's random walk after a second
_LID_S, _LID_DEG = 0.015, 1.5  # a closing or opening lid drags the estimate down


class TrueFixation(NamedTuple):
    """`aoi` is None between and beside the AOIs. `blink_after` says that the eyes close until the next one."""

    onset_s: float
    duration_s: float
    x_px: float
    y_px: float
    aoi: str | None
    blink_after: bool = False


@dataclass(frozen=True)
class Gaze:
    """Samples from time 0; NaN while the eyes are closed."""

    time_s: NDArray[np.float64]
    x_px: NDArray[np.float64]
    y_px: NDArray[np.float64]
    pupil_mm: NDArray[np.float64]


def saccade_duration_s(amplitude_px: float) -> float:
    """The main sequence: 21 ms, and 2.2 ms more for each degree."""
    return 0.021 + 0.0022 * amplitude_px / PX_PER_DEG


def sample_gaze(fixations: list[TrueFixation], rate_hz: float, noise_deg: float, rng: np.random.Generator) -> Gaze:
    """Join fixations by minimum-jerk saccades or blinks, and add drift and white noise of `noise_deg` an axis."""
    onset, duration, x, y, blink = np.array([(*f[:4], f.blink_after) for f in fixations]).T
    end = onset + duration
    time_s = np.arange(math.ceil(end[-1] * rate_hz)) / rate_hz
    here = np.searchsorted(onset, time_s, side="right") - 1
    then = np.minimum(here + 1, len(onset) - 1)
    since_s, until_s = time_s - end[here], onset[then] - time_s
    moving = (since_s >= 0) & (then > here)
    part = np.divide(since_s, since_s + until_s, out=np.zeros_like(time_s), where=moving)
    part = part**3 * (10 - 15 * part + 6 * part**2)

    # The walk is centred on each fixation, and fades across the saccade into the next one's.
    walk = np.cumsum(rng.normal(0, _DRIFT_DEG / math.sqrt(rate_hz), (2, len(time_s))), axis=1)
    columns = []
    for target, steps in zip((x, y), walk * PX_PER_DEG, strict=True):
        start = target - np.interp(onset + duration / 2, time_s, steps)
        noise = rng.normal(0, noise_deg * PX_PER_DEG, len(time_s))
        columns.append(start[here] + part * (start[then] - start[here]) + steps + noise)
    x_px, y_px = columns

    blinking = moving & (blink[here] > 0)
    lid = np.where(blinking, np.minimum(since_s, until_s) / _LID_S, 0)
    y_px += lid * _LID_DEG * PX_PER_DEG
    swell = 0.15 * np.sin(0.9 * time_s + rng.uniform(0, math.tau))
    pupil_mm = (rng.uniform(3.2, 3.8) + swell + rng.normal(0, 0.01, len(time_s))) * (1 - lid / 2)
    for column in x_px, y_px, pupil_mm:
        column[lid > 1] = np.nan
    return Gaze(time_s, x_px, y_px, pupil_mm)
