"""A simulated tracker on LSL, and the delay from its samples to a listener: through the service, or a bare relay."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from subprocess import DEVNULL
from typing import NamedTuple

import numpy as np
import psutil
import pylsl
import zmq

from benchmarks._inputs import STUDY, scratch, solver_trials
from benchmarks._processes import SPAWN, megabytes, relay, running, tracker, used_s
from streamgaze._util.subprocesses import child
from streamgaze.client import Client
from streamgaze.client.launch import free_address
from streamgaze.events import Fixation, FixationStarted
from streamgaze_drivers.simulator import STIMULUS

TIMED = (Fixation, FixationStarted)

#: Waits a moment for events, and gives the stamp of the sample that caused each.
Listener = Callable[[], list[float]]


class Metrics(NamedTuple):
    delays_ms: np.ndarray
    cpu_share: float
    memory_mb: float

    @classmethod
    def pooled(cls, rounds: "tuple[Metrics, ...]") -> "Metrics":
        delays_ms, cpu_shares, memories_mb = zip(*rounds, strict=True)
        return cls(np.concatenate(delays_ms), float(np.median(cpu_shares)), max(memories_mb))


@contextmanager
def recording_service(study: Path = STUDY, samples: bool = False) -> Iterator[tuple[str, psutil.Process, Client]]:
    """The bundled study, with both models and the trigger: its address, its process and a client."""
    address = free_address()
    with (
        scratch() as folder,
        child("run", "--study", study, "--address", address, "--record", folder / "a.xdf", output=DEVNULL) as service,
        Client(address, timeout_s=60, samples=samples) as gaze,
    ):
        yield address, psutil.Process(service.pid), gaze


def through_relay(rate_hz: float, seconds: float) -> Metrics:
    address = free_address()
    with (
        _measuring(rate_hz, seconds) as measure,
        running(relay, address, rate_hz) as process,
        zmq.Context() as context,
        context.socket(zmq.SUB) as socket,
    ):
        socket.subscribe(b"")
        socket.connect(address)
        return measure(process, lambda: [float(socket.recv())] if socket.poll(50) else [])


def through_service(
    rate_hz: float, seconds: float, beside: Callable[[str], AbstractContextManager[Listener | None]] | None = None
) -> Metrics:
    """`beside(address)` is entered while measuring. If it gives a listener, that is timed in place of the client."""
    with (
        _measuring(rate_hz, seconds) as measure,
        recording_service() as (address, service, gaze),
        beside(address) if beside else nullcontext() as other,
    ):
        gaze.start_trial("1", STIMULUS)
        return measure(service, other or (lambda: [e.detected_s for e in gaze.poll(0.05) if isinstance(e, TIMED)]))


@contextmanager
def _measuring(rate_hz: float, seconds: float) -> Iterator[Callable[[psutil.Process, Listener], Metrics]]:
    """Put a tracker on LSL, which sends nothing until the measurement begins."""
    ready, go = SPAWN.Event(), SPAWN.Event()

    def measure(process: psutil.Process, listen: Listener) -> Metrics:
        ready.wait(90)
        time.sleep(1)
        began_cpu_s, until_s, delays_ms = used_s(process), time.monotonic() + seconds, []
        go.set()
        while time.monotonic() < until_s:
            stamps_s, now_s = listen(), pylsl.local_clock()
            delays_ms += [1000 * (now_s - stamp_s) for stamp_s in stamps_s]
        return Metrics(np.array(delays_ms), (used_s(process) - began_cpu_s) / seconds, megabytes(process))

    with running(tracker, rate_hz, np.hstack(list(solver_trials(seconds, rate_hz)))[1:].T.tolist(), ready, go):
        yield measure
