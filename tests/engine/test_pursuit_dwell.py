"""Time spent following counts in the AOI that gaze is in at each moment."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from support.detector_gaze import wandering
from support.scripted import BOXES, SCREEN_TOML, one_trial, only, study

import streamgaze as sg
from streamgaze import Engine, commands
from streamgaze import events as ev
from streamgaze.data import Samples
from streamgaze.settings.aois import Aoi

# The boxes a, b and c run from x = 100, 700 and 1300 px for 400 px.
SWEEP = [(0, 300), (1, 300), (5, 1500), (6, 1500)]


def sweep(corners=SWEEP, rate_hz=120):
    time_s = np.arange(round(corners[-1][0] * rate_hz)) / rate_hz
    noise_px = np.random.default_rng(0).normal(0, 0.5, (2, len(time_s)))
    return np.column_stack([time_s, np.interp(time_s, *zip(*corners, strict=True)) + noise_px[0], 300 + noise_px[1]])


def test_a_glide_gives_dwell_to_each_aoi_on_its_way_and_they_enter_the_sequence():
    events = one_trial(study(), sweep())
    (result,), (pursuit,) = only(events, ev.TrialResult), only(events, ev.Pursuit)
    assert [result.aois[name].dwell_s for name in "abc"] == approx([5 / 3, 4 / 3, 5 / 3], abs=0.06)
    assert [result.aois[name].pursuit_s for name in "abc"] == approx([2 / 3, 4 / 3, 2 / 3], abs=0.08)
    assert [(result.aois[name].fixations, result.aois[name].visits) for name in "abc"] == [(1, 1), (0, 1), (1, 1)]
    assert (result.aois["a"].mean_duration_s, result.aois["b"].mean_duration_s) == (approx(1, abs=0.08), None)
    assert [(event.from_aoi, event.to_aoi) for event in only(events, ev.Transition)] == [("a", "b"), ("b", "c")]
    assert [event.aoi for event in only(events, ev.Followed)] == ["a", None, "b", None, "c"]
    assert (result.scan.fixations, result.scan.followed, pursuit.trial) == (2, 5, "1")
    entered = only(events, ev.AoiEntered)[1]
    assert (entered.aoi, entered.time_s) == ("b", approx(7 / 3, abs=0.05)) and entered.detected_s < 2.5


def test_an_aoi_that_is_followed_round_a_corner_gets_all_the_dwell():
    path = [(0, 300, 300), (2, 900, 300), (4, 900, 900)]
    frames = [Aoi("ball", x - 30, y - 30, 60, 60, time_s=time_s) for time_s, x, y in path]
    time_s, (times_s, xs, ys) = np.arange(1000) / 250, zip(*path, strict=True)
    rows = np.column_stack([time_s, np.interp(time_s, times_s, xs), np.interp(time_s, times_s, ys)])
    (result,) = only(one_trial(study(frames), rows), ev.TrialResult)
    assert (result.aois["ball"].dwell_s, result.aois["ball"].visits) == (approx(4, abs=0.05), 1)


@pytest.mark.parametrize("total", [False, True])
def test_a_dwell_fires_while_the_pursuit_runs(total):
    rules = {"t": {"when": {"dwell": "b", "after_s": 1, "total": total}}, "u": {"when": {"unseen": "b", "after_s": 3}}}
    (trigger,) = only(one_trial(study(triggers=rules), sweep()), ev.Trigger)
    assert (trigger.name, trigger.time_s) == ("t", approx(10 / 3, abs=0.08))


@pytest.mark.parametrize("in_trial", [False, True])
def test_the_task_sees_where_a_pursuit_is_and_for_how_long(in_trial):
    engine = Engine(study())
    if in_trial:
        engine.start_trial(0.0)
    engine.push(*sweep()[:400].T)
    assert (engine.fixating().aoi, engine.fixating().duration_s) == ("b", approx(1, abs=0.06))
    if in_trial:
        progress = engine.progress()
        assert (progress.aoi, progress.dwell_in_progress_s) == ("b", approx(1, abs=0.06))
        assert progress.so_far.aois["b"].dwell_s == approx(0.93, abs=0.1)


@given(st.floats(1.2, 3), st.floats(3.2, 4.9), st.floats(0, 0.1))
def test_late_markers_in_a_pursuit_give_the_same_results(start_s, end_s, late_s):
    rows, moved = sweep(), [Aoi("b", 1000, 100, 300, 400)]
    markers = [commands.StartTrial(start_s, "1"), commands.SetAois(3.1, moved), commands.StartTrial(end_s, "2")]

    def played(late_s):
        kept = []
        engine, events, first = Engine(study(), kept.append), [], 0
        for marker in markers:
            stop = np.searchsorted(rows[:, 0], marker.time_s + late_s)
            events += engine.push(*rows[first:stop].T) + engine.feed(marker)
            first = stop
        events += engine.push(*rows[first:].T) + engine.finish()
        return [(result.aois, result.scan) for result in only(events, ev.TrialResult)], [t.looks for t in kept]

    assert played(late_s) == played(0)


def test_a_long_recording_without_trials_gives_the_same_events_at_once_and_in_pieces():
    time_s, x, y = wandering(1, 120, 0.03, seconds=150)
    x[17_800:] = np.nan
    whole, split = Engine(study([])), Engine(study([]))
    at_once = whole.push(time_s, x, y)
    in_pieces = [
        event for first in range(0, len(x), 100) for event in split.feed(Samples(time_s, x, y)[first : first + 100])
    ]
    for engine, events in ((whole, at_once), (split, in_pieces)):
        engine.start_trial(145.0)
        events += engine.finish()
    assert at_once == in_pieces and len(at_once) > 1000 and only(at_once, ev.Pursuit)


def test_analyze_has_tables_of_pursuits_and_of_what_was_followed():
    time_s, x, y = sweep().T
    result = sg.analyze(pl.DataFrame({"time_ms": 1000 * time_s, "x_px": x, "y_px": y}), study=study(BOXES))
    assert result["pursuits"]["duration_ms"].to_list() == approx([4000], abs=80)
    assert result["followed"]["aoi"].to_list() == ["a", None, "b", None, "c"]
    assert result["aoi_measures"]["pursuit_ms"].to_list() == approx([667, 1333, 667], abs=80)


def test_a_client_gets_the_same_movements_as_the_engine_gives(gaze_replay, tmp_path):
    rows, kinds = sweep([*SWEEP, (6.04, 900), (6.5, 900)]), (ev.SaccadeStarted, ev.PursuitStarted, ev.Pursuit)
    pl.DataFrame(rows * [1000, 1, 1], ["time_ms", "x_px", "y_px"]).write_csv(tmp_path / "sweep.csv")
    (tmp_path / "study.toml").write_text(SCREEN_TOML)
    with gaze_replay.service(tmp_path / "study.toml") as live:
        live.play(tmp_path / "sweep.csv", "--speed", 20)
        started, pursuit, saccade = only(list(live.events()), *kinds)
    expected = only(one_trial(study(), rows), *kinds)
    assert (started.direction_deg, saccade.direction_deg) == approx(
        (expected[0].direction_deg, expected[2].direction_deg)
    )
    assert pursuit.duration_s == approx(expected[1].duration_s)
