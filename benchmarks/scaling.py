"""Ten times the samples, trials, AOIs or participants, through the engine and the offline jobs.

Ten times the samples are trials ten times as long. Each job saves its result with its report, and training includes
its validation. The engine and `analyze` have two models and two triggers.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import click

from benchmarks._inputs import Cohort, scratch
from benchmarks._jobs import JOBS, Call
from benchmarks._table import ABOUT_TEN, Table
from benchmarks._timing import cpu_s
from streamgaze import Engine, Study
from streamgaze.formats.recording import Item, open_recording

AXES = {"samples": "fixations", "trials": "trials", "AOIs": "aois", "participants": "participants"}
USUAL = ["engine", "analyze", "markov", "known", "logistic", "scanpath", "skill", "reference", "learners", "compare"]
# More trials make more pairs, and longer scanpaths a larger table for each pair. `compare` also takes the edit distance
# from each stretch of gaze to each trial, up to a limit past which it samples the stretches.
PAIRWISE = {("compare", "samples"), ("compare", "trials"), ("compare", "participants"), ("scanpath", "samples")}


def through_engine(study: Study, items: list[Item]) -> None:
    engine = Engine(study)
    for item in items:
        engine.feed(item)
    engine.finish()


def through_function(call: Call) -> None:
    with scratch() as folder:
        call.in_python(out=folder / f"out{call.ending}")


def work(job: str, cohort: Cohort) -> Callable[[], object]:
    """The job with its input made."""
    if job == "engine":
        return partial(through_engine, cohort.scored_study, list(open_recording(cohort.samples_file).items()))
    return partial(through_function, JOBS[job](cohort))


@click.command(help=__doc__)
@click.option("--job", "jobs", multiple=True, type=click.Choice(["engine", *JOBS]), default=USUAL)
@click.option("--participants", default=Cohort.participants)
@click.option("--trials", default=Cohort.trials)
@click.option("--fixations", default=Cohort.fixations)
@click.option("--aois", default=Cohort.aois)
@click.option("--stimuli", default=Cohort.stimuli, help="How many the trials take turns to show.")
def main(jobs: list[str], **size: int) -> None:
    warnings.simplefilter("ignore")
    title = "CPU seconds, from {participants} participants with {trials} trials of {fixations} fixations on {aois} AOIs"
    table = Table(title.format(**size), "Job", "Ten times the", "Before", "After", "Ratio", targets=True)
    with scratch() as folder:
        base = Cohort(folder, **size)
        grown = {axis: replace(base, **{name: 10 * size[name]}) for axis, name in AXES.items()}
        for job in jobs:
            axes = ["trials", "participants"] if job in ("learners", "effects") else AXES  # these have their own task
            before_s, *afters_s = cpu_s(*(work(job, cohort) for cohort in [base, *map(grown.get, axes)]))
            for axis, after_s in zip(axes, afters_s, strict=True):
                name, most = (f"{job}, pairwise", None) if (job, axis) in PAIRWISE else (job, ABOUT_TEN)
                table.row(name, axis, before_s, after_s, after_s / before_s, at_most=most)
