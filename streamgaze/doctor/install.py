"""Whether this machine can run the service. Each check loads its own library, since any of them may be broken."""

import os
import platform
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from streamgaze._util.lsl_config import CONFIG_VARIABLE
from streamgaze.doctor.findings import Finding, failure

_PACKAGES = ("pylsl", "numba", "numpy", "pyzmq", "tobii-research", "sr-research-pylink", "psychopy", "psychopy-lib")
_ANSWER_S = 10.0
_LEAST_FREE_GB = 2.0


def check_install() -> Iterator[Finding]:
    system = f"{platform.system()} {platform.release()} {platform.machine()}, {os.cpu_count()} cores"
    bits = 64 if sys.maxsize > 2**32 else 32
    python = f"Python {platform.python_version()} ({bits}-bit)"
    yield Finding("Install", "ok", f"streamgaze {version('streamgaze')}, {python}, {system}.")
    yield Finding("Packages", "ok", f"{', '.join(_versions())}.")
    checks: dict[str, Callable[[], str]] = {"LSL": _lsl, "ZeroMQ": _zeromq, "Detector": _detector}
    for topic, check in checks.items():
        try:
            yield Finding(topic, "ok", check())
        except Exception as error:
            yield failure(topic, "It doesn't work on this machine", error)


def check_recordings(folder: Path) -> Finding:
    """The folder need not exist yet, and is not made."""
    folder = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        return Finding("Recordings", "problem", "Their folder can't be written. Set [service] recordings.", str(folder))
    free_gb = shutil.disk_usage(folder).free / 1e9
    if free_gb < _LEAST_FREE_GB:
        return Finding("Recordings", "warning", f"Only {free_gb:.1f} GB is free. Make room before a session.")
    return Finding("Recordings", "ok", f"{free_gb:.0f} GB is free.")


def _versions() -> Iterator[str]:
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            yield f"{name} {version(name)}"


def _lsl() -> str:
    from streamgaze._util.lsl import pylsl
    from streamgaze.live.discovery import USUAL_CAUSES

    source_id = os.urandom(8).hex()
    outlet = pylsl.StreamOutlet(pylsl.StreamInfo("streamgaze-doctor", "Check", 1, 0, "int8", source_id))
    if not (found := pylsl.resolve_byprop("source_id", source_id, timeout=_ANSWER_S)):
        raise TimeoutError(f"LSL can't find a stream of this very process. The usual causes:\n{USUAL_CAUSES}")
    inlet = pylsl.StreamInlet(found[0])
    inlet.open_stream(_ANSWER_S)
    outlet.push_sample([1])
    if inlet.pull_sample(_ANSWER_S)[0] != [1]:
        raise TimeoutError("A stream was found, but its sample never came. Allow TCP 16572 to 16604 in the firewall.")
    del inlet  # before the outlet, or liblsl logs an error
    major, minor = divmod(pylsl.library_version(), 100)
    settings = f", with the settings in {CONFIG_VARIABLE}" if os.environ.get(CONFIG_VARIABLE) else ""
    return f"liblsl {major}.{minor} finds and reads a stream of its own{settings}."


def _zeromq() -> str:
    import zmq

    context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
    try:
        server, client = context.socket(zmq.PAIR), context.socket(zmq.PAIR)
        server.rcvtimeo = client.sndtimeo = round(1000 * _ANSWER_S)
        client.connect(f"tcp://127.0.0.1:{server.bind_to_random_port('tcp://127.0.0.1')}")
        client.send(b"")
        server.recv()
    finally:
        context.destroy(linger=0)
    return "A task can reach the service on this machine."


def _detector() -> str:
    from streamgaze.engine.warm_up import warm_up
    from streamgaze.settings.screen import Screen
    from streamgaze.settings.study import StudySettings
    from streamgaze.study import Study

    warm_up(Study(StudySettings(Screen((1920, 1080), (528, 297), 600))))
    return "It compiles and runs."
