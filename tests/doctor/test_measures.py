"""Each fault of a stream is measured, and named with its cause."""

import numpy as np
import pytest
from support.tracker_runs import SCREEN

from streamgaze.data import Samples
from streamgaze.doctor import measures
from streamgaze.doctor.measures import CORNERS, Heard

CAPTURED_S = 100 + np.arange(3000) / 300
DELAY_S = 0.004 + np.random.default_rng(0).exponential(0.003, 3000)


def heard(point=(900, 500), time_s=CAPTURED_S, kept=slice(None), **columns):
    x_px, y_px = (np.full(3000, value, float) for value in point)
    return Heard(Samples(time_s, x_px, y_px, **columns)[kept], (CAPTURED_S + DELAY_S)[kept])


def timing(stream, claimed_hz=300):
    return {finding.topic: finding for finding in measures.check_timing(stream, claimed_hz, 10)}


def test_a_sound_stream_passes_with_its_true_figures():
    found = timing(heard())
    assert {finding.verdict for finding in found.values()} == {"ok"}
    assert found["Rate"].text.startswith("300.0 Hz") and "4.0 ms at least" in found["Clock offset"].text


@pytest.mark.parametrize(
    ("stream", "topic", "verdict", "words"),
    [
        (heard(kept=slice(None, None, 2)), "Rate", "warning", "150.0 Hz; the stream claims 300 Hz"),
        (heard(kept=slice(0)), "Rate", "problem", "0 samples came"),
        (heard(time_s=CAPTURED_S * np.nan), "Rate", "problem", "without stamps"),
        (heard(kept=np.r_[:1000, 1059:3000]), "Gaps", "warning", "1 in the stamps, the longest 200 ms"),
        (heard(kept=np.r_[:1000, 1001, 1000, 1002:3000]), "Gaps", "warning", "1 out of order"),
        (heard()._replace(lost=7), "Gaps", "warning", "7 samples lost"),
        (heard(kept=slice(1500)), "Gaps", "problem", "silent for 5.0 s"),
        (heard(time_s=CAPTURED_S + 3600), "Clock offset", "warning", "3599.996 s ahead"),
        (heard(time_s=CAPTURED_S - 0.5), "Clock offset", "warning", "0.504 s behind"),
        (heard(time_s=100 + (CAPTURED_S - 100) * 0.99), "Clock drift", "warning", "lose 60"),
        (heard(time_s=CAPTURED_S * 1000), "Clock drift", "problem", "aren't seconds"),
    ],
)
def test_a_fault_of_timing_is_measured(stream, topic, verdict, words):
    finding = timing(stream)[topic]
    assert finding.verdict == verdict and words in finding.text


@pytest.mark.parametrize(
    ("point", "verdict", "words"),
    [((900, 500), "ok", "100%"), ((0.4, 0.6), "problem", "normalized"), ((900 * 1920, 500), "problem", "Only 0%")],
)
def test_wrong_units_show_in_where_gaze_lies(point, verdict, words):
    [finding] = measures.check_units(heard(point), SCREEN)
    assert finding.verdict == verdict and words in finding.text


def test_each_eye_and_the_distance_are_reported():
    lost = np.full(3000, np.nan)
    stream = heard(right_x_px=lost, right_y_px=lost, distance_mm=np.full(3000, 800.0))
    assert "100% of the samples have gaze (left eye 100%, right eye 0%)" in measures.check_tracking(stream).text
    assert [finding.verdict for finding in measures.check_distance(stream, 600)] == ["warning"]
    assert measures.check_tracking(heard((np.nan, np.nan))).verdict == "problem"


@pytest.mark.parametrize(
    ("seen_at", "words"),
    [
        (lambda x, y: (0.04 + 0.95 * x, y - 0.05), None),
        (lambda x, y: (x, 1 - y), "Up and down"),
        (lambda x, y: (1 - x, y), "Left and right"),
        (lambda x, y: (y, x), "swapped"),
        (lambda x, y: (0.8 * x, 0.8 * y), "spans 80% of the width"),
        (lambda x, y: (x - 0.5, y - 0.5), "displaced"),
        (lambda x, y: (0.5, 0.5), "hardly moved"),
        (lambda x, y: (np.nan if x and y else x, y), "no gaze at the bottom right"),
    ],
)
def test_corners_that_come_out_wrong_name_the_cause(seen_at, words):
    looks = {name: heard(np.multiply(seen_at(*corner), SCREEN.size_px)) for name, corner in CORNERS.items()}
    finding = measures.check_corners(looks, SCREEN)
    assert finding.verdict == ("problem" if words else "ok") and (words or "top left") in finding.text
