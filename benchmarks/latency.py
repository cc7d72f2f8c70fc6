"""From a sample to a client and to a WebSocket, and the service's CPU and memory, beside a bare relay.

The service runs the bundled study, with both models, the trigger and recording on. The relay passes LSL to ZeroMQ,
computes nothing and sends as many messages as there are timed events. They take turns, so that a change in the
machine's load falls on all.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import click
import numpy as np

from benchmarks._live import TIMED, Listener, Metrics, through_relay, through_service
from benchmarks._table import Table
from benchmarks._web import web_socket


@contextmanager
def web_task(address: str) -> Iterator[Listener]:
    with web_socket(address) as socket:
        yield lambda: [e.detected_s for e in getattr(socket.receive(), "events", ()) if isinstance(e, TIMED)]


@click.command(help=__doc__)
@click.option("--rate-hz", default=1200.0)
@click.option("--seconds", default=6.0)
@click.option("--rounds", default=4)
def main(rate_hz: float, seconds: float, rounds: int) -> None:
    ways = through_relay, through_service, partial(through_service, beside=web_task)
    runs = [[way(rate_hz, seconds) for way in ways] for _ in range(rounds)]
    relay, service, web = map(Metrics.pooled, zip(*runs, strict=True))
    title = f"{rate_hz:g} Hz, over {len(service.delays_ms)} events"
    table = Table(title, "", "Bare relay", "Service", "Ratio", targets=True)
    for name, figures, targets in [("client", service, (1.5, 2)), ("WebSocket", web, (None, None))]:
        for measure, percent, most in zip(("Median", "99th percentile"), (50, 99), targets, strict=True):
            bare_ms, our_ms = (np.percentile(each.delays_ms, percent) for each in (relay, figures))
            table.row(f"{measure} to a {name}, ms", bare_ms, our_ms, our_ms / bare_ms, at_most=most)
    table.row(
        "CPU, share of a core", relay.cpu_share, service.cpu_share, service.cpu_share / relay.cpu_share, at_most=1.5
    )
    Table("Memory", "", "Bare relay", "Service", targets=True).row(
        "MB", relay.memory_mb, service.memory_mb, at_most=250
    )
