"""Which firings reach the task."""

import numpy as np
import polars as pl
import pytest
from support.scripted import gaze, only, played, study

import streamgaze as sg
from streamgaze import events as ev
from streamgaze.commands import Confirm, EndTrial, SetParticipant, StartTrial, parse_marker

FIRINGS = ev.Trigger, ev.TriggerWithheld


def hinting(**limits):
    return study(triggers={"hint": {"when": {"dwell": "a", "after_s": 0.2}} | limits})


def session(a_study, *commands, trials=40):
    """The hint fires once in each trial."""
    starts = [StartTrial(float(n), str(n)) for n in range(trials)]
    return played(*commands, *starts, stays=(("a", 0.5), ("b", 0.5)) * trials, a_study=a_study)


def deliveries(*arguments, **options):
    return [type(event) is ev.Trigger for event in only(session(*arguments, **options), *FIRINGS)]


@pytest.mark.parametrize("chance", [0, 0.25, 1])
def test_a_firing_is_delivered_with_its_chance(chance):
    delivered = deliveries(hinting(chance=chance), SetParticipant(0.0, "p", seed=1), trials=600)
    assert len(delivered) == 600 and np.mean(delivered) == pytest.approx(chance, abs=0.05 * (0 < chance < 1))


def test_the_seed_alone_decides_and_without_one_the_participant_does():
    def drawn(name, seed):
        return deliveries(hinting(chance=0.5), SetParticipant(0.0, name, seed=seed))

    assert drawn("p1", 7) == drawn("replay-1", 7) != drawn("p1", 8)
    assert drawn("p1", None) == drawn("p1", None) != drawn("p2", None)


def test_a_withheld_firing_uses_up_the_limits_as_a_delivered_one_does():
    def times_s(chance):
        rule = hinting(chance=chance, max_per_trial=3, cooldown_s=1.5)
        return [event.time_s for event in only(played(StartTrial(0.0), a_study=rule), *FIRINGS)]

    assert times_s(0) == times_s(0.5) == times_s(1) and len(times_s(1)) > 1


@pytest.mark.parametrize(
    ("own", "of_trial", "delivered"),
    [
        ("Tutor", None, True),
        ("control", None, False),
        ("control", "tutor", False),
        (None, "tutor", True),
        (None, None, False),
    ],
)
def test_a_trigger_keeps_to_its_arm_which_no_trial_can_change(own, of_trial, delivered):
    events = played(
        SetParticipant(0.0, "p", variables={"arm": own, "age": 30, "day": 1}),
        StartTrial(0.0, variables={"arm": of_trial, "day": 2}),
        EndTrial(2.0, {"arm": of_trial}),
        a_study=hinting(arm="tutor"),
    )
    assert [getattr(event, "reason", None) for event in only(events, *FIRINGS)] == [None if delivered else "arm"]
    assert only(events, ev.TrialResult)[0].variables == {"arm": own or of_trial, "age": 30, "day": 2}


def test_the_next_participant_has_none_of_the_last_ones_variables():
    events = played(SetParticipant(0.0, "p", variables={"arm": "x"}), SetParticipant(1.0, "q"), StartTrial(1.0))
    assert only(events, ev.TrialStarted)[0].variables == {}


def test_a_confirmation_counts_once_and_only_for_a_firing_that_was_sent():
    marks = Confirm(0.1, "hint"), parse_marker("trigger_shown hint", 0.4), Confirm(0.6, "hint")
    events = session(hinting(), *marks, trials=2)
    assert only(events, ev.TriggerShown) == [ev.TriggerShown(0.4, 0.4, "hint", "0", only(events, ev.Trigger)[0].time_s)]
    assert [event.time_s for event in only(events, ev.Noted)] == [0.1]


def test_files_without_a_seed_draw_alike_each_time_and_unlike_each_other_and_prove_nothing(tmp_path):
    rows = gaze(*(("a", 0.5), ("b", 0.5)) * 30)
    table = pl.DataFrame(
        {"trial": np.arange(len(rows)) // 100, "time_ms": 1000 * rows[:, 0], "x_px": rows[:, 1], "y_px": rows[:, 2]}
    )
    for name in "pq":
        table.write_csv(tmp_path / f"{name}.csv")
    results = [sg.analyze(tmp_path / f"{name}.csv", hinting(chance=0.5)) for name in "ppq"]
    first, again, other = (result["triggers"]["withheld"].to_list() for result in results)
    assert first == again != other and len(first) == 30
    assert results[0]["effects"].is_empty() and "worked out afterwards" in results[0].findings[-1]
