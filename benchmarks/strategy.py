"""Strategy models: the paper's Table 1, spliced changes, and false hints. --data holds mastermind_sim."""

from pathlib import Path

import click
import numpy as np
import polars as pl
from msgspec.structs import replace

from benchmarks._inputs import FOLDER
from benchmarks._table import Table
from streamgaze import Engine, Study
from streamgaze._util.parallel import in_parallel
from streamgaze.data import TrialData, TrialFixation, TrialInfo
from streamgaze.engine.scoring import Scoring
from streamgaze.events import Score, StrategyChanged
from streamgaze.models.file import renamed
from streamgaze.settings.decisions import Decisions
from streamgaze.settings.study import StudySettings
from streamgaze.training.strategy import MarkovStrategies
from streamgaze.training.strategy.clusters import kmeans_clusters, markov_clusters
from streamgaze.training.strategy.transition_counts import TransitionCounts
from streamgaze_drivers.simulator import AOIS, SCREEN, SKILLS, STRATEGIES, Solver

# The Total column of Table 1 in Kucharský et al. (2020), by the share of top-to-bottom solvers and their number.
PAPER = {0.25: (0.90, 0.95, 0.95), 0.5: (0.95, 0.95, 0.94), 0.75: (0.80, 0.83, 0.84)}
SIZES = (20, 60, 100)
TESTED = 200  # solvers of each strategy that no model is trained on


def mastermind(folder):
    """The trials of each strategy."""
    rows = pl.read_csv(folder / "sequences.csv.gz").group_by("participant", maintain_order=True).agg("aoi")
    trials = {"top_to_bottom": [], "systematic": []}
    for name, aois, label in (
        rows.join(pl.read_csv(folder / "participants.csv"), on="participant").sort("participant").rows()
    ):
        trials[label].append(
            TrialData(TrialInfo(name, "1", None), [TrialFixation(None, None, None, None, aoi, aoi) for aoi in aois])
        )
    return trials


def drawn(trials, sizes, random):
    return [
        own[n]
        for own, size in zip(trials.values(), sizes, strict=True)
        for n in random.choice(range(TESTED, len(own)), size, replace=False)
    ]


def accuracies(trials, n_first):
    """The estimators' clusters, without their validation, which takes ten times as long and moves no trial."""
    steps, truth, n_starts = TransitionCounts.of(trials), np.arange(len(trials)) < n_first, MarkovStrategies().n_starts
    kmeans = kmeans_clusters(steps, 2, n_starts, 0)
    markov = steps.table @ np.log(steps.chains(markov_clusters(steps, 2, n_starts, 0)))
    return [max(right, 1 - right) for right in (np.mean(found.argmax(axis=1) == truth) for found in (kmeans, markov))]


def table_1(trials, n_studies):
    title = f"Accuracy on simulated Mastermind, median of {n_studies} studies"
    table = Table(title, "Top-to-bottom solvers", "Solvers", "Paper", "kmeans", "markov")
    random = np.random.default_rng(0)
    for share, published in PAPER.items():
        for size, paper in zip(SIZES, published, strict=True):
            n_top = round(share * size)
            jobs = [(drawn(trials, (n_top, size - n_top), random), n_top) for _ in range(n_studies)]
            kmeans, markov = np.median(in_parallel(accuracies, jobs, "Table 1"), axis=0)
            table.row(f"{share:.0%}", size, f"{paper:.2f}", kmeans, markov)


def trained(trials, names, **settings):
    """A model whose clusters are named for the first and second half of the viewings."""
    fitted = MarkovStrategies(2, max_clusters=1, **settings).fit(trials)
    first = int(fitted.predict(trials[: len(trials) // 2]).mean() > 0.5)
    return renamed(fitted.model_, {fitted.model_.labels[first]: names[0], fitted.model_.labels[1 - first]: names[1]})


def played(model, fixations, kind):
    trial = Scoring({"strategy": model}, Decisions()).begin_trial("1", None)
    return [event for fixation in fixations for event in trial.add(fixation, 0.0, 0.0, None) if isinstance(event, kind)]


def delay(model, fixations, n_before, to_label):
    """Fixations from the change to its event: infinite if none comes, and None after an earlier alarm."""
    found = [event.n_fixations for event in played(model, fixations, StrategyChanged) if event.to_label == to_label]
    return np.inf if not found else found[0] - n_before if found[0] > n_before else None


def spliced(table, trials, false_alarms):
    """One whole trial, then another of the other strategy."""
    random, names = np.random.default_rng(0), list(trials)
    delays, alarms = {name: [] for name in names}, {name: [] for name in names}
    for _ in range(10):
        model = trained(drawn(trials, (100, 100), random), names, false_alarms=false_alarms)
        for old, new in (names, names[::-1]):
            for before, after in zip(trials[old][:TESTED], trials[new], strict=False):
                alarms[new].append(any(e.to_label == new for e in played(model, before.looks, StrategyChanged)))
                delays[new].append(delay(model, before.looks + after.looks, len(before.looks), new))
    for name, chosen in [*((name, [name]) for name in names), ("either", names)]:
        late = np.array([n for one in chosen for n in delays[one] if n is not None])
        false = np.mean([alarms[one] for one in chosen])
        found = np.isfinite(late)
        medians = (f"{np.median(each):.0f}" for each in (late[found], late))
        table.row(f"{false_alarms:g}", name, f"{found.mean():.0%}", *medians, f"{false:.1%}")


def solved(seed, strategy, number=1, change_at_s=None):
    trial = Solver(seed, strategy, SKILLS[seed % 2]).trial(number, change_at_s=change_at_s)
    fixations = [TrialFixation(f.onset_s, f.duration_s, None, None, f.aoi, f.aoi) for f in trial.fixations]
    return TrialData(TrialInfo(f"{strategy}{seed}", trial.name, None), fixations)


def matrix_task():
    strong, weak = STRATEGIES
    steady = [solved(1000 + seed, strong).looks for seed in range(TESTED)]
    drifting = [solved(2000 + seed, strong, change_at_s=8.0).looks for seed in range(TESTED)]
    wrong, late = [], []
    for first in range(0, 400, 40):
        people = [(first + 20 * n + seed, name) for n, name in enumerate(STRATEGIES) for seed in range(20)]
        model = trained([solved(*person, number) for person in people for number in range(1, 5)], STRATEGIES)
        for fixations in steady:
            scored = any(event.label == weak for event in played(model, fixations, Score))
            changed = any(event.to_label == weak for event in played(model, fixations, StrategyChanged))
            wrong.append((scored, changed, scored or changed))
        late += [
            delay(model, fixations, sum(fixation.onset_s < 8 for fixation in fixations), weak) for fixations in drifting
        ]
    by_score, by_change, by_either = np.mean(wrong, axis=0)
    late = np.array([n for n in late if n is not None])
    print(f"\nSimulated matrix task: {strong} trials called {weak} at any moment")
    print(f"by a score {by_score:.1%}, by a change {by_change:.1%}, by either {by_either:.1%}")
    print(f"a drift at 8 s is found in {np.isfinite(late).mean():.0%}, after a median {np.median(late):.0f} fixations")


def recorded(trial, rate_hz, scale):
    """The trial as our detector sees it at this rate, on a screen with `scale` times the pixels."""
    screen = replace(SCREEN, size_px=tuple(scale * size for size in SCREEN.size_px))
    boxes = ("x_px", "y_px", "width_px", "height_px")
    aois = [replace(aoi, **{name: scale * getattr(aoi, name) for name in boxes}) for aoi in AOIS]
    trials, gaze = [], trial.gaze(rate_hz)
    engine = Engine(Study(StudySettings(screen=screen), aois), trials.append)
    engine.start_trial(0.0)
    engine.push(gaze.time_s, scale * gaze.x_px, scale * gaze.y_px)
    engine.finish()
    return trials[0]


def other_tracker():
    trials = [Solver(seed, STRATEGIES[seed % 2], SKILLS[seed // 2 % 2]).trial(1) for seed in range(260)]
    known = [replace(recorded(trial, 500, 1), info=TrialInfo(str(n))) for n, trial in enumerate(trials[:160])]
    fitted = MarkovStrategies(2, max_clusters=1).fit(known)
    fast, slow = (
        fitted.predict_proba([recorded(t, *tracker) for t in trials[160:]]) for tracker in [(500, 1), (60, 2 / 3)]
    )
    same, gap = np.mean(fast.argmax(axis=1) == slow.argmax(axis=1)), np.abs(fast - slow).mean()
    print(f"trained at 500 Hz and scored at 60 Hz on 1280 x 720 px: the same cluster in {same:.0%}, mean gap {gap:.3f}")


def one_strategy(trials):
    print("\nStudies of 60 Mastermind solvers who all share a strategy, 20 of each")
    random = np.random.default_rng(0)
    studies = [drawn(trials, sizes, random) for sizes in [(60, 0), (0, 60)] * 20]
    for name, n_clusters, most in [("left to choose", None, 6), ("asked for two clusters", 2, 1)]:
        fitted = (MarkovStrategies(n_clusters, max_clusters=most).fit(viewings) for viewings in studies)
        print(f"{name}: called reliable in {sum(one.model_.validation.reliable for one in fitted)} of {len(studies)}")


@click.command(help=__doc__)
@click.option("--data", type=FOLDER, required=True)
@click.option("--studies", default=200, help="For each setting of Table 1.")
def main(data: Path, studies: int):
    trials = mastermind(data / "mastermind_sim")
    table_1(trials, studies)
    header = "false_alarms", "Change to", "Found", "Delay when found", "Delay with misses", "False alarms"
    table = Table("Spliced Mastermind trials, 10 models", *header)
    for false_alarms in (MarkovStrategies().false_alarms, 0.1):
        spliced(table, trials, false_alarms)
    matrix_task()
    other_tracker()
    one_strategy(trials)
