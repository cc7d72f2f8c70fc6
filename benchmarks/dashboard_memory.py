"""The dashboard's memory over an hour of replayed gaze. It needs Chromium on PATH."""

import time
from subprocess import DEVNULL
from typing import Any

import click
import psutil

from benchmarks._inputs import STUDY
from benchmarks._processes import megabytes
from benchmarks._table import Table
from benchmarks.dashboard import browser_processes, open_page
from streamgaze._util.subprocesses import child
from streamgaze.client.launch import free_address, serve
from streamgaze.fixtures import MATRICES

RATE_HZ = 120  # that of the bundled recordings


def collected(tools: Any) -> tuple[float, int]:
    tools.send("HeapProfiler.collectGarbage")
    figures = {metric["name"]: metric["value"] for metric in tools.send("Performance.getMetrics")["metrics"]}
    return figures["JSHeapUsedSize"] / 1e6, int(figures["Nodes"])


@click.command(help=__doc__)
@click.option("--speed", default=60.0)
@click.option("--minutes", default=60, type=click.IntRange(6))
def main(speed: float, minutes: int) -> None:
    address = free_address()
    with (
        serve(STUDY, address=address, record=False) as task,
        open_page(address) as (site, page),
        child("replay", MATRICES / "drifting.xdf", "--loop", "--speed", speed, output=DEVNULL),
    ):
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")
        table = Table("Memory", "Minutes of gaze", "Page's heap, MB", "DOM nodes", "Renderer, MB", "Server, MB")
        for minute in range(minutes // 6, minutes + 1, minutes // 6):
            while task.health.samples < minute * 60 * RATE_HZ:
                task.poll()
                time.sleep(0.05)
            heap_mb, nodes = min(collected(tools) for _ in range(3))  # the page makes new garbage all the while
            renderer_mb = max(map(megabytes, browser_processes(page, "renderer")))
            table.row(minute, heap_mb, nodes, renderer_mb, megabytes(psutil.Process(site.process.pid)))
        print(f"\nThe page lists {page.locator('#trials tbody tr').count()} trials. {page.inner_text('#trials-shown')}")
