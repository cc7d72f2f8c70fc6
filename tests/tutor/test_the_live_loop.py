"""The real service, with real clients and the simulator, each in a process of its own."""

from subprocess import DEVNULL

import numpy as np
import pytest
from support.lsl_rig import Rig
from support.scripted import only

import streamgaze as sg
from streamgaze import events as ev
from streamgaze._util.subprocesses import child, stop
from streamgaze.cli import demo
from streamgaze.commands import SetParticipant
from streamgaze.errors import DataWarning
from streamgaze.replay.plan import Plan
from streamgaze_drivers.simulator import Solver
from streamgaze_drivers.simulator.attempt import Attempt

RULES = """
[arms]
names = ["tutor", "control"]
block = 2
[triggers.hint]
when = { variable = "go", equals = true }
chance = 0.5
[triggers.cue]
when = { variable = "go", equals = true }
arm = "tutor"
"""
FIRINGS = ev.Trigger, ev.TriggerWithheld


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


def test_a_task_gets_no_withheld_firing_and_arms_and_draws_outlast_the_service(rig, gaze_replay):
    rig.start(RULES, experimenter=True, trigger_lasts_s=np.inf)
    task, got = rig.connect(trigger_lasts_s=np.inf), []

    def run_trials(count):
        for _ in range(count):
            task.start_trial(variables={"go": True})
            task.sync()
            if type(rig.until(FIRINGS, lambda event: event.name == "hint")) is ev.Trigger and not confirmed:
                confirmed.append(task.confirm("hint"))
            result = task.end_trial()
            got.extend(task.poll())
        return result.variables

    confirmed = []
    with rig.looking_at("a"):
        task.set_participant("p1", variables={"age": 30}, seed=1)
        first = run_trials(6)
        stop(rig.service)
        rig.status("stopped")
        rig.start_service()
        rig.status("connected")
        assert run_trials(1) == first and first["age"] == 30
        task.set_participant("p2")
        assert {first["arm"], run_trials(1)["arm"]} == {"tutor", "control"}
        task.confirm("hnit")
        rig.wait(lambda: any("no trigger 'hnit'" in event.message for event in only(task.poll(), ev.Status)))
    stop(rig.service)
    rig.status("stopped")
    fired = only(rig.events, *FIRINGS)
    assert only(got, *FIRINGS) == only(fired, ev.Trigger) != fired

    with pytest.warns(DataWarning, match="did not confirm"):
        table = sg.analyze(rig.recordings())["triggers"]
    assert table.select("trigger", "withheld").rows() == [(e.name, type(e) is ev.TriggerWithheld) for e in fired]
    assert table["shown"].sum() == 1 and not table.filter(trigger="hint")["shown"].null_count()
    assert table.filter(trigger="cue", withheld=False)["shown"].is_null().all()

    def marks(events):
        return [(type(event), event.name, event.trial) for event in only(events, *FIRINGS)]

    recording = rig.recordings()[0]
    assert marks(Plan().events(sg.open_recording(recording), sg.Study.load(rig.study))) == marks(fired[:12])
    with gaze_replay.service(
        rig.study.rename(rig.folder / "again.toml"), experimenter=True, trigger_lasts_s=np.inf
    ) as live:
        live.play(recording, "--name", rig.name, "--speed", 2)
        assert marks(live.events()) == marks(fired[:12])
    assert len((rig.folder / "arms.jsonl").read_text().splitlines()) == 2  # a replay takes no place


def test_the_simulator_starts_each_solution_with_the_trial_and_follows_a_hint(rig):
    rig.write_study('[triggers.hint]\nwhen = { variable = "go", equals = true }\n')
    rig.start_service()
    options = "--name", rig.name, "--no-markers", "--strategy", "elimination", "--heeds", 1, "--service", rig.address
    rig.enter_context(child("drive", "simulated", *options, output=DEVNULL))
    rig.client = task = rig.connect()
    rig.until(ev.Fixation)  # it is in the middle of a puzzle by now
    for number in (1, 2):
        task.start_trial(number, variables={"go": number == 2})
        seen = [rig.until(ev.Fixation, lambda event, trial=str(number): event.trial == trial) for _ in range(10)]
        task.end_trial()
        true = Solver(0, "elimination").trial(number).fixations[:10]
        found = [any(np.hypot(one.x_px - f.x_px, one.y_px - f.y_px) < 12 for f in seen) for one in true]
        assert all(found[:7]) if number == 1 else all(found[:2]) and not any(found[6:])


def test_the_demo_shows_a_hint_that_works_one_that_is_withheld_and_a_decided_expertise(tmp_path):
    engine, solver = sg.Engine(sg.Study.load(demo.copy_study(tmp_path))), Solver(**demo.SOLVER)
    engine.feed(SetParticipant(0.0, "simulated", seed=demo.SESSION_SEED))
    trials = []
    for number in range(1, demo.TRIALS + 1):
        attempt, events = Attempt(solver, number, demo.RATE_HZ), []
        engine.start_trial(0.0, number, "matrix")
        while not attempt.is_over:
            first, rows = attempt.taken, attempt.take(12)
            events += (new := engine.push(np.arange(first, attempt.taken) / demo.RATE_HZ, rows[:, 0], rows[:, 1]))
            for hint in only(new, ev.Trigger):
                attempt.hint(hint.time_s)
        trials.append(events + engine.finish())
    stories = [[type(event) for event in only(events, *FIRINGS, ev.StrategyChanged)] for events in trials]
    assert stories == [[ev.Trigger, ev.StrategyChanged], [ev.TriggerWithheld]]
    assert only(trials[0], ev.TrialResult)[0].scores["expertise"].label == "novice"
