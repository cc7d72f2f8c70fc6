"""How soon a pooled score follows a learner who improves, and how often it sees a change in one who doesn't.

Simulated solvers that the bundled models never saw go through the engine as raw samples. Each begins as a novice who
eliminates options, and then becomes an expert who works constructively.
"""

import click
import numpy as np

from benchmarks._inputs import STUDY
from benchmarks._table import Table
from streamgaze import Engine, Study
from streamgaze.events import ParticipantScore, TrialResult
from streamgaze_drivers.simulator import STIMULUS, Solver

IMPROVED = {"strategy": "constructive", "expertise": "expert"}


def follow(study: Study, seed: int, before: int, after: int) -> dict[str, np.ndarray]:
    """For each model, a row for each trial: its own probability of the better label, the pooled one, and `n_trials`."""
    engine, rows = Engine(study), {model: [] for model in IMPROVED}
    for number in range(1, before + after + 1):
        solver = Solver(seed, "elimination", "novice") if number <= before else Solver(seed, "constructive", "expert")
        gaze = solver.trial(number).gaze(120)
        engine.start_trial(0.0, number, STIMULUS)
        events = engine.push(gaze.time_s, gaze.x_px, gaze.y_px) + engine.finish()
        result = next(event for event in events if isinstance(event, TrialResult))
        for pooled in (event for event in events if isinstance(event, ParticipantScore)):
            own, label = result.scores[pooled.model], IMPROVED[pooled.model]
            rows[pooled.model].append((own.probabilities[label], pooled.probabilities[label], pooled.n_trials))
    return {model: np.array(own) for model, own in rows.items()}


def trials_to_cross(probabilities: np.ndarray, before: int) -> float:
    crossed = np.flatnonzero(probabilities[before:] > 0.5)
    return crossed[0] + 1.0 if len(crossed) else np.inf


@click.command(help=__doc__)
@click.option("--learners", default=60, type=click.IntRange(1))
@click.option("--before", default=20, type=click.IntRange(8), help="Trials before the change.")
@click.option("--after", default=25, type=click.IntRange(1))
def main(learners: int, before: int, after: int) -> None:
    study = Study.load(STUDY)
    followed = [follow(study, seed, before, after) for seed in range(30_000, 30_000 + learners)]
    table = Table(
        "Trials from the change until the pooled score crosses one half, for learners whom the model sees cross",
        *("Model", "Learners", "A false change before", "Median of a plain mean", "90%", "Median"),
        targets=True,
    )
    for model in IMPROVED:
        runs = [each[model] for each in followed]
        seen = [run for run in runs if run[:before, 0].mean() < 0.5 < run[before:, 0].mean()]
        false = np.mean([run[before - 1, 2] < run[:before, 2].max() for run in runs])
        plain = [trials_to_cross(run[:, 0].cumsum() / np.arange(1, len(run) + 1), before) for run in seen]
        delays = [trials_to_cross(run[:, 1], before) for run in seen]
        plain_median, latest, median = np.median(plain), np.percentile(delays, 90, method="higher"), np.median(delays)
        table.row(model, len(seen), f"{false:.0%}", f"{plain_median:g}", f"{latest:g}", float(median), at_most=5)
