"""A trial's key, variables and status, as the engine makes them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.scripted import only, played, study

from streamgaze import Engine, Study
from streamgaze import events as ev
from streamgaze.commands import Cut, EndTrial, MarkTrial, SetParticipant, SetVariables, StartTrial, parse_marker
from streamgaze.errors import StudyError
from streamgaze.fixtures import MATRICES
from streamgaze.record.keys import Repeats, numbered
from streamgaze.settings.aois import Aoi
from streamgaze_drivers.simulator import Solver


def results(*commands, **options):
    return only(played(*commands, **options), ev.TrialResult)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(["1", "2", "1 (2)", "1 (3)", "1 (2) (2)"])))
def test_no_two_trials_get_one_name(names):
    repeats = Repeats()
    assert len({numbered(name, repeats.next(name)) for name in names}) == len(names)


def test_a_key_is_unique_when_names_repeat_and_a_participant_returns():
    found = results(
        *(SetParticipant(0, "p"), StartTrial(0, "1"), StartTrial(0.5, "1"), EndTrial(1)),
        *(SetParticipant(1, "q"), StartTrial(1.5, "1"), EndTrial(2)),
        *(SetParticipant(2, "p"), StartTrial(2.5, "1"), EndTrial(3)),
    )
    assert [r.key for r in found] == [("p", "1", "1"), ("p", "1", "1 (2)"), ("q", "1", "1"), ("p", "2", "1")]
    assert {r.trial for r in found} == {"1"}


def test_a_session_keeps_the_name_that_it_started_with():
    events = played(
        *(SetParticipant(0, None, "start"), StartTrial(0, "1"), EndTrial(0.5)),
        *(SetParticipant(1, "p", "morning"), SetParticipant(1.1, "p", "unused"), StartTrial(1.5, "1"), EndTrial(2)),
        *(SetParticipant(2, "p", "evening", new_session=True), StartTrial(2.5, "1"), EndTrial(3)),
    )
    keys = [(None, "start", "1"), ("p", "morning", "1"), ("p", "evening", "1")]
    assert [r.key for r in only(events, ev.TrialResult)] == keys
    assert [e.session for e in only(events, ev.ParticipantSet)] == ["morning", "morning", "evening"]


@pytest.mark.parametrize(
    ("commands", "statuses"),
    [
        ([EndTrial(2, by="a")], ["complete"]),
        ([StartTrial(2, "2", by="a"), EndTrial(3)], ["complete", "complete"]),
        ([StartTrial(2, "2", by="b"), EndTrial(3)], ["abandoned", "complete"]),
        ([StartTrial(2, "1", by="b"), EndTrial(3)], ["abandoned", "resumed"]),
        ([StartTrial(0.05, "1", by="b"), EndTrial(3)], ["complete"]),
        ([StartTrial(2, "2", by="experimenter"), EndTrial(3, by="experimenter")], ["interrupted", "complete"]),
        ([EndTrial(2, by="experimenter")], ["interrupted"]),
        ([SetParticipant(2, "q")], ["interrupted"]),
        ([Cut(2)], ["interrupted"]),
        ([], ["interrupted"]),
        ([MarkTrial(1, "abandoned")], ["abandoned"]),
        ([MarkTrial(1, "abandoned"), MarkTrial(1.5, "abandoned", lifted=True), EndTrial(2)], ["complete"]),
        ([MarkTrial(1, "clock_drift"), MarkTrial(1.5, "abandoned", lifted=True), EndTrial(2)], ["clock_drift"]),
    ],
)
def test_a_trial_says_how_it_ended(commands, statuses):
    assert [r.status for r in results(SetParticipant(0, "p"), StartTrial(0, "1", by="a"), *commands)] == statuses


@pytest.mark.parametrize(
    ("stays", "status"), [([("lost", 4)], "no_gaze"), ([("a", 0.3), ("lost", 0.7)] * 4, "poor_data")]
)
def test_a_trial_says_what_its_gaze_lacked(stays, status):
    assert [r.status for r in results(StartTrial(0), EndTrial(3), stays=stays)] == [status]


@pytest.mark.parametrize("mark", [None, "abandoned", "interrupted", "clock_drift", "resumed"])
def test_only_a_complete_trial_is_decided_and_pooled(mark):
    solved = Solver(1, "elimination").trial(1).gaze(60)
    engine, end_s = Engine(Study.load(MATRICES / "study.toml")), float(solved.time_s[-1])
    for command in (StartTrial(0.0), *([MarkTrial(0.5, mark)] if mark else []), EndTrial(end_s)):
        engine.feed(command)
    events = engine.push(solved.time_s, solved.x_px, solved.y_px) + engine.finish()
    (result,) = only(events, ev.TrialResult)
    assert result.scores["strategy"].label == (None if mark else "elimination")
    assert only(events, ev.ParticipantScore)[0].n_trials == (not mark)
    assert bool(only(events, ev.Trigger)) == (not mark)


def test_variables_come_at_the_start_during_the_trial_and_at_its_end():
    events = played(
        *(StartTrial(0, "1", variables={"level": "hard", "tries": 0}), SetVariables(1, {"tries": 2})),
        *(EndTrial(2, {"correct": True}), SetVariables(2.5, {"stray": 1}), StartTrial(3, "2")),
    )
    assert [e.variables for e in only(events, ev.TrialEvent)] == [
        {"level": "hard", "tries": 0},
        {"level": "hard", "tries": 2, "correct": True},
        {},
        {},
    ]
    assert "stray" in only(events, ev.Noted)[0].text


def test_the_engine_takes_numpy_values_as_variables():
    engine = Engine(study())
    engine.start_trial(0.0, variables={"n": np.int64(3), "at": np.array([1, 2]), "rt_s": np.nan, "ok": np.True_})
    (result,) = only(engine.finish(), ev.TrialResult)
    assert result.variables == {"n": 3, "at": "[1, 2]", "rt_s": None, "ok": True}


@pytest.mark.parametrize(
    ("text", "command"),
    [
        (
            "start_trial 7 my picture.png level=hard n=2",
            StartTrial(1, "7", "my picture.png", False, {"level": "hard", "n": 2}),
        ),
        ('START_TRIAL word="ice cream" id=007', StartTrial(1, variables={"word": "ice cream", "id": "007"})),
        ("start_trial 7 2+2=4", StartTrial(1, "7", "2+2=4")),
        ("end_trial correct=True rt_s=8.2 key=", EndTrial(1, {"correct": True, "rt_s": 8.2, "key": None})),
        ("set_variables größe=-1", SetVariables(1, {"größe": -1})),
        ("!V TRIAL_VAR sentence The cat sat", SetVariables(1, {"sentence": "The cat sat"})),
        ('{"type": "EndTrial", "variables": {"correct": false}}', EndTrial(1, {"correct": False})),
    ],
)
def test_markers_carry_variables(text, command):
    assert parse_marker(text, 1) == command


@pytest.mark.parametrize(
    ("when", "trials"),
    [
        ({"variable": "level", "equals": "Hard"}, ["1"]),
        ({"variable": "level", "equals": ["easy", "hard"]}, ["1", "2"]),
        ({"not": {"variable": "level", "equals": "hard"}}, ["2"]),
        ({"variable": "tries", "above": 1}, ["2"]),
        ({"variable": "helped", "equals": False}, ["1", "2"]),
        ({"stimulus": "M"}, ["1", "3"]),
        ({"not": {"stimulus": ["m", "unused"]}}, ["2"]),
    ],
)
def test_triggers_test_variables_and_the_stimulus(when, trials):
    ruled = study(triggers={"t": {"when": {"all": [when, {"dwell": "b", "after_s": 0.2}]}}})
    events = played(
        StartTrial(0, "1", "m.png", variables={"level": "hard", "tries": 1, "helped": False}),
        *(StartTrial(1, "2", "n.png", variables={"level": "easy", "helped": 0}), SetVariables(1.2, {"tries": "2"})),
        StartTrial(2, "3", "pictures/m.png"),
        a_study=ruled,
    )
    assert [trigger.trial for trigger in only(events, ev.Trigger)] == trials


def test_a_trigger_on_a_stimulus_that_the_study_lacks_is_refused():
    with pytest.raises(StudyError, match="Did you mean matrix"):
        Engine(study([Aoi("a", 0, 0, 9, 9, stimulus="matrix")], triggers={"t": {"when": {"stimulus": "matirx"}}}))
