"""Smooth pursuit, and saccades in flight, in simulated gaze whose truth is known."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from support.detector_gaze import PRESETS, PX_PER_DEG, detect, gliding, looking, only

from streamgaze.detection.detector import PursuitLeg
from streamgaze.events import Fixation, FixationStarted, Pursuit, PursuitStarted, Saccade, SaccadeStarted
from streamgaze.settings.screen import Screen


def rest_glide_rest(deg_s, rate_hz, noise_deg=0.0):
    return gliding([(0, -4, 0), (1.5, -4, 0), (1.5 + 8 / deg_s, 4, 0), (3 + 8 / deg_s, 4, 0)], rate_hz, noise_deg)


@pytest.mark.parametrize("deg_s", [2, 5, 12, 25])
@pytest.mark.parametrize(("rate_hz", "noise_deg"), [(30, 0), (60, 0), (120, 0.1), (500, 0.02), (2000, 0.02)])
def test_a_glide_between_two_rests_is_a_pursuit_between_two_fixations(deg_s, rate_hz, noise_deg):
    events = detect(*rest_glide_rest(deg_s, rate_hz, noise_deg))
    (pursuit,), slack_s = only(Pursuit, events), 0.1 + 0.6 / deg_s
    assert [(f.x_px - 960) / PX_PER_DEG for f in only(Fixation, events)] == approx([-4, 4], abs=0.1)
    assert (pursuit.time_s, pursuit.time_s + pursuit.duration_s) == approx((1.5, 1.5 + 8 / deg_s), abs=slack_s)
    assert pursuit.velocity_deg_s == approx(deg_s, rel=0.1)
    assert pursuit.start_x_px < 960 < pursuit.end_x_px


def test_a_pursuit_is_told_while_it_runs_and_its_legs_cover_it_exactly():
    events = detect(*gliding([(0, 0, 8), (4, 0, -8)], 250, 0.02))
    (started,), (pursuit,), legs = only(PursuitStarted, events), only(Pursuit, events), only(PursuitLeg, events)
    assert (started.time_s, started.direction_deg) == (only(FixationStarted, events)[0].time_s, approx(90, abs=3))
    assert started.detected_s < 0.8 and not only(Fixation, events)
    edges_s = [pursuit.time_s, *(leg.time_s + leg.duration_s for leg in legs)]
    assert edges_s == approx([*(leg.time_s for leg in legs), pursuit.time_s + pursuit.duration_s])
    assert max(leg.detected_s - leg.time_s for leg in legs if leg.time_s > 1) < 0.35


def test_a_circle_is_one_pursuit_with_the_velocity_along_its_path():
    time_s = np.arange(6000) / 1000
    x, y = 960 + 4 * PX_PER_DEG * np.cos(2 * time_s), 540 + 4 * PX_PER_DEG * np.sin(2 * time_s)
    (pursuit,) = only(Pursuit, detect(time_s, x, y))
    assert (pursuit.duration_s, pursuit.velocity_deg_s) == approx((6, 8), rel=0.03)


def test_a_saccade_between_two_pursuits_is_reported():
    events = detect(*gliding([(0, -8, 0), (1, -3, 0), (1.03, 0, 0), (2, 5, 0)], 500, 0.01))
    assert (len(only(Pursuit, events)), len(only(SaccadeStarted, events))) == (2, 1)
    assert [saccade.amplitude_deg for saccade in only(Saccade, events)] == approx([3], abs=0.5)


def test_a_creep_too_slow_for_a_pursuit_makes_no_fixation_of_endless_extent():
    fixations = only(Fixation, detect(*gliding([(0, -4, 0), (80, 4, 0)], 60, 0.02)))
    assert sum(f.duration_s for f in fixations) == approx(80)
    assert max(f.duration_s for f in fixations) * 0.1 < 2.2


def test_a_jump_that_is_merged_into_a_fixation_is_no_pursuit():
    events = detect(*looking([(0, 0), (1.5, 0)] * 3, 120, each_s=0.5, noise_deg=0.05), merge_deg=3, noise_factor=0)
    assert (len(only(Fixation, events)), only(Pursuit, events)) == (1, [])


@pytest.mark.parametrize("settings", [{"preset": "tobii"}, {"preset": "fixed"}, {"pursuit_deg": 0}], ids=str)
def test_without_pursuit_all_slow_gaze_is_one_fixation(settings):
    events = detect(*rest_glide_rest(3, 500), **settings)
    assert (len(only(Fixation, events)), only(Pursuit, events)) == (1, [])


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(("rate_hz", "noise_deg"), [(60, 0.1), (120, 0.05), (500, 0.02), (1200, 0.1), (2000, 0.01)])
def test_each_saccade_is_told_once_in_flight_with_its_direction(preset, rate_hz, noise_deg):
    corners = [(0, 0), (8, 0), (8, -8), (0, -8), (0, 0)]
    told = only(SaccadeStarted, detect(*looking(corners, rate_hz, noise_deg=noise_deg, move_s=0.05), preset=preset))
    onsets_s = 0.4 + 0.45 * np.arange(4)
    assert [event.time_s for event in told] == approx(onsets_s, abs=0.008 + 1 / rate_hz)
    waits_s = np.array([event.detected_s for event in told]) - onsets_s
    assert np.all((waits_s > 0) & (waits_s < 0.011 + 2 / rate_hz))
    turns_deg = np.array([event.direction_deg for event in told]) - [0, 90, 180, 270]
    assert np.all(np.cos(np.radians(turns_deg)) > 0.9)
    assert (told[0].x_px, told[0].y_px) == approx((960, 540), abs=0.5 * PX_PER_DEG)


@pytest.mark.parametrize("samples", [1, 2, 5])
def test_a_spike_is_no_saccade_in_flight(samples):
    time_s, x, y = looking([(0, 0)], 500, noise_deg=0.02)
    x[100 : 100 + samples] += 50
    assert not only(SaccadeStarted, detect(time_s, x, y))


def test_gaze_that_returns_elsewhere_after_a_blink_is_no_saccade_in_flight():
    time_s, x, y = looking([(0, 0), (8, 0)], 500, noise_deg=0.02, move_s=0.05)
    x[160:210] = np.nan
    assert not only(SaccadeStarted, detect(time_s, x, y))


def test_a_target_that_swings_is_followed_between_catch_up_saccades():
    time_s = np.arange(5000) / 500
    lag_deg = 0.5 * np.sign(np.cos(2.5 * (time_s // 0.4 * 0.4 + 0.2))) * (time_s % 0.4 / 0.4)
    x = 960 + PX_PER_DEG * (10 * np.sin(2.5 * time_s) - lag_deg)
    assert sum(pursuit.duration_s for pursuit in only(Pursuit, detect(time_s, x, np.full(5000, 540.0)))) > 8


def test_reading_on_a_tracker_that_smooths_its_output_is_seldom_called_pursuit(shared_data):
    table = pl.read_csv(shared_data / "groups/code_raw/samples.csv.gz").filter(pl.col("trial") <= 2)
    screen, events = Screen((1920, 1200), (480, 300), 670), []
    for trial in table.partition_by("participant", "trial"):
        events += detect(trial["time_ms"].to_numpy() / 1000, *trial.select("x_px", "y_px").to_numpy().T, screen=screen)
    followed_s, fixated_s = (sum(event.duration_s for event in only(kind, events)) for kind in (Pursuit, Fixation))
    assert followed_s < 0.2 * fixated_s
