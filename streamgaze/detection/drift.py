"""Accuracy at a known target, and the bounded correction of drift."""

from math import dist, isfinite

import numpy as np

from streamgaze.commands import CheckDrift
from streamgaze.data import Floats
from streamgaze.detection.geometry import Geometry
from streamgaze.events import DriftChecked

LONGEST_CHECK_S = 1.0
_STEADY_DEG = 1.0  # half of the samples must lie this close to their median


def check_drift(
    command: CheckDrift,
    gaze_px: Floats,
    correction_px: tuple[float, float],
    geometry: Geometry,
    max_correction_deg: float,
    detected_s: float,
) -> DriftChecked:
    """Compare uncorrected (n, 2) gaze with the target. The accuracy is that under the correction so far."""
    target = float(command.x_px), float(command.y_px)
    accuracy_deg = problem = None
    if not all(map(isfinite, target)):
        problem = "the target is not a position"
    elif len(gaze_px) < 3:
        problem = "too little gaze was tracked"
    else:
        centre = np.median(gaze_px, axis=0)
        x, y = centre.tolist()
        target_deg = geometry.to_deg(*target)
        accuracy_deg = dist(geometry.to_deg(x + correction_px[0], y + correction_px[1]), target_deg)
        drift_deg = dist(geometry.to_deg(x, y), target_deg)
        if np.median(np.hypot(*((gaze_px - centre) / geometry.px_per_deg).T)) > _STEADY_DEG:
            problem = "gaze did not rest on one point"
        elif drift_deg > max_correction_deg:
            problem = (
                f"gaze is {drift_deg:.1f}° off, more than the {max_correction_deg:g}° that is corrected; recalibrate"
            )
        elif command.correct:
            correction_px = target[0] - x, target[1] - y
    corrected = command.correct and problem is None
    return DriftChecked(command.time_s, detected_s, target, accuracy_deg, corrected, correction_px, problem)
