"""Two eyes give one position, which doesn't jump when an eye comes or goes."""

import math

import numpy as np
import pytest
from support.detector_gaze import PRESETS, detect, looking, only

from streamgaze import open_recording
from streamgaze.data import Samples
from streamgaze.events import Blink, Fixation, Saccade, SaccadeStarted

TIME_S = np.arange(240) / 120


def two_eyes(left_lost=slice(0), right_lost=slice(0), **settings):
    left, right, y = np.full(240, 0.4 * 1920), np.full(240, 0.6 * 1920), np.full(240, 540.0)
    left[left_lost], right[right_lost] = np.nan, np.nan
    return detect(TIME_S, left, y, right, y, **settings)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(
    "lost", [slice(120, None), slice(60, 180), slice(10, None, 2)], ids=["gone", "back", "flicker"]
)
@pytest.mark.parametrize("eye", ["left_lost", "right_lost"])
def test_an_eye_that_drops_out_moves_nothing(eye, lost, preset):
    events = two_eyes(**{eye: lost}, preset=preset)
    assert [(f.time_s, f.x_px, f.y_px) for f in only(Fixation, events)] == [(0, 960, 540)]
    assert not only(Saccade, events) + only(Blink, events)


@pytest.mark.parametrize("right_lost", [slice(0), slice(120, None)], ids=["joins", "takes over"])
def test_an_eye_first_seen_late_makes_no_saccade(right_lost):
    events = two_eyes(slice(120), right_lost)
    assert not only(Saccade, events) + only(SaccadeStarted, events)
    assert [f.x_px for f in only(Fixation, events)] == [1152, 960 if right_lost == slice(0) else 768]


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("rate_hz", [60, 1000])
@pytest.mark.parametrize("then_lost", [False, True], ids=["both", "one"])
def test_a_wrong_sample_as_an_eye_returns_displaces_nothing(preset, rate_hz, then_lost):
    time_s, x, y = looking([(-8, 0), (0, 0), (8, 0)], rate_hz, each_s=1)
    left, right, back = x - 15, x + 15, round(0.7 * rate_hz)
    left[rate_hz // 2 : back], right[rate_hz // 2 : back - 1] = np.nan, np.nan
    left[back] += 550
    if then_lost:
        left[back + 1 :] = np.nan
    found = [f.x_px for f in only(Fixation, detect(time_s, left, y, right, y, preset=preset))]
    assert found == pytest.approx(x[[0, 0, rate_hz, -1]], abs=8 if then_lost else 0.01)


def test_eyes_that_take_turns_still_show_where_gaze_goes():
    time_s, x, y = looking([(-8, 0), (0, 0), (8, 0)], 120, each_s=1)
    left, right = x - 15, x + 15
    left[::2], right[1::2] = np.nan, np.nan
    assert [f.x_px for f in only(Fixation, detect(time_s, left, y, right, y))] == pytest.approx(x[::120], abs=2)


@pytest.mark.parametrize("preset", PRESETS)
def test_real_binocular_fixations_lie_at_the_mean_of_the_eyes(shared_data, preset):
    errors_px = []
    for samples in open_recording(shared_data / "exports/eyelink_asc/mne_bino.asc").items():
        if isinstance(samples, Samples):
            left, right = np.c_[samples.x_px, samples.y_px], np.c_[samples.right_x_px, samples.right_y_px]
            for f in only(Fixation, detect(samples.time_s, *left.T, *right.T, preset=preset)):
                rows = (samples.time_s >= f.time_s) & (samples.time_s < f.time_s + f.duration_s)
                errors_px.append(math.dist((left + right)[rows].mean(0) / 2, (f.x_px, f.y_px)))
    assert np.isfinite(errors_px).sum() > 50 and np.nanmax(errors_px) < 1


def test_a_late_eye_soon_counts_in_the_position():
    time_s, y = np.arange(480) / 120, np.full(480, 540.0)
    left = np.where(time_s < 3, 500.0, 900.0)
    right = np.where(time_s < 1, np.nan, left + 40)
    assert only(Fixation, detect(time_s, left, y, right, y))[-1].x_px == 920


def test_a_saccade_still_shows_with_one_eye_left():
    left, y = np.where(TIME_S < 1.5, 500.0, 900.0), np.full(240, 540.0)
    right = np.where(TIME_S < 1, left + 40, np.nan)
    assert [f.x_px for f in only(Fixation, detect(TIME_S, left, y, right, y))] == [520, 920]


@pytest.mark.parametrize(
    ("eye", "expected"), [("left", (768, 1.0)), ("right", (1152, 2.0)), ("both", (960, 1.0)), ("average", (960, 2.0))]
)
def test_the_eye_setting_chooses(eye, expected):
    (fixation,) = only(Fixation, two_eyes(slice(120, None), eye=eye))
    assert (fixation.x_px, fixation.duration_s) == pytest.approx(expected)


def test_a_tracker_with_one_position_serves_any_eye_setting():
    assert len(only(Fixation, detect(TIME_S, np.full(240, 500.0), np.full(240, 500.0), eye="right"))) == 1
