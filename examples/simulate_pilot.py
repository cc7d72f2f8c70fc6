"""Write a simulated pilot into the current folder, to try training on: pilot.csv, labels.csv and responses.csv."""

import numpy as np
import polars as pl

from streamgaze_drivers.simulator import SKILLS, STIMULUS, Solver

SOLVERS, TRIALS, RATE_HZ, RESPONSES = 24, 2, 120, 100
# Of three types of learner: how often each says yes to a signal, and to a lure.
YES_RATES = [(0.9, 0.1), (0.85, 0.6), (0.4, 0.1)]

random = np.random.default_rng(0)
tables = {"pilot.csv": [], "labels.csv": [], "responses.csv": []}
for seed in range(SOLVERS):
    who, skill = {"participant": f"simulated-{seed}"}, SKILLS[seed % 2]
    solver = Solver(seed, "constructive" if seed % 5 < 3 else "elimination", skill)
    for trial in range(1, TRIALS + 1):
        gaze = solver.trial(trial).gaze(RATE_HZ)
        samples = {"time_ms": 1000 * gaze.time_s, "x_px": gaze.x_px, "y_px": gaze.y_px}
        tables["pilot.csv"].append(who | {"trial": trial, "stimulus": STIMULUS} | samples)
    tables["labels.csv"].append(who | {"label": skill, "test_score": (80 if skill == "expert" else 50) + seed * 7 % 19})
    signal = np.arange(RESPONSES) % 2 == 0
    response = random.random(RESPONSES) < np.where(signal, *YES_RATES[seed % 3])
    tables["responses.csv"].append(who | {"signal": signal, "response": response})

for name, parts in tables.items():
    with open(name, "xb") as file:  # never over a file of yours
        pl.concat(map(pl.DataFrame, parts)).write_csv(file, float_precision=2)
    print(f"Wrote {name}")
