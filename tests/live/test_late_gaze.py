"""Samples that come late or on a drifting clock, over real LSL."""

import threading
import time
from contextlib import contextmanager
from math import inf

import pylsl
import pytest
from support.lsl_rig import frozen, posix, samples_in
from support.scripted import POINTS, gaze, only

import streamgaze as sg
from streamgaze import events as ev
from streamgaze.formats.recording import open_recording


def scripted_trials(rig, stays):
    """Start a trial for each stay, while the stream is silent. Returns the gaze of that time, which is not yet sent."""
    time.sleep(0.2)
    start_s = pylsl.local_clock()
    rows = gaze(*(part for at, for_s in stays for part in ((at, for_s - 0.1), ("lost", 0.1))), ("away", 0.3))
    rows[:, 0] += start_s + 0.005
    offset_s = time.perf_counter() - pylsl.local_clock()
    for at, for_s in stays:
        time.sleep(max(start_s - pylsl.local_clock(), 0))
        rig.client.start_trial(at, at_s=start_s + offset_s)
        start_s += for_s
    time.sleep(max(start_s - pylsl.local_clock(), 0))
    rig.client.end_trial(at_s=start_s + offset_s, wait=False)
    time.sleep(0.3)
    return rows


@pytest.mark.not_on_wine
def test_samples_that_come_two_seconds_late_count_in_their_trials_as_if_on_time(rig):
    rig.start()
    rig.send(("away", 0.2))
    rows = scripted_trials(rig, [("a", 0.8), ("b", 0.9)])
    rig.status("stalled")
    rig.outlet.push_chunk(rows[:, 1:], rows[:, 0])
    results = [rig.until(ev.TrialResult) for _ in "ab"]
    assert [(r.status, r.quality.samples, r.scan.fixations) for r in results] == [
        ("complete", 80, 1),
        ("complete", 90, 1),
    ]
    assert rig.settle(rig.outlet.sent).lost_samples == 0


@pytest.mark.not_on_wine
def test_samples_that_come_later_still_count_in_no_other_trial_live_and_in_their_own_afterwards(rig):
    client = rig.start("[service]\nlate_s = 0\n")
    rig.send(("away", 0.2))
    rows = scripted_trials(rig, [("a", 0.8)])
    assert rig.until(ev.TrialResult).status == "no_gaze"
    client.start_trial("next")
    rig.until(ev.TrialStarted, lambda started: started.trial == "next")
    rig.outlet.push_chunk(rows[:, 1:], rows[:, 0])
    rig.send(("b", 0.4))
    assert client.end_trial().quality.samples == 40
    rig.status("warning", "110 samples came too late")
    assert client.health.lost_samples == 110
    rig.wait(lambda: samples_in(client.health.recording) == rig.outlet.sent)
    trials = sg.analyze(client.health.recording)["trials"]
    assert trials.select("samples", "fixations", "status").row(0) == (80, 1, "complete")


@posix
def test_a_service_that_was_frozen_gives_each_participant_their_own_backlog(rig):
    client = rig.start()
    client.set_participant("first")
    rig.until(ev.ParticipantSet)
    with frozen(rig.service):
        rig.send(("a", 0.5))
        client.set_participant("second")
        rig.send(("b", 0.6))
    rig.settle(110)
    assert [samples_in(path) for path in rig.recordings()] == [50, 60]


@contextmanager
def drifting(rig, pace, looked_at):
    """Gaze at `looked_at[0]`, at the stream's own rate, from a clock that runs at `pace`."""
    done = threading.Event()

    def send():
        began_s = pylsl.local_clock()
        for number in range(100_000):
            if done.wait(max(began_s + number / 100 - pylsl.local_clock(), 0)):
                return
            rig.outlet.push(POINTS[looked_at[0]], began_s + pace * number / 100)

    (sender := threading.Thread(target=send)).start()
    try:
        yield
    finally:
        done.set()
        sender.join()


@pytest.mark.parametrize(("pace", "status"), [(0.98, "complete"), (1.15, "clock_drift")])
@pytest.mark.not_on_wine
def test_a_drifting_clock_is_followed_and_its_trials_are_marked_if_it_is_far_off(rig, pace, status):
    client, looked_at = rig.start(trigger_lasts_s=inf), ["b"]
    client.start_trial("before")
    with drifting(rig, pace, looked_at):
        rig.status("warning", "not on LSL's clock")
        if status == "clock_drift":
            rig.status("warning", "don't keep time")
        before = client.end_trial()
        time.sleep(0.5)
        looked_at[0] = "a"
        client.start_trial("after")
        time.sleep(1)
        looked_at[0] = "b"
        after = client.end_trial()
    assert after.status == status and after.aois["a"].dwell_s > 0.8 * (after.time_s - after.start_s)
    rig.settle(rig.outlet.sent)
    sent = only(open_recording(rig.recordings()[0]).sent(), ev.TrialResult)
    assert [result.status for result in sent] == [before.status, status] and (pace < 1 or before.status == status)
