"""Simulated gaze of any size. No test, bundled model or constant of the detector was made from these seeds."""

import math
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle
from pathlib import Path

import click
import numpy as np
import polars as pl

from streamgaze import Study
from streamgaze.analysis.collect import collect
from streamgaze.data import TrialData
from streamgaze.fixtures import MATRICES
from streamgaze.models.file import save_model
from streamgaze_drivers.simulator import STRATEGIES, Solver, TrueFixation
from streamgaze_drivers.simulator.eye import sample_gaze

SEED = 50_000
RATE_HZ = 250  # of a cohort's samples
STUDY = MATRICES / "study.toml"
SCREEN_TOML = "[screen]\nsize_px = [1920, 1080]\nsize_mm = [528, 297]\ndistance_mm = 600\n"
STUCK_TOML = '[triggers.stuck]\nwhen = {{ dwell = "{}", after_s = 2 }}\n'
MODELS_TOML = """
[models]
strategy = "{0.name}"
expertise = "{1.name}"
[triggers.hint]
when = {{ score = "strategy", label = "cluster_2", above = 0.9 }}
"""
FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def bundled_study(folder: Path, more_toml: str) -> Path:
    """A copy of the bundled study, with its AOIs, both models and its hint, and with more at its end."""
    path = shutil.copytree(MATRICES, Path(tempfile.mkdtemp(dir=folder)), dirs_exist_ok=True) / "study.toml"
    path.write_text(path.read_text("utf-8") + more_toml, "utf-8")
    return path


def solver_trials(seconds: float, rate_hz: float) -> Iterator[np.ndarray]:
    """Trials of the bundled task on one clock, each as rows of time_s, x_px and y_px. After 120 they repeat."""
    gazes = (Solver(SEED + n, STRATEGIES[n % 2]).trial().gaze(rate_hz) for n in range(120))
    done, wanted = 0, round(seconds * rate_hz)
    for gaze in cycle(gazes):
        count = min(len(gaze.x_px), wanted - done)
        yield np.stack([(done + np.arange(count)) / rate_hz, gaze.x_px[:count], gaze.y_px[:count]])
        if (done := done + count) == wanted:
            return


@dataclass
class Cohort:
    """Two groups who wander over a grid of AOIs, one mostly across and one mostly down, with its files in `folder`.

    `trials` are each participant's, and `fixations` each trial's. The trials show the `stimuli` in turn.
    They answer yes or no ten times a trial.
    """

    folder: Path
    participants: int = 20
    trials: int = 2
    fixations: int = 50
    aois: int = 16
    stimuli: int = 1

    @cached_property
    def study_file(self) -> Path:
        """As it is for a pilot, before there are models."""
        rows = max(n for n in range(1, math.isqrt(self.aois) + 1) if self.aois % n == 0)
        grid = f'name = "cell", shape = "grid", rows = {rows}, columns = {self.aois // rows}'
        path = self.path("study.toml")
        aois = f"[aois]\narea = [{{ {grid}, width_px = 1920, height_px = 1080 }}]\n"
        path.write_text(SCREEN_TOML + aois + STUCK_TOML.format("cell_1_1"))
        return path

    @cached_property
    def scored_study_file(self) -> Path:
        """The same with a strategy model, an expertise model and a hint."""
        # Loaded here, since the live benchmarks' processes import this module and need no scikit-learn.
        from streamgaze.training.expertise.logistic import LogisticEstimator
        from streamgaze.training.strategy import MarkovStrategies

        pilot = replace(self, participants=20, trials=max(2, self.stimuli), fixations=50)
        paths = self.path("strategy.json"), self.path("expertise.json")
        for path, estimator in zip(paths, [MarkovStrategies(2, max_clusters=1), LogisticEstimator()], strict=True):
            save_model(estimator.fit(pilot.viewings, pilot.y).model_, path)
        self.path("scored.toml").write_text(self.study_file.read_text() + MODELS_TOML.format(*paths))
        return self.path("scored.toml")

    @cached_property
    def fixations_file(self) -> Path:
        return self._written("fixations.csv", self._table)

    @cached_property
    def gaze(self) -> dict[str, list[np.ndarray]]:
        """Each participant's trials, as rows of time_s from 0, x_px and y_px."""
        random, trials = np.random.default_rng(SEED), defaultdict(list)
        for (participant, _), rows in self._table.group_by("participant", "trial", maintain_order=True):
            fixations = rows.select("onset_ms", "duration_ms", "x_px", "y_px").rows()
            truth = [TrueFixation(on / 1000, ms / 1000, x, y, None) for on, ms, x, y in fixations]
            gaze = sample_gaze(truth, RATE_HZ, 0.04, random)
            trials[participant].append(np.c_[gaze.time_s, gaze.x_px, gaze.y_px])
        return trials

    @cached_property
    def samples_file(self) -> Path:
        """With each participant's trials on one clock."""
        parts = []
        for participant, trials in self.gaze.items():
            for trial, (time_s, x_px, y_px) in enumerate(map(np.transpose, trials), 1):
                names = {"participant": participant, "trial": trial, "stimulus": f"scene{(trial - 1) % self.stimuli}"}
                columns = {"time_ms": 1000 * (time_s + trial * self.fixations), "x_px": x_px, "y_px": y_px}
                parts.append(pl.DataFrame(names | columns))
        return self._written("samples.csv", pl.concat(parts))

    @cached_property
    def outcomes_file(self) -> Path:
        trials = self._table.select("participant", "trial").unique(maintain_order=True)
        random = np.random.default_rng(SEED)
        answers = {"correct": random.random(len(trials)) < 0.7, "rt_s": random.gamma(5, 3, len(trials))}
        return self._written("outcomes.csv", trials.with_columns(level=pl.col("trial") % 2, **answers))

    @cached_property
    def skills_file(self) -> Path:
        people = np.arange(self.participants)
        years = np.random.default_rng(SEED).normal(5 + 3 * (people % 2))
        return self._written("skills.csv", pl.DataFrame({"participant": [f"p{n}" for n in people], "years": years}))

    @cached_property
    def labels_file(self) -> Path:
        people = range(self.participants)
        table = {"participant": [f"p{n}" for n in people], "label": [_label(f"p{n}") for n in people]}
        return self._written("labels.csv", pl.DataFrame(table))

    @cached_property
    def responses_file(self) -> Path:
        random, person = np.random.default_rng(SEED), np.arange(self.participants).repeat(10 * self.trials)
        signal, right = np.arange(len(person)) % 2, random.random(len(person)) < 0.6 + 0.3 * (person % 2)
        table = {"participant": [f"p{n}" for n in person], "signal": signal, "response": signal == right}
        return self._written("responses.csv", pl.DataFrame(table))

    @cached_property
    def study(self) -> Study:
        return Study.load(self.study_file)

    @cached_property
    def scored_study(self) -> Study:
        return Study.load(self.scored_study_file)

    @cached_property
    def viewings(self) -> list[TrialData]:
        return collect([self.fixations_file], self.study).viewings

    @cached_property
    def y(self) -> list[str]:
        return [_label(trial.participant) for trial in self.viewings]

    @cached_property
    def _table(self) -> pl.DataFrame:
        random, shape = np.random.default_rng(SEED), (self.participants, self.trials, self.fixations)
        person, trial, _ = np.indices(shape)
        steps = random.normal(0, np.where([person % 2, 1 - person % 2], 0.08, 0.3))
        x, y = np.abs((steps.cumsum(axis=-1) + 1.5) % 2 - 1)  # a walk that bounces off the edges
        duration_ms = 80 + random.gamma(3, 50 + 10 * (person % 2))
        onset_ms = (duration_ms + 40).cumsum(axis=-1) - duration_ms - 40
        columns = {"onset_ms": onset_ms, "duration_ms": duration_ms, "x_px": 1920 * x, "y_px": 1080 * y}
        names = {"participant": [f"p{n}" for n in person.flat], "trial": trial.ravel() + 1}
        names["stimulus"] = [f"scene{n % self.stimuli}" for n in trial.flat]
        return pl.DataFrame(names | {name: values.ravel() for name, values in columns.items()})

    def path(self, name: str) -> Path:
        return self.folder / f"{self.participants}-{self.trials}-{self.fixations}-{self.aois}-{self.stimuli}-{name}"

    def _written(self, name: str, table: pl.DataFrame) -> Path:
        table.write_csv(self.path(name), float_precision=2)
        return self.path(name)


def _label(participant: str) -> str:
    return ("down", "across")[int(participant[1:]) % 2 == 0]
