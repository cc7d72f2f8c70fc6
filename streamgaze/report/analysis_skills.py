"""The part of an analysis's page that shows what the skill models estimated."""

from typing import TYPE_CHECKING

import polars as pl

from streamgaze.report.analysis_figures import Example, in_trial_time
from streamgaze.report.figures import PALETTE, SOFT, Picture, drawing
from streamgaze.report.page import Section, Table, counted, shown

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


def _over_time(tables: "Analysis", model: str, examples: list[Example]) -> Picture | None:
    estimates = tables["estimates"].filter(model=model)
    if estimates.is_empty() or not examples:
        return None
    timed = estimates["time_ms"].count() > 0
    with drawing(
        "The estimate and its interval as a trial ran.", panels=len(examples), height_in=2.0, sharey=True
    ) as picture:
        for axes, example in zip(picture.axes, examples, strict=True):
            own = in_trial_time(
                estimates.filter(participant=example.participant, trial=example.trial), tables["trials"]
            )
            own = own.gather_every(len(own) // _MOST_POINTS + 1)
            along = own["time_s" if timed else "n_fixations"]
            axes.fill_between(along, own["low"], own["high"], step="post", color=PALETTE[0], alpha=0.15, lw=0)
            axes.step(along, own["value"], where="post", color=PALETTE[0], lw=1.4)
            axes.set(xlim=(0, None), xlabel="seconds" if timed else "fixations")
            axes.set_title(example.title, size=8, color=SOFT)
    return picture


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
    return Table(header[:width], [row[:width] for row in rows], "Over all of each person's trials.", most_rows=12)
