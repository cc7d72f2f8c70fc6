"""The tables of AOIs that need a trial's whole record: their roles and groups, and their shares of gaze over time."""

from collections.abc import Sequence

import polars as pl

from streamgaze.aoi.time_course import dwell_in_bins, time_bins
from streamgaze.data import TrialData
from streamgaze.errors import InputError

BIN_MS = 250.0
_USUAL_ROWS, MAX_ROWS = 500_000, 20_000_000


def with_roles(measures: pl.DataFrame, trials: Sequence[TrialData]) -> pl.DataFrame:
    """Fill in `role` and `group`, as each trial had them."""
    known = {id(trial.info): trial.shown.places for trial in trials if trial.shown}
    places = [known[record][aoi] for record, aoi in measures.select("record", "aoi").iter_rows()]
    return measures.with_columns(
        pl.Series(name, [place[n] for place in places], pl.String) for n, name in ((1, "role"), (2, "group"))
    )


def aoi_bins(measures: pl.DataFrame, trials: Sequence[TrialData], bin_ms: float | None) -> pl.DataFrame:
    """A row for each AOI in each bin of each trial, looked at or not, so that a mean over trials counts the zeros.

    Without `bin_ms`, the bins are as much wider than usual as keeps the table to a size that spreadsheets open.
    """
    aois = measures.drop_nulls("dwell_ms").drop("dwell_ms").rename({"trial": "name", "record": "trial"})
    timed = set(aois["trial"].unique()) - {id(trial.info) for trial in trials if trial.measures}
    lengths_ms = {id(t.info): round(1000 * t.shown.duration_s, 3) for t in trials if t.shown and id(t.info) in timed}
    spans = pl.DataFrame(list(lengths_ms.items()), {"trial": pl.Int64, "duration_ms": pl.Float64}, orient="row")
    spans = spans.with_columns(bin_ms=_width_ms(aois.select("trial").join(spans, "trial")["duration_ms"], bin_ms))
    looks = [
        (id(trial.info), look.aoi, 1000 * look.onset_s, 1000 * look.duration_s)
        for trial in trials
        for look in trial.looks
        if look.onset_s is not None and look.duration_s is not None
    ]
    schema = {"trial": pl.Int64, "aoi": pl.String, "onset_ms": pl.Float64, "duration_ms": pl.Float64}
    dwell = dwell_in_bins(pl.DataFrame(looks, schema, orient="row"), spans)
    gaze = dwell.group_by("trial", "bin").agg(gaze_ms=pl.col("dwell_ms").sum())
    bins = time_bins(spans).join(gaze, ["trial", "bin"], "left", maintain_order="left")
    return (
        aois.join(bins, "trial", maintain_order="left_right")
        .join(dwell, ["trial", "bin", "aoi"], "left", maintain_order="left")
        .with_columns(pl.col("dwell_ms", "gaze_ms").fill_null(0.0))
        .with_columns(pl.col("^.*_ms$").round(3), share=(pl.col("dwell_ms") / pl.col("length_ms")).round(6))
        .rename({"trial": "record", "name": "trial", "start_ms": "bin_start_ms", "length_ms": "bin_ms"})
    )


def _width_ms(lengths_ms: pl.Series, wanted_ms: float | None) -> float:
    """The width of the time bins. `lengths_ms` has a trial's length once for each of its AOIs."""
    width_ms = wanted_ms or BIN_MS
    while (n_rows := (lengths_ms / width_ms).ceil().sum()) > max(_USUAL_ROWS, len(lengths_ms)) and not wanted_ms:
        width_ms *= 2
    if wanted_ms and n_rows > MAX_ROWS:
        raise InputError(
            f"Bins of {wanted_ms:g} ms would make over {MAX_ROWS:,} rows. Give wider bins, or fewer files."
        )
    return float(width_ms)
