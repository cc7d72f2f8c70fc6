import subprocess
import sys
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest

from streamgaze import Engine, Study
from streamgaze.events import Fixation
from streamgaze.settings.study import StudySettings
from streamgaze_drivers.simulator import AOIS, SCREEN, SKILLS, STRATEGIES, Solver, stimulus_svg
from streamgaze_drivers.simulator.task import PX_PER_DEG

GROUPS = {aoi.name: aoi.group for aoi in AOIS}


def toggle_share(fixations):
    return np.mean([a != b for a, b in pairwise(GROUPS[f.aoi] for f in fixations if f.aoi)])


def test_a_seed_gives_the_same_trial_whatever_else_was_asked():
    solver = Solver(5)
    solver.trial(1)
    assert solver.trial(2) == Solver(5).trial(2) != Solver(6).trial(2)
    np.testing.assert_array_equal(solver.trial(2).gaze().x_px, Solver(5).trial(2).gaze().x_px)


@pytest.mark.parametrize("rate_hz", [60, 300, 1200])
def test_the_engine_finds_the_true_fixations_at_any_rate(rate_hz):
    trial = Solver(3, "elimination", "novice").trial()
    gaze, engine = trial.gaze(rate_hz), Engine(Study(settings=StudySettings(screen=SCREEN), aois=AOIS))
    engine.start_trial(0.0)
    events = engine.push(gaze.time_s, gaze.x_px, gaze.y_px) + engine.finish()
    found = [event for event in events if isinstance(event, Fixation)]
    hits = [any(f.aoi == true.aoi and abs(f.time_s - true.onset_s) < 0.04 for f in found) for true in trial.fixations]
    assert np.mean(hits) > 0.85 and len(found) == pytest.approx(len(hits), rel=0.1)


def test_saccades_follow_the_main_sequence_and_blinks_lose_gaze():
    trial = Solver(1, "elimination", "novice").trial()
    gaze = trial.gaze(200)
    speed_deg_s = np.hypot(np.diff(gaze.x_px), np.diff(gaze.y_px)) * 200 / PX_PER_DEG
    sizes_deg, peaks = [], []
    for a, b in pairwise(trial.fixations):
        between = speed_deg_s[(gaze.time_s[1:] > a.onset_s + a.duration_s) & (gaze.time_s[1:] < b.onset_s)]
        assert np.isnan(between).any() == a.blink_after
        if not a.blink_after:
            sizes_deg.append(np.hypot(b.x_px - a.x_px, b.y_px - a.y_px) / PX_PER_DEG)
            peaks.append(between.max())
    assert any(fixation.blink_after for fixation in trial.fixations)
    assert np.corrcoef(sizes_deg, peaks)[0, 1] > 0.9 and 400 < max(peaks) < 700


def test_strategy_shows_in_toggles_and_skill_is_no_giveaway():
    kinds = [(strategy, skill) for strategy in STRATEGIES for skill in SKILLS]
    trials = [[Solver(100 * n + seed, *kind).trial() for seed in range(50)] for n, kind in enumerate(kinds)]
    toggles = [np.mean([toggle_share(trial.fixations) for trial in group]) for group in trials]
    assert max(toggles[:2]) < 0.2 and min(toggles[2:]) > 0.35
    experts, novices = trials[0] + trials[2], trials[1] + trials[3]
    short, long = ([np.mean([f.duration_s for f in t.fixations]) for t in group] for group in (experts, novices))
    assert 0.65 < np.mean(np.less.outer(short, long)) < 0.9
    assert 0.95 > np.mean([t.correct for t in experts]) > np.mean([t.correct for t in novices]) > 0.3


def test_a_solver_can_change_strategy_at_a_given_time():
    fixations = Solver(2).trial(change_at_s=40).fixations
    before, after = ([f for f in fixations if (f.onset_s > 40) == late] for late in (False, True))
    assert toggle_share(before) < 0.2 < 0.3 < toggle_share(after)


def test_the_picture_has_a_box_on_every_aoi():
    boxes = ElementTree.fromstring(stimulus_svg()).iterfind(".//{*}rect[@rx]")
    assert [(float(box.get("x")), float(box.get("y"))) for box in boxes] == [(aoi.x_px, aoi.y_px) for aoi in AOIS]


def test_drivers_load_none_of_the_heavy_libraries():
    drivers = "tobii, eyelink, gazepoint, pupil, eyetribe, simulator"
    script = f"import sys; from streamgaze_drivers import {drivers}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numba", "sklearn", "polars", "scipy"} & {*loaded}
