"""Starting the command line, the client and the service, compiling for the first time, and analysing a small file.

Each install runs the study and the recording that it comes with.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import click

from benchmarks._inputs import scratch
from benchmarks._table import Table

_READY = """
import time
from streamgaze.client import serve
from streamgaze.fixtures import MATRICES
began_s = time.perf_counter()
with serve(MATRICES / "study.toml", record=False):
    print(time.perf_counter() - began_s)
"""


def run(python: Path, *arguments: object, compiled: bool = True) -> tuple[float, str]:
    """Its seconds and its output. It runs in an empty folder, so that it imports its own install, with bytecode."""
    with scratch() as folder:
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | ({} if compiled else {"NUMBA_CACHE_DIR": str(folder)})
        began_s = time.perf_counter()
        done = subprocess.run([python, *map(str, arguments)], capture_output=True, text=True, cwd=folder, env=env)
        if done.returncode:
            raise click.ClickException(f"{python} failed.\n{done.stderr}")
        return time.perf_counter() - began_s, done.stdout.strip()


def least_ms(*arguments: str) -> float:
    return 1000 * min(run(Path(sys.executable), *arguments)[0] for _ in range(5))


def ready_s(python: Path) -> float:
    return float(run(python, "-c", _READY)[1])


def first_ready_s(python: Path) -> float:
    return float(run(python, "-c", _READY, compiled=False)[1])


def analysis_s(python: Path) -> float:
    recording = run(python, "-c", "from streamgaze.fixtures import MATRICES; print(MATRICES / 'constructive.xdf')")[1]
    return run(python, "-m", "streamgaze", "analyze", recording, "--out", "results")[0]


@click.command(help=__doc__)
@click.option(
    "--released",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The Python of an install of the first release, which two targets are set against.",
)
def main(released: Path | None) -> None:
    table, python_ms = Table("The least time on the clock", "Start-up", "ms", targets=True), least_ms("-c", "pass")
    table.row("Python itself", python_ms)
    table.row("`streamgaze --help`, with Python", least_ms("-m", "streamgaze", "--help"), at_most=150)
    table.row("Importing the client", least_ms("-c", "import streamgaze.client") - python_ms)
    table.row("Importing the engine", least_ms("-c", "from streamgaze import Engine") - python_ms)

    pythons = [Path(sys.executable), *([released.absolute()] if released else [])]
    header = "Seconds", *(("The first release", "Ratio") if released else ())
    table = Table("The least of several turns", "Work", *header, targets=True)
    for name, work, turns, most_s, most_ratio in [
        ("`analyze` of a small file, with its report", analysis_s, 6, None, 0.5),
        ("`streamgaze run`, until a client is connected", ready_s, 3, 2, None),
        ("The same with nothing compiled", first_ready_s, 2, 10, 1),
    ]:
        our_s, *their_s = map(min, zip(*([work(python) for python in pythons] for _ in range(turns)), strict=True))
        if released:
            table.row(name, our_s, *their_s, our_s / their_s[0], at_most=most_ratio)
        else:
            table.row(name, our_s, at_most=most_s)
