"""Data quality, rolling and between two moments, and drift."""

import numpy as np
import pytest
from pytest import approx
from support.detector_gaze import PX_PER_DEG, detect, looking, new_detector, only, push_all

from streamgaze.commands import CheckDrift
from streamgaze.data import Samples
from streamgaze.events import Fixation, Quality
from streamgaze.settings.detector import QualitySettings


def test_quality_comes_twice_a_second_with_the_known_precision():
    qualities = only(Quality, detect(*looking([(0, 0)], 250, each_s=5, noise_deg=0.1)))
    assert [q.time_s for q in qualities] == approx(np.arange(1, 10) / 2)
    last = qualities[-1]
    assert (last.duration_s, last.samples, last.loss, last.rate_hz, last.off_screen) == approx((2, 500, 0, 250, 0))
    assert (last.rms_deg, last.sd_deg) == approx((0.2, 0.1 * 2**0.5), rel=0.1)


def test_saccades_are_not_counted_as_noise():
    last = only(Quality, detect(*looking([(-8, 0), (8, 0)] * 4, 250, noise_deg=0.05, move_s=0.05)))[-1]
    assert (last.rms_deg, last.sd_deg) == approx((0.1, 0.05 * 2**0.5), rel=0.15)


@pytest.mark.parametrize("flagged", [True, False], ids=["flagged", "absent"])
@pytest.mark.parametrize("rate_hz", [60, 1000])
def test_scattered_loss_is_measured(rate_hz, flagged):
    time_s, x, y = looking([(0, 0)], rate_hz, each_s=4.1, noise_deg=0.05)
    x[3::4] = np.nan
    rows = flagged | ~np.isnan(x)
    last = only(Quality, detect(time_s[rows], x[rows], y[rows]))[-1]
    assert (last.loss, last.rate_hz / rate_hz) == approx((0.25, 0.75), abs=0.02)


def test_blinks_on_a_noisy_slow_tracker_are_not_poor():
    time_s, x, y = looking([(-5, 0), (5, 3)] * 20, 60, noise_deg=0.5, move_s=0.04)
    x[(time_s - 0.05) % 2.5 < 0.35] = np.nan
    assert not any(quality.problem for quality in only(Quality, detect(time_s, x, y)))


@pytest.mark.parametrize(
    ("rate_hz", "noise_deg", "spoil", "problem"),
    [
        (60, 0.1, lambda t, x: np.where(t % 0.5 < 0.3, np.nan, x), "60% of the gaze was lost"),
        (60, 0.1, lambda t, x: x * np.nan, "no gaze"),
        (60, 0.1, lambda t, x: x + 1200, "100% of the gaze was off the screen"),
        (60, 1.5, lambda t, x: x, "noisy"),
        (10, 0.1, lambda t, x: x, "only 10 samples a second"),
    ],
)
def test_poor_data_says_why(rate_hz, noise_deg, spoil, problem):
    time_s, x, y = looking([(0, 0)], rate_hz, each_s=4.1, noise_deg=noise_deg)
    assert problem in only(Quality, detect(time_s, spoil(time_s + 1e-6, x), y))[-1].problem


def test_the_study_sets_what_is_poor():
    events = detect(
        *looking([(0, 0)], 60, each_s=6, noise_deg=0.2), quality=QualitySettings(window_s=4, max_rms_deg=0.2)
    )
    assert "noisy" in only(Quality, events)[-1].problem and only(Quality, events)[-1].duration_s == approx(4)


@pytest.mark.parametrize("rate_hz", [30, 2000])
@pytest.mark.parametrize("marker_s", [0.0, 1.05, 1.3, 3.0])
def test_totals_are_the_same_whether_a_marker_came_early_or_a_second_late(rate_hz, marker_s):
    time_s, x, y = looking([(0, 0), (5, 0)] * 6, rate_hz, noise_deg=0.1)
    x[(time_s > 1) & (time_s < 1.2)] = np.nan
    detector, samples = new_detector(), Samples(time_s, x, y)
    _, row = detector.push(samples, 0, marker_s)
    early = detector.totals_at(marker_s)
    detector.push(samples, row, marker_s + 1)
    assert detector.totals_at(marker_s) == early
    assert early.samples == row


def drifted(off_deg, **fixations):
    time_s, x, y = looking([(0, 0)], 120, each_s=1, noise_deg=0.05, **fixations)
    return Samples(time_s, x + off_deg * PX_PER_DEG, y)


def later_x_px(detector, samples):
    detector.finish()
    return only(Fixation, push_all(detector, samples) + detector.finish())[0].x_px


@pytest.mark.parametrize("correct", [False, True])
def test_accuracy_is_measured_and_drift_is_corrected_only_on_request(correct):
    detector, samples = new_detector(), drifted(1.0)
    push_all(detector, samples)
    checked = detector.check_drift(CheckDrift(1.0, 960, 540, correct=correct))
    assert (checked.accuracy_deg, checked.corrected, checked.problem) == (approx(1, abs=0.03), correct, None)
    assert later_x_px(detector, samples) == approx(960 + PX_PER_DEG * (not correct), abs=1)
    np.testing.assert_array_equal(samples.x_px, drifted(1.0).x_px)


def test_corrections_cannot_add_up_past_the_bound():
    detector = new_detector()
    for off_deg in (1.5, 3.0):
        detector.finish()
        push_all(detector, drifted(off_deg))
        checked = detector.check_drift(CheckDrift(1.0, 960, 540, correct=True))
    assert (checked.accuracy_deg, checked.corrected) == (approx(1.5, abs=0.05), False)
    assert "recalibrate" in checked.problem
    assert checked.correction_px == approx((-1.5 * PX_PER_DEG, 0), abs=1)


@pytest.mark.parametrize(
    ("points_deg", "command", "problem"),
    [
        ([(0, 0)] * 4, CheckDrift(9.0, 960, 540, correct=True), "too little gaze"),
        ([(-2, 0), (2, 0)] * 2, CheckDrift(1.0, 960, 540, correct=True), "did not rest"),
        ([(0, 0)] * 4, CheckDrift(1.0, np.nan, 540, correct=True), "not a position"),
    ],
)
def test_a_doubtful_check_corrects_nothing(points_deg, command, problem):
    detector = new_detector()
    push_all(detector, Samples(*looking(points_deg, 120, each_s=0.25)))
    checked = detector.check_drift(command)
    assert problem in checked.problem
    assert (checked.corrected, checked.correction_px) == (False, (0, 0))
