"""Scanpath distances beside multimatch-gaze, which gives five measures where we give one; and pattern mining."""

from functools import partial
from pathlib import Path

import click
import numpy as np
from multimatch_gaze import docomparison

from benchmarks._inputs import SEED, Cohort, scratch
from benchmarks._table import Table
from benchmarks._timing import cpu_s
from streamgaze.features.graphs import stops_of
from streamgaze.features.scanpath import Alignment, scanpath_distance
from streamgaze.training.comparison import GroupComparison
from streamgaze.training.comparison.mining import MiningSettings, mine

FIELDS = [("start_x", float), ("start_y", float), ("duration", float)]


def against_multimatch(folder: Path) -> None:
    table = Table("CPU µs for two scanpaths", "Fixations each", "streamgaze", "multimatch-gaze", "Ratio")
    for fixations in (10, 50, 200):
        pair = [trial.looks for trial in Cohort(folder, 2, 1, fixations).viewings]
        records = [
            np.array([(fixation.x, fixation.y, fixation.duration_s) for fixation in looks], FIELDS) for looks in pair
        ]
        # Neither side merges saccades, so both fill the whole table.
        ours = partial(scanpath_distance, *pair, Alignment(merge_angle_deg=0))
        ours_s, theirs_s = cpu_s(ours, partial(docomparison, *records, screensize=[48, 28]), calls=500 // fixations)
        table.row(fixations, 1e6 * ours_s, 1e6 * theirs_s, theirs_s / ours_s)


def mining(folder: Path) -> None:
    table = Table("CPU seconds for 40 viewers", "Fixations each", "Mining with 999 shuffles", "The whole comparison")
    labellings = np.random.default_rng(SEED).permuted(np.tile([0, 1], (1000, 20)), axis=1)
    for fixations in (60, 240):
        cohort = Cohort(folder, 40, 1, fixations, 25)
        trials = [stops_of(trial.looks, "role") for trial in cohort.viewings]
        mined = partial(mine, trials, np.arange(40), labellings, MiningSettings())
        table.row(fixations, *cpu_s(mined, partial(GroupComparison().fit, cohort.viewings, cohort.y)))


@click.command(help=__doc__)
def main() -> None:
    with scratch() as folder:
        against_multimatch(folder)
        mining(folder)
