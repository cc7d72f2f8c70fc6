"""The part of an analysis's page that shows what the skill models estimated."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from streamgaze._util.words import counted
from streamgaze.report.analysis.figures import Example, in_trial_time, over_trial
from streamgaze.report.figures import PALETTE
from streamgaze.report.page import Section, Table, shown
from streamgaze.report.plots import Panels

if TYPE_CHECKING:
    from streamgaze.analysis.tables import Analysis

_MOST_POINTS = 300


def skill_findings(tables: "Analysis") -> list[str]:
    findings = []
    for (model,), trials in tables["trial_estimates"].group_by("model", maintain_order=True):
        values = trials.filter(pl.col("undecided").is_null())["value"]
        if values.is_empty():
            findings.append(
                f"No estimate of “{model}” can be acted on, because {trials['undecided'].mode().sort()[0]}."
            )
        else:
            span = shown(values[0]) if len(values) == 1 else f"{shown(values.min())} to {shown(values.max())}"
            findings.append(f"In {counted(len(values), 'trial')}, the model “{model}” estimates {span}.")
    return findings


def skill_sections(tables: "Analysis", examples: list[Example]) -> list[Section]:
    return [
        Section(f"Skill: {model}", [_over_time(tables, model, examples), _people(tables, model)])
        for model in tables["trial_estimates"]["model"].unique(maintain_order=True)
    ]


def _over_time(tables: "Analysis", model: str, examples: list[Example]) -> Panels | None:
    estimates = tables["estimates"].filter(model=model)
    ends = estimates.select("low", "high").to_numpy()
    if not np.isfinite(ends).any():
        return None
    panels = []
    for example in examples:
        own = estimates.filter(pl.col("trial").eq_missing(example.trial), participant=example.participant)
        own = in_trial_time(own.gather_every(len(own) // _MOST_POINTS + 1), tables["trials"])
        plot, along = over_trial(own, (np.nanmin(ends), np.nanmax(ends)))
        plot.area(own[along], own["low"], own["high"], PALETTE[0], 0.15)
        plot.steps(own[along], own["value"])
        panels.append(plot.panel(example.title))
    return Panels("The estimate and its interval as a trial ran.", panels)


def _people(tables: "Analysis", model: str) -> Table:
    last = tables["participant_estimates"].filter(model=model).unique("participant", keep="last", maintain_order=True)
    rows = [
        [name, n_trials, value, f"{shown(low)} to {shown(high)}", undecided]
        for name, n_trials, value, low, high, undecided in last.select(
            "participant", "n_trials", "value", "low", "high", "undecided"
        ).rows()
    ]
    header = ["Participant", "Trials used", "Estimate", "Interval", "Undecided because"]
    width = 5 if last["undecided"].count() else 4
    return Table(header[:width], [row[:width] for row in rows], "Pooled over each person's trials.", most_rows=12)
