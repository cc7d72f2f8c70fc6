"""The expertise methods and the skill model on public data.

--data holds reading, code_raw, emip, ecg_leads and ecg, as docs/accuracy.md describes them. By default this prints each
method's AUC on held-out participants. With --shuffles it counts how often training on shuffled labels or skills is
called reliable, and with --seeds it prints what training finds with each seed.
"""

import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks._inputs import FOLDER
from benchmarks._table import Table
from streamgaze.analysis.collect import collect
from streamgaze.data import TrialData
from streamgaze.errors import DataWarning
from streamgaze.formats.tables import read_labels
from streamgaze.formats.tables.skills import read_skills
from streamgaze.training.expertise.labels import labelled
from streamgaze.training.expertise.methods import METHODS
from streamgaze.training.expertise.region_use import SvmEstimator
from streamgaze.training.expertise.validation import train
from streamgaze.training.prefixes import Cuts
from streamgaze.training.significance import ALPHA
from streamgaze.training.skill import SkillEstimator
from streamgaze.training.skill import validation as skill_validation

GROUPS = {
    "reading": ("high_risk", "low_risk"),
    "code_raw": ("intermediate", "novice"),
    "emip": ("expert", "novice"),
    "ecg_leads": ("physiologist", "other"),
    "ecg": ("expert", "novice"),
}
PLAIN = "plain regression"
PAPER = {"kernel": "sigmoid", "selection": "forward", "n_features": 5}
ESTIMATORS = {name: kind() for name, kind in METHODS.items()} | {
    "scanpath, direction": METHODS["scanpath"](metric="direction"),
    "svm, learnt regions": SvmEstimator(regions="learn"),
    "svm, the paper's best": SvmEstimator(regions="learn", normalisation="z3", **PAPER),
}


def labels_of(folder: Path) -> dict[str, str]:
    labels = read_labels(folder / "participants.csv")
    return {participant: label for participant, label in labels.items() if label in GROUPS[folder.name]}


def viewings_of(folder: Path, labels: dict[str, Any] | None = None) -> tuple[list[TrialData], np.ndarray]:
    table = folder / ("aoi_metrics.csv.gz" if folder.name == "ecg" else "fixations.csv.gz")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        trials, y, _ = labelled(collect([table], measures=True).viewings, labels or labels_of(folder))
    return trials, np.array(y)


def with_skills(folder: Path) -> tuple[list[TrialData], np.ndarray]:
    return viewings_of(folder / "ecg_leads", read_skills(folder / "ecg_leads/participants.csv", "score")[1])


def plain_statistics(trial: TrialData) -> list[float]:
    """The trial's length, and the mean and spread of its durations, positions and saccades."""
    durations_s, x, y = np.array([(k.duration_s, k.x, k.y) for k in trial.looks], dtype=float).T
    logs, lengths = np.log(durations_s), np.hypot(np.diff(x), np.diff(y))
    moved = lengths > 0
    saccades = np.log1p(lengths[moved]), np.abs(np.diff(x))[moved] / lengths[moved]
    of_saccades = [saccades[0].mean(), saccades[0].std(), saccades[1].mean()] if moved.any() else [np.nan] * 3
    of_durations = [np.log(len(logs)), np.log(durations_s.sum()), logs.mean(), logs.std(), logs.max()]
    return [*of_durations, *of_saccades, x.mean(), x.std(), y.mean(), y.std()]


def splits(people: np.ndarray, y: np.ndarray, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows to train on and to test, with a third of each group's participants under test."""
    names, first = np.unique(people, return_index=True)
    for _, test in StratifiedShuffleSplit(count, test_size=1 / 3, random_state=0).split(names, y[first]):
        tested = np.isin(people, names[test])
        yield np.flatnonzero(~tested), np.flatnonzero(tested)


def cells(aucs: list[tuple[float, ...]], cpu_s: float) -> tuple[object, ...]:
    trials = [trial for _, trial, _ in aucs]
    early, trial, pooled = np.mean(aucs, axis=0)
    return early, trial, f"{min(trials):.2f} to {max(trials):.2f}", pooled, cpu_s / len(aucs)


def held_out(method: str, trials: list[TrialData], y: np.ndarray, known: np.ndarray, test: np.ndarray) -> tuple:
    """The scores of the trials under test at 5 s and at their end, and those of their participants."""
    if method == PLAIN:
        X, regression = (
            np.array([plain_statistics(t) for t in trials]),
            LogisticRegression(C=0.05, class_weight="balanced"),
        )
        odds = (
            make_pipeline(SimpleImputer(), StandardScaler(), regression)
            .fit(X[known], y[known])
            .decision_function(X[test])
        )
        person = np.unique([trials[row].participant for row in test], return_inverse=True)[1]
        return None, odds, np.bincount(person, odds) / np.bincount(person)
    fitted = clone(ESTIMATORS[method]).fit([trials[row] for row in known], y[known])
    scores, _, pooled = fitted.follow([trials[row] for row in test], Cuts(True, (5, np.inf)))
    return None if trials[0].measures else scores[:, 0, 1], scores[:, 1, 1], pooled[:, 1]


def accuracy(folder: Path, sets: list[str], methods: list[str], n_splits: int) -> None:
    header = "Data", "Method", "At 5 s", "Whole trial", "Its range", "Pooled", "CPU s a split"
    table = Table(f"Mean AUC over {n_splits} splits", *header)
    for data in sets:
        trials, y = viewings_of(folder / data)
        people = np.array([trial.participant for trial in trials])
        for method in {"logistic"} & {*methods} if trials[0].measures else methods:
            aucs, began = [], time.process_time()
            for known, test in splits(people, y, n_splits):
                truths = y[test], y[test], y[test][np.unique(people[test], return_index=True)[1]]
                pairs = zip(truths, held_out(method, trials, y, known, test), strict=True)
                aucs.append(tuple(np.nan if own is None else roc_auc_score(truth, own) for truth, own in pairs))
            table.row(data, method, *cells(aucs, time.process_time() - began))


def false_alarms(folder: Path, sets: list[str], methods: list[str], n_shuffles: int) -> None:
    table = Table("Training on shuffled labels", "Data", "Method", "Shuffles", f"p ≤ {ALPHA}", "Called reliable")
    jobs = [(data, name, train, ESTIMATORS[name], *viewings_of(folder / data)) for data in sets for name in methods]
    if "ecg_leads" in sets:
        jobs.append(("ecg_leads", "skill", skill_validation.train, SkillEstimator(), *with_skills(folder)))
    for data, method, validated, estimator, trials, y in jobs:
        _, first, people = np.unique([v.participant for v in trials], return_index=True, return_inverse=True)
        shuffles = [np.random.default_rng(seed).permutation(y[first])[people] for seed in range(n_shuffles)]
        found = [validated(estimator, trials, shuffled).model.validation for shuffled in shuffles]
        low, reliable = sum(each.p_value <= ALPHA for each in found), sum(each.reliable for each in found)
        table.row(data, method, n_shuffles, low, reliable)


def verdicts(folder: Path, sets: list[str], n_seeds: int) -> None:
    table = Table(
        "Training on everyone", "Data", "Seed", "Repeats", "Trial AUC", "Pooled", "Its low end", "p", "Reliable"
    )
    for data in sets:
        trials, y = viewings_of(folder / data)
        for seed in range(n_seeds):
            found = train(METHODS["logistic"](random_state=seed), trials, y, seed=seed).model.validation
            aucs = found.trial.auc, found.participant.auc, found.participant_auc_interval[0]
            table.row(data, seed, found.n_repeats, *aucs, found.p_value, str(found.reliable))
    header = "Seed", "Concordance", "Mean error", "Of a guess", "90% interval holds", "In one trial", "p", "Reliable"
    table, (trials, y) = Table("The skill in ecg_leads", *header), with_skills(folder)
    for seed in range(n_seeds):
        skill = skill_validation.train(SkillEstimator(random_state=seed), trials, y, seed=seed).model.validation
        errors = skill.participant.error, skill.error_of_guess, skill.participant.covered, skill.trial.covered
        table.row(seed, skill.participant.concordance, *errors, skill.p_value, str(skill.reliable))


@click.command(help=__doc__)
@click.option("--data", type=FOLDER, required=True)
@click.option("--set", "sets", multiple=True, type=click.Choice(list(GROUPS)), default=list(GROUPS))
@click.option("--method", "methods", multiple=True, type=click.Choice([PLAIN, *ESTIMATORS]))
@click.option("--splits", "n_splits", default=20)
@click.option("--shuffles", type=int)
@click.option("--seeds", type=int)
def main(
    data: Path, sets: list[str], methods: list[str], n_splits: int, shuffles: int | None, seeds: int | None
) -> None:
    if shuffles:
        false_alarms(data, sets, [name for name in methods if name != PLAIN] or ["logistic"], shuffles)
    elif seeds:
        verdicts(data, sets, seeds)
    else:
        accuracy(data, sets, methods or [PLAIN, *ESTIMATORS], n_splits)
