"""Strategy models and hints on people who were told a strategy. --data holds instructed_gambles and scene_tasks.

Every figure is of people whom the model has not seen. A trial is right if it gets the strategy that was instructed.
"""

from collections import defaultdict
from math import inf
from pathlib import Path

import click
import numpy as np
import polars as pl

import streamgaze as sg
from benchmarks._inputs import FOLDER, STUDY
from benchmarks._table import Table
from benchmarks.hints import HEADER, Tally
from streamgaze.analysis.collect import collect
from streamgaze.models.file import renamed
from streamgaze.settings.study import StudySettings
from streamgaze.training.folds import codes, participant_folds
from streamgaze.training.strategy import MarkovStrategies
from streamgaze.training.strategy.known import KnownStrategies

KEY = ["participant", "trial"]
# The bundled rule hints at the shortcut, so the gambles' strategies take the names of the bundled ones.
NAMES = {"expected_value": "constructive", "priority_heuristic": "elimination"}
STRONG, WEAK = NAMES.values()
WAYS = {
    "--labels": lambda: KnownStrategies(),
    "--labels --false-alarms 0.1": lambda: KnownStrategies(false_alarms=0.1),
    "--given first --clusters 2": lambda: MarkovStrategies(2, max_clusters=1, given=["first"]),
}


def gambles(folder):
    """The fixations of the instructed trials, with their label and `first`."""
    trials = pl.read_csv(folder / "trials.csv").filter(pl.col("label") != "free")
    trials = trials.select(*KEY, "first", pl.col("label").replace(NAMES))
    rows = pl.read_csv(folder / "fixations.csv.gz").select(*KEY, "stimulus", "onset_ms", "duration_ms", "aoi")
    return rows.join(trials, on=KEY, maintain_order="left")


def variables_of(rows):
    return rows.select(*KEY, "first").unique(maintain_order=True)


def trials_of(rows):
    trials = collect(rows.drop("first", "label"), outcomes=variables_of(rows)).viewings
    label = {(participant, str(trial)): label for participant, trial, label in rows.select(*KEY, "label").rows()}
    return trials, np.array([label[trial.participant, trial.info.trial] for trial in trials])


def spliced(rows, random):
    """Each trial goes on with one of the other strategy, on a like display. `change_ms` is when."""
    trials, parts = rows.partition_by(KEY), []
    kinds = [(trial["label"][0], trial["first"][0]) for trial in trials]
    for own, (label, first) in zip(trials, kinds, strict=True):
        rest = trials[random.choice([n for n, kind in enumerate(kinds) if kind[0] != label and kind[1] == first])]
        change_ms = own["duration_ms"].sum()
        same = (pl.lit(own[name][0], own[name].dtype).alias(name) for name in (*KEY, "stimulus"))
        both = pl.concat([own, rest.with_columns(pl.col("onset_ms") + change_ms, *same)])
        parts.append(both.with_columns(change_ms=change_ms, n_before=len(own)))
    return pl.concat(parts)


def trained(way, trials, y):
    fitted = WAYS[way]().fit(trials, y)
    if isinstance(fitted, KnownStrategies):
        return fitted.model_
    first_is_weak = np.mean((fitted.labels_ == 0) == (y == WEAK)) > 0.5
    return renamed(
        fitted.model_, dict(zip(fitted.model_.labels, (WEAK, STRONG)[:: 2 * first_is_weak - 1], strict=True))
    )


def scored(rows, model, triggers):
    """The rows with their scores for the weak strategy, and the time of their trial's hint."""
    study = sg.Study(StudySettings(triggers=triggers), [], {"strategy": model})
    result = sg.analyze(
        rows.select(*KEY, "stimulus", "onset_ms", "duration_ms", "aoi"), study, outcomes=variables_of(rows)
    )
    rows = rows.with_columns(pl.col("trial").cast(pl.String), n_fixations=pl.int_range(1, pl.len() + 1).over(KEY))
    at = [*KEY, "n_fixations"]
    scores = result["scores"].filter(label=WEAK).select(*at, "probability", "current", "decided")
    rows = rows.join(scores.unique(at, keep="last"), on=at, maintain_order="left")
    rows = rows.join(result["strategy_changes"].select(*at, "to_label"), on=at, how="left", maintain_order="left")
    hints = result["triggers"].filter(trigger="hint").select(*KEY, hint_ms="time_ms")
    return rows.join(hints, on=KEY, how="left", maintain_order="left")


def right(rows, column="probability"):
    return f"{((rows[column] > 0.5) == (rows['label'] == WEAK)).mean():.1%}"


def whole_trials(runs):
    table = Table("Whole trials", "Training", "Right at 5 s", "At the end", "Reach a label", "First label right")
    for way, (steady, _) in runs.items():
        early = steady.filter(pl.col("onset_ms") + pl.col("duration_ms") <= 5000).group_by(KEY).last()
        last, first = steady.group_by(KEY).last(), steady.filter("decided").group_by(KEY).first()
        table.row(way, right(early), right(last), f"{len(first) / len(last):.0%}", right(first))


def changes(runs):
    header = "probabilities right after it", "current right", "Found", "Median delay, in fixations", "False changes"
    table = Table("A change of strategy", "Training", *header)
    for way, (steady, joined) in runs.items():
        after = joined.filter(pl.col("n_fixations") > pl.col("n_before"))
        delay = (pl.col("n_fixations") - pl.col("n_before")).filter(pl.col("to_label") == pl.col("label")).first()
        delays = after.group_by(KEY).agg(delay=delay)["delay"]
        false = steady.group_by(KEY).agg(false=(pl.col("to_label") != pl.col("label")).any())["false"].mean()
        found = f"{delays.is_not_null().mean():.0%}", f"{delays.median():.0f}"
        table.row(way, right(after), right(after, "current"), *found, f"{false:.1%}")


def hints(runs):
    table = Table("The bundled hint rule, aimed at the priority heuristic", "Training", "Trials of", *HEADER)
    for way, (steady, joined) in runs.items():
        tallies = defaultdict(Tally)
        for rows, kinds in (steady, {STRONG: "expected value", WEAK: "the heuristic"}), (joined, {STRONG: "a change"}):
            for trial in (
                rows.group_by(KEY, maintain_order=True).first().filter(pl.col("label").is_in(kinds)).to_dicts()
            ):
                weak_from_s = 0.0 if trial["label"] == WEAK else trial.get("change_ms", inf) / 1000
                tallies[kinds[trial["label"]]].add(trial["hint_ms"] and trial["hint_ms"] / 1000, weak_from_s)
        for kind, tally in sorted(tallies.items()):
            table.row(way, kind, *tally.cells())


def without_labels(trials, y):
    table = Table("Clusters of all instructed trials", "Given", "Clusters", "Right", "Summary")
    for given in [], ["first"]:
        fitted = MarkovStrategies(given=given).fit(trials)
        agreeing = sum(np.unique(y[fitted.labels_ == k], return_counts=True)[1].max() for k in set(fitted.labels_))
        table.row(", ".join(given), fitted.n_clusters_, f"{agreeing / len(y):.1%}", fitted.model_.validation.summary)


def shuffled(trials, y, n_shuffles):
    people, random = codes([trial.participant for trial in trials]), np.random.default_rng(0)
    labels = y[np.unique(people, return_index=True)[1]]
    fits = (KnownStrategies().fit(trials, random.permutation(labels)[people]) for _ in range(n_shuffles))
    passed = sum(fitted.model_.validation.reliable for fitted in fits)
    print(f"\nWith the people's labels shuffled, {passed} of {n_shuffles} models were called reliable.")


def scene_tasks(folder):
    result = sg.train_strategy(folder / "sequences.csv.gz", labels=folder / "participants.csv")
    found = result.model.validation
    table = Table("Three tasks on photographs", "Trials", "Reach a label", "95% interval", "Right", targets=True)
    interval = f"{found.accuracy.low:.3f} to {found.accuracy.high:.3f}"
    table.row(len(result["trials"]), f"{found.decided:.0%}", interval, found.accuracy.value, at_least=0.559)


@click.command(help=__doc__)
@click.option("--data", type=FOLDER, required=True)
@click.option("--shuffles", default=0, help="Only train this often on the gambles, with the labels shuffled.")
def main(data: Path, shuffles: int):
    rows = gambles(data / "instructed_gambles")
    trials, y = trials_of(rows)
    if shuffles:
        return shuffled(trials, y, shuffles)
    people, random = np.array([trial.participant for trial in trials]), np.random.default_rng(0)
    triggers, parts = sg.Study.load(STUDY).settings.triggers, defaultdict(list)
    for known, unseen in participant_folds(codes(y), codes(people), 4, random):
        steady = rows.filter(pl.col("participant").is_in(set(people[unseen].tolist())))
        joined = spliced(steady, random)
        for way in WAYS:
            model = trained(way, [trials[n] for n in known], y[known])
            parts[way].append([scored(each, model, triggers) for each in (steady, joined)])
    runs = {way: [pl.concat(each) for each in zip(*own, strict=True)] for way, own in parts.items()}
    for report in whole_trials, changes, hints:
        report(runs)
    without_labels(trials, y)
    return scene_tasks(data / "scene_tasks")
