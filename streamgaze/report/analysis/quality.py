"""The part of an analysis's page that says whose data is good, and which trials don't count."""

from math import inf

import polars as pl

from streamgaze.record.status import EXCLUDED_BECAUSE, WORDS
from streamgaze.report.analysis import figures
from streamgaze.report.page import Block, Table, percent
from streamgaze.settings.detector import QualitySettings


def quality_blocks(trials: pl.DataFrame, outside: dict[str, float], limits: QualitySettings) -> list[Block]:
    """`outside` is each participant's share of fixations in no AOI."""
    measured = trials.drop_nulls("loss")
    return [
        figures.quality(measured) if len(measured) >= 10 else None,
        _participants(trials, outside),
        _bad_trials(trials, limits),
    ]


def validations_table(validations: pl.DataFrame) -> Table | None:
    if validations.is_empty():
        return None
    is_combined = pl.col("eye").eq_missing("combined")
    judged = validations.filter(is_combined | ~is_combined.any().over("participant", "session", "time_ms"))
    result = pl.when("passed").then(pl.lit("passed")).otherwise(pl.format("failed: {}", "problem")).alias("result")
    rows = judged.sort("passed", maintain_order=True).select(
        "participant", "session", "eye", "accuracy_deg", "worst_accuracy_deg", "corrected_accuracy_deg", result
    )
    titles = ["Participant", "Session", "Eye", "Mean error (°)", "Worst error (°)", "Once corrected (°)", "Result"]
    return _known(rows, titles, "Failed ones come first. A failure stands until that session's next validation passes.")


def bad_trials(trials: pl.DataFrame) -> pl.DataFrame:
    return trials.filter(pl.col("status") != "complete")


def _participants(trials: pl.DataFrame, outside: dict[str, float]) -> Table | None:
    people = trials.group_by("participant", maintain_order=True).agg(
        pl.len(),
        (pl.col("status") != "complete").sum(),
        pl.mean("loss"),
        pl.median("rate_hz", "rms_deg"),
        pl.mean("off_screen"),
        outside=pl.first("participant").replace_strict(outside, default=None, return_dtype=pl.Float64),
    )
    if not (people["loss"].count() or any(outside.values())):
        return None
    rows = people.sort("loss", "outside", descending=True, nulls_last=True, maintain_order=True)
    titles = ["Participant", "Trials", "Bad trials", "Gaze lost", "Rate (Hz)", "Noise (° RMS)", "Off screen"]
    first = "Those who lost the most gaze" if people["loss"].count() else "Those with the most outside all AOIs"
    return _known(rows, [*titles, "Fixations outside all AOIs"], f"{first} come first." * (len(rows) > 1))


def _bad_trials(trials: pl.DataFrame, limits: QualitySettings) -> Table | None:
    if (bad := bad_trials(trials)).is_empty():
        return None
    times_the_limit = pl.max_horizontal(
        pl.col("loss") / limits.max_loss,
        pl.col("off_screen") / limits.max_off_screen,
        pl.col("rms_deg") / limits.max_rms_deg,
        limits.min_rate_hz / pl.col("rate_hz"),
    ).fill_nan(0)
    badness = pl.when(pl.col("status") == "no_gaze").then(inf).otherwise(times_the_limit)
    status = pl.col("status").replace(WORDS)
    if_poor = pl.when(pl.col("status") == "poor_data").then(pl.coalesce("problem", status))
    why = if_poor.otherwise(pl.concat_str(status, "problem", separator="; ", ignore_nulls=True))
    if EXCLUDED_BECAUSE in bad.columns:
        why = pl.concat_str(why, EXCLUDED_BECAUSE, separator=": ", ignore_nulls=True)
    rows = bad.sort(badness, descending=True, nulls_last=True, maintain_order=True).select(
        "participant", "trial", "stimulus", why.alias("why"), "loss", "off_screen", "rms_deg"
    )
    titles = ["Participant", "Trial", "Stimulus", "Why it doesn't count", "Gaze lost", "Off screen", "Noise (° RMS)"]
    return _known(rows, titles, "Every bad trial. Those without gaze come first, then those furthest past a limit.")


def _known(rows: pl.DataFrame, titles: list[str], caption: str) -> Table:
    """Without the columns that are empty."""
    columns = {title: column for title, column in zip(titles, rows.iter_columns(), strict=True) if column.count()}
    cells = (map(percent, own) if own.name in ("loss", "off_screen", "outside") else own for own in columns.values())
    return Table(list(columns), list(zip(*cells, strict=True)), caption, most_rows=None)
