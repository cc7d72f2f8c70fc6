"""The expertise methods on public data.

--data holds code_raw, emip, reading and ecg, as docs/accuracy.md describes them. By default this prints each method's
AUC on held-out participants. With --shuffles it counts how often training on shuffled labels is called reliable.
"""

import time
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit

from benchmarks._inputs import FOLDER
from benchmarks._table import Table
from streamgaze.analysis.collect import collect
from streamgaze.data import TrialData
from streamgaze.formats.tables import read_labels
from streamgaze.training.expertise.classifiers import KnnClassifier, LogisticClassifier, SvmClassifier
from streamgaze.training.expertise.labels import labelled
from streamgaze.training.expertise.methods import METHODS
from streamgaze.training.expertise.region_use import SvmEstimator
from streamgaze.training.expertise.repeats import ALPHA
from streamgaze.training.expertise.validation import train
from streamgaze.training.prefixes import Cuts

GROUPS = {
    "code_raw": ("intermediate", "novice"),
    "emip": ("expert", "novice"),
    "reading": ("high_risk", "low_risk"),
    "ecg": ("expert", "novice"),
}
PAPER = {"kernel": "sigmoid", "selection": "forward", "n_features": 5}
ESTIMATORS = {name: kind() for name, kind in METHODS.items()} | {
    "scanpath, direction": METHODS["scanpath"](metric="direction"),
    "svm, learnt regions": SvmEstimator(regions="learn"),
    "svm, the paper's best": SvmEstimator(regions="learn", normalisation="z3", **PAPER),
}
CLASSIFIERS = {
    "logistic": LogisticClassifier(),
    "svm": SvmClassifier(),
    "knn": KnnClassifier(),
    "svm, the paper's best": SvmClassifier(**PAPER),
}


def labels_of(folder: Path) -> dict[str, str]:
    labels = read_labels(folder / "participants.csv")
    return {participant: label for participant, label in labels.items() if label in GROUPS[folder.name]}


def viewings_of(folder: Path) -> tuple[list[TrialData], np.ndarray]:
    trials, y, _ = labelled(collect([folder / "fixations.csv.gz"]).viewings, labels_of(folder))
    return trials, np.array(y)


def ecg_matrix(folder: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A row for each trial: the logarithm of 1 + the count and the mean duration of fixations in each AOI."""
    labels = labels_of(folder)
    table = pl.read_csv(folder / "aoi_metrics.csv.gz", infer_schema_length=None)
    table = table.filter(pl.col("participant").is_in(list(labels))).with_columns(
        pl.col("mean_fixation_ms").fill_null(0)
    )
    measures = ["n_fixations", "mean_fixation_ms"]
    wide = table.pivot("aoi", index=["participant", "stimulus"], values=measures, aggregate_function="first")
    people = wide["participant"].to_numpy()
    X = np.log1p(wide.drop("participant", "stimulus").to_numpy().astype(float))
    return X, np.array([labels[person] for person in people]), people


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


def accuracy(folder: Path, methods: list[str], n_splits: int) -> None:
    header = "Data", "Method", "At 5 s", "Whole trial", "Its range", "Pooled", "CPU s a split"
    table = Table(f"Mean AUC over {n_splits} splits", *header)
    X, y, people = ecg_matrix(folder / "ecg")
    for method in (method for method in methods if method in CLASSIFIERS):
        aucs, began = [], time.process_time()
        for known, test in splits(people, y, n_splits):
            fitted = clone(CLASSIFIERS[method]).fit(X[known], y[known], people[known])
            odds = np.diff(np.log(fitted.predict_proba(X[test])))[:, 0]
            _, first, person = np.unique(people[test], return_index=True, return_inverse=True)
            pooled = np.bincount(person, odds) / np.bincount(person)
            aucs.append((np.nan, roc_auc_score(y[test], odds), roc_auc_score(y[test][first], pooled)))
        table.row("ecg", method, *cells(aucs, time.process_time() - began))
    for data in ("reading", "code_raw", "emip"):
        trials, y = viewings_of(folder / data)
        people = np.array([trial.participant for trial in trials])
        label_of = dict(zip(people, y, strict=True))
        for method in methods:
            aucs, began = [], time.process_time()
            for known, test in splits(people, y, n_splits):
                fitted = clone(ESTIMATORS[method]).fit([trials[row] for row in known], y[known])
                scores, _, pooled = fitted.follow([trials[row] for row in test], Cuts(True, (5, np.inf)))
                by_person = roc_auc_score([label_of[name] for name in np.unique(people[test])], pooled[:, 1])
                aucs.append((*(roc_auc_score(y[test], scores[:, cut, 1]) for cut in range(2)), by_person))
            table.row(data, method, *cells(aucs, time.process_time() - began))


def false_alarms(folder: Path, methods: list[str], n_shuffles: int) -> None:
    table = Table("Training on shuffled labels", "Data", "Method", "Shuffles", f"p ≤ {ALPHA}", "Called reliable")
    for data in ("reading", "code_raw", "emip"):
        trials, y = viewings_of(folder / data)
        _, first, people = np.unique([v.participant for v in trials], return_index=True, return_inverse=True)
        for method in methods:
            shuffles = [np.random.default_rng(seed).permutation(y[first])[people] for seed in range(n_shuffles)]
            found = [train(ESTIMATORS[method], trials, shuffled).model.validation for shuffled in shuffles]
            low, reliable = sum(each.p_value <= ALPHA for each in found), sum(each.reliable for each in found)
            table.row(data, method, n_shuffles, low, reliable)


@click.command(help=__doc__)
@click.option("--data", type=FOLDER, required=True)
@click.option("--method", "methods", multiple=True, type=click.Choice(list(ESTIMATORS)), default=list(ESTIMATORS))
@click.option("--splits", "n_splits", default=20)
@click.option("--shuffles", type=int)
def main(data: Path, methods: list[str], n_splits: int, shuffles: int | None) -> None:
    if shuffles:
        false_alarms(data, methods, shuffles)
    else:
        accuracy(data, methods, n_splits)
