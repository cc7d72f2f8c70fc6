"""What an open or frozen dashboard does to the task's delay. It needs Chromium on PATH.

The ways take turns, so that a change in the machine's load falls on all of them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import click
import numpy as np
import psutil
from support.dashboard_runs import Dashboard, chromium, chromium_path, dashboard

from benchmarks._inputs import STUDY
from benchmarks._live import Metrics, through_service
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
def beside(way: str, address: str) -> Iterator[None]:
    if way == "None":
        yield
        return
    with open_page(address) as (site, page):
        frozen = {"Browser frozen": browser_processes(page), "Server frozen": [psutil.Process(site.process.pid)]}
        for process in frozen.get(way, []):
            process.suspend()
        try:
            yield
        finally:
            for process in frozen.get(way, []):
                process.resume()


@click.command(help=__doc__)
@click.option("--rate-hz", default=1200.0)
@click.option("--seconds", default=7.0)
@click.option("--rounds", default=1)
def main(rate_hz: float, seconds: float, rounds: int) -> None:
    if not chromium_path():
        return print("Skipped: Chromium is not on PATH.")
    runs = [[through_service(rate_hz, seconds, partial(beside, way)) for way in WAYS] for _ in range(rounds)]
    delays_ms = [Metrics.pooled(of_way).delays_ms for of_way in zip(*runs, strict=True)]
    table = Table(f"The task's delay at {rate_hz:g} Hz", "Dashboard", "Events", "Median, ms", "Change", "p99, ms")
    for way, of_way in zip(WAYS, delays_ms, strict=True):
        median, p99 = np.percentile(of_way, [50, 99])
        table.row(way, len(of_way), median, f"{median / np.median(delays_ms[0]) - 1:+.0%}", p99)
