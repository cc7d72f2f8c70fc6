"""The engine beside pymovements, and what the client and start-up cost: python benchmarks/engine.py

The gaze is that of simulated solvers at 500 Hz, and the study is the bundled one less its trigger. Times are the
median CPU time of runs taken in turn; start-up is the least wall time.
"""

import contextlib
import io
import subprocess
import sys
import time
import timeit
import warnings
from collections.abc import Callable

import numpy as np
import polars as pl
import pymovements as pm
from latency import STUDY, on_this_machine_only
from pymovements.events import ivt
from pymovements.transforms.numpy import pix2deg, pos2vel

from streamgaze import Engine, Study
from streamgaze.client import serve
from streamgaze_drivers.simulator import Solver

RATE_HZ, WINDOW = 500, 250
SCORED = Study.load(STUDY).changed(triggers={})
BARE = SCORED.changed(aois=[], models={})
SIZE_PX, SIZE_CM, DISTANCE_CM = (1920, 1080), (52.8, 29.7), 60


def simulated(n_trials: int) -> list[np.ndarray]:
    """Trials as rows of time_s, x_px and y_px, on one running clock."""
    gazes = [Solver(seed).trial().gaze(RATE_HZ) for seed in range(n_trials)]
    x_px, y_px = (np.concatenate([getattr(gaze, name) for gaze in gazes]) for name in ("x_px", "y_px"))
    ends = np.cumsum([len(gaze.x_px) for gaze in gazes])
    return np.split(np.stack([np.arange(len(x_px)) / RATE_HZ, x_px, y_px]), ends[:-1], axis=1)


def our_pipeline(trials: list[np.ndarray]) -> None:
    engine = Engine(SCORED)
    for trial in trials:
        engine.start_trial(trial[0, 0])
        engine.push(*trial)
    engine.finish()


def our_singles(rows: list[list[float]]) -> None:
    push = Engine(BARE).push
    for time_s, x_px, y_px in rows:
        push(time_s, x_px, y_px)


def peer_detection(points_px: np.ndarray) -> None:
    ivt(
        pos2vel(pix2deg(points_px, SIZE_PX, SIZE_CM, DISTANCE_CM, "upper left"), RATE_HZ, "smooth"), minimum_duration=50
    )


def peer_pipeline(whole: np.ndarray) -> None:
    boxes = pl.DataFrame(
        [(a.name, a.x_px, a.y_px, a.width_px, a.height_px) for a in SCORED.aois], [*"nxywh"], orient="row"
    )
    columns = {"start_x_column": "x", "start_y_column": "y", "width_column": "w", "height_column": "h"}
    screen = pm.Experiment(*SIZE_PX, *SIZE_CM, DISTANCE_CM, "upper left", RATE_HZ)
    gaze = pm.gaze.from_numpy(pixel=whole[1:], time=np.arange(whole.shape[1]) * 1000 // RATE_HZ, experiment=screen)
    gaze.pix2deg()
    gaze.pos2vel("smooth")
    gaze.detect("ivt")
    gaze.compute_event_properties(("location", {"position_column": "pixel"}))
    with contextlib.redirect_stderr(io.StringIO()):
        gaze.events.map_to_aois(pm.stimulus.TextStimulus(boxes, aoi_column="n", **columns))


def row(name: str, ours: Callable[[], object], peer: Callable[[], object], our_count: int, peer_count: int) -> None:
    taken_s = [[timeit.timeit(work, timer=time.process_time, number=1) for work in (ours, peer)] for _ in range(6)]
    our_ns, peer_ns = 1e9 * np.median(taken_s[1:], axis=0) / (our_count, peer_count)
    print(f"| {name} | {our_ns:,.0f} | {peer_ns:,.0f} | {peer_ns / our_ns:,.1f}x |")


def against_the_peer(n_trials: int) -> None:
    trials = simulated(n_trials)
    whole = np.concatenate(trials, axis=1)
    count, points_px, length = whole.shape[1], whole[1:].T.copy(), f"{whole.shape[1] / RATE_HZ / 60:.1f} min"
    row(f"Fixations, {length}", lambda: Engine(BARE).push(*whole), lambda: peer_detection(points_px), count, count)
    row(f"With AOIs and scores, {length}", lambda: our_pipeline(trials), lambda: peer_pipeline(whole), count, count)


def one_sample_a_call() -> None:
    (trial,) = simulated(1)
    rows, windows = trial.T.tolist(), [trial[1:, first : first + WINDOW].T for first in range(100)]
    row("One sample a call", lambda: our_singles(rows), lambda: list(map(peer_detection, windows)), len(rows), 100)


def start_up() -> None:
    def least_ms(*arguments: str) -> float:
        command = [sys.executable, *arguments]
        return 1000 * min(timeit.repeat(lambda: subprocess.run(command, capture_output=True, check=True), number=1))

    python_ms = least_ms("-c", "pass")
    print(f"\n| Start-up and the client | |\n|---|---|\n| Python itself | {python_ms:.0f} ms |")
    print(f"| `streamgaze --help`, with Python | {least_ms('-m', 'streamgaze', '--help'):.0f} ms |")
    print(f"| Importing the client | {least_ms('-c', 'import streamgaze.client') - python_ms:.0f} ms |")
    began_s = time.perf_counter()
    with on_this_machine_only(), serve(STUDY, record=False) as gaze:
        print(f"| `streamgaze run` until a client is connected | {time.perf_counter() - began_s:.1f} s |")
        print(f"| An empty `poll` | {min(timeit.repeat(gaze.poll, number=10_000)) * 100:.1f} µs |")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| ns a sample | streamgaze | pymovements | Ratio |\n|---|---|---|---|")
    for n_trials in (3, 30, 120):
        against_the_peer(n_trials)
    one_sample_a_call()
    start_up()
