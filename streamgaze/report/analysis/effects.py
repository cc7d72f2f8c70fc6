"""The part of an analysis's page that compares delivered with withheld firings."""

from typing import Any

import polars as pl

from streamgaze._util.words import p_in_words
from streamgaze.report.effect_text import figure, interval, measure_name
from streamgaze.report.figures import FAINT, PALETTE, SOFT, short
from streamgaze.report.page import Block, Table
from streamgaze.report.plots import Panels, Plot

_MOST_DRAWN = 9
_METHOD = (
    "The difference is delivered less withheld, or the arm with the trigger less the arm without. Its interval "
    "takes participants as the independent units. An effect is claimed only if it was randomised and its p is below "
    "0.05 after Holm's adjustment for all the rows, so an interval may exclude 0 without a claim. A firing that the "
    "task did not confirm still counts as delivered."
)


def effect_blocks(effects: pl.DataFrame, triggers: pl.DataFrame) -> list[Block]:
    if effects.is_empty():
        return []
    rows = [
        [
            row["trigger"],
            row["arms"] or "by chance",
            measure_name(row),
            row["participants"],
            f"{figure(row['delivered'])} ({row['n_delivered']:,})",
            f"{figure(row['withheld'])} ({row['n_withheld']:,})",
            figure(row["difference"], "+"),
            interval(row),
            _verdict(row),
        ]
        for row in effects.rows(named=True)
    ]
    header = ["Trigger", "Compared", "Measure", "Participants", "Delivered (n)", "Withheld (n)"]
    return [
        _intervals(effects.drop_nulls("low").sort("claimed", descending=True, maintain_order=True).head(_MOST_DRAWN)),
        Table([*header, "Difference", "95% interval", "Effect"], rows, _METHOD),
        _deliveries(triggers),
    ]


def _intervals(effects: pl.DataFrame) -> Panels:
    """A panel for each measure, since their units differ."""
    panels = []
    for row in effects.rows(named=True):
        colour, reach = PALETTE[0] if row["claimed"] else SOFT, 1.15 * max(abs(row["low"]), abs(row["high"])) or 1
        plot = Plot((-reach, reach), (-1, 1), 40)
        plot.upright(0, FAINT)
        plot.line([row["low"], row["high"]], [0, 0], colour)
        plot.dots([row["difference"]], [0], colour, 10)
        plot.x_axis(short(row["arms"] or "delivered against withheld", 40))
        measure = row["measure"] if row["label"] is None else f"{row['label']} afterwards"
        panels.append(plot.panel(f"{row['trigger']}: {measure}"))
    legend = {"an effect": PALETTE[0], "no claim": SOFT}
    return Panels("The difference that delivery made, with its 95% interval.", panels, legend)


def _deliveries(triggers: pl.DataFrame) -> Table:
    counts = triggers.group_by("trigger", maintain_order=True).agg(
        pl.len(),
        (pl.col("withheld_by") == "chance").sum().alias("chance"),
        (pl.col("withheld_by") == "arm").sum().alias("arm"),
        (~pl.col("withheld")).sum(),
        pl.when(pl.col("shown").any()).then(pl.col("shown").sum()),
    )
    header = ["Trigger", "Firings", "Withheld by chance", "Withheld by arm", "Delivered", "Confirmed as shown"]
    return Table(header, counts.rows())


def _verdict(row: dict[str, Any]) -> str:
    if not row["randomised"]:
        return "not randomised"
    if row["p_holm"] is None:
        return "too little data"
    p = p_in_words(row["p_holm"])
    return f"{'yes' if row['claimed'] else 'not shown'}, {p}"
