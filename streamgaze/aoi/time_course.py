"""Gaze on each AOI over a trial's time, in bins."""

import polars as pl


def time_bins(trials: pl.DataFrame) -> pl.DataFrame:
    """A row for each `bin` of each trial, with its `start_ms` and `length_ms`. A trial's last bin may be shorter.

    `trials` has a number for each `trial`, its `duration_ms`, and `bin_ms`, the width of its bins.
    """
    width, start = pl.col("bin_ms"), pl.col("bin") * pl.col("bin_ms")
    return (
        trials.filter(pl.col("duration_ms") > 0)
        .with_columns(bin=pl.int_ranges(0, (pl.col("duration_ms") / width).ceil().cast(pl.Int64)))
        .explode("bin")
        .select("trial", "bin", start_ms=start, length_ms=pl.min_horizontal(width, pl.col("duration_ms") - start))
    )


def dwell_in_bins(fixations: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """The `dwell_ms` for each `trial`, `bin` and `aoi` that has any. Over the bin's length, it is the AOI's share.

    `fixations` has `trial`, `aoi`, `duration_ms`, and `onset_ms` from the trial's start. One that spans several bins
    is divided among them, and what lies outside its trial is cut off. `trials` is as for `time_bins`.
    """
    width, start, onset, end = pl.col("bin_ms"), pl.col("bin") * pl.col("bin_ms"), pl.col("from_ms"), pl.col("to_ms")
    return (
        fixations.lazy()
        .join(trials.lazy().select("trial", "bin_ms", trial_ms="duration_ms"), "trial", maintain_order="left")
        .with_columns(
            from_ms=pl.col("onset_ms").clip(0),
            to_ms=(pl.col("onset_ms") + pl.col("duration_ms")).clip(None, pl.col("trial_ms")),
        )
        .filter(end > onset)
        .with_columns(bin=pl.int_ranges((onset / width).floor().cast(pl.Int64), (end / width).ceil().cast(pl.Int64)))
        .explode("bin")
        .drop_nulls("bin")
        .group_by("trial", "bin", "aoi", maintain_order=True)
        .agg(dwell_ms=(pl.min_horizontal(end, start + width) - pl.max_horizontal(onset, start)).sum())
        .collect()
    )
