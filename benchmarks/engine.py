"""The engine beside pymovements: samples to events, and the whole pipeline.

For events the peer is its bare numpy path, which finds fixations alone, and our study has a screen and nothing else.
With AOIs the peer is its whole pipeline, which has no models or triggers. Ours has the bundled study, with its two
models and its hint, and a rule on dwell. One more row adds rules on single samples, the pupil and data quality.
"""

import contextlib
import io
import warnings
from functools import partial

import click
import numpy as np
import polars as pl
import pymovements as pm
from pymovements.events import ivt
from pymovements.transforms.numpy import pix2deg, pos2vel

from benchmarks._inputs import SCREEN_TOML, SEED, STUCK_TOML, bundled_study, scratch, solver_trials
from benchmarks._table import Table
from benchmarks._timing import cpu_s
from streamgaze import Engine, Study
from streamgaze.settings.aois import Aoi

RATE_HZ = 500
TARGET_MINUTES = 9  # the peer's cost for a sample grows with the recording, so its ratio holds for one length
TWO_RULES = STUCK_TOML.format("option_1")
MORE_RULES = """
[triggers.boundary]
when = { sample_in = "option_8" }
[triggers.effort]
when = { pupil = "relative_change", above = 0.2 }
[triggers.lost]
when = { quality = "loss", above = 0.5 }
[triggers.overlooked]
when = { unseen = "matrix_3_3", after_s = 10 }
"""
SIZE_PX, SIZE_CM, DISTANCE_CM = (1920, 1080), (52.8, 29.7), 60


def our_detection(study: Study, whole: np.ndarray) -> None:
    Engine(study).push(*whole)


def our_pipeline(study: Study, trials: list[np.ndarray], pupil_mm: np.ndarray) -> None:
    engine = Engine(study)
    for trial in trials:
        engine.start_trial(trial[0, 0])
        engine.push(*trial, pupil=pupil_mm[: trial.shape[1]])
        engine.end_trial(trial[0, -1])
    engine.finish()


def our_singles(study: Study, rows: list[list[float]]) -> None:
    engine = Engine(study)
    engine.start_trial(0.0)
    for time_s, x_px, y_px in rows:
        engine.push(time_s, x_px, y_px)


def peer_detection(points_px: np.ndarray) -> None:
    ivt(
        pos2vel(pix2deg(points_px, SIZE_PX, SIZE_CM, DISTANCE_CM, "upper left"), RATE_HZ, "smooth"), minimum_duration=50
    )


def peer_pipeline(aois: list[Aoi], whole: np.ndarray) -> None:
    boxes = pl.DataFrame([(a.name, a.x_px, a.y_px, a.width_px, a.height_px) for a in aois], [*"nxywh"], orient="row")
    columns = {"start_x_column": "x", "start_y_column": "y", "width_column": "w", "height_column": "h"}
    screen = pm.Experiment(*SIZE_PX, *SIZE_CM, DISTANCE_CM, "upper left", RATE_HZ)
    gaze = pm.gaze.from_numpy(pixel=whole[1:], time=np.arange(whole.shape[1]) * 1000 // RATE_HZ, experiment=screen)
    gaze.pix2deg()
    gaze.pos2vel("smooth")
    gaze.detect("ivt")
    gaze.compute_event_properties(("location", {"position_column": "pixel"}))
    with contextlib.redirect_stderr(io.StringIO()):
        gaze.events.map_to_aois(pm.stimulus.TextStimulus(boxes, aoi_column="n", **columns))


@click.command(help=__doc__)
@click.option("--minutes", multiple=True, type=float, default=[1, TARGET_MINUTES, 32], help="Of gaze; repeatable.")
def main(minutes: list[float]) -> None:
    warnings.simplefilter("ignore")
    with scratch() as folder:
        (folder / "study.toml").write_text(SCREEN_TOML)
        paths = folder / "study.toml", bundled_study(folder, TWO_RULES), bundled_study(folder, TWO_RULES + MORE_RULES)
        screen_only, usual, fullest = map(Study.load, paths)
    table = Table(f"CPU ns a sample, at {RATE_HZ} Hz", "Work", "streamgaze", "pymovements", "Ratio", targets=True)

    def row(name: str, our_s: float, peer_s: float, target: float | None = None) -> None:
        our_ns, peer_ns = (1e9 * taken_s / whole.shape[1] for taken_s in (our_s, peer_s))
        table.row(f"{name}, {length:g} min", our_ns, peer_ns, peer_ns / our_ns, at_least=target)

    for length in minutes:
        trials = list(solver_trials(60 * length, RATE_HZ))
        whole, has_targets = np.concatenate(trials, axis=1), length >= TARGET_MINUTES
        taken_s = cpu_s(partial(our_detection, screen_only, whole), partial(peer_detection, whole[1:].T.copy()))
        row("Samples to events", *taken_s, 3 if has_targets else None)
        pupil_mm = np.random.default_rng(SEED).normal(3.5 + 0.2 * np.sin(whole[0]), 0.01)
        ours = (partial(our_pipeline, study, trials, pupil_mm) for study in (usual, fullest))
        usual_s, fullest_s, peer_s = cpu_s(*ours, partial(peer_pipeline, usual.aois, whole))
        row("AOIs, two models and two triggers", usual_s, peer_s, 40 if has_targets else None)
        row("The same with six triggers", fullest_s, peer_s)
    rows = trials[0].T.tolist()
    single_us = 1e6 * cpu_s(partial(our_singles, usual, rows))[0] / len(rows)
    print(f"\nWith two models and two triggers, one sample a call takes {single_us:.2f} µs.")
