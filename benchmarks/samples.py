"""With every sample going to a client: the delay of samples and of saccades in flight, beside a bare relay.

The tracker, the study and the task are those of `latency`. The relay passes every sample from LSL to ZeroMQ as bare
numbers.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import click

from benchmarks._live import Task, by_turns, samples_sent
from benchmarks._table import Table
from streamgaze.client import Client
from streamgaze.events import SaccadeStarted
from streamgaze_drivers.simulator import STIMULUS


@contextmanager
def sample_task(times_saccades: bool, counts: list[int], address: str) -> Iterator[Task]:
    """It adds to `counts` how many samples it has received."""
    with Client(address, timeout_s=60, samples=True) as gaze:
        received = 0

        def samples(timeout_s: float) -> list[tuple[object, float]]:
            nonlocal received
            came = [(sample, sample.time_s) for sample in gaze.samples(timeout_s)]
            received += len(came)
            return came

        def saccades(timeout_s: float) -> list[tuple[object, float]]:
            if not (events := gaze.poll(timeout_s)):
                samples(0.0)
            return [(event, event.detected_s) for event in events if type(event) is SaccadeStarted]

        yield Task(lambda: gaze.start_trial(stimulus=STIMULUS), saccades if times_saccades else samples)
        samples(0.0)
        counts.append(received)


@click.command(help=__doc__)
@click.option("--rate-hz", default=1200.0)
@click.option("--seconds", default=60.0, help="For the saccades. The samples take a quarter as long again.")
def main(rate_hz: float, seconds: float) -> None:
    sent, counts = 0, []
    table = Table(f"At {rate_hz:g} Hz", "", "Timed", "Bare relay", "Service", "Ratio", targets=True)
    for name, times_saccades, for_s in ("a sample", False, seconds / 4), ("`SaccadeStarted`", True, seconds):
        relay, service = by_turns(rate_hz, for_s, partial(sample_task, times_saccades, counts), every_sample=True)
        sent += samples_sent(rate_hz, for_s)
        for measure, percent, most in ("Median", 50, 1.3), ("99th percentile", 99, None):
            bare_ms, our_ms = relay.percentile_ms(percent), service.percentile_ms(percent)
            cells = len(service.delays_ms), bare_ms, our_ms, our_ms / bare_ms
            table.row(f"{measure} for {name}, ms", *cells, at_most=most)
    loss = Table("Loss", "", "Sent", "Received", "Share", targets=True)
    loss.row("Samples", sent, sum(counts), sum(counts) / sent, at_least=1)
