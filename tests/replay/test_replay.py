import json

import numpy as np
import polars as pl
import pytest
from support.scripted import SCREEN_TOML, gaze, only, study

from streamgaze import Engine, Study
from streamgaze import events as ev
from streamgaze.analysis.running import events_of
from streamgaze.commands import EndTrial, SetAois, SetParticipant, StartTrial
from streamgaze.data import Samples
from streamgaze.errors import FileFormatError
from streamgaze.fixtures import MATRICES
from streamgaze.formats.recording import open_recording
from streamgaze.plugins.saved_events import difference, save_events
from streamgaze.replay.faults import Faults
from streamgaze.replay.plan import Plan
from streamgaze.replay.timeline import between, chosen, laid_end_to_end, shifted
from streamgaze.settings.aois import Aoi
from streamgaze_drivers.simulator import Solver

STUDY, DRIFTING = MATRICES / "study.toml", MATRICES / "drifting.xdf"
KINDS = ev.Fixation, ev.Transition, ev.Score, ev.Trigger, ev.TrialResult


@pytest.fixture
def table(tmp_path):
    """Two participants with two short trials each, on a clock that restarts."""
    frames = []
    for seed in (1, 2):
        for trial in (1, 2):
            solved = Solver(seed, "elimination").trial(trial).gaze(60)
            columns = {"time_ms": 1000 * solved.time_s, "x_px": solved.x_px, "y_px": solved.y_px}
            frames.append(pl.DataFrame({"participant": f"name{seed}", "trial": trial} | columns).head(400))
    pl.concat(frames).write_csv(tmp_path / "samples.csv")
    return tmp_path / "samples.csv"


def played(**plan):
    plan = Plan(**plan)
    items = map(plan.faults.jumped, plan.timeline(open_recording(DRIFTING)))
    return np.concatenate([np.column_stack([s.time_s, s.x_px, s.y_px]) for s in items if isinstance(s, Samples)]).T


@pytest.mark.parametrize("name", ["constructive", "elimination", "drifting"])
def test_the_fixtures_give_their_saved_events(gaze_replay, name):
    for given in (None, STUDY):
        gaze_replay.assert_matches(
            gaze_replay.events(MATRICES / f"{name}.xdf", given), MATRICES / f"{name}.events.jsonl"
        )


def test_a_recording_replayed_over_lsl_gives_its_saved_events(gaze_replay):
    with gaze_replay.service(STUDY, trigger_lasts_s=float("inf")) as live:
        live.play(DRIFTING, "--speed", 20)
        events = list(live.events())
    gaze_replay.assert_matches(events, MATRICES / "drifting.events.jsonl")
    assert only(events_of(live.recording), *KINDS) == only(events, *KINDS)


@pytest.mark.not_on_wine
def test_a_table_over_lsl_gives_what_analyze_gives_under_other_names(gaze_replay, table):
    with gaze_replay.service(STUDY) as live:
        live.play(table, "--speed", 10)
        events = list(live.events())
    offline = list(events_of(table, Study.load(STUDY)))
    for kind, essence in [
        (ev.Fixation, lambda e: (e.trial, e.aoi, round(e.duration_s, 6), round(e.x_px, 6))),
        (ev.Score, lambda e: (e.model, e.label, [round(p, 6) for p in e.probabilities.values()])),
        (ev.ParticipantScore, lambda e: (e.model, e.n_trials, [round(p, 6) for p in e.probabilities.values()])),
    ]:
        assert [essence(e) for e in only(events, kind)] == [essence(e) for e in only(offline, kind)] != []
    assert [result.participant for result in only(events, ev.TrialResult)] == ["replay-1"] * 2 + ["replay-2"] * 2
    assert b"name1" not in live.recording.read_bytes()


@pytest.mark.not_on_wine
def test_a_disconnection_and_a_clock_jump_are_survived_over_lsl(gaze_replay):
    with gaze_replay.service(STUDY) as live:
        live.play(DRIFTING, "--speed", 5, "--end-s", 25, "--disconnect", 2, 6, "--clock-jump", 22, -3)
        events = list(live.events())
    assert "stalled" in [status.state for status in only(events, ev.Status)]
    assert len(only(events, ev.ClockJumped)) == 1
    assert [result.trial for result in only(events, ev.TrialResult)] == ["1", "2"]


def test_participants_trials_ranges_and_rounds_are_chosen(gaze_replay, table):
    def trials(**plan):
        results = only(gaze_replay.events(table, STUDY, **plan), ev.TrialResult)
        return [(result.participant, result.trial, round(result.time_s - result.start_s)) for result in results]

    assert trials(participants=["name2"]) == [("name2", "1", 7), ("name2", "2", 7)]
    assert trials(trials=["2"]) == [("name1", "2", 7), ("name2", "2", 7)]
    assert trials(start_s=10.3, end_s=15.3) == [("name1", "2", 3), ("name2", "1", 2)]
    assert trials(end_s=3, rounds=2) == [("name1", "1", 3)] * 2
    assert trials(trials=["9"], rounds=None) == []


def test_a_trial_whose_start_is_cut_off_gives_no_hint(gaze_replay):
    def hints(start_s):
        events = gaze_replay.events(MATRICES / "elimination.xdf", STUDY, trials=["1"], start_s=start_s)
        return len(only(events, ev.Trigger))

    assert (hints(0), hints(2)) == (1, 0)


def test_each_fault_does_what_it_says():
    time_s, x_px, _ = played()
    assert np.isnan(played(faults=Faults(dropouts=0.3))[1]).mean() == pytest.approx(0.32, abs=0.06)
    assert np.nanstd(played(faults=Faults(noise_px=9))[1] - x_px) == pytest.approx(9, rel=0.05)
    assert np.nanmax(abs(played(faults=Faults(drift_px_s=2))[1] - x_px - 2 * time_s)) < 1e-9
    assert np.std(played(faults=Faults(jitter_s=0.001))[0] - time_s) == pytest.approx(0.001, rel=0.05)
    assert np.diff(played(faults=Faults(rate_hz=30))[0]) == pytest.approx(1 / 30)
    assert np.diff(played(faults=Faults(clock_jump=(5, -60)))[0]).min() == pytest.approx(1 / 120 - 60)
    assert np.diff(played(faults=Faults(disconnection=(5, 2)))[0]).max() == pytest.approx(2, abs=0.02)


def test_faults_follow_their_seed():
    first, again, other = (played(faults=Faults(seed, dropouts=0.1, noise_px=3)) for seed in (1, 1, 2))
    assert np.array_equal(first, again, equal_nan=True)
    assert not np.array_equal(first, other, equal_nan=True)


def test_another_study_shows_what_would_have_happened():
    assert not only(events_of(DRIFTING, Study.load(STUDY).changed(triggers={})), ev.Trigger)


def test_a_difference_names_the_event_and_the_field(tmp_path):
    events = [ev.TrialStarted(10, 10, "1", None, None), *(ev.Fixation(10.0 + n, 0, 0.2, 5.0, 5.0) for n in range(4))]
    save_events(events, tmp_path / "saved.jsonl")
    assert difference(events, tmp_path / "saved.jsonl") is None
    events[4].aoi = "menu"
    del events[2]
    assert difference(events, tmp_path / "saved.jsonl").splitlines() == [
        "2 differences from saved.jsonl:",
        "    1.000 s  Fixation is missing: duration_s=0.2, x_px=5.0, y_px=5.0, pupil=None, aoi=None, trial=None",
        "    3.000 s  Fixation changed: aoi was None, is 'menu'",
    ]


def test_fixations_cannot_be_replayed(tmp_path):
    (tmp_path / "fixations.csv").write_text("onset_ms,duration_ms,x_px,y_px\n0,100,1,1\n")
    with pytest.raises(FileFormatError, match="raw samples"):
        Plan().timeline(open_recording(tmp_path / "fixations.csv"))


@pytest.mark.parametrize(
    "choose", [lambda i: laid_end_to_end(chosen(i, (), ["2"])), lambda i: between(laid_end_to_end(i), 2.2, 9)]
)
def test_aois_set_before_a_trial_go_with_it(choose):
    items = [StartTrial(0, "1"), Samples(*gaze(("a", 1.0)).T), EndTrial(1), SetAois(1.5, [Aoi("set", 0, 0, 600, 600)])]
    engine = Engine(study([]))
    played = choose([*items, StartTrial(2, "2"), Samples(*gaze(("a", 1.0), start_s=2).T), EndTrial(3)])
    (result,) = only([event for item in played for event in engine.feed(item)] + engine.finish(), ev.TrialResult)
    assert (result.trial, list(result.aois)) == ("2", ["set"])


def test_a_participant_stamped_just_before_the_first_sample_is_not_replaced_by_nobody():
    items = SetParticipant(-9, None), Samples(*gaze(("a", 1.0)).T), SetParticipant(-0.002, "p1")
    named = [item for item in laid_end_to_end(items) if isinstance(item, SetParticipant)]
    assert [item.participant for item in sorted(named, key=lambda item: item.time_s)] == [None, "p1"]


def test_no_leap_of_the_stamps_is_waited_for():
    rows = gaze(("a", 1.0))
    rows[20, 0], rows[60:, 0] = 1e9, rows[60:, 0] + 1.8e9
    played = [item for item in laid_end_to_end([Samples(*rows.T)]) if isinstance(item, Samples)]
    assert sum(map(len, played)) == 99
    assert played[-1].time_s[-1] < 1.1


@pytest.mark.not_on_wine
def test_a_second_replay_into_one_service_gives_its_hint_again(gaze_replay):
    with gaze_replay.service(STUDY, trigger_lasts_s=60) as live:
        for _ in range(2):
            live.play(MATRICES / "elimination.xdf", "--speed", 5, "--end-s", 15)
            assert only(live.events(), ev.Trigger)


@pytest.mark.parametrize("by_s", [0.1, 4095.3, 8000.123, 8190.7, 123456.789, 9e6 + 0.3])
def test_results_do_not_depend_on_where_the_clock_stands(by_s):
    engine = Engine(Study.load(STUDY))
    engine.set_pupil_unit("mm")
    events = [event for item in Plan().timeline(open_recording(DRIFTING)) for event in engine.feed(shifted(item, by_s))]
    assert difference(events + engine.finish(), MATRICES / "drifting.events.jsonl") is None


@pytest.mark.not_on_wine
def test_a_replay_sends_only_the_variables_that_a_trigger_tests(gaze_replay, table, tmp_path):
    pl.read_csv(table).head(400).with_columns(level=pl.lit("hard"), born=pl.lit("Ulm")).write_csv(table)
    (tmp_path / "study.toml").write_text(SCREEN_TOML + '[triggers.t]\nwhen = { variable = "level", equals = "hard" }')
    with gaze_replay.service(tmp_path / "study.toml", trigger_lasts_s=float("inf")) as live:
        live.play(table, "--speed", 20)
        events = list(live.events())
    assert [result.variables for result in only(events, ev.TrialResult)] == [{"level": "hard"}]
    assert only(events, ev.Trigger) and b"Ulm" not in live.recording.read_bytes()


def test_events_saved_before_trials_had_a_status_still_match(gaze_replay, tmp_path):
    events, saved = gaze_replay.events(MATRICES / "elimination.xdf", STUDY, end_s=9), tmp_path / "saved.jsonl"
    save_events(events, saved)
    *earlier, result = map(json.loads, saved.read_text("utf-8").splitlines())
    assert result.pop("status") == "interrupted"
    result["scores"]["strategy"] |= {"label": "elimination", "undecided": None}
    saved.write_text("".join(json.dumps(event) + "\n" for event in (*earlier, result)))
    assert difference(events, saved) is None
