"""Trials for the tests of strategy models."""

import numpy as np
import polars as pl

from streamgaze.data import TrialData, TrialFixation, TrialInfo
from streamgaze.models.kmeans import KMeansModel
from streamgaze.models.strategy import MarkovModel, StrategyValidation

ROLES = "abcd"


def looks_at(roles):
    """A look at each role; a dot lies outside all AOIs."""
    return [TrialFixation(None, None, None, None, *[None if role == "." else role] * 2) for role in roles]


def walk(random, stride, length=30, roles=ROLES):
    """A walk round the roles that mostly goes `stride` ahead."""
    strides = np.where(random.random(length) < 0.7, stride, random.integers(len(roles), size=length))
    return [roles[n] for n in np.cumsum(strides) % len(roles)]


def walkers(strides, trials=2, seed=0, **shape):
    """A participant for each stride."""
    random = np.random.default_rng(seed)
    return [
        TrialData(TrialInfo(f"p{person}", str(trial), None), looks_at(walk(random, stride, **shape)))
        for person, stride in enumerate(strides)
        for trial in range(trials)
    ]


def worked_model(**changes):
    """Two roles. A stayer repeats a role 8 times in 10, and a mover 2 times in 10."""
    fields = {
        "labels": ["stayer", "mover"],
        "validation": StrategyValidation(reliable=True),
        "roles": ["a", "b"],
        "repeats": True,
        "transitions": [(-1, 0), (-1, 1), (0, 0), (0, 1), (1, 0), (1, 1)],
        "chains": [[0.5, 0.5, 0.8, 0.2, 0.2, 0.8], [0.5, 0.5, 0.2, 0.8, 0.8, 0.2]],
        "patience": [2.0, 2.0],
    }
    return (KMeansModel if "centres" in changes else MarkovModel)(**fields | changes)


def scorer_after(model, roles):
    scorer = model.scorer(None)
    for fixation in looks_at(roles):
        scorer.add(fixation)
    return scorer


def write_sequences(path, viewings):
    rows = [(v.participant, v.info.trial, fixation.aoi) for v in viewings for fixation in v.looks]
    pl.DataFrame(rows, ["participant", "trial", "aoi"], orient="row").write_csv(path)
    return path
