"""The Python and JavaScript clients follow the same transcripts, so they can't drift apart.

A step of a transcript is one of these:
- `call`: the task calls this method, by its Python name, `with` any options. `raises`: a call that must.
- `acknowledge`: the service stamps the oldest open command. `restart`: the service starts again.
- `events`, `health`: the service sends them. `ME` stands for the client's own id.
- `scores`, `skills` (in this trial, and pooled), `triggered` (of "hint"): what the task must now see.
- `sent`: the commands that must now be open.
"""

import json
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import zmq

import streamgaze
from streamgaze import protocol
from streamgaze.client import Client, connection
from streamgaze.errors import StreamgazeError
from streamgaze.settings.aois import Aoi

HERE = Path(__file__).parent
HEALTH = dict.fromkeys(["stream", "lag_s", "recording", "recording_error", "participant", "trial", "stimulus"])
HEALTH |= {"time_s": 0, "state": "connected", "message": "", "samples": 0, "lost_samples": 0}


def message(kind, **fields):
    return {"type": kind, "station": "main", "clock_s": time.perf_counter(), **fields}


def handshake(run):
    welcome = message(
        "Welcome", run=run, stations=["main"], first=0, health=message("Health", **HEALTH), triggers=["hint"]
    )
    return [message("Greeting", version=protocol.VERSION), welcome]


@contextmanager
def python_client(tmp_path, monkeypatch):
    with zmq.Context() as context, context.socket(zmq.PAIR) as service, context.socket(zmq.PAIR) as task:
        service.bind("inproc://service")
        task.connect("inproc://service")
        monkeypatch.setattr(connection, "connect", lambda *_: task)
        for each in handshake("first"):
            service.send_json(each)
        client = Client()

        def call(options, name, *given):
            given = [[Aoi(**aoi) for aoi in given[0]]] if name == "set_aois" else given
            options |= {"aois": [Aoi(**aoi) for aoi in options["aois"]]} if "aois" in options else {}
            getattr(client, name)(*given, **options, **({"wait": False} if name == "end_trial" else {}))

        def raises(name, *given):
            with pytest.raises(StreamgazeError) as caught:
                getattr(client, name)(*given)
            return str(caught.value)

        orders = {
            "receive": lambda each: (service.send_json(each), client.connected),
            "call": call,
            "raises": raises,
            "scores": lambda: list(client.scores),
            "skills": lambda: [list(client.skills), list(client.pooled_skills)],
            "triggered": lambda name: client.triggered(name) is not None,
            "sent": lambda: [json.loads(f) for f in iter(lambda: service.poll(0) and service.recv(), 0) if f],
        }
        yield lambda order, *given: orders[order](*given)


@contextmanager
def web_client(tmp_path, monkeypatch):
    if not (node := shutil.which("node")):
        pytest.skip("Node.js is not installed")
    static = shutil.copytree(Path(streamgaze.__file__).parent / "dashboard/static", tmp_path / "static")
    (static / "package.json").write_text('{"type": "module"}')
    command = [node, HERE / "web_client.mjs", (static / "streamgaze.js").as_uri()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def do(*order):
            print(json.dumps(order), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        do("sent")  # it has started
        for each in handshake("first"):
            do("receive", each)
        yield do


@pytest.mark.parametrize("client", [python_client, web_client])
@pytest.mark.parametrize("transcript", sorted(HERE.glob("transcripts/*.json")), ids=lambda path: path.stem)
def test_a_client_follows_the_transcript(transcript, client, tmp_path, monkeypatch):
    n_events, unanswered, own_id = 0, [], None
    with client(tmp_path, monkeypatch) as do:
        for step in json.loads(transcript.read_text("utf-8")):
            requests = do("sent")
            unanswered += [request for request in requests if request["type"] == "Do"]
            own_id = next((request["client"] for request in requests if request["type"] == "Hello"), own_id)
            match step:
                case {"call": call}:
                    do("call", step.get("with", {}), *call)
                case {"raises": call, "saying": words}:
                    assert words in do("raises", *call), step
                case {"health": fields}:
                    do("receive", message("Health", **HEALTH | fields))
                case {"acknowledge": time_s}:
                    do("receive", message("Reply", id=unanswered.pop(0)["id"], time_s=time_s))
                case {"events": events}:
                    events = json.loads(json.dumps(events).replace('"ME"', json.dumps(own_id)))
                    do("receive", message("Events", first=n_events, events=events))
                    n_events += len(events)
                case {"restart": _}:
                    n_events, unanswered = 0, []
                    for each in handshake(str(time.perf_counter())):
                        do("receive", each)
                case {"scores": models}:
                    assert sorted(do("scores")) == models, step
                case {"skills": models}:
                    assert do("skills") == models, step
                case {"triggered": fired}:
                    assert do("triggered", "hint") == fired, step
                case {"sent": commands}:
                    sent = zip(unanswered, commands, strict=True)
                    assert [{key: request["command"][key] for key in each} for request, each in sent] == commands
                case _:
                    raise AssertionError(f"An unknown step: {step}")
