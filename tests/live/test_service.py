import json
import signal
import socket
import subprocess
import sys
import time

import psutil
import pylsl
import pytest
import zmq
from support.lsl_rig import DWELL, PATIENCE_S, frozen, posix, samples_in
from support.scripted import only

from streamgaze import events as ev
from streamgaze._util.subprocesses import child, stop
from streamgaze.analysis.running import events_of
from streamgaze.client import Client
from streamgaze.client.launch import free_address
from streamgaze.errors import ServiceError
from streamgaze.protocol import MAX_REQUEST_BYTES


def refusal(*arguments):
    with child(*arguments, output=subprocess.PIPE) as process:
        said = process.stdout.read().decode()
        assert process.wait() != 0
    assert "Traceback" not in said
    return said


def test_a_stall_is_reported_and_survived_and_the_recording_gives_the_same_events(rig):
    gaze = rig.start(f"{DWELL}[service]\nlate_s = 0.2\n", trigger_lasts_s=float("inf"))
    gaze.set_participant("p7")
    gaze.start_trial(trial=7, stimulus="s")
    gaze.sync()  # a change of participant counts from its arrival, and would drop the first samples
    rig.send(("a", 1.0))
    rig.status("stalled")
    assert gaze.quality is None
    rig.until(ev.Fixation)
    dwell_s = gaze.progress().so_far.aois["a"].dwell_s
    time.sleep(0.5)
    assert gaze.progress().so_far.aois["a"].dwell_s == dwell_s == pytest.approx(1.0, abs=0.02)
    gaze.respond(True, False)
    gaze.note("blinked")
    rig.send(("b", 0.3), ("a", 0.5))
    rig.status("recovered")
    result = gaze.end_trial()
    assert (result.participant, result.trial, result.aois["a"].visits) == ("p7", "7", 2)
    assert result.aois["a"].dwell_s == pytest.approx(1.5, abs=0.04)
    recording = gaze.health.recording
    stop(rig.service)
    rig.status("stopped")
    assert only(rig.events, ev.Trigger)
    assert list(events_of(recording)) == [event for event in rig.events if not isinstance(event, ev.Status)]


@posix
def test_ctrl_c_ends_the_trial_and_closes_the_recording(rig):
    rig.start().start_trial()
    rig.send(("a", 0.5))
    rig.service.send_signal(signal.SIGINT)
    assert rig.service.wait(PATIENCE_S) == 0
    assert rig.until(ev.TrialResult).aois["a"].fixations == 1
    (path,) = (rig.folder / "recordings").iterdir()
    assert samples_in(path) == 50


def test_a_source_that_restarts_with_other_channels_is_picked_up_mid_trial(rig):
    gaze = rig.start()
    gaze.start_trial()
    rig.send(("a", 0.5))
    rig.outlet.close()
    outlet = rig.open_outlet(channels=("pupil", "x", "y"))
    rig.status("restarted")
    began_s = pylsl.local_clock()
    outlet.push_chunk([(3.5, 300, 300)] * 40, [began_s - 0.4 + n / 100 for n in range(40)])
    assert rig.until(ev.Fixation, lambda fixation: fixation.pupil == 3.5).aoi == "a"
    assert gaze.end_trial().aois["a"].fixations == 2


@pytest.mark.not_on_wine
def test_samples_that_never_arrived_are_counted(rig):
    gaze = rig.start()
    rig.send(("a", 0.1))
    rig.outlet.skip(7)
    rig.send(("a", 0.1))
    rig.status("warning", "7 samples")
    rig.wait(lambda: (gaze.health.samples, gaze.health.lost_samples) == (20, 7))


@pytest.mark.not_on_wine
def test_a_backlog_is_reported_and_counted_and_gives_no_hint(rig):
    gaze = rig.start(DWELL)
    gaze.start_trial(at_s=time.perf_counter() - 31)
    gaze.sync()
    rig.send_at_once(("a", 10.0), ("b", 20.0))
    rig.status("warning", "late")
    assert gaze.end_trial().quality.samples == 3000
    rig.events += gaze.poll()
    assert max(quality.lag_s for quality in only(rig.events, ev.Quality)) > 25
    assert not only(rig.events, ev.Trigger, ev.TriggerExpired)


@pytest.mark.not_on_wine
def test_commands_follow_a_stream_on_another_clock(rig):
    gaze = rig.start()
    gaze.start_trial()
    rig.until(ev.TrialStarted)
    rig.send_at_once(("a", 0.5), ago_s=-1.8e9)
    rig.status("warning", "not on LSL's clock")
    result = gaze.end_trial()
    assert result.time_s == pytest.approx(pylsl.local_clock() + 1.8e9, abs=PATIENCE_S)
    assert result.time_s - result.start_s < PATIENCE_S
    assert list(result.aois) == ["a"]


@pytest.mark.parametrize(
    ("channel_format", "markers"),
    [("string", ["start_trial 3 my picture", "hello", "end_trial"]), ("int32", [1, 5, 2])],
)
def test_only_the_named_marker_stream_drives_trials(rig, channel_format, markers):
    def outlet(name):
        return pylsl.StreamOutlet(pylsl.StreamInfo(name, "Markers", 1, 0, channel_format, name))

    named, stranger = outlet(f"{rig.name}-m"), outlet(f"{rig.name}-x")
    rig.start(f'markers = "{rig.name}-m"\nmarker_codes = {{ 1 = "start_trial 3 my picture", 2 = "end_trial" }}\n')
    assert named.wait_for_consumers(PATIENCE_S)
    stamps_s = [pylsl.local_clock() - ago_s for ago_s in (0.09, 0.05, 0.01)]
    for marker, stamp_s in zip(markers, stamps_s, strict=True):
        named.push_sample([marker], stamp_s)
    result = rig.until(ev.TrialResult)
    assert (result.trial, result.stimulus, result.start_s, result.time_s) == ("3", "my picture", *stamps_s[::2])
    assert rig.until(ev.Noted).text == str(markers[1])
    assert not stranger.have_consumers()


@pytest.mark.not_on_wine
def test_stations_keep_to_themselves_when_one_floods_and_one_cannot_be_read(rig):
    rig.write_study(source="".join(f'[stations.{n}]\nstream = "{rig.name}{n}"\n' for n in ("calm", "flood", "odd")))
    rig.start_service()
    odd = pylsl.StreamOutlet(pylsl.StreamInfo(f"{rig.name}odd", "Gaze", 5, 100, "float32", "odd"))
    calm, _ = rig.open_outlet(f"{rig.name}calm"), rig.open_outlet(f"{rig.name}flood")
    with pytest.raises(ServiceError, match=r"several stations.*calm, flood, odd"):
        rig.connect()
    flooded, rig.client = rig.connect(station="flood"), rig.connect(station="odd")
    rig.status("error", "channels")
    rig.client = gaze = rig.connect(station="calm")
    assert calm.wait_for_consumers(PATIENCE_S) and rig.outlet.wait_for_consumers(PATIENCE_S)
    gaze.start_trial()
    rig.send_at_once(*[("a", 0.3), ("b", 0.3)] * 500)
    rig.send(("a", 0.5), outlet=calm)
    assert gaze.end_trial().quality.samples == 50
    rig.wait(lambda: flooded.health.samples == 30_000)
    assert flooded.health.trial is None and not odd.have_consumers()
    assert len(list((rig.folder / "recordings").iterdir())) == 3


def test_events_go_out_on_lsl_without_the_participant(rig):
    rig.write_study(f"{DWELL}[service]\nlsl_out = true\n", source=f'[stations.{rig.name}]\nstream = "{rig.name}"\n')
    rig.start_service()
    assert rig.open_outlet().wait_for_consumers(PATIENCE_S)
    gaze, inlets = rig.connect(), []
    for kind in ("events", "triggers"):
        inlets.append(
            pylsl.StreamInlet(pylsl.resolve_byprop("name", f"streamgaze-{rig.name}-{kind}", 1, PATIENCE_S)[0])
        )
        inlets[-1].open_stream(PATIENCE_S)
    gaze.set_participant("Secret Name")
    gaze.note("Secret Name sneezed")
    gaze.start_trial(variables={"typed": "Secret Name"})
    gaze.sync()
    rig.send(("a", 1.0))
    gaze.end_trial()
    assert inlets[1].pull_sample(PATIENCE_S)[0] == ["dwelt"]
    texts = [inlets[0].pull_sample(PATIENCE_S)[0][0]]
    while json.loads(texts[-1])["type"] != "TrialResult":
        texts += inlets[0].pull_sample(PATIENCE_S)[0]
    assert "Secret" not in "".join(texts)


def test_bad_requests_get_errors_and_harm_no_one(rig):
    gaze = rig.start()
    hello = b'{"type": "Hello", "version": 1, "gaze_hz": 0}'
    with zmq.Context() as context, context.socket(zmq.DEALER) as raw:
        raw.rcvtimeo, raw.linger = PATIENCE_S * 1000, 0
        raw.connect(rig.address)
        for request, cause in [
            (b"\xff\x00", "malformed"),
            (b"[" * 100_000, "malformed"),
            (b" " * (MAX_REQUEST_BYTES + 1), "Split it"),
            (b'{"type": "Ask", "id": 1, "what": "aois"}', "Hello first"),
            (hello.replace(b"1", b"99"), "protocol 1"),
            (hello, None),
            (b'{"type": "Do", "id": 2, "command": {"type": "Lag", "lag_s": 0}}', "malformed"),
            (b'{"type": "Do", "id": 3, "command": {"type": "Note", "text": "x"}, "clock_s": 1e300}', "stamped"),
            (b'{"type": "Do", "id": 4, "command": {"type": "SetAois", "aois": [{"name": "flat"}]}}', "above 0"),
        ]:
            raw.send(request)
            while (answer := raw.recv_json())["type"] not in ("Reply", "Welcome"):
                assert answer["station"] == "main"
            assert cause in answer["error"] if cause else answer["type"] == "Welcome"
    gaze.start_trial("fine")
    assert gaze.end_trial().trial == "fine"


@pytest.mark.not_on_wine
def test_it_listens_on_loopback_and_refuses_a_taken_address_and_an_old_recording(rig):
    recording = rig.start().health.recording
    port = int(rig.address.rpartition(":")[2])
    listening = [c.laddr.ip for c in psutil.Process(rig.service.pid).net_connections("tcp") if c.laddr.port == port]
    assert set(listening) == {"127.0.0.1"}
    assert "another --address" in refusal("run", "--study", rig.study, "--address", rig.address)
    assert "new file" in refusal("run", "--study", rig.study, "--address", free_address(), "--record", recording)
    assert len(list((rig.folder / "recordings").iterdir())) == 1


def test_an_unreadable_stream_ends_the_start_with_the_lines_to_add(rig):
    rig.write_study()
    outlet = pylsl.StreamOutlet(pylsl.StreamInfo(rig.name, "Gaze", 4, 100, "float32", rig.name))
    assert "[source.channels]" in refusal("run", "--study", rig.study, "--address", rig.address)
    assert not outlet.have_consumers()
    assert not list(rig.folder.glob("recordings/*"))


@pytest.mark.skipif(sys.platform != "linux", reason="keeps the key in a folder of its own through XDG_CONFIG_HOME")
def test_beyond_loopback_nothing_is_read_or_commanded_without_the_key(rig):
    rig.write_study()
    loopback, rig.address = rig.address, rig.address.replace("127.0.0.1", "0.0.0.0")
    rig.start_service(output=subprocess.PIPE, env={"XDG_CONFIG_HOME": str(rig.folder)})
    key = next(line for line in rig.service.stdout if b"key" in line).split()[-1].decode()
    for wrong in (None, "ab" * 32):
        with pytest.raises(ServiceError, match="No streamgaze service answers"):
            Client(loopback, key=wrong, timeout_s=0.5)
    with Client(loopback, key=key, timeout_s=PATIENCE_S) as gaze:
        assert gaze.health.state == "waiting"
    assert (rig.folder / "streamgaze/service.secret").stat().st_mode & 0o077 == 0


@pytest.mark.not_on_wine
def test_a_web_pages_request_is_no_client(rig):
    gaze = rig.start()
    frames = [b'{"type":"Hello","version":1}', b'{"type":"Do","id":1,"command":{"type":"Note","text":"hi"}}']
    with socket.create_connection(("127.0.0.1", int(rig.address.rpartition(":")[2])), PATIENCE_S) as plain:
        plain.sendall(b"POST / HTTP/1.1\r\n".ljust(81) + b"".join(bytes([len(f) + 1, 0]) + f for f in frames))
        with pytest.raises(ConnectionError):
            while True:
                received = plain.recv(4096)
                assert b"Welcome" not in received
                if not received:
                    raise ConnectionResetError
    assert gaze.health.state != "stopped"


@pytest.mark.skipif(sys.platform != "linux", reason="limits a running process's file size")
def test_a_full_disk_is_loud_and_costs_nothing_once_there_is_room(rig):
    gaze = rig.start()
    service = psutil.Process(rig.service.pid)
    service.rlimit(psutil.RLIMIT_FSIZE, (1, psutil.RLIM_INFINITY))
    gaze.start_trial()
    rig.send(("a", 0.5))
    rig.status("error", "NOT RECORDING")
    assert gaze.end_trial().aois["a"].fixations == 1
    rig.wait(lambda: gaze.health.recording_error)
    service.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
    rig.status("recovered", "Recording")
    assert only(events_of(gaze.health.recording), ev.TrialResult)[0].quality.samples == 50


@posix
def test_a_frozen_service_takes_every_sample_when_it_wakes(rig):
    gaze = rig.start()
    gaze.start_trial()
    gaze.sync()
    with frozen(rig.service):
        rig.send(("a", 0.7), ("b", 0.7))
        rig.status("error", "silent")
        gaze.end_trial(wait=False)
    result = rig.until(ev.TrialResult)
    assert (result.quality.samples, result.scan.fixations) == (140, 2)
