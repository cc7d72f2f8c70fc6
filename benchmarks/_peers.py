"""The offline detectors beside ours. Each yields the number of every sample's fixation, once for each setting."""

import logging
import math
import warnings
from collections.abc import Callable, Iterator

import I2MC
import numpy as np
import pymovements as pm
from pymovements.transforms.numpy import pix2deg, pos2vel
from remodnav import EyegazeClassifier
from scipy.signal import savgol_filter

from benchmarks._coded import Recording, numbered
from streamgaze.detection.geometry import Geometry

WINDOWS_S = (
    0.01,
    0.02,
    0.035,
    0.05,
    0.08,
    0.11,
)  # over which I-VT takes a velocity, besides from one sample to the next
VELOCITIES_DEG_S = (8, 12, 16, 20, 25, 30, 40, 50, 70)
DISPERSIONS_DEG = (0.75, 1.5, 3.0)
SHORTEST_S = (0.03, 0.06, 0.09)

logging.getLogger("remodnav").setLevel(logging.ERROR)


def ivt(recording: Recording) -> Iterator[np.ndarray]:
    points_deg, rate_hz = _degrees(recording), recording.rate_hz
    windows = sorted({_odd(window_s * rate_hz) for window_s in WINDOWS_S})
    smoothed = [savgol_filter(points_deg, n, 1, deriv=1, delta=1 / rate_hz, axis=0, mode="nearest") for n in windows]
    for velocities in [pos2vel(points_deg, rate_hz, "preceding"), *smoothed]:
        for most_deg_s in VELOCITIES_DEG_S:
            yield from _by_length(recording, pm.events.ivt(velocities, None, 1, most_deg_s))


def idt(recording: Recording) -> Iterator[np.ndarray]:
    points_deg, fewest = _degrees(recording), max(round(SHORTEST_S[0] * recording.rate_hz), 2)
    for most_deg in DISPERSIONS_DEG:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of windows with no gaze
            found = pm.events.idt(points_deg, None, fewest, most_deg)
        yield from _by_length(recording, found)


def remodnav(recording: Recording) -> Iterator[np.ndarray]:
    yield numbered(np.isin(remodnav_labels(recording), ["FIXA", "PURS"]))


def remodnav_labels(recording: Recording) -> np.ndarray:
    """With its defaults, except that it refuses a window or a saccade of too few samples."""
    samples, rate_hz = recording.samples, recording.rate_hz
    deg_per_px = 1 / Geometry(recording.screen).px_per_deg[0]
    classifier = EyegazeClassifier(deg_per_px, rate_hz, min_saccade_duration=max(0.01, 1.01 / rate_hz))
    points = np.rec.fromarrays([samples.x_px.copy(), samples.y_px.copy()], names="x,y")
    labels = np.full(len(samples), "", "U4")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for event in classifier(classifier.preproc(points, savgol_length=(_odd(0.019 * rate_hz) + 0.5) / rate_hz)):
            labels[round(event["start_time"] * rate_hz) : round(event["end_time"] * rate_hz)] = event["label"]
    return labels


def i2mc(recording: Recording) -> Iterator[np.ndarray]:
    """With its defaults, except for the downsampling, whose steps must divide the rate and leave enough samples."""
    samples, rate_hz = recording.samples, recording.rate_hz
    whole_hz = 10 * round(rate_hz / 10)
    width_px, height_px = recording.screen.size_px
    options = {"xres": width_px, "yres": height_px, "freq": whole_hz, "missingx": -width_px, "missingy": -height_px}
    if rate_hz < 250:
        options |= {"downsamples": [2, 5] if rate_hz > 100 else [2], "downsampFilter": False}
    gaze = {"time": 1000 * samples.time_s, "average_X": samples.x_px, "average_Y": samples.y_px}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = I2MC.I2MC(gaze, options, logging=False)[0]
    yield _numbers(len(samples), np.c_[found["start"], found["end"]] if found else [])


PEERS: dict[str, Callable[[Recording], Iterator[np.ndarray]]] = {
    "I-VT": ivt,
    "I-DT": idt,
    "REMoDNaV": remodnav,
    "I2MC": i2mc,
}


def _degrees(recording: Recording) -> np.ndarray:
    screen, points_px = recording.screen, np.c_[recording.samples.x_px, recording.samples.y_px]
    return pix2deg(points_px, screen.size_px, np.divide(screen.size_mm, 10), screen.distance_mm / 10, "upper left")


def _odd(samples: float) -> int:
    return max(2 * math.floor(samples / 2) + 1, 3)


def _by_length(recording: Recording, found: pm.Events) -> Iterator[np.ndarray]:
    """For each least duration, the fixations that last as long."""
    spans = found.frame.select("onset", "offset").to_numpy()
    for shortest_s in SHORTEST_S:
        yield _numbers(len(recording.samples), spans[np.diff(spans)[:, 0] + 1 >= shortest_s * recording.rate_hz])


def _numbers(count: int, spans: np.ndarray) -> np.ndarray:
    """From the first and last sample of each fixation."""
    numbers = np.zeros(count, np.int32)
    for number, (first, last) in enumerate(spans, 1):
        numbers[int(first) : int(last) + 1] = number
    return numbers
