"""Two eyes give one position, which doesn't jump when an eye comes or goes."""

import numpy as np
import pytest
from support.detector_gaze import PRESETS, detect, only

from streamgaze.events import Blink, Fixation, Saccade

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
    assert len(only(Fixation, two_eyes(slice(120), right_lost))) == 1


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
