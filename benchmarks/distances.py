"""The speed of scanpath distances, of live updates against references, and of pattern mining, on simulated gaze.

    python benchmarks/distances.py [FOLDER]

It needs `pip install multimatch-gaze`, which computes five measures where we compute one. Times are CPU time.
A FOLDER with fixations.csv.gz and participants.csv adds how far a comparison of real groups can be trusted.
"""

import sys
import time
from pathlib import Path

import numpy as np
from multimatch_gaze import docomparison

from streamgaze.analysis.collect import collect
from streamgaze.analysis.mining import MiningSettings, mine
from streamgaze.engine.scoring import Scoring
from streamgaze.features.graphs import stops_of
from streamgaze.features.scanpath import Alignment, scanpath_distance
from streamgaze.formats.tables import read_labels
from streamgaze.looks import Look, Viewing
from streamgaze.settings.decisions import Decisions
from streamgaze.training.comparison import GroupComparison
from streamgaze.training.expertise.references import DistanceEstimator, ScanpathEstimator

SCREEN_PX = (1920, 1080)
random = np.random.default_rng(0)


def cpu_s(work, repeats=1, rounds=3):
    """The best round's time for one call, after one call to warm up."""
    work()
    times = []
    for _ in range(rounds):
        began_s = time.process_time()
        for _ in range(repeats):
            work()
        times.append((time.process_time() - began_s) / repeats)
    return min(times)


def wander(n_fixations):
    """Fixations of 250 ms on average, each a random step from the last, over 5 x 5 AOIs."""
    points = np.abs((random.normal(0, 0.2, (n_fixations, 2)).cumsum(axis=0) + 1.5) % 2 - 1)
    durations_s = random.gamma(4, 0.25 / 4, n_fixations)
    rows = np.c_[durations_s.cumsum() - durations_s, durations_s, points * SCREEN_PX].tolist()
    return [Look(*row, *[f"{x}{y}"] * 2) for row, (x, y) in zip(rows, (points * 5).astype(int), strict=True)]


def groups(n_viewers, n_fixations):
    viewings = [Viewing(f"p{n}", "1", "scene", wander(n_fixations)) for n in range(n_viewers)]
    return viewings, ["a", "b"] * (n_viewers // 2)


def against_multimatch():
    print("Two scanpaths, from their fixations\n  fixations   ours µs   multimatch-gaze µs   ratio")
    for n in (10, 50, 200):
        pair = wander(n), wander(n)
        fields = [("start_x", float), ("start_y", float), ("duration", float)]
        records = [np.array([(look.x, look.y, look.duration_s) for look in looks], fields) for looks in pair]
        # Neither side merges saccades, so both fill the whole table.
        ours_s = cpu_s(lambda pair=pair: scanpath_distance(*pair, Alignment(merge_angle_deg=0)), 1000)
        theirs_s = cpu_s(lambda records=records: docomparison(*records, screensize=list(SCREEN_PX)), 500 // n)
        print(f"  {n:>3} x {n:<3} {1e6 * ours_s:9.0f} {1e6 * theirs_s:20.0f} {theirs_s / ours_s:6.0f}x")


def live_updates():
    print("One live update with 100 references, µs\n  method            fixations each   early   after 10,000")
    for n in (60, 500):
        viewings, y = groups(100, n)
        models = {
            "scanpath": ScanpathEstimator().fit(viewings, y).model_,
            "distance": DistanceEstimator().fit(viewings, y).model_,
            "distance, order 5": DistanceEstimator(order=5).fit(viewings, y).model_,
            "patterns": GroupComparison(alpha=1, n_permutations=99).fit(viewings, y).model_,
        }
        for name, model in models.items():
            trial, looks = Scoring({name: model}, Decisions()).begin_trial("1", "scene", 0), wander(100)

            def follow(trial=trial, looks=looks):
                for look in looks:
                    trial.add(look, 0, 0, None)

            early_s = cpu_s(follow)
            for _ in range(96):
                follow()
            note = f"   ({len(model.patterns.get('scene', []))} patterns)" if name == "patterns" else ""
            print(f"  {name:<17} {n:14} {1e4 * early_s:7.0f} {1e4 * cpu_s(follow):14.0f}{note}")


def mining():
    print("40 viewers, s\n  seconds each   mining with 999 shuffles   the whole comparison")
    for seconds in (15, 60):
        viewings, y = groups(40, 4 * seconds)
        trials = [stops_of(viewing.looks, "role") for viewing in viewings]
        labellings = random.permuted(np.tile([0, 1], (1000, 20)), axis=1)
        mine_s = cpu_s(lambda t=trials, rows=labellings: mine(t, np.arange(40), rows, MiningSettings()))
        whole_s = cpu_s(lambda viewings=viewings, y=y: GroupComparison().fit(viewings, y))
        print(f"  {seconds:12} {mine_s:26.2f} {whole_s:22.2f}")


def trust(folder, n_shuffles=40):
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
        scorer, label = model.scorer(viewing.stimulus), labels[viewing.participant]
        trials.append([match.label == label for look in viewing.looks for match in scorer.add(look)])
    print(f"{sum(map(len, model.patterns.values()))} patterns from half of the participants, on the other half")
    print(f"  matches that name the right group: {sum(map(sum, trials))} of {sum(map(len, trials))}")
    print(f"  trials with a wrong match: {sum(not all(trial) for trial in trials)} of {len(trials)}")


if __name__ == "__main__":
    against_multimatch()
    live_updates()
    mining()
    for folder in sys.argv[1:]:
        trust(Path(folder))
