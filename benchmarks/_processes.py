"""The other ends of a measurement: a tracker, a bare relay and a bare echo. They import little, as a real one would."""

import multiprocessing
import os
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import psutil
import pylsl
import zmq

from streamgaze_drivers.outlet import SAMPLE_COLUMNS, GazeOutlet

SPAWN = multiprocessing.get_context("spawn")
_EVENTS_HZ = 7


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


def tracker(rate_hz: float, points: list[list[float]], ready: Any, go: Any) -> None:
    with GazeOutlet("latency", unit="pixels", rate_hz=rate_hz, source_id=os.urandom(8).hex()) as outlet:
        outlet.wait_for_consumers(60)
        ready.set()
        go.wait(120)
        began_s = pylsl.local_clock()
        for number, point in enumerate(points):
            time.sleep(max(0, began_s + number / rate_hz - pylsl.local_clock()))
            outlet.push(point, pylsl.local_clock())
        time.sleep(60)  # outlive the consumer, which would log the loss


def relay(address: str, rate_hz: float) -> None:
    publisher = zmq.Context().socket(zmq.PUB)
    publisher.bind(address)
    inlet, number = pylsl.StreamInlet(pylsl.resolve_byprop("name", "latency", timeout=60)[0]), 0
    while stamp_s := inlet.pull_sample(60)[1]:
        if (number := number + 1) % (rate_hz // _EVENTS_HZ) == 0:
            publisher.send_string(repr(stamp_s))


def two_trackers(rate_hz: float, rows: list[list[float]], turn: int, began: Any) -> None:
    """Send `turn` rows to the relay, then twice as many to the service, and so on. `began` gets the first time."""
    options = {"unit": "pixels", "channels": SAMPLE_COLUMNS, "rate_hz": rate_hz}
    with GazeOutlet("for the service", **options) as ours, GazeOutlet("for the relay", **options) as bare:
        ours.wait_for_consumers(120), bare.wait_for_consumers(120)
        began.put(began_s := pylsl.local_clock() + 1)
        for number in range(len(rows) * 3 // 2):
            cycle, place = divmod(number, 3 * turn)
            time.sleep(max(0, began_s + number / rate_hz - pylsl.local_clock()))
            (bare if place < turn else ours).push(rows[2 * turn * cycle + place - turn], pylsl.local_clock())
        time.sleep(60)


def relay_all(address: str) -> None:
    publisher = zmq.Context().socket(zmq.PUB)
    publisher.bind(address)
    inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", "for the relay", timeout=60)[0])
    pack = struct.Struct(f"{1 + inlet.channel_count}d").pack
    while (sample := inlet.pull_sample(120))[1]:
        publisher.send(pack(sample[1], *sample[0]))


def echo(address: str) -> None:
    socket = zmq.Context().socket(zmq.REP)
    socket.bind(address)
    while socket.poll(60_000):
        socket.send(socket.recv())
