"""The pictures of the analysis report. Their size doesn't grow with the number of trials."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from matplotlib.ticker import PercentFormatter

from streamgaze.report.figures import (
    FAINT,
    INK,
    MOST_DRAWN,
    PALETTE,
    SOFT,
    Picture,
    colours,
    drawing,
    heat_map,
    most_used,
    sequence_plot,
    short,
)
from streamgaze.report.stimulus import Scene, scanpath_px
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
        return f"{short(self.participant, 26)}, " + (
            f"trial {short(self.trial, 12)}" if self.trial else "outside trials"
        )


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


def quality(trials: pl.DataFrame) -> Picture:
    titles = {"loss": "Share of gaze lost", "rms_deg": "Noise (° RMS)", "rate_hz": "Usable samples a second"}
    titles = {name: title for name, title in titles.items() if trials[name].count()}
    with drawing("How many trials had each level.", panels=len(titles), height_in=1.9) as picture:
        for axes, (name, title) in zip(picture.axes, titles.items(), strict=True):
            values = trials[name].drop_nulls().to_numpy()
            axes.hist(values, 25, range=(0, 1.05 * values.max(initial=0.01)), rwidth=0.9)
            axes.set_title(title)
            axes.locator_params(axis="y", integer=True)
        picture.axes[0].xaxis.set_major_formatter(PercentFormatter(1))
    return picture


def scores_over_time(tables: "Analysis", model: str, examples: list[Example]) -> Picture | None:
    scores = tables["scores"].filter(model=model)
    if scores.is_empty() or not examples:
        return None
    legend = colours(scores["label"].unique(maintain_order=True))
    timed = scores["time_ms"].count() > 0
    along = "time_s" if timed else "n_fixations"
    caption = "Each label's probability as a trial ran. Grey marks the time with a label chosen"
    caption += "; a dotted line, a change of strategy" if len(tables["strategy_changes"].filter(model=model)) else ""
    caption += "; a triangle, a trigger." if timed and len(tables["triggers"]) else "."
    with drawing(caption, panels=len(examples), height_in=2.0, legend=legend, sharey=True) as picture:
        for axes, example in zip(picture.axes, examples, strict=True):
            own, changes, triggers = (
                in_trial_time(_rows_of(table, example.participant, example.trial), tables["trials"])
                for table in (scores, tables["strategy_changes"].filter(model=model), tables["triggers"])
            )
            for label, colour in legend.items():
                line = own.filter(label=label)
                line = line.gather_every(len(line) // _MOST_POINTS + 1)
                axes.step(line[along], line["probability"], where="post", color=colour, lw=1.4)
            axes.fill_between(line[along], -0.04, 1.04 * line["decided"] - 0.04, step="post", color="#eceff3", lw=0)
            axes.vlines(changes[along][:50].to_numpy(), 0, 1, INK, ":", lw=1)
            fired_s = triggers["time_s"].drop_nulls()[:50]
            axes.plot(fired_s, [1.08] * len(fired_s), "v", color=INK)
            axes.set(ylim=(-0.04, 1.14), xlim=(0, None), xlabel="seconds" if timed else "fixations")
            axes.set_title(example.title, size=8, color=SOFT)
    return picture


def decisions(scores: pl.DataFrame) -> Picture | None:
    if scores.is_empty():
        return None
    labels = scores["label"].unique(maintain_order=True).to_list()
    chosen = pl.col("decided") & (pl.col("probability") > 0.5)
    counts = scores.group_by("n_fixations", "label").agg(pl.len(), chosen=chosen.sum()).sort("n_fixations")
    counts = counts.filter(pl.col("len") >= 0.05 * pl.max("len"))  # the few longest trials would squeeze the rest
    legend = colours(labels) | {"(undecided)": FAINT}
    with drawing("All trials that were still running, by their label.", height_in=2.2, legend=legend) as picture:
        lines = [counts.filter(label=label) for label in labels]
        lines = [line.gather_every(len(line) // _MOST_POINTS + 1) for line in lines]
        decided = np.array([line["chosen"] for line in lines], dtype=float)
        undecided = lines[0]["len"].to_numpy() - decided.sum(axis=0)
        axes = picture.axes[0]
        axes.stackplot(lines[0]["n_fixations"], *decided, undecided, colors=list(legend.values()))
        axes.set(xlabel="fixations", ylabel="trials")
        axes.margins(0)
    return picture


def transition_maps(tables: "Analysis", verdicts: pl.DataFrame) -> Picture | None:
    """Over all trials, and over those of each label that the first model chose."""
    transitions = tables["transitions"]
    if transitions.is_empty():
        return None
    left = Counter(dict(transitions.group_by("from_aoi", maintain_order=True).agg(pl.sum("count")).rows()))
    left.update(dict(transitions.group_by("to_aoi", maintain_order=True).agg(pl.sum("count")).rows()))
    names = most_used(left, 25)
    parts = [("All trials", transitions, SOFT)]
    if len(decided := verdicts.filter("decided")) > 1:
        model = decided["model"][0]
        for label, colour in colours(
            tables["trial_scores"].filter(model=model)["label"].unique(maintain_order=True)
        ).items():
            own = transitions.join(decided.filter(model=model, label=label), on=["participant", "trial"], how="semi")
            parts += [(label, own, colour)] if 0 < len(own) < len(transitions) else []
    caption = "From the AOI of a row, the share of transitions to that of a column."
    caption += f" The {len(names)} most visited of {len(left):,} AOIs are shown." if len(names) < len(left) else ""
    parts, place = parts[:6], {name: n for n, name in enumerate(names)}
    columns = 3 if len(parts) in (3, 5, 6) else 2
    height_in = 3.2 if columns == 3 else 4.2
    with drawing(caption, panels=len(parts), columns=columns, height_in=height_in, half=len(parts) == 1) as picture:
        for axes, (title, part, colour) in zip(picture.axes, parts, strict=True):
            cells = part.group_by("from_aoi", "to_aoi").agg(pl.sum("count"))
            cells = cells.with_columns(pl.col("count") / pl.sum("count").over("from_aoi"))
            matrix = np.zeros((len(names), len(names)))
            for source, target, share in cells.filter(
                pl.all_horizontal(pl.col("from_aoi", "to_aoi").is_in(names))
            ).rows():
                matrix[place[source], place[target]] = share
            heat_map(axes, matrix, names, names, colour)
            axes.set_title(short(title, 30))
    return picture


def sequences(examples: list[Example]) -> Picture | None:
    names = most_used(Counter(aoi for example in examples for aoi in example.fixations["aoi"][:MOST_DRAWN]))
    if not names:
        return None
    caption = f"The AOI of each fixation in turn, up to the {MOST_DRAWN}th."
    with drawing(caption, panels=len(examples), height_in=0.9 + 0.11 * min(len(names), 20), sharey=True) as picture:
        for axes, example in zip(picture.axes, examples, strict=True):
            sequence_plot(axes, example.fixations["aoi"].to_list(), names)
            axes.set_title(example.title, size=8, color=SOFT)
    return picture


def scanpaths(examples: list[Example], study: Study) -> Picture | None:
    examples = [example for example in examples if example.fixations["x_px"].count()]
    if not examples:
        return None
    scenes = {stimulus: Scene(study, stimulus) for stimulus in {example.stimulus for example in examples}}
    caption = f"Scanpaths, up to the {MOST_DRAWN}th fixation. A dot's area is the duration, and a ring marks the first."
    columns = 2 if len(examples) == 4 else min(len(examples), 3)
    with drawing(caption, panels=len(examples), columns=columns, height_in=0.3 + 5.6 / columns) as picture:
        for axes, example in zip(picture.axes, examples, strict=True):
            placed = example.fixations.drop_nulls("x_px")
            scenes[example.stimulus].draw(axes, names=columns < 3)
            points_px = placed.select("x_px", "y_px").to_numpy()
            scanpath_px(axes, points_px, placed["duration_ms"].to_numpy() / 1000, PALETTE[0])
            axes.set_title(example.title, size=8, color=SOFT)
    return picture


def _rows_of(table: pl.DataFrame, participant: str, trial: str | None) -> pl.DataFrame:
    return table.filter(pl.col("trial").eq_missing(trial), participant=participant)
