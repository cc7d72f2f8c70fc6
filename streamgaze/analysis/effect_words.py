"""What the comparison of delivered and withheld firings found, and what weakens it, in sentences."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from streamgaze._util.words import in_a_row
from streamgaze.analysis.contrasts import LEAST_PARTICIPANTS
from streamgaze.analysis.effects import Experiment
from streamgaze.report.effect_text import estimate, measure_name

_MOST_NAMED = 3


def findings_on(experiments: list[Experiment], effects: pl.DataFrame) -> list[str]:
    """Only a claimed effect is told as a cause. The claims come first."""
    claims = [_claim(row) for row in effects.filter("claimed").rows(named=True)]
    rest = effects.filter(~pl.col("claimed")).partition_by("trigger", "design", "arms", "randomised")
    compared = {name for joined in effects["trigger"] for name in (joined, *joined.split(" + "))}
    others = [e for e in experiments if e.name not in compared and (e.firings or e.left_out)]
    return [*claims, *(_no_claim(rows.rows(named=True)) for rows in rest), *map(_not_compared, others)]


def warnings_on(experiments: list[Experiment]) -> Iterator[str]:
    for experiment in experiments:
        name, firings = experiment.name, experiment.firings
        if experiment.is_unsent:
            continue
        delivered = [firing for firing in firings if not firing.withheld_by]
        if 0 < (unseen := sum(not firing.shown for firing in delivered)) < len(delivered):
            yield f"The task did not confirm {unseen:,} of the {len(delivered):,} delivered firings of “{name}”."
        if not experiment.rule.is_controlled:
            continue
        if lacking := sorted({*(experiment.rule.outcomes or ())}.difference(experiment.outcomes)):
            yield f"triggers.{name}.outcomes names {lacking[0]!r}, but the trials have no such number or truth value."
        for logged in experiment.records_of_delivery:
            yield (
                f"The variable {logged!r} seems only to log that “{name}” was delivered, so it is not judged. "
                "If it is an outcome, list it in the trigger's outcomes, and analyse with that study file."
            )
        if experiment.left_out:
            withheld = sum(bool(firing.withheld_by) for firing in experiment.left_out)
            yield (
                f"Firings of “{name}” in trials that don't count are not compared: "
                f"{len(experiment.left_out) - withheld:,} delivered and {withheld:,} withheld."
            )
        drawn = experiment.random_arm
        if (
            experiment.rule.arms
            and drawn
            and (chosen := {t.participant for t in experiment.trials if id(t) not in drawn})
        ):
            yield f"Participants left out of the arms' comparison, as their arm was not drawn: {len(chosen)}."


def _claim(row: dict[str, Any]) -> str:
    verb = "raised" if row["difference"] > 0 else "lowered"
    among = f", in the arm {row['arms']}" if row["arms"] else ""
    return f"“{row['trigger']}” {verb} {measure_name(row)}{among}: {estimate(row)}."


def _no_claim(rows: list[dict[str, Any]]) -> str:
    first = rows[0]
    name, among = f"“{first['trigger']}”", f", in the arm {first['arms']}" if first["arms"] else ""
    if not first["randomised"]:
        return (
            f"The service did not assign the arms ({first['arms']}), so their differences are described, and are not "
            f"claimed as effects of {name}."
        )
    if not (tested := [row for row in rows if row["low"] is not None]):
        return (
            f"Nothing can be said of the effect of {name} on {_listed([measure_name(row) for row in rows])}{among}. "
            f"That takes values that vary, and {LEAST_PARTICIPANTS} participants each with and without it."
        )
    return f"No effect of {name} was shown{among} on {_listed([f'{measure_name(r)} ({estimate(r)})' for r in tested])}."


def _not_compared(experiment: Experiment) -> str:
    name, rule = f"“{experiment.name}”", experiment.rule
    if not (0 < rule.chance < 1 or rule.arms):
        return f"{name} was not randomised, so this can't say whether it helped."
    if experiment.is_unsent:
        return (
            f"These firings of {name} were worked out afterwards, so they can't say whether it helped. "
            "For that, analyse the service's own recordings, without a study file."
        )
    return f"{name} could not be judged. That takes delivered and withheld firings, and an outcome or a strategy model."


def _listed(parts: list[str]) -> str:
    if len(parts) > _MOST_NAMED:
        parts = [*parts[: _MOST_NAMED - 1], f"{len(parts) - _MOST_NAMED + 1} others"]
    return in_a_row(parts, "or")
