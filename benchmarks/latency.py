"""Sample to client, and the service's CPU and memory, beside a bare LSL-to-ZeroMQ relay in the same run.

python benchmarks/latency.py [--rate-hz 1200] [--seconds 10] [--rounds 3]

The service runs the bundled study, with both models, the trigger and recording on. The relay computes nothing and
publishes as often. They take turns, so that a change in the machine's load falls on both.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from subprocess import DEVNULL
from typing import Any, NamedTuple

import numpy as np
import psutil
import zmq

from streamgaze.children import child
from streamgaze.client import Client
from streamgaze.client.launch import free_address
from streamgaze.events import Fixation, FixationStarted
from streamgaze.fixtures import MATRICES
from streamgaze.live.private_lsl import private_lsl
from streamgaze_drivers.simulator import STIMULUS, Solver

STUDY = MATRICES / "study.toml"
_EVENTS_HZ = 7
_spawn = multiprocessing.get_context("spawn")


class Figures(NamedTuple):
    delays_ms: np.ndarray
    cpu_share: float
    memory_mb: float


def _produce(rate_hz: float, seconds: float, ready: Any, go: Any) -> None:
    import pylsl

    from streamgaze_drivers.outlet import GazeOutlet

    gaze = Solver(1).trial(1).gaze(rate_hz)
    points = np.resize(np.column_stack([gaze.x_px, gaze.y_px]), (round(rate_hz * seconds), 2)).tolist()
    with GazeOutlet("latency", unit="pixels", rate_hz=rate_hz, source_id=os.urandom(8).hex()) as outlet:
        outlet.wait_for_consumers(60)
        ready.set()
        go.wait(60)
        began_s = pylsl.local_clock()
        for number, point in enumerate(points):
            time.sleep(max(0, began_s + number / rate_hz - pylsl.local_clock()))
            outlet.push(point, pylsl.local_clock())


def _relay(address: str, rate_hz: float) -> None:
    import pylsl

    publisher = zmq.Context().socket(zmq.PUB)
    publisher.bind(address)
    inlet, number = pylsl.StreamInlet(pylsl.resolve_byprop("name", "latency", timeout=60)[0]), 0
    while stamp_s := inlet.pull_sample(10)[1]:
        if (number := number + 1) % (rate_hz // _EVENTS_HZ) == 0:
            publisher.send_string(repr(stamp_s))


@contextmanager
def _producer(rate_hz: float, seconds: float) -> Iterator[Callable[[], None]]:
    ready, go = _spawn.Event(), _spawn.Event()
    process = _spawn.Process(target=_produce, args=(rate_hz, seconds, ready, go), daemon=True)
    process.start()
    ready.wait(90)
    yield go.set
    process.join()


def _measure(pid: int, seconds: float, go: Callable[[], None], stamps_s: Callable[[], list[float]]) -> Figures:
    from pylsl import local_clock

    time.sleep(1)
    process, delays_ms = psutil.Process(pid), []
    cpu_s, until_s = sum(process.cpu_times()[:2]), time.monotonic() + seconds
    go()
    while time.monotonic() < until_s:
        stamps, now_s = stamps_s(), local_clock()
        delays_ms += [1000 * (now_s - stamp_s) for stamp_s in stamps]
    return Figures(
        np.array(delays_ms), (sum(process.cpu_times()[:2]) - cpu_s) / seconds, process.memory_info().rss / 1e6
    )


def through_relay(rate_hz: float, seconds: float) -> Figures:
    address = free_address()
    relay = _spawn.Process(target=_relay, args=(address, rate_hz), daemon=True)
    relay.start()
    with zmq.Context() as context, context.socket(zmq.SUB) as socket, _producer(rate_hz, seconds) as go:
        socket.subscribe(b"")
        socket.connect(address)
        figures = _measure(relay.pid or 0, seconds, go, lambda: [float(socket.recv())] if socket.poll(50) else [])
    relay.kill()
    return figures


def through_service(
    rate_hz: float, seconds: float, beside: Callable[[str], AbstractContextManager[Any]] = lambda _: nullcontext()
) -> Figures:
    """`beside(address)` is entered while measuring, to see what another client does to the delay."""
    address = free_address()
    with (
        tempfile.TemporaryDirectory() as folder,
        child(
            "run", "--study", STUDY, "--address", address, "--record", Path(folder, "a.xdf"), output=DEVNULL
        ) as service,
        Client(address, timeout_s=60) as gaze,
        beside(address),
        _producer(rate_hz, seconds) as go,
    ):
        gaze.start_trial("1", STIMULUS)
        kinds = (Fixation, FixationStarted)
        return _measure(
            service.pid, seconds, go, lambda: [e.detected_s for e in gaze.poll(0.05) if isinstance(e, kinds)]
        )


@contextmanager
def on_this_machine_only() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(private_lsl(Path(folder)))
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate-hz", type=float, default=1200)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with on_this_machine_only():
        ways = (through_relay, through_service)
        rounds = [[way(options.rate_hz, options.seconds) for way in ways] for _ in range(options.rounds)]
    rows: dict[str, Callable[[tuple[Figures, ...]], Any]] = {
        "median delay, ms": lambda runs: np.median(np.concatenate([run.delays_ms for run in runs])),
        "p99 delay, ms": lambda runs: np.percentile(np.concatenate([run.delays_ms for run in runs]), 99),
        "CPU, share of a core": lambda runs: np.median([run.cpu_share for run in runs]),
        "memory, MB": lambda runs: max(run.memory_mb for run in runs),
    }
    print(f"| {options.rate_hz:g} Hz | Bare relay | Service | Ratio |\n|---|---|---|---|")
    for name, summary in rows.items():
        relay, service = map(summary, zip(*rounds, strict=True))
        print(f"| {name} | {relay:.3g} | {service:.3g} | {service / relay:.2f} |")


if __name__ == "__main__":
    main()
