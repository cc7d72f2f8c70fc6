"""From a sample to a client and to a WebSocket, and the service's CPU and memory, beside a bare relay.

The tracker is simulated, with two eyes, two pupils and a distance. The service records, and runs the bundled study with
both models, its hint rule and a dwell rule. The task starts a trial every 15 s, and times each fixation's start and
end. The relay passes LSL to ZeroMQ, computes nothing, and sends about as many messages as there are timed events.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from benchmarks._live import TIMED, Task, by_turns, python_task
from benchmarks._table import Table
from benchmarks._web import web_socket
from streamgaze.events import Fixation, FixationStarted
from streamgaze_drivers.simulator import STIMULUS


@contextmanager
def web_task(address: str) -> Iterator[Task]:
    with web_socket(address) as page:

        def listen(timeout_s: float) -> list[tuple[object, float]]:
            events = getattr(page.receive(), "events", ()) if page.has_message(timeout_s) else ()
            return [(event, event.detected_s) for event in events if type(event) in TIMED]

        yield Task(lambda: page.do("StartTrial", stimulus=STIMULUS), listen)


# Each with its targets for the median and the 99th percentile.
WAYS = {"client": (python_task, 1.2, 1.5), "WebSocket": (web_task, 1.5, None)}


@click.command(help=__doc__)
@click.option("--rate-hz", default=1200.0)
@click.option("--seconds", default=60.0, help="For each way. A second gives about three events to time.")
@click.option("--to", "ways", type=click.Choice(list(WAYS)), multiple=True, default=list(WAYS))
def main(rate_hz: float, seconds: float, ways: list[str]) -> None:
    for way in ways:
        task_at, *targets = WAYS[way]
        relay, service = by_turns(rate_hz, seconds, task_at)
        title = f"To a {way} at {rate_hz:g} Hz, over {len(service.delays_ms)} events"
        table = Table(title, "", "Bare relay", "Service", "Ratio", targets=True)
        for measure, percent, most in zip(("Median", "99th percentile"), (50, 99), targets, strict=True):
            bare_ms, our_ms = relay.percentile_ms(percent), service.percentile_ms(percent)
            table.row(f"{measure}, ms", bare_ms, our_ms, our_ms / bare_ms, at_most=most)
        for name, kind in ("a fixation's start", FixationStarted), ("its end, with the scores", Fixation):
            bare_ms, our_ms = relay.percentile_ms(50), service.percentile_ms(50, kind)
            table.row(f"Median for {name}, ms", bare_ms, our_ms, our_ms / bare_ms)
        if way == "client":
            shares = relay.cpu_share, service.cpu_share
            table.row("CPU, share of a core", *shares, shares[1] / shares[0], at_most=1.5)
            memory = Table("Memory", "", "Bare relay", "Service", targets=True)
            memory.row("MB", relay.memory_mb, service.memory_mb, at_most=250)
