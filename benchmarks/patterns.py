"""How far a comparison of real groups can be trusted. --data holds fixations.csv.gz and participants.csv."""

from pathlib import Path

import click
import numpy as np

from benchmarks._inputs import FOLDER
from streamgaze.analysis.collect import collect
from streamgaze.formats.tables import read_labels
from streamgaze.training.comparison import GroupComparison


@click.command(help=__doc__)
@click.option("--data", "folder", type=FOLDER, required=True)
@click.option("--shuffles", "n_shuffles", default=40)
def main(folder: Path, n_shuffles: int) -> None:
    viewings, labels = collect([folder / "fixations.csv.gz"]).viewings, read_labels(folder / "participants.csv")
    shuffler, found = np.random.default_rng(0), []
    for seed in range(n_shuffles):
        shuffled = dict(zip(labels, shuffler.permutation(list(labels.values())), strict=True))
        fitted = GroupComparison(n_permutations=499, random_state=seed)
        fitted.fit(viewings, [shuffled[viewing.participant] for viewing in viewings])
        differ = fitted.tests_.filter(fitted.tests_["stimulus"].is_null())["p_adjusted"].min() <= 0.05
        found.append((differ, bool(fitted.model_.patterns), len(fitted.patterns_.filter(kind="contrast"))))
    differ, watched, contrasts = np.transpose(found)
    print(f"{folder.name}, {n_shuffles} times with shuffled labels")
    print(f"  groups said to differ: {differ.sum()}; a pattern beyond chance: {watched.sum()}")
    print(f"  contrast patterns by the thresholds alone: median {np.median(contrasts):.0f}")

    known = set(sorted(labels)[::2])
    half = [viewing for viewing in viewings if viewing.participant in known]
    model = GroupComparison().fit(half, [labels[viewing.participant] for viewing in half]).model_
    trials = []
    for viewing in (viewing for viewing in viewings if viewing.participant not in known):
        scorer, label = model.watcher(viewing.stimulus), labels[viewing.participant]
        trials.append([match.label == label for fixation in viewing.looks for match in scorer.add(fixation)])
    print(f"{sum(map(len, model.patterns.values()))} patterns from half of the participants, on the other half")
    print(f"  matches that name the right group: {sum(map(sum, trials))} of {sum(map(len, trials))}")
    print(f"  trials with a wrong match: {sum(not all(trial) for trial in trials)} of {len(trials)}")
