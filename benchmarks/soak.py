"""Hours of gaze at 1200 Hz through the bundled study, played fast: do memory and the cost per fixation stay flat?

python benchmarks/soak.py [--hours 8] [--live]

Once as one endless trial, and once as 5,000 short ones. With --live the gaze goes over LSL to a recording service,
which has a client that never reads.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL

import numpy as np
import psutil
from latency import STUDY, on_this_machine_only

from streamgaze import Engine, Study
from streamgaze.children import child
from streamgaze.client import Client
from streamgaze.client.launch import free_address
from streamgaze.commands import StartTrial
from streamgaze.gaze import Samples
from streamgaze_drivers.simulator import Solver

RATE_HZ, TRIALS, PARTS = 1200, 5000, 8
Sink = tuple[Callable[[StartTrial | Samples], object], psutil.Process]


@contextmanager
def engine() -> Iterator[Sink]:
    yield Engine(Study.load(STUDY)).feed, psutil.Process()


@contextmanager
def service() -> Iterator[Sink]:
    import pylsl

    from streamgaze_drivers.outlet import GazeOutlet

    address, name, sent = free_address(), os.urandom(6).hex(), 0
    markers = pylsl.StreamOutlet(pylsl.StreamInfo(f"{name}-markers", "Markers", 1, 0, "string", name))
    with (
        tempfile.TemporaryDirectory() as folder,
        GazeOutlet("soak", unit="pixels", rate_hz=RATE_HZ, extra={"speed": 1000, "markers": name}) as outlet,
        child("run", "--study", STUDY, "--address", address, "--record", Path(folder, "a.xdf"), output=DEVNULL) as run,
        Client(address, timeout_s=60) as reader,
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

        yield send, psutil.Process(run.pid)
        time.sleep(2)
        print(f"{reader.health.samples:,} of {sent:,} samples taken, {reader.health.lost_samples} lost")


def soak(sink: Sink, hours: float, endless: bool) -> list[tuple[float, float]]:
    """CPU seconds and megabytes after each eighth. Every eighth has the same gaze, and so the same fixations."""
    feed, process = sink
    gaze, length = Solver(1).trial().gaze(RATE_HZ), round(hours * 3600 * RATE_HZ / TRIALS)
    marks = []
    for trial in range(TRIALS):
        rows = np.arange(length) + trial % (TRIALS // PARTS) * length
        time_s = 1 + (np.arange(length) + trial * length) / RATE_HZ
        if trial == 0 or not endless:
            feed(StartTrial(float(time_s[0])))
        feed(Samples(time_s, gaze.x_px.take(rows, mode="wrap"), gaze.y_px.take(rows, mode="wrap")))
        if (trial + 1) % (TRIALS // PARTS) == 0:
            marks.append((sum(process.cpu_times()[:2]), process.memory_info().rss / 1e6))
    return marks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=8)
    parser.add_argument("--live", action="store_true")
    options = parser.parse_args()
    rows = []
    with on_this_machine_only():
        for name, endless in (("One endless trial", True), (f"{TRIALS:,} trials", False)):
            with (service if options.live else engine)() as sink:
                cpu_s, memory_mb = np.array(soak(sink, options.hours, endless)).T
            cost = (cpu_s[-1] - cpu_s[-2]) / (cpu_s[1] - cpu_s[0])
            rows.append(f"| {name} | {cost:.2f} | {memory_mb[1]:.0f} | {memory_mb[-1]:.0f} |")
    print(
        "| | Cost, last eighth over second | MB after the second | MB at the end |\n|---|---|---|---|", *rows, sep="\n"
    )


if __name__ == "__main__":
    main()
