"""Each offline job through its command and through its function, on a study and on ten times its participants.

Both go from the files to the saved result with its report, and the command's time includes its start-up. `analyze`
takes one table of samples at 250 Hz, and `outcomes` one of fixations. `sessions` analyses the service's recordings,
and the five jobs after it add one feature each. `analyze` always has two models and two triggers, except in `effects`,
which has the bundled study with a randomised hint.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from benchmarks._inputs import FOLDER, STUDY, Cohort, scratch
from benchmarks._jobs import JOBS, Call
from benchmarks._sessions import sessions
from benchmarks._table import Table
from benchmarks._timing import streamgaze
from streamgaze.analysis.history import history_of

CODE_RAW = "[screen]\nsize_px = [1920, 1200]\nsize_mm = [480, 300]\ndistance_mm = 670\n[aois]\nfile = {!r}\n"


def wall_s(work: Callable[[], object]) -> float:
    began_s = time.perf_counter()
    work()
    return time.perf_counter() - began_s


def both_ways(call: Call) -> tuple[float, float, float]:
    """Seconds for the command, its megabytes, and seconds for the function."""
    with scratch() as folder:
        cost = streamgaze(*call.words(folder / f"command{call.ending}"))
        return cost.wall_s, cost.peak_mb, wall_s(partial(call.in_python, out=folder / f"function{call.ending}"))


def history(cohort: Cohort) -> tuple[None, None, float]:
    """What the service works out, in a process of its own, when a participant with this many sessions returns."""
    paths = sorted(sessions(cohort, "return").iterdir())
    return None, None, wall_s(partial(history_of, "p0", paths, cohort.scored_study))


def command_only(words: Callable[[Cohort], list[object]], cohort: Cohort) -> tuple[float, float, None]:
    cost = streamgaze(*words(cohort))
    return cost.wall_s, cost.peak_mb, None


def _simulate(cohort: Cohort) -> list[object]:
    sizes = "--participants", cohort.participants, "--trials", cohort.trials
    return ["simulate", "--study", STUDY, *sizes, "--out", cohort.path("simulated")]


OTHERS = {
    "history": history,
    "inspect": partial(command_only, lambda cohort: ["inspect", cohort.samples_file]),
    "agreement": partial(command_only, lambda cohort: ["agreement", cohort.labels_file, cohort.labels_file]),
    "simulate": partial(command_only, _simulate),
}


def simulated(folder: Path, jobs: list[str], participants: int, trials: int) -> None:
    cohorts = Cohort(folder, participants, trials), Cohort(folder, 10 * participants, trials)
    table = Table(
        f"{participants} participants with {trials} trials of {Cohort.fixations} fixations, and ten times as many",
        *("Job", "Command, s", "MB", "Function, s", "Ten times: command, s", "MB", "Function, s"),
    )
    for job in jobs:
        if job in JOBS:
            call = JOBS[job](cohorts[0])
            call.in_python(out=folder / f"{job}{call.ending}")  # so that the timed calls find their imports done
        small, large = (OTHERS[job](each) if job in OTHERS else both_ways(JOBS[job](each)) for each in cohorts)
        table.row(job, *small, *large)


def public(data: Path, folder: Path) -> None:
    (folder / "study.toml").write_text(CODE_RAW.format((data / "code_raw/aois.csv").as_posix()))
    table = Table("Default training on public data", "Command", "Data", "s", "CPU s", "MB")
    for name, *study in [("code_raw/samples.csv.gz", "--study", folder / "study.toml"), ("gambles/fixations.csv.gz",)]:
        for kind, *labels in [("strategy",), ("expertise", "--labels", (data / name).with_name("participants.csv"))]:
            out = folder / f"{kind}-{Path(name).parent}.json"
            table.row(f"`train {kind}`", name, *streamgaze("train", kind, data / name, *study, *labels, "--out", out))


@click.command(help=__doc__)
@click.option("--job", "jobs", multiple=True, type=click.Choice([*JOBS, *OTHERS]), default=[*JOBS, *OTHERS])
@click.option("--participants", default=Cohort.participants, help="In the smaller study.")
@click.option("--trials", default=Cohort.trials, help="For each participant.")
@click.option("--data", type=FOLDER, help="Train on code_raw and gambles of this folder instead.")
def main(jobs: list[str], participants: int, trials: int, data: Path | None) -> None:
    warnings.simplefilter("ignore")
    with scratch() as folder:
        public(data, folder) if data else simulated(folder, jobs, participants, trials)
