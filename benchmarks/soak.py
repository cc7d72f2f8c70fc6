"""Hours of gaze at 1200 Hz through the bundled study, played fast: do memory and the cost per fixation stay flat?

Once as one endless trial, and once as 5,000 short ones. With --live the gaze goes over LSL to a recording service,
which has a client that never reads.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
import numpy as np
import psutil
import pylsl

from benchmarks._inputs import SEED, STUDY
from benchmarks._live import recording_service
from benchmarks._processes import megabytes, used_s
from benchmarks._table import Table
from streamgaze import Engine, Study
from streamgaze.client import Client
from streamgaze.commands import StartTrial
from streamgaze.data import Samples
from streamgaze_drivers.outlet import GazeOutlet
from streamgaze_drivers.simulator import Solver

RATE_HZ, TRIALS, PARTS = 1200, 5000, 8
Sink = tuple[Callable[[StartTrial | Samples], object], psutil.Process]


@contextmanager
def engine() -> Iterator[Sink]:
    yield Engine(Study.load(STUDY)).feed, psutil.Process()


@contextmanager
def service() -> Iterator[Sink]:
    name, sent = os.urandom(6).hex(), 0
    markers = pylsl.StreamOutlet(pylsl.StreamInfo(f"{name}-markers", "Markers", 1, 0, "string", name))
    with (
        GazeOutlet("soak", unit="pixels", rate_hz=RATE_HZ, extra={"speed": 1000, "markers": name}) as outlet,
        recording_service() as (address, process, reader),
        Client(address),
    ):
        outlet.wait_for_consumers(60)

        def send(item: StartTrial | Samples) -> None:
            nonlocal sent
            if isinstance(item, StartTrial):
                return markers.push_sample(["start_trial"], item.time_s)
            outlet.push_chunk(np.column_stack([item.x_px, item.y_px]), item.time_s)
            sent += len(item)
            reader.poll()
            while reader.health.samples < sent - 200 * RATE_HZ:
                time.sleep(0.01)

        yield send, process
        time.sleep(2)
        print(f"{reader.health.samples:,} of {sent:,} samples were taken, and {reader.health.lost_samples} lost.")


def soak(sink: Sink, hours: float, endless: bool) -> list[tuple[float, float]]:
    """CPU seconds and megabytes after each eighth. Every eighth has the same gaze, and so the same fixations."""
    feed, process = sink
    gaze, length = Solver(SEED).trial().gaze(RATE_HZ), round(hours * 3600 * RATE_HZ / TRIALS)
    marks = []
    for trial in range(TRIALS):
        rows = np.arange(length) + trial % (TRIALS // PARTS) * length
        time_s = 1 + (np.arange(length) + trial * length) / RATE_HZ
        if trial == 0 or not endless:
            feed(StartTrial(float(time_s[0])))
        feed(Samples(time_s, gaze.x_px.take(rows, mode="wrap"), gaze.y_px.take(rows, mode="wrap")))
        if (trial + 1) % (TRIALS // PARTS) == 0:
            marks.append((used_s(process), megabytes(process)))
    return marks


@click.command(help=__doc__)
@click.option("--hours", default=8.0)
@click.option("--live", is_flag=True)
def main(hours: float, live: bool) -> None:
    rows = []
    for name, endless in (("One endless trial", True), (f"{TRIALS:,} trials", False)):
        with (service if live else engine)() as sink:
            cpu_s, memory_mb = np.array(soak(sink, hours, endless)).T
        rows.append((name, (cpu_s[-1] - cpu_s[-2]) / (cpu_s[1] - cpu_s[0]), memory_mb[1], memory_mb[-1]))
    header = "", "Cost, last eighth over second", "MB after the second", "MB at the end"
    table = Table(f"{hours:g} hours through the {'service' if live else 'engine'}", *header)
    for row in rows:
        table.row(*row)
