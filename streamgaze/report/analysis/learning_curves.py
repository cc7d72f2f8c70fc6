"""The part of an analysis's page that shows how each learner, and each arm, changed from trial to trial."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from streamgaze.record.variables import ARM
from streamgaze.report.figures import FAINT, SOFT, colours
from streamgaze.report.page import Block, Section
from streamgaze.report.plots import Panels, Plot

if TYPE_CHECKING:
    from streamgaze.analysis.tables import Analysis

_KEY = ["participant", "session", "trial"]
_LEAST_STEPS = 6  # fewer trials make no curve
_MOST_CURVES, _MOST_LEARNERS, _MOST_POINTS, _MOST_ARMS = 4, 60, 100, 8
_RUNNING_MEAN_OF = 5


@dataclass
class Curve:
    """`points` has a participant's `session`, `value` and `line` at each `step`, which counts from 1."""

    title: str
    points: pl.DataFrame
    line_is: str
    is_share: bool = True
    steps_are: str = "complete trials"

    @cached_property
    def n_steps(self) -> int:
        return self.points.select(pl.max("step")).item() or 0

    @cached_property
    def span(self) -> tuple[float, float]:
        both = pl.col("value").append(pl.col("line"))
        return (0, 1) if self.is_share else self.points.select(low=both.min(), high=both.max()).row(0)


def learning_section(tables: "Analysis") -> Section:
    curves = [curve for curve in curves_of(tables) if curve.n_steps >= _LEAST_STEPS]
    trials = tables["trials"]
    arms = trials.select("participant", arm=pl.col(ARM).cast(pl.String)) if ARM in trials.columns else None
    blocks: list[Block] = []
    for curve in curves[:_MOST_CURVES]:
        blocks += [None if arms is None else _arms(curve, arm_means(curve, arms)), _learners(curve)]
    return Section("Learning curves", blocks)


def curves_of(tables: "Analysis") -> Iterator[Curve]:
    counted = tables["trials"].filter(status="complete").with_columns(step=pl.int_range(1, pl.len() + 1).over(_KEY[0]))
    steps = counted.select(*_KEY, "step")
    if counted.schema.get("correct") == pl.Boolean:
        points = counted.select(*_KEY, "step", value=pl.col("correct").cast(pl.Float64)).drop_nulls("value")
        running = pl.col("value").rolling_mean(_RUNNING_MEAN_OF, min_samples=1).over("participant")
        yield Curve("Correct answers", points.with_columns(line=running), f"the mean of the last {_RUNNING_MEAN_OF}")
    for (model,), scores in (
        tables["trial_scores"].filter(pl.col("n_fixations") > 0).group_by("model", maintain_order=True)
    ):
        scores = steps.join(scores, on=_KEY, maintain_order="left").rename({"probability": "value"})
        if len(scores):
            label = _rising_label(scores)
            pooled = tables["participant_scores"].filter(model=model, label=label).rename({"probability": "line"})
            yield Curve(f"“{label}”, by the model “{model}”", _with(scores.filter(label=label), pooled), "pooled")
    for (model,), estimates in tables["trial_estimates"].group_by("model", maintain_order=True):
        pooled = tables["participant_estimates"].filter(model=model).rename({"value": "line"})
        points = _with(steps.join(estimates, on=_KEY, maintain_order="left"), pooled)
        yield Curve(f"Skill, by the model “{model}”", points, "pooled", is_share=False)
    recent = tables["learners"].filter(measure="moving_average").drop_nulls("value")
    points = recent.select("participant", "session", "value", step="n_responses", line="value")
    yield Curve("Correct among the last ten responses", points, "", steps_are="responses")


def arm_means(curve: Curve, arms: pl.DataFrame) -> pl.DataFrame:
    """Each arm's mean at each step, and its standard error over participants. Those in several arms are left out."""
    settled = arms.drop_nulls().unique(maintain_order=True).filter(pl.len().over("participant") == 1)
    means = (
        curve.points.join(settled, on="participant")
        .group_by("arm", "step")
        .agg(pl.mean("value"), error=pl.std("value") / pl.len().sqrt(), n=pl.len())
    )
    # Late steps that only a few reached would show who stayed, and not what was learnt.
    return means.filter(2 * pl.col("n") >= pl.max("n").over("arm")).sort("arm", "step")


def _rising_label(scores: pl.DataFrame) -> str:
    trends = scores.group_by("label", maintain_order=True).agg(trend=pl.cov("step", "value").fill_null(0))
    return str(trends["label"][trends["trend"].arg_max() or 0])


def _with(points: pl.DataFrame, pooled: pl.DataFrame) -> pl.DataFrame:
    joined = points.join(pooled.select(*_KEY, "line"), on=_KEY, how="left", maintain_order="left")
    return joined.select(*_KEY, "step", "value", "line")


def _arms(curve: Curve, means: pl.DataFrame) -> Panels | None:
    if means.is_empty():
        return None
    legend, plot = colours(means["arm"].unique(maintain_order=True)[:_MOST_ARMS]), _plot(curve, 190)
    for arm, colour in legend.items():
        own = _thinned(means.filter(arm=arm)).with_columns(pl.col("error").fill_null(0))
        step, value, error = own["step", "value", "error"].to_numpy().T
        for side in -1, 1:
            plot.line(step, np.clip(value + side * error, *curve.span), colour, 0.8, dashed=True)
        plot.line(step, value, colour, 2.2)
    caption = "The mean of each arm. Dashed lines are one standard error over its participants."
    return Panels(caption, [plot.panel(curve.title)], legend, least_px=500)


def _learners(curve: Curve) -> Panels:
    people, panels = curve.points.partition_by("participant", maintain_order=True), []
    for own in people[:_MOST_LEARNERS]:
        plot, drawn = _plot(curve, 70), _thinned(own)
        for step in own.filter(pl.col("session").is_first_distinct())["step"][1:_MOST_POINTS]:
            plot.upright(step - 0.5, FAINT)
        if curve.line_is:
            plot.dots(drawn["step"], drawn["value"], SOFT, 3.5)
        plot.line(drawn["step"], drawn["line"])
        panels.append(plot.panel(own["participant"][0]))
    caption = f"{curve.title}, for each participant."
    caption += f" Dots are trials, and the line is {curve.line_is}." if curve.line_is else ""
    caption += " An upright line begins a session." if any(own["session"].n_unique() > 1 for own in people) else ""
    caption += f" The first {len(panels)} of {len(people):,} are shown." if len(panels) < len(people) else ""
    return Panels(caption, panels, least_px=170)


def _plot(curve: Curve, height_px: int) -> Plot:
    plot = Plot((1, curve.n_steps), curve.span, height_px)
    plot.x_axis(curve.steps_are, whole=True)
    if curve.is_share:
        plot.y_labels({0: "0%", 0.5: "50%", 1: "100%"})
    else:
        plot.y_axis()
    return plot


def _thinned(points: pl.DataFrame) -> pl.DataFrame:
    return points.gather_every(len(points) // _MOST_POINTS + 1)
