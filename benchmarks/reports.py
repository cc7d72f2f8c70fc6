"""Drawing each report, for a small study and for one with ten times the participants."""

from functools import partial
from pathlib import Path

import click

from benchmarks._inputs import Cohort, scratch
from benchmarks._jobs import JOBS
from benchmarks._table import ABOUT_TEN, Table
from benchmarks._timing import cpu_s
from streamgaze.report.page import write_page
from streamgaze.results import Result

REPORTS = ["analyze", "effects", "markov", "known", "logistic", "skill", "reference", "learners", "compare"]
WITH_REPORTS = [job for job in JOBS if job not in ("export", "bids")]


def draw(result: Result, path: Path) -> None:
    write_page(result.draw(), path)


@click.command(help=__doc__)
@click.option("--job", "jobs", multiple=True, type=click.Choice(WITH_REPORTS), default=REPORTS)
def main(jobs: list[str]) -> None:
    header = "Report of", "kB, 40 trials", "kB, 400 trials", "CPU s, 40 trials", "CPU s, 400 trials", "Ratio"
    table = Table("Reports, from Python", *header, targets=True)
    with scratch() as folder:
        cohorts = {folder / "small.html": Cohort(folder), folder / "large.html": Cohort(folder, 200)}
        for job in jobs:
            works = [partial(draw, JOBS[job](cohort).in_python(), path) for path, cohort in cohorts.items()]
            small_s, large_s = cpu_s(*works)
            sizes_kb = (path.stat().st_size // 1000 for path in cohorts)
            table.row(job, *sizes_kb, small_s, large_s, large_s / small_s, at_most=ABOUT_TEN)
