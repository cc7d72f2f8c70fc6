"""python -m benchmarks [PART...] [OPTIONS]

Prints Markdown tables, and exits with 1 if a target is missed or a part fails. `PART --help` gives a part's options.
With no part named it runs those marked *, on simulated gaze, in about 20 minutes. LSL stays on this machine.
"""

import ast
import os
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from itertools import takewhile
from pathlib import Path

from benchmarks._table import Table
from streamgaze.live.private_lsl import private_lsl

PARTS = {path.stem: path for path in sorted(Path(__file__).parent.glob("[!_]*.py"))}
SPEED = (
    *("startup", "engine", "scoring", "distances", "readers", "export", "scaling", "reports"),
    *("commands", "client", "latency", "samples", "stations", "dashboard", "drivers"),
)


def usage() -> str:
    lines = [
        f"{'*' if name in SPEED else ' '} {name:<17}{ast.get_docstring(ast.parse(path.read_bytes())).splitlines()[0]}"
        for name, path in PARTS.items()
    ]
    return "\n".join([__doc__, *lines])


def run_here(name: str, options: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(private_lsl(Path(folder)))  # before the part loads pylsl
        try:
            part = import_module(f"benchmarks.{name}")
        except ModuleNotFoundError as error:
            sys.exit(f'{name} needs {error.name}: pip install -e ".[test,benchmarks]"')
        try:
            part.main(options, f"python -m benchmarks {name}", help_option_names=["-h", "--help"], show_default=True)
        except SystemExit as end:
            sys.exit(end.code or int(Table.missed))


def run_apart(names: list[str], options: list[str]) -> None:
    """Each in a process of its own, so that none pays for another's memory or finds its imports done."""
    began_s, short = time.monotonic(), []
    for name in names:
        print(f"\n## {name}", flush=True)
        if subprocess.run([sys.executable, "-m", "benchmarks", name, *options]).returncode:
            short.append(name)
    print(f"\n{len(names)} parts took {(time.monotonic() - began_s) / 60:.1f} minutes.", flush=True)
    sys.exit(f"A target was missed, or the part failed: {', '.join(short)}." if short else 0)


def main(arguments: list[str]) -> None:
    names = list(takewhile(PARTS.__contains__, arguments))
    options = arguments[len(names) :]
    if options and not (names and options[0].startswith("-")):
        print(usage())
        sys.exit(0 if options[0] in ("-h", "--help") else f"\n{options[0]} is not a part.")
    if len(names) == 1:
        run_here(names[0], options)
    if not names:
        print(f"Run only when named, being long or about accuracy: {', '.join(n for n in PARTS if n not in SPEED)}.")
    run_apart(names or list(SPEED), options)


if __name__ == "__main__":
    main(sys.argv[1:])
