"""Simulated viewings and responses with known group differences."""

import numpy as np
import polars as pl

from streamgaze.commands import Respond
from streamgaze.data import TrialData, TrialFixation, TrialInfo

AOIS = "ABCDEFGHIJ"
PLANTED = "AJBICHDG"


def looks_at(names, duration_s=0.15):
    """Each AOI lies 100 units further along a row of five. A dot is a look outside them all."""
    places = {name: (100.0 * (n % 5) + 50, 100.0 * (n // 5) + 50) for n, name in enumerate(AOIS)}
    return [
        TrialFixation(
            n * (duration_s + 0.03), duration_s, *places.get(name, (600.0, 300.0)), *[name.strip(".") or None] * 2
        )
        for n, name in enumerate(names)
    ]


def planted_groups(n_each=12, n_trials=1, length=40, stimuli=("scan",), planted=PLANTED, seed=0):
    """Everyone wanders at random, and the experts also run through `planted` once."""
    random = np.random.default_rng(seed)
    trials, y = [], []
    for person in range(2 * n_each):
        for trial in range(n_trials):
            names = "".join(random.choice(list(AOIS), length))
            if person < n_each:
                at = random.integers(length - len(planted))
                names = names[:at] + planted + names[at + len(planted) :]
            trials.append(
                TrialData(TrialInfo(f"p{person:02}", str(trial + 1), stimuli[trial % len(stimuli)]), looks_at(names))
            )
            y.append("expert" if person < n_each else "novice")
    return trials, y


def styled_groups(n_each=8, length=30, stimuli=("one", "two"), seed=0):
    """Steppers mostly go to a neighbouring AOI, and jumpers to a far one. Each sees every stimulus once."""
    random = np.random.default_rng(seed)
    trials, y = [], []
    for person in range(2 * n_each):
        for trial, stimulus in enumerate(stimuli):
            usual = "ABAB" if person < n_each else "AJFE"
            names = [usual[n % 4] if random.random() < 0.8 else random.choice(list(AOIS)) for n in range(length)]
            trials.append(TrialData(TrialInfo(f"p{person:02}", str(trial + 1), stimulus), looks_at(names)))
            y.append("stepper" if person < n_each else "jumper")
    return trials, y


def write_groups(folder, viewings, y):
    rows = [
        (
            v.participant,
            v.info.trial,
            v.stimulus,
            1000 * fixation.onset_s,
            1000 * fixation.duration_s,
            fixation.x,
            fixation.y,
            fixation.aoi,
        )
        for v in viewings
        for fixation in v.looks
    ]
    columns = ["participant", "trial", "stimulus", "onset_ms", "duration_ms", "x_px", "y_px", "aoi"]
    pl.DataFrame(rows, columns, orient="row").write_csv(folder / "fixations.csv")
    labels = pl.DataFrame({"participant": [trial.participant for trial in viewings], "label": y})
    labels.unique(maintain_order=True).write_csv(folder / "labels.csv")
    return folder / "fixations.csv", folder / "labels.csv"


def responses_of(hit_rate, false_alarm_rate, n, random):
    signals = np.arange(n) % 2 == 0
    answers = random.random(n) < np.where(signals, hit_rate, false_alarm_rate)
    return [Respond(float(t), bool(s), bool(a)) for t, (s, a) in enumerate(zip(signals, answers, strict=True))]
