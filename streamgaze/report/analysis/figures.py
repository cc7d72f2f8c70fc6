"""The pictures of the analysis report. Their size doesn't grow with the number of trials."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from streamgaze.data import Floats
from streamgaze.report.backdrop import Backdrop, outline_px
from streamgaze.report.figures import FAINT, INK, MOST_DRAWN, SOFT, colours, most_used
from streamgaze.report.plots import Panels, Plot, histogram, sequence_panel, transition_panels
from streamgaze.study import Study

if TYPE_CHECKING:
    from streamgaze.analysis.tables import Analysis

_EXAMPLES = 6
_MOST_POINTS = 400


@dataclass
class Example:
    participant: str
    trial: str | None
    stimulus: str | None
    fixations: pl.DataFrame

    @property
    def title(self) -> str:
        return f"{self.participant}, " + (f"trial {self.trial}" if self.trial else "outside trials")


def examples(tables: "Analysis") -> list[Example]:
    """Up to two trials with a change of strategy, and others evenly spread. Without trials, the gaze outside them."""
    keys = "participant", "trial", "stimulus"
    trials = tables["trials"].filter(pl.col("fixations") > 0)
    rows = (trials if len(trials) else tables["fixations"]).select(keys).unique(maintain_order=True).rows()
    changed = tables["strategy_changes"].select(keys).unique(maintain_order=True).head(2).rows()
    others = [row for row in rows if row not in changed]
    spread = np.linspace(0, len(others) - 1, min(len(others), _EXAMPLES - len(changed))).round().astype(int)
    chosen = {*changed, *(others[n] for n in spread)}
    timed = pl.concat([tables["fixations"], tables["followed"]], how="diagonal").sort("onset_ms", maintain_order=True)
    fixations = pl.concat([timed if len(tables["followed"]) else tables["fixations"], tables.sequences], how="diagonal")
    return [
        Example(participant, trial, stimulus, _rows_of(fixations, participant, trial))
        for participant, trial, stimulus in rows
        if (participant, trial, stimulus) in chosen
    ]


def in_trial_time(table: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """With `time_s`, counted from the start of each row's trial."""
    starts = trials.select("participant", "trial", "start_ms").unique(["participant", "trial"], keep="first")
    joined = table.join(starts, on=["participant", "trial"], how="left", maintain_order="left")
    return joined.with_columns(time_s=(pl.col("time_ms") - pl.col("start_ms")) / 1000)


def quality(trials: pl.DataFrame) -> Panels:
    titles = {"loss": "Share of gaze lost", "rms_deg": "Noise (° RMS)", "rate_hz": "Usable samples a second"}
    panels = []
    for name, title in titles.items():
        if len(values := trials[name].drop_nulls().drop_nans().to_numpy()):
            plot = histogram(values, (0, 1.05 * values.max(initial=0.05)))
            plot.y_axis(whole=True)
            plot.x_axis(form="{:.0%}" if name == "loss" else "{:,g}")
            panels.append(plot.panel(title))
    return Panels("How many trials had each level.", panels)


def scores_over_time(tables: "Analysis", model: str, examples: list[Example]) -> Panels | None:
    scores = tables["scores"].filter(model=model)
    if scores.is_empty():
        return None
    legend = colours(scores["label"].unique(maintain_order=True))
    caption = "Each label's probability as a trial ran. Grey marks the time with a label chosen"
    caption += "; a dotted line, a change of strategy" if len(tables["strategy_changes"].filter(model=model)) else ""
    caption += "; a black dot, a trigger." if scores["time_ms"].count() and len(tables["triggers"]) else "."
    panels = []
    for example in examples:
        own, changes, triggers = (
            in_trial_time(_rows_of(table, example.participant, example.trial), tables["trials"])
            for table in (scores, tables["strategy_changes"].filter(model=model), tables["triggers"])
        )
        plot, along = over_trial(own, (-0.04, 1.14))
        for n, (label, colour) in enumerate(legend.items()):
            line = own.filter(label=label)
            line = line.gather_every(len(line) // _MOST_POINTS + 1)
            if n == 0:
                plot.area(line[along], -0.04, 1.04 * line["decided"] - 0.04, SOFT, 0.12)
            plot.steps(line[along], line["probability"], colour)
        for change in changes[along].drop_nulls()[:50]:
            plot.upright(change, INK, dashed=True)
        fired_s = triggers["time_s"].drop_nulls()[:50]
        plot.dots(fired_s, [1.1] * len(fired_s), INK, 7)
        panels.append(plot.panel(example.title))
    return Panels(caption, panels, legend)


def over_trial(rows: pl.DataFrame, y: tuple[float, float]) -> tuple[Plot, str]:
    """A plot for one trial's rows, and the column that runs along it."""
    along = "time_s" if rows["time_s"].count() else "n_fixations"
    plot = Plot((0, rows[along].drop_nulls().to_numpy().max(initial=1)), y, 110)
    plot.y_axis()
    plot.x_axis("seconds" if along == "time_s" else "fixations", whole=along != "time_s")
    return plot, along


def decisions(scores: pl.DataFrame) -> Panels | None:
    if scores.is_empty():
        return None
    legend = colours(scores["label"].unique(maintain_order=True))
    chosen = pl.col("decided") & (pl.col("probability") > 0.5)
    counts = scores.group_by("n_fixations", "label").agg(pl.len(), chosen=chosen.sum()).sort("n_fixations")
    counts = counts.filter(pl.col("len") >= 0.05 * pl.max("len"))  # the few longest trials would squeeze the rest
    lines = [counts.filter(label=label) for label in legend]
    lines = [line.gather_every(len(line) // _MOST_POINTS + 1) for line in lines]
    x, running = lines[0]["n_fixations"].to_numpy(), lines[0]["len"].to_numpy()
    edges = [0, *np.cumsum([line["chosen"] for line in lines], axis=0), running]
    legend["(undecided)"] = FAINT
    plot = Plot((x[0], x[-1]), (0, running.max()))
    for low, high, colour in zip(edges, edges[1:], legend.values(), strict=False):
        plot.area(x, low, high, colour)
    plot.y_axis(whole=True)
    plot.x_axis("fixations", whole=True)
    return Panels("All trials that were still running, by their label.", [plot.panel("Trials")], legend, least_px=800)


def transition_maps(tables: "Analysis", verdicts: pl.DataFrame) -> Panels | None:
    """Over the trials that count, if any do, and over those of each label that the first model chose."""
    transitions = tables["transitions"]
    transitions = complete if len(complete := transitions.filter(status="complete")) else transitions
    if transitions.is_empty():
        return None
    left = Counter(dict(transitions.group_by("from_aoi", maintain_order=True).agg(pl.sum("count")).rows()))
    left.update(dict(transitions.group_by("to_aoi", maintain_order=True).agg(pl.sum("count")).rows()))
    names = most_used(left, 20)
    parts = [("All trials", transitions)]
    if len(decided := verdicts.filter("decided")) > 1:
        model = decided["model"][0]
        for label in tables["trial_scores"].filter(model=model)["label"].unique(maintain_order=True):
            own = transitions.join(decided.filter(model=model, label=label), on=["participant", "trial"], how="semi")
            parts += [(label, own)] if 0 < len(own) < len(transitions) else []
    caption = "From the AOI of a row, the share of transitions to that of a column."
    caption += f" The {len(names)} most visited of {len(left):,} AOIs are shown." if len(names) < len(left) else ""
    if (n_stimuli := transitions["stimulus"].n_unique()) > 1:
        caption += f" AOIs of one name are summed over {n_stimuli:,} stimuli."
    return transition_panels(caption, {title: _shares(part, names) for title, part in parts[:6]}, names)


def _shares(transitions: pl.DataFrame, names: list[str]) -> Floats:
    cells = transitions.group_by("from_aoi", "to_aoi").agg(pl.sum("count"))
    cells = cells.with_columns(pl.col("count") / pl.sum("count").over("from_aoi"))
    matrix, place = np.zeros((len(names), len(names))), {name: n for n, name in enumerate(names)}
    for source, target, share in cells.filter(pl.all_horizontal(pl.col("from_aoi", "to_aoi").is_in(names))).rows():
        matrix[place[source], place[target]] = share
    return matrix


def sequences(examples: list[Example]) -> Panels:
    panels = []
    for example in examples:
        aois = example.fixations["aoi"][:MOST_DRAWN].to_list()
        if names := most_used(Counter(aois), 25):
            panels.append(sequence_panel(example.title, aois, names))
    return Panels(f"The AOI of each fixation in turn, up to the {MOST_DRAWN}th.", panels, least_px=400)


def scanpaths(examples: list[Example], study: Study) -> Panels:
    """Only of gaze outside trials, since a trial's scanpath is drawn with its stimulus."""
    caption = f"Scanpaths, up to the {MOST_DRAWN}th fixation. A dot's area is the duration, and a ring marks the first."
    picture = Panels(caption, [], least_px=400)
    for example in examples:
        if example.trial is None and len(placed := example.fixations.drop_nulls("x_px")):
            points_px = placed.select("x_px", "y_px").to_numpy()
            outlines = {aoi.name: outline_px(aoi) for aoi in study.aois_of(None)}
            backdrop = Backdrop(study, None, study.settings.screen, outlines, points_px)
            marks = backdrop.scanpath(points_px, placed["duration_ms"].to_numpy() / 1000)
            picture.panels.append(backdrop.panel(example.title, marks))
            picture.shared |= backdrop.shared
    return picture


def _rows_of(table: pl.DataFrame, participant: str, trial: str | None) -> pl.DataFrame:
    return table.filter(pl.col("trial").eq_missing(trial), participant=participant)
