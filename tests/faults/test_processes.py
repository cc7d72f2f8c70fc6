"""Each process killed, frozen and restarted in mid-trial."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from math import inf

import aiohttp
import numpy as np
import psutil
import pyxdf
from click.testing import CliRunner
from support.lsl_rig import DWELL, PATIENCE_S, frozen, posix, samples_in
from support.scripted import only

from streamgaze import events as ev
from streamgaze._util.lsl import pylsl
from streamgaze._util.subprocesses import child
from streamgaze.analysis.running import events_of
from streamgaze.cli import main
from streamgaze.client.launch import free_address
from streamgaze.fixtures import MATRICES

pytestmark = posix

TASK = """
import sys
from streamgaze.client import Client
with Client(sys.argv[1], timeout_s=60, history=True) as gaze:
    gaze.start_trial("7")
    gaze.sync()
    print("started", flush=True)
    while sys.stdin.readline():
        gaze.progress()
        print(bool(gaze.triggered("dwelt")), flush=True)
"""


def hint_fires(rig):
    rig.send(("a", 0.4), ("b", 0.1))
    rig.events += rig.client.poll()
    return only(rig.events, ev.Trigger)


def running(parent, word):
    return [process for process in psutil.Process(parent.pid).children() if word in process.cmdline()]


def test_a_driver_that_is_frozen_or_killed_costs_no_trial(rig):
    rig.write_study('driver = "simulated"\ndriver_options = { no_markers = true, rate_hz = 500 }\n')
    rig.start_service()
    client = rig.client = rig.connect()
    client.start_trial("7")
    rig.until(ev.Fixation)
    (driver,) = running(rig.service, "drive")
    with frozen(driver):
        rig.status("stalled")
    rig.status("recovered")
    driver.kill()
    rig.status("warning", "killed by signal 9, and restarts")
    restart_s = rig.status("restarted").time_s
    assert rig.until(ev.Fixation, lambda fixation: fixation.time_s > restart_s).trial == "7"
    assert client.end_trial().trial == "7"
    health = rig.settle()
    runs = [stream for stream in pyxdf.load_xdf(health.recording)[0] if stream["info"]["type"] == ["Gaze"]]
    assert len(runs) == 2
    assert sum(np.max(run["time_series"][:, -2]) + 1 for run in runs) == health.samples + health.lost_samples


def test_a_service_that_is_frozen_killed_and_restarted_keeps_its_recording_and_gives_no_hint(rig):
    client = rig.start(DWELL, trigger_lasts_s=inf)
    client.start_trial("7")
    client.sync()
    with frozen(rig.service):
        rig.send(("a", 0.5), ("b", 1.2))
    rig.status("warning", "late")
    recording = client.health.recording
    rig.wait(lambda: samples_in(recording) == client.health.samples == rig.outlet.sent)
    rig.service.kill()
    rig.status("error", "silent")
    assert only(rig.events, ev.Fixation) and not only(rig.events, ev.Trigger)
    live = [event for event in rig.events if not isinstance(event, ev.Status)]
    assert list(events_of(recording))[: len(live)] == live

    rig.start_service()
    rig.until(ev.TrialStarted, lambda started: started.time_s > live[-1].time_s)
    rig.status("connected", "Reading")
    rig.send(("a", 1.0), ("b", 0.1))
    assert client.end_trial().aois["a"].dwell_s > 0.9
    client.start_trial("8")
    rig.wait(lambda: hint_fires(rig))
    assert [trigger.trial for trigger in only(rig.events, ev.Trigger)] == ["8"]


def test_a_trial_that_starts_after_a_restart_is_an_ordinary_one(rig):
    client = rig.start(DWELL, trigger_lasts_s=inf)
    rig.service.kill()
    rig.service.wait()
    rig.start_service()
    other = rig.connect()
    rig.wait(lambda: other.health.state != "waiting")
    client.start_trial("8")  # the first that this client learns of the restart
    client.sync()
    rig.wait(lambda: hint_fires(rig))
    assert [trigger.trial for trigger in only(rig.events, ev.Trigger)] == ["8"]


def test_a_task_that_is_frozen_or_killed_holds_up_no_one_and_gets_no_old_hint(rig):
    def task():
        process = subprocess.Popen(
            [sys.executable, "-c", TASK, rig.address], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        assert rig.enter_context(process).stdout.readline() == b"started\n"
        return process

    def is_hinted(process):
        process.stdin.write(b"\n")
        return {b"True\n": True, b"False\n": False}[process.stdout.readline()]

    client = rig.start(DWELL, trigger_lasts_s=inf)
    first = task()
    with frozen(first):
        rig.wait(lambda: hint_fires(rig))
        for _ in range(20):  # more than its socket holds
            for _ in range(100):
                client.note("x" * 10_000)
            client.sync()
        time.sleep(1)  # as long as a trigger lasts
    assert not is_hinted(first)
    first.kill()
    second = task()
    rig.send(("a", 1.0))
    assert not is_hinted(second)
    rig.settle(rig.outlet.sent)
    assert len(only(rig.events, ev.Trigger)) == 1


def test_a_dashboard_that_is_frozen_or_killed_holds_up_no_one_and_comes_back(rig, monkeypatch):
    # `run` gives its dashboard the default port, which a test may not take.
    port = free_address().rpartition(":")[2]
    (rig.folder / "sitecustomize.py").write_text(
        f"import sys\nsys.argv += ['--port', '{port}'] * ('dashboard' in sys.argv)"
    )
    monkeypatch.setenv("PYTHONPATH", str(rig.folder), prepend=os.pathsep)
    client = rig.start(options=["--dashboard"])
    client.start_trial("7")

    async def watch(fault):
        async with aiohttp.ClientSession() as session, session.ws_connect(f"ws://127.0.0.1:{port}/ws") as page:
            await page.send_json({"type": "Hello", "version": 1, "since": 0})
            while (await page.receive_json(timeout=PATIENCE_S))["type"] != "Welcome":
                pass
            fault()
            events = []
            while not any(event["type"] == "Fixation" for event in events):
                events += (await page.receive_json(timeout=PATIENCE_S)).get("events", [])
            return [event["type"] for event in events]

    def freeze():
        with frozen(*running(rig.service, "dashboard")):
            rig.send(("a", 0.3), ("b", 0.2))
            rig.until(ev.Fixation)

    rig.wait(lambda: "The dashboard is at" in rig.said())
    assert "TrialStarted" in asyncio.run(watch(freeze))
    running(rig.service, "dashboard")[0].kill()
    rig.send(("a", 0.3))
    rig.wait(lambda: rig.said().count("The dashboard is at") == 2)
    assert "TrialStarted" in asyncio.run(watch(lambda: None))
    assert client.end_trial().aois["a"].fixations == 2
    (last := running(rig.service, "dashboard")[0]).suspend()
    rig.settle(rig.outlet.sent)
    assert "The dashboard stopped, and restarts" in rig.said() and not last.is_running()


def test_a_paused_terminal_holds_up_no_gaze(rig):
    rig.write_study()
    rig.study.write_text(rig.study.read_text().replace('name = "a"', 'name = "a"\nstimulus = "s"'))
    rig.start_service(output=subprocess.PIPE)
    rig.open_outlet()
    client = rig.client = rig.connect()
    rig.status("connected")
    client.start_trial(stimulus="x" * 200_000)  # the warning that it has no AOIs would fill the pipe
    client.sync()
    rig.send(("a", 0.2))
    rig.wait(lambda: client.health.samples == rig.outlet.sent)
    rig.service.stdin.close()
    assert len(rig.service.stdout.read()) > 200_000


def test_a_replay_that_ends_or_is_interrupted_says_so_and_is_no_error(rig):
    rig.write_study()
    rig.start_service()
    rig.client = rig.connect()
    replay = "replay", MATRICES / "constructive.xdf", "--name", rig.name
    with child(*replay, "--end-s", 0.5, output=subprocess.PIPE) as player:
        said = player.stdout.read()
    rig.status("stalled", "The replay has ended")
    with child(*replay, "--no-markers", output=subprocess.PIPE) as player:
        restart_s = rig.status("restarted").time_s
        rig.until(ev.Quality, lambda quality: quality.time_s > restart_s)
        player.send_signal(signal.SIGINT)
        said += player.stdout.read()
    assert player.wait(PATIENCE_S) == 0
    rig.status("stalled", "The replay has ended")
    rig.settle(sum(int(line.split()[2]) for line in said.splitlines() if b"Sent" in line))
    assert "re-connecting" not in rig.said()


def test_a_replay_counts_the_samples_that_it_was_sending_when_it_was_interrupted(rig, monkeypatch):
    rig.write_study()
    rig.start_service()
    rig.client = rig.connect()
    push, pushed = pylsl.StreamOutlet.push_chunk, []

    def push_and_be_interrupted(outlet, rows, stamps):
        push(outlet, rows, stamps)
        pushed.extend(stamps)
        if len(pushed) > 20:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(pylsl.StreamOutlet, "push_chunk", push_and_be_interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job inherits it ignored
    try:
        played = CliRunner().invoke(main, ["replay", str(MATRICES / "constructive.xdf"), "--name", rig.name])
    finally:
        signal.signal(signal.SIGINT, before)
    assert played.exit_code == 0 and f"Sent {len(pushed)} samples" in played.output and len(pushed) < 200
    rig.status("stalled", "The replay has ended")
    rig.settle(len(pushed))
