"""A simulated solver as a tracker, in real time."""

import itertools
import socket
import time
from math import nan

import click

from streamgaze._util.lsl import pylsl
from streamgaze_drivers.runner import Link, driver
from streamgaze_drivers.simulator import SCREEN, SKILLS, STRATEGIES, Solver

_PAUSE_S = 0.3  # between trials, with the eyes closed


@driver
@click.option("--strategy", default=STRATEGIES[0], type=click.Choice(STRATEGIES))
@click.option("--skill", default=SKILLS[0], type=click.Choice(SKILLS))
@click.option(
    "--change-at-s", type=click.FloatRange(0, 3600), help="When, in each trial, to take up the other strategy."
)
@click.option("--rate-hz", default=120.0, type=click.FloatRange(10, 2000))
@click.option("--seed", default=0, help="Which simulated person.")
@click.option("--trials", type=click.IntRange(1), help="Stop after this many.  [default: never]")
@click.option("--no-markers", is_flag=True, help="Leave starting and ending trials to your task.")
def simulated(
    link: Link,
    strategy: str,
    skill: str,
    change_at_s: float | None,
    rate_hz: float,
    seed: int,
    trials: int | None,
    no_markers: bool,
) -> None:
    """A simulated solver of matrix puzzles, with trial markers."""
    marker_id = f"{socket.gethostname()}/{link.name}-markers"
    markers = pylsl.StreamOutlet(pylsl.StreamInfo(f"{link.name}-markers", "Markers", 1, 0, "string", marker_id))
    outlet = link.open(
        unit="normalized",
        channels=("x", "y", "pupil"),
        rate_hz=rate_hz,
        model="simulated gaze",
        size_mm=SCREEN.size_mm,
        extra={"markers": marker_id},
    )
    while not outlet.wait_for_consumers(0.5):
        if not link.supervised:
            link.note("Waiting for a program to read the stream.")
    markers.wait_for_consumers(2)
    solver, (width, height) = Solver(seed, strategy, skill), SCREEN.size_px
    pause = [(nan, nan, nan)] * round(_PAUSE_S * rate_hz)
    start_s = pylsl.local_clock()
    for number in itertools.islice(itertools.count(1), trials):
        trial = solver.trial(number, change_at_s)
        gaze = trial.gaze(rate_hz)
        rows = [*zip((gaze.x_px / width).tolist(), (gaze.y_px / height).tolist(), gaze.pupil_mm.tolist(), strict=True)]
        due = {0: f"start_trial {trial.name} {trial.stimulus}", len(rows): "end_trial"}
        for index, values in enumerate(rows + pause):
            time_s = start_s + index / rate_hz
            time.sleep(max(0, time_s - pylsl.local_clock()))
            if index in due and not no_markers:
                markers.push_sample([due[index]], time_s)
            outlet.push(values, time_s)
        start_s += len(rows + pause) / rate_hz
