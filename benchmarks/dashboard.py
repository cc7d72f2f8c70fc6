"""What an open or frozen dashboard does to the task's delay. It needs Chromium on PATH.

The tracker, the study and the task are those of `latency`. Each way is timed beside a bare relay.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import click
import psutil
from support.dashboard_runs import Dashboard, chromium, chromium_path, dashboard

from benchmarks._inputs import STUDY
from benchmarks._live import Task, by_turns, python_task
from benchmarks._table import Table

WAYS = ("None", "Open", "Browser frozen", "Server frozen")


@contextmanager
def open_page(address: str) -> Iterator[tuple[Dashboard, Any]]:
    with dashboard("--address", address, "--study", STUDY) as site, chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(site.url)
        page.wait_for_selector(".model")
        yield site, page


def browser_processes(page: Any, kind: str | None = None) -> list[psutil.Process]:
    found = page.context.browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    return [psutil.Process(process["id"]) for process in found if kind in (None, process["type"])]


@contextmanager
def task_beside(way: str, address: str) -> Iterator[Task]:
    with python_task(address) as task, open_page(address) as (site, page):
        frozen = {"Browser frozen": browser_processes(page), "Server frozen": [psutil.Process(site.process.pid)]}
        for process in frozen.get(way, []):
            process.suspend()
        try:
            yield task
        finally:
            for process in frozen.get(way, []):
                process.resume()


@click.command(help=__doc__)
@click.option("--rate-hz", default=1200.0)
@click.option("--seconds", default=15.0, help="For each way.")
def main(rate_hz: float, seconds: float) -> None:
    if not chromium_path():
        return print("Skipped: Chromium is not on PATH.")
    header = "Dashboard", "Events", "Bare relay's median, ms", "Median, ms", "Ratio", "p99, ms"
    table = Table(f"The task's delay at {rate_hz:g} Hz", *header)
    for way in WAYS:
        relay, service = by_turns(rate_hz, seconds, python_task if way == "None" else partial(task_beside, way))
        bare_ms, our_ms = relay.percentile_ms(50), service.percentile_ms(50)
        table.row(way, len(service.delays_ms), bare_ms, our_ms, our_ms / bare_ms, service.percentile_ms(99))
