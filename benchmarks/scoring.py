"""What each kind of model costs live for a fixation, beside scikit-learn's own scoring.

Our step takes a look, updates the features, and gives the `Score`. scikit-learn is handed one finished row.
"""

from functools import partial
from pathlib import Path

import click
import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from benchmarks._inputs import FOLDER, SEED, Cohort, scratch
from benchmarks._table import Table
from benchmarks._timing import cpu_s
from benchmarks.expertise import viewings_of
from streamgaze.engine.scoring import Scoring
from streamgaze.settings.decisions import Decisions
from streamgaze.training.comparison import GroupComparison
from streamgaze.training.expertise.methods import METHODS
from streamgaze.training.strategy import MarkovStrategies
from streamgaze.training.strategy.kmeans import KMeansStrategies

ESTIMATORS = {
    "markov": MarkovStrategies(2, max_clusters=1),
    "kmeans": KMeansStrategies(2, max_clusters=1),
    **{name: kind() for name, kind in METHODS.items()},
    "distance, order 5": METHODS["distance"](order=5),
    "patterns": GroupComparison(alpha=1, n_permutations=99),
}
WITH_REFERENCES = ("scanpath", "distance", "distance, order 5", "patterns")  # which grow with the trials taught
PEERS = {
    "kmeans": (KMeans(2), "transform"),
    "logistic": (LogisticRegression(), "predict_proba"),
    "svm": (SVC(kernel="linear"), "decision_function"),
    "knn": (KNeighborsClassifier(3), "predict_proba"),
    "scanpath": (MLPClassifier([5], solver="lbfgs"), "predict_proba"),
}


def peer_us(name: str) -> float:
    if name not in PEERS:
        return np.nan
    (peer, method), X = PEERS[name], np.random.default_rng(SEED).normal(size=(100, 10))
    return 1e6 * cpu_s(partial(getattr(peer.fit(X, X[:, 0] > 0), method), X[:1]), calls=20)[0]


def follow(trial, fixations) -> None:
    for fixation in fixations:
        trial.add(fixation, 0.0, 0.0, None)


def step_us(scoring: Scoring, trials) -> float:
    """Over whole trials, their set-up included."""

    def work() -> None:
        for trial in trials:
            follow(scoring.begin_trial(trial.info.trial, trial.stimulus), trial.looks)

    return 1e6 * cpu_s(work)[0] / sum(len(trial.looks) for trial in trials)


def scoring_of(name: str, trials, y) -> Scoring:
    return Scoring({name: ESTIMATORS[name].fit(trials, y).model_}, Decisions())


def simulated(folder: Path) -> None:
    table = Table(
        "CPU µs a fixation, for models trained on 100 trials",
        *("Model", "Fixations a trial", "In such a trial", "After 10,000", "scikit-learn", "Ratio"),
    )
    for fixations, names in [(60, ESTIMATORS), (500, WITH_REFERENCES)]:
        cohort = Cohort(folder, 100, 1, fixations, 25)
        looks = [fixation for viewing in cohort.viewings for fixation in viewing.looks] * 2
        for name in names:
            scoring = scoring_of(name, cohort.viewings, cohort.y)
            ours, theirs, trial = (
                step_us(scoring, cohort.viewings[:4]),
                peer_us(name),
                scoring.begin_trial("1", "scene0"),
            )
            follow(trial, looks[:10_000])
            late_us = 1e4 * cpu_s(partial(follow, trial, looks[:100]))[0]
            if name == "patterns":
                name = f"{len(ESTIMATORS[name].model_.patterns.get('scene0', []))} patterns"
            table.row(name, fixations, ours, late_us, theirs, theirs / ours)


def public(data: Path) -> None:
    table = Table("CPU µs a fixation, over 60 trials", "Data", *METHODS)
    for name in ("code_raw", "reading"):
        trials, y = viewings_of(data / name)
        table.row(name, *(step_us(scoring_of(method, trials, y), trials[:60]) for method in METHODS))


@click.command(help=__doc__)
@click.option("--data", type=FOLDER, help="Time the expertise methods on code_raw and reading of this folder instead.")
def main(data: Path | None) -> None:
    with scratch() as folder:
        public(data) if data else simulated(folder)
