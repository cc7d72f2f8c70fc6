"""How often the bundled study's hint is right, missed and false, and how soon it comes.

Simulated solvers that the model never saw go through the engine as raw samples. A hint is right once the solver is
eliminating options, and false before that, even if the solver would have begun to later.
"""

from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from random import Random

import click
import numpy as np
from scipy.stats import binomtest

from benchmarks._inputs import STUDY
from benchmarks._table import Table
from streamgaze import Engine, Study
from streamgaze.events import Trigger
from streamgaze_drivers.simulator import SKILLS, STIMULUS, Solver

KINDS = ("constructive", "elimination", "drifting")
DRIFT_BETWEEN_S = (4.0, 16.0)
HEADER = "Trials", "Right", "Missed", "False", "Time to a right hint: median, 90%"


@dataclass
class Tally:
    trials: int = 0
    false: int = 0
    missed: int = 0
    delays_s: list[float] = field(default_factory=list)  # of the right hints, from when elimination began

    def add(self, hint_s: float | None, weak_from_s: float) -> None:
        self.trials += 1
        if hint_s is None:
            self.missed += weak_from_s < inf
        elif hint_s < weak_from_s:
            self.false += 1
        else:
            self.delays_s.append(hint_s - weak_from_s)

    def cells(self) -> list[object]:
        shares = (f"{count / self.trials:.1%}" for count in (len(self.delays_s), self.missed, self.false))
        delays = "{:.1f} s, {:.1f} s".format(*np.percentile(self.delays_s, [50, 90])) if self.delays_s else None
        return [self.trials, *shares, delays]


def hint_time_s(engine: Engine, solver: Solver, number: int, drift_s: float | None, rate_hz: float) -> float | None:
    gaze = solver.trial(number, drift_s).gaze(rate_hz)
    engine.start_trial(0.0, number, STIMULUS)
    events = engine.push(gaze.time_s, gaze.x_px, gaze.y_px) + engine.finish()
    return next((event.time_s for event in events if isinstance(event, Trigger) and event.name == "hint"), None)


def measure(study: Study, seeds: range, trials: int, rate_hz: float) -> dict[str, Tally]:
    """Half of the solvers stay constructive, a quarter eliminate throughout, and a quarter drift into it."""
    tallies = {kind: Tally() for kind in KINDS}
    for seed in seeds:
        kind, engine, rng = KINDS[max(seed % 4 - 1, 0)], Engine(study), Random(seed)
        solver = Solver(seed, "elimination" if kind == "elimination" else "constructive", SKILLS[seed // 4 % 2])
        for number in range(1, trials + 1):
            drift_s = rng.uniform(*DRIFT_BETWEEN_S) if kind == "drifting" else None
            weak_from_s = drift_s or (0.0 if kind == "elimination" else inf)
            tallies[kind].add(hint_time_s(engine, solver, number, drift_s, rate_hz), weak_from_s)
    return tallies


@click.command(help=__doc__)
@click.option("--solvers", default=200, type=click.IntRange(4))
@click.option("--trials", default=4, type=click.IntRange(1), help="For each solver.")
@click.option("--rate-hz", default=120.0)
@click.option("--first-seed", default=20_000, help="Tune a rule on other seeds than these. The model had 0 to 79.")
@click.option("--study", default=STUDY, type=Path, show_default="the bundled one")
def main(solvers: int, trials: int, rate_hz: float, first_seed: int, study: Path) -> None:
    tallies = measure(Study.load(study), range(first_seed, first_seed + solvers), trials, rate_hz)
    table = Table("Hints", "Solvers", *HEADER)
    for kind, tally in tallies.items():
        table.row(kind, *tally.cells())
    exposed = tallies["constructive"], tallies["drifting"]
    false = binomtest(sum(tally.false for tally in exposed), sum(tally.trials for tally in exposed))
    low, high = false.proportion_ci()
    print(f"\nFalse hints in trials that begin constructively: {false.statistic:.1%} (95% CI {low:.1%} to {high:.1%})")
