import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.scripted import gaze, one_trial, only, study

from streamgaze import Engine, Study, commands
from streamgaze import events as ev
from streamgaze.data import Fixations
from streamgaze.errors import InputError, StudyError
from streamgaze.fixtures import MATRICES
from streamgaze.settings.aois import Aoi
from streamgaze_drivers.simulator import Solver

BUNDLED = Study.load(MATRICES / "study.toml")
_GAZE = Solver(5, "elimination").trial(1).gaze(120)
SOLVED = np.column_stack([_GAZE.time_s, _GAZE.x_px, _GAZE.y_px])[:1200]


def marked(a_study, rows, markers, late_s):
    """Feed sample by sample, each marker arriving `late_s` after the samples of its moment."""
    engine, events, markers = Engine(a_study), [], list(markers)
    for time_s, x_px, y_px in rows.tolist():
        while markers and markers[0].time_s + late_s < time_s:
            events += engine.feed(markers.pop(0))
        events += engine.push(time_s, x_px, y_px)
    return events + engine.finish()


@given(cuts=st.lists(st.integers(0, len(SOLVED)), max_size=12), singly=st.integers(0, 12), jump=st.booleans())
def test_any_split_of_a_recording_gives_the_same_events(cuts, singly, jump):
    rows = SOLVED.copy()
    rows[900:, 0] -= 50 * jump

    def events(parts):
        engine, found = Engine(BUNDLED), []
        engine.start_trial(0.3, "1")
        engine.start_trial(5.004, "2")
        found += engine.end_trial(9.0)
        for number, part in enumerate(parts):
            one_by_one = number == singly and len(parts) > 1
            found += [e for row in part.tolist() for e in engine.push(*row)] if one_by_one else engine.push(*part.T)
        return found + engine.finish()

    whole = events([rows])
    assert events(np.split(rows, sorted(cuts))) == whole
    assert {type(event) for event in whole} >= {ev.Saccade, ev.Transition, ev.Score, ev.Trigger, ev.TrialResult}


@given(boundary_s=st.floats(2, 8), gap_s=st.sampled_from([0, 0.05, 0.5]), late_s=st.floats(-0.5, 0.1))
def test_results_are_the_same_whether_markers_come_early_or_late(boundary_s, gap_s, late_s):
    markers = [
        commands.StartTrial(0.5, "1"),
        commands.EndTrial(boundary_s),
        commands.StartTrial(boundary_s + gap_s, "2"),
        commands.EndTrial(9.5),
    ]
    on_time, other = (
        only(marked(BUNDLED, SOLVED, markers, s), ev.TrialResult, ev.ParticipantScore) for s in (0, late_s)
    )
    assert len(only(on_time, ev.TrialResult)) == 2
    assert other == on_time


@pytest.mark.parametrize("late_s", [-0.035, 0.05])
def test_samples_just_before_a_marker_belong_to_the_earlier_trial(late_s):
    markers = [commands.StartTrial(0, "1"), commands.StartTrial(5.0, "2")]
    events = marked(study(), gaze(("a", 4.5), ("b", 1.0)), markers, late_s)
    first, second = only(events, ev.TrialResult)
    assert (first.quality.samples, first.time_s) == (500, 5.0)
    assert first.aois["b"].dwell_s == pytest.approx(0.5, abs=0.011)
    assert second.aois["b"].dwell_s == pytest.approx(0.5, abs=0.011)
    assert second.aois["b"].time_to_first_s == 0
    assert only(events, ev.Fixation)[-1].duration_s == pytest.approx(1.0, abs=0.011)


def test_a_fixation_across_a_boundary_takes_each_trials_own_aois():
    aois = [Aoi("old", 0, 0, 600, 600, stimulus="x"), Aoi("new", 0, 0, 600, 600, stimulus="y")]
    markers = [commands.StartTrial(0, "1", "x"), commands.StartTrial(0.4, "2", "y")]
    results = only(marked(study(aois), gaze(("a", 1.0)), markers, 0), ev.TrialResult)
    assert [list(result.aois) for result in results] == [["old"], ["new"]]


def test_a_late_marker_revises_a_trial_longer_than_its_log():
    rows = gaze(*[("a", 0.2), ("b", 0.2)] * 300)
    markers = [commands.StartTrial(0, "1"), commands.EndTrial(119.19)]
    on_time, late = (only(marked(study(), rows, markers, late_s), ev.TrialResult) for late_s in (0, 0.1))
    assert on_time == late
    assert late[0].scan.fixations == 596


def test_a_result_comes_once_samples_pass_the_end():
    engine, rows = Engine(study()), gaze(("a", 2.0))
    engine.start_trial(0.0)
    assert not only(engine.push(*rows[:100].T) + engine.end_trial(1.0), ev.TrialResult)
    (result,) = only(engine.push(*rows[100:].T), ev.TrialResult)
    assert (result.trial, result.time_s, result.detected_s) == ("1", 1.0, pytest.approx(1.12, abs=0.011))


def test_no_dwell_accrues_during_a_stall():
    engine = Engine(study())
    engine.start_trial(0.0)
    events = engine.push(*gaze(("a", 2.0)).T) + engine.feed(commands.Idle(2.5))
    assert len(only(events, ev.Fixation)) == 1
    assert only(engine.feed(commands.Idle(4.9)), ev.TrackingLost)
    assert engine.progress().so_far.aois["a"].dwell_s == pytest.approx(2.0)
    (result,) = only(engine.push(*gaze(("a", 1.0), start_s=5.0).T) + engine.finish(), ev.TrialResult)
    assert result.aois["a"].dwell_s == pytest.approx(3.0)
    assert result.quality.loss == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("n_samples", [0, 1])
def test_empty_input_gives_an_undecided_score(n_samples):
    engine = Engine(BUNDLED)
    engine.start_trial(0.0)
    events = engine.push(*SOLVED[:n_samples].T) + engine.finish()
    (result,) = only(events, ev.TrialResult)
    assert not only(events, ev.Fixation)
    assert [score.label for score in result.scores.values()] == [None, None]


def test_poor_and_stale_data_leave_scores_undecided():
    def labels(rows, lag_s=0.0):
        engine = Engine(BUNDLED)
        engine.feed(commands.Lag(0.0, lag_s))
        engine.start_trial(0.0)
        return {score.label for score in only(engine.push(*rows.T), ev.Score) if score.time_s > 2}

    holed = SOLVED.copy()
    holed[np.arange(len(holed)) % 60 >= 24, 1:] = np.nan
    assert "elimination" in labels(SOLVED)
    assert labels(holed) == labels(SOLVED, lag_s=2.0) == {None}


def test_a_trial_goes_on_across_a_clock_that_jumps_back():
    rows = np.concatenate([gaze(("a", 1.0), start_s=1000), gaze(("b", 1.0))])
    (result,) = only(one_trial(study(), rows), ev.TrialResult)
    assert result.aois["b"].time_to_first_s == pytest.approx(1.0, abs=0.02)
    assert result.time_s - result.start_s == pytest.approx(2.0, abs=0.02)


@pytest.mark.parametrize("stamp_s", [np.nan, np.inf, -np.inf, 1e9, -1e9, 1e15])
def test_one_stray_stamp_spoils_no_trial(stamp_s):
    rows = gaze(("a", 1.0), ("b", 1.0), ("c", 1.0))
    rows[150, 0] = stamp_s
    ruled, markers = study(triggers={"t": {"when": {"dwell": "c", "after_s": 0.5}}}), [commands.StartTrial(0, "1")]
    events = one_trial(ruled, rows)
    assert marked(ruled, rows, markers, -1) == events
    assert len(only(events, ev.Trigger)) == 1
    (result,) = only(events, ev.TrialResult)
    assert result.aois["c"].time_to_first_s == pytest.approx(2.0, abs=0.03)
    assert sum(measures.dwell_s for measures in result.aois.values()) == pytest.approx(3.0, abs=0.06)


def test_doubled_and_unmatched_markers_make_no_trial():
    markers = [commands.StartTrial(0, "1"), commands.StartTrial(0.01, "1"), *map(commands.EndTrial, (0.5, 0.6))]
    events = marked(study(), gaze(("a", 1.0)), markers, 0)
    assert [(result.start_s, result.time_s) for result in only(events, ev.TrialResult)] == [(0, 0.5)]
    assert "no trial was running" in only(events, ev.Noted)[0].text


@pytest.mark.parametrize(
    ("before", "named", "runs"), [("p1", "p2", False), ("p1", "p1", True), (None, "p1", True), ("p1", None, False)]
)
def test_a_participant_who_waits_for_samples_is_known_to_end_the_trial(before, named, runs):
    engine, rows = Engine(study()), gaze(("a", 1.0))
    engine.feed(commands.SetParticipant(0.0, before))
    engine.start_trial(0.0)
    engine.push(*rows[:50].T)
    engine.feed(commands.SetParticipant(0.6, named))
    assert (engine.trial_runs_at(0.55), engine.trial_runs_at(0.65)) == (True, runs)
    engine.push(*rows[50:].T)
    assert (engine.info.trial is not None) == runs


def test_a_new_participant_starts_from_nothing():
    def viewing(engine, name):
        engine.feed(commands.SetParticipant(0.0, name))
        engine.start_trial(0.0)
        return only(engine.push(*SOLVED.T) + engine.finish(), ev.Fixation, ev.TrialResult, ev.ParticipantScore)

    used = Engine(BUNDLED)
    viewing(used, "first")
    assert viewing(used, "second") == viewing(Engine(BUNDLED), "second")


def test_naming_the_participant_late_keeps_the_trial():
    markers = [commands.StartTrial(0, "1"), commands.SetParticipant(0.5, "p")]
    (result,) = only(marked(study(), gaze(("a", 1.0)), markers, 0), ev.TrialResult)
    assert (result.participant, result.aois["a"].dwell_s) == ("p", pytest.approx(1.0))


def test_fixations_are_reported_outside_trials():
    (fixation,) = only(Engine(study()).push(*gaze(("a", 0.4), ("b", 0.4)).T), ev.Fixation)
    assert (fixation.aoi, fixation.trial) == ("a", None)


def test_a_table_of_fixations_scores_as_its_samples_did():
    events = one_trial(BUNDLED, SOLVED)
    columns = np.array([(f.time_s, f.duration_s, f.x_px, f.y_px) for f in only(events, ev.Fixation)]).T
    engine = Engine(BUNDLED)
    engine.start_trial(0.0, "1")
    again = engine.feed(Fixations(*columns))
    assert [s.probabilities for s in only(again, ev.Score)] == [s.probabilities for s in only(events, ev.Score)]


def test_numbers_of_any_type_are_samples():
    rows = np.round(gaze(("a", 0.5), ("b", 0.5)) * [100, 1, 1]) / [100, 1, 1]
    engine = Engine(study())
    mixed = [e for t, x, y in rows for e in engine.push(t, int(x), np.float32(y))]
    assert mixed == Engine(study()).push(*(column.tolist() for column in rows.T)) != []


@pytest.mark.parametrize("sample", [([0, 1], [1], [1, 2]), (0.0, "left", 1.0), (np.zeros((2, 2)),) * 3])
def test_misshapen_samples_are_refused(sample):
    with pytest.raises(InputError):
        Engine(study()).push(*sample)


def test_samples_need_a_screen():
    with pytest.raises(StudyError, match="size_mm"):
        Engine(Study()).push(0.0, 1.0, 1.0)


def test_discarded_samples_are_counted_across_participants():
    engine = Engine(study())
    for name in "ab":
        engine.feed(commands.SetParticipant(0.0, name))
        engine.push([0.0, np.nan, 0.01], [1, 1, 1], [1, 1, 1])
    assert engine.discarded == 2
