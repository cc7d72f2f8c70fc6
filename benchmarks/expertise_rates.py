"""Does a model score the same gaze alike on another tracker and screen?

The default method is trained at the recordings' own rate. Held-out recordings are then scored as they are, and again
thinned to 60 Hz on a screen of the same size with other pixels. Simulated solvers are always measured; --data adds
the real recordings of lund2013 (pictures against moving scenes) and hooge2018 (adults against infants).
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import polars as pl
from msgspec.structs import replace

from benchmarks._inputs import FOLDER
from benchmarks._table import Table
from streamgaze import Engine, Study
from streamgaze.data import TrialData
from streamgaze.settings.aois import Aoi
from streamgaze.settings.screen import Screen
from streamgaze.settings.study import StudySettings
from streamgaze.training.expertise.logistic import LogisticEstimator
from streamgaze.training.folds import codes, participant_folds
from streamgaze.training.prefixes import Cuts
from streamgaze_drivers import simulator

STRETCH = np.array([0.625, 0.75])  # pixels of another size, and of another shape


class Recording(NamedTuple):
    participant: str
    label: str
    screen: Screen
    aois: list[Aoi]
    samples: np.ndarray  # time_s, x_px, y_px


def simulated(people: int = 48, trials: int = 3) -> Iterator[Recording]:
    for seed in range(people):
        skill = simulator.SKILLS[seed % 2]
        solver = simulator.Solver(seed, strategy=simulator.STRATEGIES[seed // 2 % 2], skill=skill)
        for number in range(trials):
            gaze = solver.trial(number + 1).gaze(500)
            yield Recording(
                str(seed), skill, simulator.SCREEN, simulator.AOIS, np.c_[gaze.time_s, gaze.x_px, gaze.y_px]
            )


def real(folder: Path, rate_hz: int, first_group: str) -> Iterator[Recording]:
    for row in pl.read_csv(folder / "recordings.csv").filter(rate_hz=rate_hz).iter_rows(named=True):
        size_px, size_mm = ((row[f"screen_w_{unit}"], row[f"screen_h_{unit}"]) for unit in ("px", "mm"))
        table = pl.read_csv(folder / row["file"], columns=["time_ms", "x_px", "y_px"], infer_schema_length=None)
        label, samples = str(row["stimulus_type"] == first_group), table.cast(float).to_numpy() / [1000, 1, 1]
        yield Recording(row["recording"], label, Screen(size_px, size_mm, row["distance_mm"]), [], samples)


def elsewhere(recording: Recording) -> Recording:
    time_s = recording.samples[:, 0]
    kept = recording.samples[np.searchsorted(time_s, np.arange(time_s[0], time_s[-1], 1 / 60))]
    wide, high = STRETCH.tolist()
    aois = [
        replace(a, x_px=a.x_px * wide, y_px=a.y_px * high, width_px=a.width_px * wide, height_px=a.height_px * high)
        for a in recording.aois
    ]
    screen = replace(recording.screen, size_px=tuple((STRETCH * recording.screen.size_px).tolist()))
    return recording._replace(screen=screen, aois=aois, samples=kept * [1, wide, high])


def viewing_of(recording: Recording) -> TrialData:
    found: list[TrialData] = []
    engine = Engine(Study(StudySettings(screen=recording.screen), list(recording.aois)), found.append)
    engine.start_trial(recording.samples[0, 0], "1", "scene")
    engine.push(*recording.samples.T)
    engine.end_trial(recording.samples[-1, 0])
    engine.finish()
    return replace(found[0], info=replace(found[0].info, participant=recording.participant))


def measure(table: Table, name: str, recordings: list[Recording]) -> None:
    own, other = ([viewing_of(change(each)) for each in recordings] for change in (lambda same: same, elsewhere))
    y, cuts = codes([each.label for each in recordings]), Cuts(True, (2, 3, 5, 8, 12, 20, np.inf))
    scores = np.zeros((2, len(y), len(cuts.at)))
    for train, test in participant_folds(y, codes([each.participant for each in recordings]), 4, seed=0):
        fitted = LogisticEstimator().fit([own[row] for row in train], y[train])
        for version, trials in enumerate((own, other)):
            scores[version, test] = fitted.follow([trials[row] for row in test], cuts).scores[..., 1]
    gaps, whole = np.abs(scores[0] - scores[1]), scores[..., -1]
    ratio = sum(len(trial.looks) for trial in other) / sum(len(trial.looks) for trial in own)
    changes = f"{gaps.mean():.3f}", f"{np.quantile(gaps, 0.95):.3f}", np.corrcoef(whole)[0, 1]
    same = np.mean((whole[0] > 0.5) == (whole[1] > 0.5))
    table.row(name, len(y), f"{ratio:.0%}", f"{np.abs(scores[0] - 0.5).mean():.2f}", *changes, f"{same:.0%}")


@click.command(help=__doc__)
@click.option("--data", type=FOLDER)
def main(data: Path | None) -> None:
    table = Table(
        "Probabilities at 60 Hz on another screen",
        *(
            "Gaze",
            "Trials",
            "Fixations kept",
            "Mean distance from 0.5",
            "Mean change",
            "95th percentile",
            "r",
            "Same side",
        ),
    )
    measure(table, "Simulated solvers, 500 Hz", list(simulated()))
    if data:
        measure(table, "lund2013, 500 Hz", list(real(data / "lund2013", 500, "image")))
        measure(table, "hooge2018, 300 Hz", list(real(data / "hooge2018", 300, "image_adult")))
