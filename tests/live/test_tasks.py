"""Tasks that crash, restart or run side by side, against a real service."""

import subprocess
import sys

import pylsl
import pytest
from support.lsl_rig import PATIENCE_S
from support.scripted import only

from streamgaze import events as ev
from streamgaze._util.subprocesses import stop
from streamgaze.errors import ServiceError

CRASHING = """
import os, sys
from streamgaze.client import Client
gaze = Client(sys.argv[1], timeout_s=60)
gaze.set_participant("p1")
gaze.start_trial("1")
gaze.sync()
os._exit(1)
"""


def statuses(rig):
    return [(result.key[2], result.status) for result in only(rig.events, ev.TrialResult)]


def test_a_crashed_task_abandons_its_trial_and_the_next_is_told_whose_name_it_runs_under(rig):
    rig.start(trigger_lasts_s=float("inf"))
    with rig.looking_at("a"):
        subprocess.run([sys.executable, "-c", CRASHING, rig.address], check=False)
        rig.status("warning", "has gone without ending its trial")
        task = rig.connect()
        for name in "12":
            task.start_trial(name, variables={"level": "hard"})
            rig.until(ev.TrialStarted, lambda started: started.started_by == task.id)
            rig.wait(lambda: task.progress().so_far.quality and task.progress().so_far.quality.samples > 30)
            task.set_variables({"tries": 2})
            result = task.end_trial(variables={"correct": True})
        assert result.variables == {"level": "hard", "tries": 2, "correct": True}
        rig.status("warning", "under the participant 'p1'")
        task.start_trial("3")
        task.sync()
    rig.settle()
    assert statuses(rig) == [("1", "abandoned"), ("1 (2)", "resumed"), ("2", "complete"), ("3", "interrupted")]
    assert rig.said().count("under the participant") == 1


@pytest.mark.not_on_wine
def test_end_trial_gives_the_callers_own_trial_or_raises(rig):
    a = rig.start()
    b = rig.connect()
    with rig.looking_at("a"):
        a.start_trial("A")
        a.sync()
        with pytest.raises(ServiceError, match="Another client started"):
            b.end_trial()
        b.start_trial("B")
        b.sync()
        with pytest.raises(ServiceError, match="ended from elsewhere"):
            a.end_trial(variables={"answer": "of A"})
        b.start_trial("C")
        result = b.end_trial()
        assert (result.trial, result.variables) == ("C", {})
        a.set_variables({"late": 1})
        rig.status("error", "No trial is running to take the variables")
    assert statuses(rig)[0] == ("A", "abandoned")


@pytest.mark.not_on_wine
def test_the_participant_survives_a_restart_whoever_set_them_unless_another_was_set_since(rig):
    task = rig.start()
    stale = rig.connect()
    with rig.connect() as desk:
        desk.set_participant("p1")
    rig.wait(lambda: task.health.participant == stale.health.participant == "p1")
    stale.start_trial("old")
    stale.sync()
    rig.service.kill()
    rig.start_service()
    rig.until(ev.Missed)
    rig.wait(lambda: task.health.participant == "p1")
    task.set_participant("p2")
    task.start_trial("new")
    rig.wait(lambda: task.health.trial == "new")
    rig.wait(lambda: stale.health.participant == "p2")
    stale.sync()
    result = task.end_trial()
    assert (result.participant, result.trial, result.status) == ("p2", "new", "no_gaze")
    stop(rig.service)


@pytest.mark.not_on_wine
def test_a_restarted_marker_task_is_treated_as_a_restarted_client(rig):
    rig.write_study(source=f'[source]\nstream = "{rig.name}"\nmarkers = "{rig.name}-task"\n')
    rig.start_service()
    rig.open_outlet()
    rig.client = rig.connect()

    def task():
        outlet = pylsl.StreamOutlet(pylsl.StreamInfo(f"{rig.name}-task", "Markers", 1, 0, "string", f"{rig.name}-id"))
        rig.status("connected", "Reading markers")
        assert outlet.wait_for_consumers(PATIENCE_S)
        return outlet

    with rig.looking_at("a"):
        outlet = task()
        outlet.push_sample(['{"type": "SetParticipant", "participant": "p1"}'])
        outlet.push_sample(["start_trial 1"])
        rig.until(ev.TrialStarted)
        del outlet
        outlet = task()
        outlet.push_sample(["start_trial 1 level=hard"])
        rig.status("warning", "under the participant 'p1'")
        outlet.push_sample(["end_trial correct=1"])
        result = rig.until(ev.TrialResult, lambda result: result.repeat == 2)
        outlet.push_sample(["var late 1"])
        assert rig.until(ev.Noted).text == "var late 1"
    assert statuses(rig) == [("1", "abandoned"), ("1 (2)", "resumed")]
    assert result.variables == {"level": "hard", "correct": 1}
