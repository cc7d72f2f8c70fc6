"""A file for each session, what it keeps of what was sent, and how it reaches the disk."""

import os
import sys
import threading
from importlib.metadata import version
from math import inf

import psutil
import pylsl
import pytest
from support import scripted
from support.lsl_rig import DWELL, PATIENCE_S, samples_in
from support.scripted import only

import streamgaze as sg
from streamgaze import events as ev
from streamgaze.engine.triggers import _Rule
from streamgaze.errors import OutputError
from streamgaze.live import recorder
from streamgaze.settings.aois import Aoi


def session(rig, participant, at):
    rig.client.set_participant(participant)
    rig.client.start_trial("1")
    rig.client.sync()  # a change of participant counts from its arrival
    rig.send((at, 0.5))
    rig.client.end_trial(wait=False)
    rig.send(("away", 0.2))
    return rig.until(ev.TrialResult)


def test_each_session_has_a_file_with_nothing_of_the_others_and_a_new_client_sees_only_the_last(rig, monkeypatch):
    markers = pylsl.StreamOutlet(pylsl.StreamInfo(f"{rig.name}-m", "Markers", 1, 0, "string", f"{rig.name}-m"))
    client = rig.start(f'markers = "{rig.name}-m"\n{DWELL}', trigger_lasts_s=inf)
    rig.status("connected", "Reading")
    assert markers.wait_for_consumers(PATIENCE_S)
    rig.send(("away", 0.1))
    results = [session(rig, "Ada", "a")]
    client.set_aois([Aoi("own", 700, 100, 400, 400)])  # for the next trial, whoever's it is
    markers.push_sample(['{"type": "SetParticipant", "participant": "Grace"}'])
    results += [session(rig, "Grace", "b"), session(rig, "Ada", "a")]
    late, history = rig.connect(), []
    rig.wait(lambda: history.extend(late.poll()) or results[-1] in history)
    assert history[0] == only(rig.events, ev.ParticipantSet)[-1] and only(history, ev.TrialResult) == results[-1:]
    assert "own" in results[1].aois
    rig.settle(rig.outlet.sent)

    paths = rig.recordings()
    assert [path.stem for path in paths] == [result.session for result in results]
    assert [samples_in(path) for path in paths] == [80, 70, 70]
    assert [[name in path.read_bytes() for name in (b"Ada", b"Grace")] for path in paths] == [[1, 0], [0, 1], [1, 0]]
    assert [only(sg.open_recording(path).sent(), ev.TrialResult) for path in paths] == [[r] for r in results]
    assert sg.open_recording(paths[0]).release == version("streamgaze")

    fired = only(rig.events, ev.Trigger)
    monkeypatch.setattr(_Rule, "check", lambda *_: None)  # a later release, in which the rule would not have fired
    triggers = sg.analyze(paths)["triggers"]
    assert triggers.select("participant", "session", "trial").rows() == [results[0].key, results[2].key]
    assert triggers["time_ms"].to_list() == pytest.approx([1000 * trigger.time_s for trigger in fired], abs=0.001)
    assert sg.analyze(paths, rig.study)["triggers"].is_empty()


@pytest.mark.not_on_wine
def test_a_named_file_holds_every_session(rig):
    rig.start(options=["--record", rig.folder / "all.xdf"])
    results = [session(rig, name, "a") for name in ("p1", "p2", "p1")]
    rig.settle(rig.outlet.sent)
    trials = sg.analyze(rig.folder / "all.xdf")["trials"].select("participant", "session", "trial")
    assert sorted(trials.rows()) == sorted({result.key for result in results}) and not rig.recordings()


@pytest.mark.skipif(sys.platform != "linux", reason="limits a running process's file size")
def test_a_change_of_participant_on_a_full_disk_costs_nothing_once_there_is_room(rig):
    rig.start()
    service = psutil.Process(rig.service.pid)
    service.rlimit(psutil.RLIMIT_FSIZE, (1, psutil.RLIM_INFINITY))
    for name in ("p1", "p2"):
        session(rig, name, "a")
    rig.status("error", "NOT RECORDING")
    service.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
    rig.status("recovered", "Recording")
    rig.settle(140)
    assert [samples_in(path) for path in rig.recordings()] == [70, 70]


def test_a_slow_disk_is_synced_in_another_thread_and_a_failing_one_is_reported(tmp_path, monkeypatch):
    syncs, may_end = threading.Semaphore(0), threading.Event()

    def fsync(_):
        syncs.release()
        assert threading.current_thread() is not threading.main_thread() and may_end.wait(PATIENCE_S)
        raise OSError(5, "Input/output error")

    writer = recorder.Recorder(sg.Engine(scripted.study()), "main", tmp_path / "s.xdf", None)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        patch.setattr(recorder, "_SYNC_EVERY_S", 0.01)
        with recorder.syncing([writer]):
            assert syncs.acquire(timeout=PATIENCE_S)
            writer.marker(1.0, "written while the disk is busy")
            writer.flush()
            assert b"busy" in writer.path.read_bytes()
            may_end.set()
    with pytest.raises(OutputError, match="Input/output error"):
        writer.flush()
    writer.sync()
    writer.flush()
    writer.close()
