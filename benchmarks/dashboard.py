"""What a dashboard does to the task's delay, and the page's memory over an hour of replayed gaze.

python benchmarks/dashboard.py [delay] [memory] [--rate-hz 1200] [--seconds 10] [--rounds 5] [--speed 30]

It needs Chromium on PATH. The ways take turns, so that a change in the machine's load falls on all of them.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

import numpy as np
import psutil
from latency import STUDY, on_this_machine_only, through_service

from streamgaze.children import child
from streamgaze.client.launch import free_address, serve
from streamgaze.fixtures import MATRICES

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.dashboard_runs import chromium, dashboard

_VIEWPORT = {"width": 1440, "height": 900}
_RATE_HZ = 120  # that of the bundled recordings


def _processes(browser: Any, kind: str | None = None) -> list[psutil.Process]:
    found = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    return [psutil.Process(process["id"]) for process in found if kind in (None, process["type"])]


@contextmanager
def _page(address: str) -> Iterator[tuple[Any, Any]]:
    with dashboard("--address", address, "--study", STUDY) as site, chromium() as browser:
        page = browser.new_page(viewport=_VIEWPORT)
        page.goto(site.url)
        page.wait_for_selector(".model")
        yield site, page


@contextmanager
def _beside(way: str, address: str) -> Iterator[None]:
    if way == "no dashboard":
        yield
        return
    with _page(address) as (site, page):
        frozen = {
            "open": [],
            "frozen browser": _processes(page.context.browser),
            "frozen server": [psutil.Process(site.process.pid)],
        }[way]
        for process in frozen:
            process.suspend()
        try:
            yield
        finally:
            for process in frozen:
                process.resume()


def delay(rate_hz: float, seconds: float, rounds: int) -> None:
    ways = ("no dashboard", "open", "frozen browser", "frozen server")
    runs = [[through_service(rate_hz, seconds, partial(_beside, way)) for way in ways] for _ in range(rounds)]
    delays_ms = [np.concatenate([run.delays_ms for run in of_way]) for of_way in zip(*runs, strict=True)]
    print(f"| {rate_hz:g} Hz | Events | Median delay, ms | Change | p99, ms |\n|---|---|---|---|---|")
    for way, of_way in zip(ways, delays_ms, strict=True):
        change = np.median(of_way) / np.median(delays_ms[0]) - 1
        print(f"| {way} | {len(of_way)} | {np.median(of_way):.3f} | {change:+.0%} | {np.percentile(of_way, 99):.2f} |")


def _collected(tools: Any) -> tuple[float, float]:
    tools.send("HeapProfiler.collectGarbage")
    figures = {metric["name"]: metric["value"] for metric in tools.send("Performance.getMetrics")["metrics"]}
    return figures["JSHeapUsedSize"] / 1e6, figures["Nodes"]


def memory(speed: float, minutes: int) -> None:
    address = free_address()
    with (
        serve(STUDY, address=address, record=False) as task,
        _page(address) as (site, page),
        child("replay", MATRICES / "drifting.xdf", "--loop", "--speed", speed, output=DEVNULL),
    ):
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")
        print("| Minutes of gaze | Page's heap, MB | DOM nodes | Renderer, MB | Server, MB |\n|---|---|---|---|---|")
        for minute in range(minutes // 6, minutes + 1, minutes // 6):
            while task.health.samples < minute * 60 * _RATE_HZ:
                task.poll()
                time.sleep(0.05)
            heap_mb, nodes = min(_collected(tools) for _ in range(3))  # the page makes new garbage all the while
            renderer = max(process.memory_info().rss for process in _processes(page.context.browser, "renderer"))
            server = psutil.Process(site.process.pid).memory_info().rss
            print(f"| {minute} | {heap_mb:.2f} | {nodes:.0f} | {renderer / 1e6:.0f} | {server / 1e6:.0f} |", flush=True)
        print(f"The page lists {page.locator('#trials tbody tr').count()} trials. {page.inner_text('#trials-shown')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["delay", "memory"])
    parser.add_argument("--rate-hz", type=float, default=1200)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--speed", type=float, default=30)
    parser.add_argument("--minutes", type=int, default=60)
    options = parser.parse_args()
    with on_this_machine_only():
        if "delay" in options.parts:
            delay(options.rate_hz, options.seconds, options.rounds)
        if "memory" in options.parts:
            memory(options.speed, options.minutes)


if __name__ == "__main__":
    main()
