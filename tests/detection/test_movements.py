"""Fixations and saccades of simulated gaze whose truth is known."""

import numpy as np
import pytest
from pytest import approx
from support.detector_gaze import GEOMETRY, PRESETS, PX_PER_DEG, SCREEN, detect, looking, new_detector, only

from streamgaze.data import Samples
from streamgaze.detection.geometry import Geometry
from streamgaze.errors import StudyError
from streamgaze.events import Fixation, FixationStarted, Saccade
from streamgaze.settings.detector import DetectorSettings
from streamgaze.settings.screen import Screen
from streamgaze.study import Study

THREE = [(-10, 0), (0, 0), (10, 0)]


def test_the_onset_is_when_gaze_landed_and_not_when_that_became_known():
    events = detect(*looking([(-10, 0), (0, 0)], 100, each_s=1.0))
    started, fixation = only(FixationStarted, events)[1], only(Fixation, events)[1]
    assert started.time_s == fixation.time_s == 1.0
    assert 1.0 < started.detected_s <= 1.06
    assert (fixation.x_px, fixation.y_px) == (960, 540)


@pytest.mark.parametrize("move_s", [0, 0.04], ids=["jumps", "saccades"])
@pytest.mark.parametrize("noise_deg", [0, 0.02, 0.05])
@pytest.mark.parametrize("rate_hz", [30, 60, 120, 600, 1200, 2000])
def test_the_defaults_find_three_fixations_and_their_edges_at_any_rate(rate_hz, noise_deg, move_s):
    fixations = only(Fixation, detect(*looking(THREE, rate_hz, noise_deg=noise_deg, move_s=move_s)))
    onsets_s, slack_s = np.arange(3) * (0.4 + move_s), max(2 / rate_hz, 0.02) + 1e-9
    assert [f.time_s for f in fixations] == approx(onsets_s, abs=slack_s)
    assert [f.time_s + f.duration_s for f in fixations] == approx(onsets_s + 0.4, abs=slack_s)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("rate_hz", [30, 120, 2000])
def test_every_preset_finds_clean_fixations_where_they_are(preset, rate_hz):
    fixations = only(Fixation, detect(*looking(THREE, rate_hz, move_s=0.04), preset=preset))
    np.testing.assert_allclose([GEOMETRY.to_deg(f.x_px, f.y_px) for f in fixations], THREE, atol=0.05)


@pytest.mark.parametrize("rate_hz", [30, 60, 300, 2000])
def test_heavy_noise_needs_no_tuning(rate_hz):
    fixations = only(Fixation, detect(*looking(THREE * 10, rate_hz, noise_deg=0.6, move_s=0.04)))
    assert len(fixations) == approx(30, abs=5)
    assert sum(f.duration_s for f in fixations) > 10


def test_a_small_saccade_splits_a_fixation_only_where_the_noise_lets_it_show():
    def count(noise_deg):
        return len(only(Fixation, detect(*looking([(0, 0), (0.3, 0)], 1000, noise_deg=noise_deg, move_s=0.015))))

    assert (count(0.02), count(0.4)) == (2, 1)


def test_a_fast_steady_sweep_is_not_mistaken_for_noise():
    time_s = np.arange(600) / 500
    x_px = [GEOMETRY.to_px(deg, 0)[0] for deg in -30 + 60 * (time_s - 0.2).clip(0)]
    (fixation,) = only(Fixation, detect(time_s, np.array(x_px), np.full(600, 540.0)))
    assert fixation.duration_s == approx(0.2, abs=0.02)


@pytest.mark.parametrize(("to_deg", "direction_deg"), [((8, 0), 0), ((0, -8), 90), ((-8, 0), 180), ((0, 8), 270)])
def test_a_saccade_has_its_amplitude_direction_and_peak_velocity(to_deg, direction_deg):
    events = detect(*looking([(0, 0), to_deg], 500, move_s=0.04))
    (saccade,), (before, after) = only(Saccade, events), only(Fixation, events)
    assert saccade.amplitude_deg == approx(8, abs=0.05)
    assert saccade.direction_deg == approx(direction_deg, abs=0.1)
    assert saccade.peak_velocity_deg_s == approx(8 / 0.04 * np.pi / 2, rel=0.05)
    assert (saccade.time_s, saccade.time_s + saccade.duration_s) == approx((before.duration_s, after.time_s))


def test_a_fixation_has_the_mean_pupil_of_the_samples_that_have_one():
    time_s, x, y = looking(THREE, 100)
    pupil = np.repeat([3.0, 4.0, np.nan], 40)
    pupil[[5, 6, 50, 51]] = np.nan, 0, -1, np.inf
    assert [f.pupil for f in only(Fixation, detect(time_s, x, y, None, None, pupil))] == [3.0, 4.0, None]


def test_the_trackers_eye_distance_scales_angles_and_moving_the_head_is_no_saccade():
    time_s, x, y = looking([(0, 0), (4, 0)], 250, move_s=0.03)
    (saccade,) = only(Saccade, detect(time_s, x, y, None, None, None, np.full(len(x), 300.0)))
    assert saccade.amplitude_deg == approx(np.degrees(np.arctan(2 * np.tan(np.radians(4)))), abs=0.05)
    leaning = np.where(time_s < 0.6, 700.0, 500.0)
    assert len(only(Fixation, detect(time_s, x, y, None, None, None, leaning))) == 2


def test_a_scene_camera_measures_angles_by_its_field_of_view():
    camera = Screen((1600, 1200), field_of_view_deg=(100, 80))
    assert Geometry(camera).to_deg(1600, 0) == approx((50, -40))
    x = np.repeat([Geometry(camera).to_px(deg, 0)[0] for deg in (-30, 45)], 100)
    events = detect(np.arange(200) / 200, x, np.full(200, 600.0), screen=camera)
    assert [s.amplitude_deg for s in only(Saccade, events)] == approx([75])


def test_the_presets_differ_in_merging_and_in_the_shortest_fixation():
    hop, brief = looking([(0, 0), (0.45, 0)], 100), looking(THREE, 300, each_s=0.09)
    assert [len(only(Fixation, detect(*hop, preset=preset, window_s=0.01))) for preset in ("tobii", "fixed")] == [1, 2]
    assert [len(only(Fixation, detect(*brief, preset=preset))) for preset in ("tobii", "fixed")] == [3, 0]


def test_a_study_file_overrides_settings_of_a_preset_and_refuses_wrong_ones(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text('[detector]\npreset = "tobii"\nthreshold_deg_s = 100\n')
    assert Study.load(path).settings.detector.resolved() == DetectorSettings("tobii").resolved() | {
        "threshold_deg_s": 100
    }
    path.write_text("[detector]\nmin_duration_s = 60\n")
    with pytest.raises(StudyError, match="min_duration_s"):
        Study.load(path)


def test_current_is_the_fixation_whose_start_was_told():
    detector, samples = new_detector(), Samples(*looking(THREE, 100))
    _, row = detector.push(samples, 0, 0.42)
    assert (row, detector.current()) == (42, None)
    detector.push(samples, row, 0.6)
    assert (detector.current().time_s, detector.current().duration_s) == approx((0.4, 0.2))
    assert detector.latest() == (0.59, 960, 540)


def test_an_endless_fixation_outlasts_the_buffers():
    (fixation,) = only(Fixation, detect(*looking([(0, 0)], 2000, each_s=60, noise_deg=0.05)))
    assert (fixation.duration_s, fixation.x_px) == approx((60, SCREEN.size_px[0] / 2), abs=0.001 * PX_PER_DEG)
