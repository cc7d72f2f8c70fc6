"""The other ends of a measurement: a tracker, a bare relay and a bare echo. They import little, as a real one would."""

import multiprocessing
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import psutil
import pylsl
import zmq

from streamgaze_drivers.outlet import SAMPLE_COLUMNS, GazeOutlet

SPAWN = multiprocessing.get_context("spawn")


@contextmanager
def running(target: Callable[..., object], *arguments: object) -> Iterator[psutil.Process]:
    process = SPAWN.Process(target=target, args=arguments, daemon=True)
    process.start()
    try:
        yield psutil.Process(process.pid)
    finally:
        process.kill()
        process.join()


def used_s(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def megabytes(process: psutil.Process) -> float:
    return process.memory_info().rss / 1e6


def tracker(rate_hz: float, rows: Any, turn: int, go: Any, began: Any) -> None:
    """Send `turn` rows to the relay, the next `turn` to the service, and so on. `began` gets the first row's time.

    The service gets the relay's rows too, all at once as its own turn begins.
    """
    options = {"unit": "pixels", "channels": SAMPLE_COLUMNS, "rate_hz": rate_hz}
    with GazeOutlet("for the service", **options) as ours, GazeOutlet("for the relay", **options) as bare:
        ours.wait_for_consumers(120), bare.wait_for_consumers(120), go.wait(120)
        began.put(began_s := pylsl.local_clock() + 1)
        for first in range(0, len(rows), turn):
            outlet, stamps_s = ours if first // turn % 2 else bare, []
            for number, row in enumerate(rows[first : first + turn].tolist(), first):
                time.sleep(max(0, began_s + number / rate_hz - pylsl.local_clock()))
                stamps_s.append(pylsl.local_clock())
                outlet.push(row, stamps_s[-1])
            if outlet is bare:
                ours.push_chunk(rows[first : first + turn], stamps_s)
        time.sleep(60)  # outlive the consumers, which would log the loss


def bursting_trackers(gazes: dict[str, Any], rate_hz: float, burst: int, go: Any) -> None:
    """A driver's stream of each name, which sends `burst` rows at once.

    One thread sends for all, so the rows are made whole beforehand, counter and run id too, and go straight to pylsl.
    """
    options = {"unit": "pixels", "channels": SAMPLE_COLUMNS, "rate_hz": rate_hz}
    trackers = [
        (GazeOutlet(name, **options)._outlet, np.column_stack([rows, np.arange(len(rows)), np.ones(len(rows))]))
        for name, rows in gazes.items()
    ]
    go.wait(180)
    began_s = pylsl.local_clock()
    for end in range(burst, len(trackers[0][1]) + 1, burst):
        last_s = began_s + end / rate_hz
        time.sleep(max(last_s - pylsl.local_clock(), 0.0))
        for outlet, rows in trackers:
            outlet.push_chunk(rows[end - burst : end], last_s)
    time.sleep(180)  # LSL drops what an outlet hasn't sent when it goes


def relay(address: str, every: int) -> None:
    """Pass one sample in `every` from LSL to ZeroMQ, as bare numbers."""
    publisher = zmq.Context().socket(zmq.PUB)
    publisher.bind(address)
    inlet, number = pylsl.StreamInlet(pylsl.resolve_byprop("name", "for the relay", timeout=60)[0]), 0
    pack = struct.Struct(f"{1 + inlet.channel_count}d").pack
    while (sample := inlet.pull_sample(180))[1]:
        if (number := number + 1) % every == 0:
            publisher.send(pack(sample[1], *sample[0]))


def echo(address: str) -> None:
    socket = zmq.Context().socket(zmq.REP)
    socket.bind(address)
    while socket.poll(60_000):
        socket.send(socket.recv())
