"""Many stations in one service, recording: lost samples, delay, CPU and memory.

Each station has the tracker and the study of `latency`, a solver of its own, and a client that starts its trials and
gets the gaze position 60 times a second. The delay runs from the stamp of the sample that ends a fixation to the
client's having the event, so it includes the sample's wait for the rest of its burst. Everything runs on this machine.
"""

import gc
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import click
import numpy as np
import psutil
import pylsl

from benchmarks._inputs import SEED
from benchmarks._live import TRIAL_S, full_study, two_eyes
from benchmarks._processes import SPAWN, bursting_trackers, megabytes, running
from benchmarks._table import Table
from streamgaze.client import Client, serve
from streamgaze.client.launch import free_address
from streamgaze.events import Fixation, Missed
from streamgaze.formats.summary import summarise
from streamgaze.settings.study import StudySettings
from streamgaze_drivers.simulator import STIMULUS, STRATEGIES, Solver


def gaze_of(seat: int, rate_hz: int, samples: int) -> np.ndarray:
    gaze = Solver(SEED + seat, STRATEGIES[seat % 2]).trial().gaze(rate_hz)
    return two_eyes(np.resize(gaze.x_px, samples), np.resize(gaze.y_px, samples))


def follow(client: Client, duration_s: float) -> list[float]:
    """Run trials as a task would, and return the delay of each fixation."""
    delays_s, trial_due_s = [], pylsl.local_clock()
    until_s = trial_due_s + duration_s
    while (now_s := pylsl.local_clock()) < until_s:
        if now_s >= trial_due_s:
            client.start_trial(stimulus=STIMULUS)
            trial_due_s += TRIAL_S
        for event in client.poll(0.25):
            if isinstance(event, Missed):
                raise click.ClickException(event.message)
            if isinstance(event, Fixation):
                delays_s.append(pylsl.local_clock() - event.detected_s)
    return delays_s


def wait_for_streams(clients: list[Client]) -> None:
    until_s = time.monotonic() + 60
    while missing := sum(not client.health.stream for client in clients):
        if time.monotonic() > until_s:
            raise click.ClickException(f"The service didn't find {missing} of the streams.")
        time.sleep(0.2)


def samples_taken(clients: list[Client]) -> int:
    """The count once it has stopped rising, since a sample that is late is not lost."""
    earlier = -1
    while (taken := sum(client.health.samples for client in clients)) > earlier:
        earlier = taken
        time.sleep(3)
    return taken


@click.command(help=__doc__)
@click.option("--stations", default=64, type=click.IntRange(1, 64))
@click.option("--rate-hz", default=600, type=click.IntRange(30, 2000))
@click.option("--seconds", "duration_s", default=20, type=click.IntRange(2, 3600))
@click.option("--burst", default=3, type=click.IntRange(1, 30), help="How many samples a tracker sends at once.")
def main(stations: int, rate_hz: int, duration_s: int, burst: int) -> None:
    names, samples = [f"seat-{n}" for n in range(1, stations + 1)], rate_hz * duration_s // burst * burst
    gazes = {name: gaze_of(seat, rate_hz, samples) for seat, name in enumerate(names)}
    with full_study("".join(f'\n[stations.{name}]\nstream = "{name}"\n' for name in names)) as study:
        address, go = free_address(), SPAWN.Event()
        with ExitStack() as stack:
            producer = stack.enter_context(running(bursting_trackers, gazes, rate_hz, burst, go))
            clients = [stack.enter_context(serve(study, address=address, station=names[0]))]
            clients += [stack.enter_context(Client(address, station=name)) for name in names[1:]]
            wait_for_streams(clients)
            service = next(process for process in psutil.Process().children() if address in process.cmdline())
            processes = [service, producer, psutil.Process()]
            start_mb = megabytes(service)
            for process in processes:
                process.cpu_percent()  # starts the count
            gc.freeze()  # a full collection here would hold up all the clients at once
            go.set()
            with ThreadPoolExecutor(stations) as pool:
                delays_ms = 1000 * np.concatenate(list(pool.map(follow, clients, [duration_s] * stations)))
            cpu = [process.cpu_percent() for process in processes]
            end_mb = megabytes(service)
            taken = samples_taken(clients)
        recorded = sum(summarise(path, StudySettings()).samples for path in study.parent.glob("recordings/*.xdf"))
    sent = samples * stations
    median_ms, p99_ms, most_ms = np.percentile(delays_ms, [50, 99, 100])
    loss = Table(
        f"{stations} stations at {rate_hz} Hz, in bursts of {burst}", "", "Sent", "Kept", "Share", targets=True
    )
    loss.row("Samples in the engine", sent, taken, taken / sent, at_least=1)
    loss.row("Samples in the recordings", sent, recorded, recorded / sent, at_least=1)
    table = Table(f"Over {len(delays_ms):,} fixations", "", "", targets=True)
    table.row("Median delay, ms", median_ms)
    table.row("99th percentile, ms", p99_ms, at_most=15)
    table.row("Longest, ms", most_ms)
    table.row("CPU: service, trackers, clients", "{:.0f}%, {:.0f}%, {:.0f}% of a core".format(*cpu))
    table.row("Service's memory: start, end", f"{start_mb:.0f}, {end_mb:.0f} MB")
