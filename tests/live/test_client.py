import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from support.cable import cable_to
from support.lsl_rig import DWELL, PATIENCE_S
from support.scripted import only

from streamgaze import events as ev
from streamgaze.client import Aoi, Client, serve
from streamgaze.client.inbox import MAX_UNREAD_EVENTS, Inbox
from streamgaze.client.launch import free_address
from streamgaze.errors import ServiceError
from streamgaze.live.publisher import Channel, Publisher, Subscriber, encode
from streamgaze.protocol import Greeting, Health, Welcome


def test_the_client_imports_nothing_heavy():
    code = "import sys, streamgaze.client; print({'numpy', 'numba', 'pylsl', 'click', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("address", "key", "said"),
    [(free_address(), None, "streamgaze run"), ("5590", None, "Write it like"), (free_address(), "xyz", "not a key")],
    ids=["absent", "address", "key"],
)
def test_no_service_is_a_clear_error(address, key, said):
    with pytest.raises(ServiceError, match=said):
        Client(address, key=key, timeout_s=0.1)


def test_a_service_that_cannot_start_says_why(tmp_path):
    (tmp_path / "study.toml").write_text("[scren]")
    with pytest.raises(ServiceError, match="Did you mean screen"), serve(tmp_path / "study.toml"):
        pass


def test_gaze_contingent_calls(rig):
    gaze, entered = rig.start(), []
    gaze.on(ev.AoiEntered, entered.append)
    assert gaze.position is None and gaze.progress() is None
    with pytest.raises(ServiceError, match="No trial is running"):
        gaze.end_trial()
    with rig.looking_at("b"):
        assert gaze.wait_for_fixation("a", timeout_s=0.7) is None
        gaze.set_aois([Aoi("cross", np.float64(850), 250, 100, 100)])
        position = gaze.wait_for_fixation("cross", PATIENCE_S, duration_s=0.6)
        assert (position.x_px, position.y_px) == pytest.approx((900, 300), abs=3)
        drift = gaze.check_drift(910, 300, correct=True)
        assert drift.corrected and drift.correction_px == pytest.approx((10, 0), abs=1)
        with pytest.raises(ServiceError, match="Did you mean cross"):
            gaze.wait_for_fixation("cros", PATIENCE_S)
        gaze.start_trial(aois=[Aoi("picture", 700, 100, 400, 400)])
        rig.until(ev.AoiEntered)
        assert [aoi.name for aoi in gaze.aois()] == ["a", "picture"]
        rig.wait(lambda: gaze.aoi == "picture" and gaze.quality)
    assert [event.aoi for event in entered][:1] == ["picture"]


@pytest.mark.not_on_wine
def test_a_trigger_is_fresh_once_and_expires_with_time_or_its_trial(rig):
    gaze = rig.start(DWELL, trigger_lasts_s=PATIENCE_S)
    slow = rig.connect(trigger_lasts_s=0.2)
    for trial in "12":
        gaze.start_trial(trial)
        rig.send(("a", 0.8), ("b", 0.2))
        if trial == "1":
            rig.wait(lambda: gaze.triggered("dwelt"))
            assert gaze.triggered("dwelt") is None
            assert rig.until(ev.Trigger).values["dwell_s a"] >= 0.2
    gaze.start_trial("3")
    assert gaze.triggered("dwelt") is None
    assert rig.until(ev.TriggerExpired).trial == "2"
    assert slow.triggered("dwelt") is None
    assert [type(e) for e in only(slow.poll(), ev.Trigger, ev.TriggerExpired)] == [ev.TriggerExpired] * 2


def test_it_outlives_a_killed_service_with_its_participant_trial_and_aois(rig):
    gaze = rig.start()
    gaze.set_participant("p1")
    gaze.start_trial("5", "s")
    gaze.set_aois([Aoi("b", 700, 100, 400, 400)])
    gaze.sync()
    rig.service.kill()
    rig.status("error", "silent")
    assert not gaze.connected
    gaze.note("meanwhile")
    rig.start_service()
    assert rig.until(ev.Missed).count is None
    rig.status("connected")
    rig.send(("b", 0.5))
    result = gaze.end_trial()
    assert (result.participant, result.trial, result.stimulus, list(result.aois)) == ("p1", "5", "s", ["b"])
    rig.events += gaze.poll()
    assert [note.text for note in only(rig.events, ev.Noted)] == ["meanwhile"]
    assert len(list((rig.folder / "recordings").iterdir())) == 2


def test_it_leaves_a_connection_that_died_without_closing_and_loses_nothing(rig):
    other = rig.start()
    cable = rig.enter_context(cable_to(rig.address))
    gaze = rig.client = rig.enter_context(Client(cable.address, timeout_s=PATIENCE_S))
    gaze.start_trial("5")
    gaze.sync()
    cable.cut()
    gaze.note("from the task")
    other.note("from another")
    other.sync()
    rig.until(ev.Noted, lambda note: note.text == "from the task")
    assert gaze.end_trial().trial == "5"
    rig.events += gaze.poll()
    assert sorted(note.text for note in only(rig.events, ev.Noted)) == ["from another", "from the task"]
    assert not only(rig.events, ev.Missed)


@pytest.mark.parametrize(("kept", "misses"), [(100_000_000, False), (500_000, True)])
@pytest.mark.not_on_wine
def test_a_client_that_stops_reading_catches_up_or_is_told_what_it_missed(kept, misses):
    address, total, stopping, flooded = free_address(), 10_000, threading.Event(), threading.Event()

    def service():
        publisher = Publisher(address)
        channel = Channel(publisher, "main", kept)
        health = Health("main", 0, 0, "waiting", "", None, 0, 0, *[None] * 6)
        while not stopping.wait(0.001):
            for route, frame in publisher.requests():
                if not frame:
                    publisher.send(route, encode(Greeting("main", 0, 1)))
                elif b"Hello" in frame:
                    publisher.subscribe(Subscriber(route, "", channel, 0, channel.since(None)[1]))
                    publisher.reply(route, Welcome("main", 0, "run", ["main"], 0, health))
                    time.sleep(0.3)
                    for number in range(total):
                        channel.publish([ev.Noted(number, number, "x" * 5000)])
                    flooded.set()
            publisher.catch_up()
        publisher.close()

    thread = threading.Thread(target=service)
    thread.start()
    try:
        with Client(address, timeout_s=PATIENCE_S) as gaze:
            assert flooded.wait(PATIENCE_S)
            events = []
            while not any(isinstance(event, ev.Noted) and event.time_s == total - 1 for event in events[-3:]):
                events += gaze.poll(1)
    finally:
        stopping.set()
        thread.join()
    numbers, missed = [event.time_s for event in only(events, ev.Noted)], only(events, ev.Missed)
    assert numbers == sorted(set(numbers))
    assert bool(missed) == misses
    assert len(numbers) + sum(event.count for event in missed) == total


def test_events_that_are_never_polled_take_bounded_room():
    inbox, note = Inbox(1.0), ev.Noted(0, 0, "")
    for _ in range(5):
        inbox.add([note] * (MAX_UNREAD_EVENTS // 2 + 1), 0.0)
    missed, *kept = inbox.take()
    assert len(kept) <= MAX_UNREAD_EVENTS
    assert missed.count + len(kept) == 5 * (MAX_UNREAD_EVENTS // 2 + 1)


@pytest.mark.not_on_wine
def test_commands_given_while_the_service_is_down_win_over_what_is_restored(rig):
    gaze = rig.start()
    gaze.set_participant("p1")
    gaze.start_trial("1")
    gaze.sync()
    rig.service.kill()
    gaze.end_trial(wait=False)
    gaze.set_participant("p2")
    gaze.start_trial("2")
    rig.start_service()
    rig.until(ev.TrialStarted, lambda started: (started.participant, started.trial) == ("p2", "2"))
    assert gaze.end_trial().participant == "p2"


def test_a_trigger_decided_before_a_marker_arrived_is_not_for_the_new_trial():
    inbox = Inbox(60.0)
    inbox.expect_boundary(starts=True)
    inbox.add([ev.Trigger(5.003, 5.003, "hint", "1", {})], time.perf_counter())
    inbox.boundary_at(5.0)
    assert inbox.take_trigger("hint") is None
    assert [type(event) for event in inbox.take()] == [ev.TriggerExpired]
