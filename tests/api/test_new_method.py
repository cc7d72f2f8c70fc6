"""A new method is a model file, a training file of the same name, and a line in the registry."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl

import streamgaze

MODEL = """
from streamgaze.models.calibrated import Evidence
from streamgaze.models.expertise import ExpertiseModel


class ToyModel(ExpertiseModel, tag="toy", kw_only=True):
    means_s: list[float]

    def evidence(self, stimulus, earlier=None):
        return _Nearness(self.means_s)


class _Nearness(Evidence):
    def __init__(self, means_s):
        self.means_s, self.total_s, self.count = means_s, 0.0, 0

    def add(self, fixation):
        self.total_s, self.count = self.total_s + fixation.duration_s, self.count + 1

    def values(self):
        return [-abs(self.total_s / max(self.count, 1) - mean_s) for mean_s in self.means_s]
"""
TRAINING = """
from statistics import mean

from streamgaze.models.toy import ToyModel
from streamgaze.training.expertise.estimator import ExpertiseEstimator


class ToyEstimator(ExpertiseEstimator):
    def _learn(self, trials, y):
        groups = [[t for t, label in zip(trials, y) if label == n] for n in range(len(self.labels_))]
        return ToyModel(labels=self.labels_, means_s=[mean(f.duration_s for t in g for f in t.looks) for g in groups])
"""
LINE = 'REGISTRY["toy"] = Method("expertise", "toy:ToyModel", "expertise.toy:ToyEstimator")\n'


def test_a_toy_method_is_trained_validated_reported_and_scored(tmp_path):
    package = shutil.copytree(Path(streamgaze.__file__).parent, tmp_path / "streamgaze")
    (package / "models/toy.py").write_text(MODEL)
    (package / "training/expertise/toy.py").write_text(TRAINING)
    with (package / "models/registry.py").open("a") as registry:
        registry.write(LINE)
    rows = [
        (f"p{person}", 1000 * n, 200 + 200 * (person % 2) + person, "abc"[n % 3], ["quick", "slow"][person % 2])
        for person in range(24)
        for n in range(12)
    ]
    table = pl.DataFrame(rows, ["participant", "onset_ms", "duration_ms", "aoi", "label"], orient="row")
    table.drop("label").write_csv(tmp_path / "data.csv")
    table.select("participant", "label").unique().write_csv(tmp_path / "labels.csv")

    for command in (
        "train expertise data.csv --labels labels.csv --method toy --out toy.json",
        "analyze data.csv --model toy.json --out results",
    ):
        env = os.environ | {"PYTHONPATH": str(tmp_path)}
        subprocess.run([sys.executable, "-m", "streamgaze", *command.split()], cwd=tmp_path, env=env, check=True)

    scores = pl.read_csv(tmp_path / "results/trial_scores.csv").filter(pl.col("probability") > 0.5)
    assert scores["label"].to_list() == ["quick", "slow"] * 12
    assert "Gaze tells quick and slow apart" in (tmp_path / "toy.html").read_text("utf-8")
