"""Small tables of made-up gaze, as a lab's files might hold them."""

import warnings

import numpy as np
from support.scripted import POINTS, study

import streamgaze as sg

SAMPLES = "participant,trial,stimulus,time_ms,x_px,y_px\n"
FIXATIONS = "participant,trial,stimulus,onset_ms,duration_ms,x_px,y_px\n"
_noise = np.random.default_rng(0)


def sample_rows(before, start_s=0.0, places="abababab", lost=0.0):
    """Half a second on each place, at 60 Hz, with this share of each stay lost."""
    rows = []
    for n in range(30 * len(places)):
        x, y = _noise.normal(POINTS[places[n // 30]], 1)
        point = "," if n % 30 < 30 * lost else f"{x:.1f},{y:.1f}"
        rows.append(f"{before},{1000 * (start_s + n / 60):.1f},{point}\n")
    return "".join(rows)


def fixation_rows(before, start_s=0.0, places="abababab"):
    points = (_noise.normal(POINTS[place], 3) for place in places)
    return "".join(f"{before},{1000 * start_s + 500 * n:.0f},450,{x:.1f},{y:.1f}\n" for n, (x, y) in enumerate(points))


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def analysed(data, a_study=None, **options):
    """The analysis, and its warnings."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = sg.analyze(data, a_study or study(), **options)
    return result, result.warnings


def keys(result):
    return result["trials"].select("participant", "session", "trial").rows()
