"""Simulated groups of viewers, which differ in ways that a test chooses."""

import numpy as np
import polars as pl
from msgspec.structs import replace

from streamgaze.data import TrialData, TrialFixation, TrialInfo

PLACES = {"a": (-8.0, 0.0), "b": (8.0, 0.0), "c": (0.0, 8.0)}
FAVOURITES = {"expert": "a", "novice": "b", "middling": "c"}


def cohort(people=8, trials=2, effect=1.0, groups=("expert", "novice"), looks=24, aois=True, timed=True, seed=0):
    """Viewings and their labels. With an `effect`, each group has a favourite place, and later groups look longer."""
    rng, viewings, labels = np.random.default_rng(seed), [], []
    for rank, group in enumerate(groups):
        for person in range(people):
            weights = np.array([1 + 3 * effect * (name == FAVOURITES[group]) for name in PLACES])
            typical_s = 0.2 * np.exp(0.3 * effect * rank + rng.normal(0, 0.05))
            for trial in range(trials):
                onset_s, found = 0.0, []
                for name in rng.choice(list(PLACES), looks, p=weights / weights.sum()).tolist():
                    duration_s = float(typical_s * rng.lognormal(0, 0.3))
                    x, y = rng.normal(PLACES[name], 1).tolist()
                    aoi = name if aois else None
                    found.append(
                        TrialFixation(onset_s, duration_s, x, y, aoi, aoi)
                        if timed
                        else TrialFixation(*[None] * 4, aoi, aoi)
                    )
                    onset_s += duration_s + 0.03
                viewings.append(TrialData(TrialInfo(f"{group}{person}", str(trial + 1), f"item{trial % 2}"), found))
                labels.append(group)
    return viewings, np.array(labels)


def skilled_cohort(people, trials=2, seed=0, years=None):
    """Viewings and their viewers' years of practice, from 0 to 20. Practice shortens fixations."""
    rng = np.random.default_rng(seed)
    years = rng.uniform(0, 20, people).round(1) if years is None else np.array(years)
    viewings, skills = cohort(people, trials, 0.0, groups=("expert",), seed=seed)[0], years.repeat(trials)
    for viewing, skill in zip(viewings, skills, strict=True):
        pace = float(np.exp(-0.03 * skill))
        viewing.looks = [replace(k, onset_s=pace * k.onset_s, duration_s=pace * k.duration_s) for k in viewing.looks]
    return viewings, skills


def scored(model, viewing, ended=False):
    """The model's live scorer after the last fixation of a viewing, which may then have `ended`."""
    scorer = model.scorer(viewing.stimulus)
    for fixation in viewing.looks:
        scorer.add(fixation)
    if ended:
        scorer.end()
    return scorer


def write_cohort(folder, viewings, labels):
    """A table of fixations, in pixels of no particular screen, and a table of labels."""
    rows = [
        (
            v.participant,
            v.info.trial,
            v.stimulus,
            1e3 * k.onset_s,
            1e3 * k.duration_s,
            500 + 30 * k.x,
            300 + 30 * k.y,
            k.aoi,
        )
        for v in viewings
        for k in v.looks
    ]
    columns = ["participant", "trial", "stimulus", "onset_ms", "duration_ms", "x_px", "y_px", "aoi"]
    table = pl.DataFrame(rows, columns, orient="row")
    (table.drop("aoi") if rows[0][-1] is None else table).write_csv(folder / "fixations.csv")
    people = pl.DataFrame({"participant": [trial.participant for trial in viewings], "label": labels})
    people.unique(maintain_order=True).write_csv(folder / "labels.csv")
    return folder / "fixations.csv", folder / "labels.csv"


def on_stimulus(trial, stimulus):
    return replace(trial, info=replace(trial.info, stimulus=stimulus))
