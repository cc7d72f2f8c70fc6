"""Rules that sleep until they could fire, beside their slow twin: the same rules, tested before every sample."""

import msgspec
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import scripted
from support.scripted import only

import streamgaze as sg
from streamgaze import events as ev
from streamgaze.commands import SentTriggers
from streamgaze.engine.triggers import Triggers, _Rule
from streamgaze.fixtures import MATRICES
from streamgaze.settings.triggers import TriggerSettings
from streamgaze_drivers.simulator import STIMULUS, Solver

AGAIN = {"max_per_trial": 50, "cooldown_s": 0}
IN_A = {"dwell": "a", "after_s": 0.4}
ON_GAZE = {
    "dwell": {"when": IN_A, **AGAIN},
    "short": {"when": {"dwell": "right", "after_s": 0.15}, "max_per_trial": 50, "cooldown_s": 0.7},
    "total": {"when": {"dwell": "b", "after_s": 1.0, "total": True}},
    "held": {"when": IN_A, "hold_s": 0.3, **AGAIN},
    "unseen": {"when": {"unseen": "c", "after_s": 1.2}},
    "seen": {"when": {"all": [{"not": {"unseen": "c", "after_s": 0.3}}, IN_A]}},
    "left": {"when": {"all": [{"dwell": "a", "after_s": 0.3, "total": True}, {"not": IN_A}]}},
    "lossy": {"when": {"quality": "loss", "above": 0.1}, **AGAIN},
}
WEAK = {"current": "strategy", "label": "elimination", "above": 0.9}
ON_SCORES = {
    "held": {"when": WEAK, "hold_s": 1, **AGAIN},
    "at once": {"when": WEAK, "hold_s": 0, "max_per_trial": 50, "cooldown_s": 3},
    "changed": {"when": {"changed": "strategy"}},
    "whole": {"when": {"score": "strategy", "label": "constructive", "above": 0.99}},
    "toggling": {"when": {"measure": "toggle_rate_hz", "above": 0.5}},
}
# Lengths that lie well clear of the rules' own, so that a firing doesn't hang on a few milliseconds.
STAYS = st.lists(
    st.tuples(st.sampled_from([*"aabc", "away", "lost"]), st.sampled_from([0.23, 0.58, 0.93])), max_size=14
)


def with_rules(rules):
    triggers = msgspec.convert(rules, dict[str, TriggerSettings])
    return sg.Study.load(MATRICES / "study.toml").changed(triggers=triggers)


def run(study, rows, size=10**9, stimulus=None, first=()):
    engine = sg.Engine(study)
    events = [event for command in first for event in engine.feed(command)]
    engine.start_trial(0.0, "1", stimulus)
    for start in range(0, len(rows), size):
        events += engine.push(*rows[start].tolist()) if size == 1 else engine.push(*rows[start : start + size].T)
    return events


def assert_fires_as_the_twin(study, rows, within_s, stimulus=None):
    events, check = run(study, rows, stimulus=stimulus), Triggers.check
    assert events == run(study, rows, 1, stimulus) == run(study, rows, 37, stimulus)
    sent = SentTriggers(0.0, msgspec.to_builtins(only(events, ev.Trigger)))
    assert events == run(study, rows, stimulus=stimulus, first=[sent])

    def check_always(self, *arguments):
        fired = check(self, *arguments)
        self.look_again()
        return fired

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Triggers, "check", check_always)
        twin = run(study, rows, 1, stimulus)
    for name in study.settings.triggers:
        ours, its = ([e.time_s for e in only(each, ev.Trigger) if e.name == name] for each in (events, twin))
        assert ours == pytest.approx(its, abs=within_s), name
    return {event.name for event in only(events, ev.Trigger)}


@given(STAYS)
@example([("a", 4.06), ("lost", 0.81), ("a", 1.62)])  # the hold has just enough time once the data is sound again
def test_rules_on_gaze_fire_as_if_they_were_tested_at_every_sample(stays):
    rows = scripted.gaze(("away", 0.3), *stays, ("away", 1.0))
    assert_fires_as_the_twin(scripted.study(triggers=ON_GAZE), rows, within_s=0.061)


def test_rules_on_scores_do_too():
    study, fired = with_rules(ON_SCORES), set()
    for seed in range(4):
        gaze = Solver(seed).trial(1, change_at_s=8.0).gaze(120)
        fired |= assert_fires_as_the_twin(study, np.c_[gaze.time_s, gaze.x_px, gaze.y_px], 0.12, STIMULUS)
    assert fired == set(ON_SCORES)


def test_the_detector_is_seldom_stopped_for_rules_that_are_far_from_firing(monkeypatch):
    checks, check = [], Triggers.check
    monkeypatch.setattr(Triggers, "check", lambda *arguments: checks.append(1) or check(*arguments))
    study = with_rules({"hint": {"when": WEAK, "hold_s": 2}, "stuck": {"when": {"dwell": "option_1", "after_s": 2}}})
    gaze = Solver(1).trial(1).gaze(120)
    run(study, np.c_[gaze.time_s, gaze.x_px, gaze.y_px], stimulus=STIMULUS)
    assert 0 < len(checks) < 1.5 * gaze.time_s[-1]


def test_a_rule_on_the_pupil_wakes_no_other(monkeypatch):
    checked, check = [], _Rule.check
    monkeypatch.setattr(_Rule, "check", lambda rule, *rest: checked.append(rule.name) or check(rule, *rest))
    rules = {"effort": {"when": {"pupil": "size", "above": 9}}, "late": {"when": {"unseen": "c", "after_s": 60}}}
    engine = sg.Engine(scripted.study(triggers=rules))
    engine.start_trial(0.0)
    engine.push(*scripted.gaze(("a", 5)).T, pupil=3.0)
    assert checked.count("late") < 5 and checked.count("effort") > 45
