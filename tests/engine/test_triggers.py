import numpy as np
import pytest
from support.scripted import gaze, one_trial, only, study

from streamgaze import Engine, Study, commands
from streamgaze.analysis.running import events_of
from streamgaze.errors import StudyError
from streamgaze.events import ParticipantScore, Score, StrategyChanged, TrialResult, Trigger
from streamgaze.fixtures import MATRICES
from streamgaze.settings.aois import Aoi
from streamgaze.settings.triggers import Condition, TriggerSettings
from streamgaze_drivers.simulator import Solver

BUNDLED = Study.load(MATRICES / "study.toml")


def fired_s(when, *stays, **limits):
    events = one_trial(study(triggers={"t": {"when": when, **limits}}), gaze(*stays))
    return [trigger.time_s for trigger in only(events, Trigger)]


def test_one_lost_sample_does_not_reset_a_dwell():
    (time_s,) = fired_s({"dwell": "a", "after_s": 0.1}, ("away", 0.5), ("a", 0.06), ("lost", 0.01), ("a", 0.5))
    assert time_s - 0.5 == pytest.approx(0.11, abs=0.031)


def test_a_dwell_starts_again_on_leaving_unless_it_is_the_total():
    stays = ("a", 0.4), ("b", 0.3), ("a", 0.4)
    assert fired_s({"dwell": "a", "after_s": 0.6}, *stays) == []
    assert fired_s({"dwell": "a", "after_s": 0.6, "total": True}, *stays) == pytest.approx([0.92], abs=0.04)


def test_a_dwell_runs_on_across_a_group():
    assert fired_s({"dwell": "right", "after_s": 0.6}, ("b", 0.4), ("c", 0.4)) == pytest.approx([0.62], abs=0.04)


def test_an_unseen_aoi_fires_only_if_it_was_never_looked_at():
    when = {"unseen": "c", "after_s": 1.0}
    assert fired_s(when, ("a", 2.0)) == pytest.approx([1.0], abs=0.011)
    assert fired_s(when, ("c", 0.3), ("a", 2.0)) == fired_s(when, ("a", 0.7), ("c", 1.0)) == []


def test_conditions_combine():
    on_a, no_c = {"dwell": "a", "after_s": 0.2}, {"unseen": "c", "after_s": 1.0}
    assert fired_s({"all": [on_a, no_c]}, ("a", 0.5), ("b", 1.0), ("a", 0.5)) == pytest.approx([1.72], abs=0.04)
    assert fired_s({"any": [on_a, no_c]}, ("a", 2.0)) == pytest.approx([0.22], abs=0.04)
    assert fired_s({"all": [{"not": on_a}, no_c]}, ("a", 1.5), ("b", 0.5)) == pytest.approx([1.53], abs=0.05)


def test_hold_cooldown_and_limit():
    when, stays = {"dwell": "a", "after_s": 0.1}, [("a", 0.5), ("b", 0.5)] * 6
    assert len(fired_s(when, *stays)) == 1
    assert fired_s(when, *stays, hold_s=0.6) == []
    assert len(fired_s(when, *stays, cooldown_s=0, max_per_trial=4)) == 4
    assert np.diff(fired_s(when, *stays, cooldown_s=1.9, max_per_trial=9)) == pytest.approx([2, 2], abs=0.03)
    assert len(fired_s(when, ("a", 6.0), cooldown_s=0, max_per_trial=9)) == 1


def test_hysteresis_keeps_a_wavering_measure_from_firing_again():
    stays = [("a", 0.5), ("b", 0.5)] * 15  # the rate wavers between 1.54 and 1.85 a second

    def count(hysteresis):
        when = {"measure": "toggle_rate_hz", "above": 1.7, "hysteresis": hysteresis}
        rules = {"t": {"when": when, "hold_s": 0, "cooldown_s": 0, "max_per_trial": 99}}
        return len(only(one_trial(study(triggers=rules, rules={"window_s": 3.25}), gaze(*stays)), Trigger))

    assert count(0.5) == 1 < count(0.0)


def test_poor_data_fires_only_the_triggers_about_quality():
    rules = {
        "gaze": {"when": {"unseen": "c", "after_s": 3.0}},
        "negated": {"when": {"not": {"dwell": "a", "after_s": 0.001}}, "hold_s": 2.5},
        "quality": {"when": {"quality": "loss", "above": 0.5}},
    }
    (trigger,) = only(one_trial(study(triggers=rules), gaze(("a", 0.5), ("lost", 5.0))), Trigger)
    assert trigger.name == "quality"
    assert trigger.values["loss"] > 0.5


def test_a_backlog_fires_no_stale_trigger():
    engine = Engine(study(triggers={"t": {"when": {"dwell": "a", "after_s": 1.0}}}))
    engine.start_trial(0.0)
    engine.feed(commands.Lag(30.0, 0.01))
    assert not only(engine.push(*gaze(("a", 10.0), ("b", 20.0)).T), Trigger)
    assert only(engine.push(*gaze(("a", 2.0), start_s=30).T), Trigger)


def test_a_learner_measure_fires_on_responses():
    engine = Engine(study(triggers={"t": {"when": {"learner": "sensitivity", "below": 0.4}}}))
    events = []
    for second, response in enumerate([True, False, False, False]):
        engine.feed(commands.Respond(second + 0.5, True, response))
        events += engine.push(*gaze(("a", 1.0), start_s=second).T)
    assert [round(trigger.time_s, 1) for trigger in only(events, Trigger)] == [2.5]


@pytest.mark.parametrize("negated", [False, True])
def test_an_undecided_score_fires_nothing_even_when_negated(negated):
    when = Condition(score="strategy", label="constructive" if negated else "elimination")
    rules = {"t": TriggerSettings(Condition(not_=when) if negated else when, hold_s=0)}
    events = list(events_of(MATRICES / "elimination.xdf", BUNDLED.changed(triggers=rules)))
    decided_s = min(e.detected_s for e in events if getattr(e, "model", "") == "strategy" and e.label)
    assert only(events, Trigger)[0].time_s >= decided_s


@pytest.mark.parametrize(
    ("recording", "trials"), [("constructive", []), ("elimination", ["1", "2"]), ("drifting", ["2"])]
)
def test_the_bundled_hint_is_for_the_weak_strategy(recording, trials):
    assert [trigger.trial for trigger in only(events_of(MATRICES / f"{recording}.xdf"), Trigger)] == trials


@pytest.mark.parametrize(
    ("when", "advice"),
    [
        (Condition(score="stratgy", label="x"), "Did you mean strategy"),
        (Condition(score="strategy", label="weak"), "constructive, elimination"),
        (Condition(changed="expertise"), "no strategy model"),
        (Condition(all=[Condition(dwell="option", after_s=1)]), "Did you mean options"),
        (Condition(learner="dprime", above=1), "Did you mean d_prime"),
    ],
)
def test_unknown_names_are_refused_at_start_up(when, advice):
    with pytest.raises(StudyError, match=f"triggers.t: .*{advice}"):
        Engine(BUNDLED.changed(triggers={"t": TriggerSettings(when)}))


def test_nothing_fires_across_rows_that_are_missing():
    rows = np.concatenate([gaze(("a", 1.0)), gaze(("c", 1.0), start_s=4.0)])
    assert not only(one_trial(study(triggers={"t": {"when": {"unseen": "c", "after_s": 2.0}}}), rows), Trigger)


def test_an_aoi_that_is_not_there_or_a_time_without_tracking_is_not_unseen():
    aois = [Aoi("key", 0, 0, 9, 9, stimulus="task"), Aoi("text", 0, 0, 9, 9, stimulus="instructions")]
    ruled = study(aois, triggers={"t": {"when": {"unseen": "key", "after_s": 4.0}}})
    assert not only(one_trial(ruled, gaze(("a", 5.0)), "instructions"), Trigger)
    (trigger,) = only(one_trial(ruled, gaze(("lost", 5.0), ("a", 5.0)), "task"), Trigger)
    assert trigger.time_s == pytest.approx(9.0, abs=0.02)
    with pytest.raises(StudyError, match="key"):
        Engine(ruled).feed(commands.ReplaceAois(0.0, aois[1:]))


def test_nothing_of_the_last_participant_fires_for_the_next():
    engine, events = Engine(study(triggers={"t": {"when": {"learner": "sensitivity", "below": 0.5}}})), []
    for second, name in enumerate(["p1", "p2"]):
        engine.feed(commands.SetParticipant(second, name))
        engine.start_trial(second, name)
        if name == "p1":
            engine.feed(commands.Respond(0.5, True, False))
        events += engine.push(*gaze(("a", 1.0), start_s=second).T)
    assert [trigger.trial for trigger in only(events, Trigger)] == ["p1"]


def test_a_trial_inherits_no_score_from_its_namesake():
    solved, engine = Solver(1, "elimination").trial().gaze(100), Engine(BUNDLED)
    engine.start_trial(0.0, "same")
    engine.start_trial(9.9, "same")
    rows = np.column_stack([solved.time_s, solved.x_px, solved.y_px])[:950]
    events = engine.push(*np.concatenate([rows, gaze(("away", 2.0), start_s=9.5)]).T)
    assert [trigger.time_s < 9.9 for trigger in only(events, Trigger)] == [True]


def test_a_trial_whose_start_was_not_seen_gets_no_label_and_no_hint():
    def played(resumed):
        engine = Engine(BUNDLED)
        seen = Solver(1, "elimination").trial().gaze(120)
        events = engine.feed(commands.StartTrial(0.0, stimulus="matrix", resumed=resumed))
        return events + engine.push(seen.time_s, seen.x_px, seen.y_px) + engine.finish()

    whole, part = played(resumed=False), played(resumed=True)
    assert only(whole, Trigger) and only(whole, TrialResult)[0].scores["strategy"].label == "elimination"
    assert not only(part, Trigger, StrategyChanged)
    scores = only(part, Score) + list(only(part, TrialResult)[0].scores.values())
    assert {score.undecided for score in scores} == {"the trial's start was not seen"}
    assert {pooled.n_trials for pooled in only(part, ParticipantScore)} == {0}


@pytest.mark.parametrize("ahead", [0, 120], ids=["marker first", "gaze first"])
def test_a_late_start_of_gaze_decides_nothing_until_it_is_outweighed(ahead):
    engine, seen = Engine(BUNDLED), Solver(1, "elimination").trial().gaze(120)
    columns = seen.time_s, seen.x_px, seen.y_px
    events = engine.push(*(column[:ahead] for column in columns))
    engine.start_trial(-2.0, stimulus="matrix")
    events += engine.push(*(column[ahead:] for column in columns))
    early = {score.undecided for score in only(events, Score) if score.detected_s < 4}
    assert early == {"the trial's start was not seen"}
    assert 6 <= only(events, Trigger)[0].time_s < 7  # the rule must hold for 2 s


def test_an_aoi_is_not_unseen_for_the_time_before_gaze_came():
    engine = Engine(study(triggers={"t": {"when": {"unseen": "c", "after_s": 1.0}}}))
    engine.start_trial(-0.7)
    assert [t.time_s for t in only(engine.push(*gaze(("a", 2.0)).T), Trigger)] == pytest.approx([1.0], abs=0.011)
