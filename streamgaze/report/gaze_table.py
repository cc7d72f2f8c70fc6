"""Trials' fixations as tables, and what they sum to for each stimulus, group and AOI."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import polars as pl

from streamgaze.aoi.time_course import dwell_in_bins, time_bins
from streamgaze.data import TrialData
from streamgaze.detection.geometry import Geometry
from streamgaze.report.plots import round_step
from streamgaze.report.split import Split

MUCH_OUTSIDE = 0.25  # a share of fixations in no AOI that is worth a look

_UNTIMED_MS = 1000.0  # so that, for bare sequences, an axis in seconds counts fixations
_MOST_BINS = 50
_VIEW = ["stimulus", "group"]
_TRIALS = {"trial": pl.Int64, **dict.fromkeys([*_VIEW, "participant"], pl.String), "timed": pl.Boolean}
_FIXATIONS = {"trial": pl.Int64, "aoi": pl.String, "role": pl.String, "pursuit": pl.Boolean}
_FIXATIONS |= dict.fromkeys(["onset_ms", "duration_ms", "x_px", "y_px"], pl.Float64)


@dataclass
class GazeTable:
    """`trial` is a place in `data`. A fixation's `weight` is its share of its trial's gaze, so trials weigh alike.

    A trial without a stimulus has an empty one. If any trial of a stimulus has no times, none of them is `timed`.
    """

    data: Sequence[TrialData]
    split: Split
    trials: pl.DataFrame
    fixations: pl.DataFrame

    @classmethod
    def of(cls, data: Sequence[TrialData], split: Split) -> "GazeTable":
        untimed = {trial.stimulus for trial in data if trial.looks and trial.looks[0].duration_s is None}
        geometry_of, trials = cache(Geometry), []
        rows: list[tuple[object, ...]] = []
        for n, trial in enumerate(data):
            screen, timed = trial.shown and trial.shown.screen, trial.stimulus not in untimed
            geometry, end_ms = geometry_of(screen) if screen else None, 0.0
            for look in trial.looks:
                onset_ms = 1000 * (look.onset_s or 0) if timed else end_ms
                duration_ms = 1000 * (look.duration_s or 0) if timed else _UNTIMED_MS
                x, y, end_ms = look.x, look.y, onset_ms + duration_ms
                if geometry and x is not None and y is not None:
                    x, y = geometry.to_px(x, y)
                rows.append((n, look.aoi, look.role, look.pursuit, onset_ms, duration_ms, x, y))
            duration_ms = 1000 * trial.shown.duration_s if timed and trial.shown else end_ms
            group = split.group_of.get(trial.info.key, "")
            trials.append((n, trial.stimulus or "", group, trial.participant, timed, duration_ms))
        of_trials = pl.DataFrame(trials, _TRIALS | {"duration_ms": pl.Float64}, orient="row")
        fixations = pl.DataFrame(rows, _FIXATIONS, orient="row")
        weight = (pl.col("duration_ms") / pl.sum("duration_ms").over("trial")).fill_nan(0)
        fixations = fixations.join(of_trials.select("trial", *_VIEW, "participant"), "trial", maintain_order="left")
        return cls(data, split, of_trials, fixations.with_columns(weight=weight))

    def together(self) -> "GazeTable":
        """As if all trials had shown one stimulus, with roles for AOIs and no positions."""
        one, nowhere = pl.lit(""), pl.lit(None, pl.Float64)
        fixations = self.fixations.with_columns(stimulus=one, aoi="role", x_px=nowhere, y_px=nowhere)
        return GazeTable(self.data, self.split, self.trials.with_columns(stimulus=one), fixations)

    @cached_property
    def with_aois(self) -> set[str]:
        """The stimuli that have any."""
        looked_at = self.fixations.drop_nulls("aoi")["stimulus"].unique()
        return {*looked_at, *(trial.stimulus or "" for trial in self.data if trial.shown and trial.shown.aois)}

    def outside(self, by: str) -> dict[str, float]:
        """The share of fixations in no AOI, on the stimuli that have AOIs, for each value of a column."""
        return dict(self._could_hit().group_by(by).agg(pl.col("aoi").is_null().mean()).rows())

    @cached_property
    def share_outside(self) -> float | None:
        aois = self._could_hit()["aoi"]
        return aois.null_count() / len(aois) if len(aois) else None

    @cached_property
    def aois(self) -> pl.DataFrame:
        """A row for each stimulus, group and AOI that was looked at; an empty `aoi` is outside all of them.

        Means are over all `n_trials`, those that never saw the AOI too. `share` is over those with any fixation.
        """
        sizes = self.trials.group_by(_VIEW).agg(n_trials=pl.len())
        return (
            self.fixations.group_by(*_VIEW, "aoi", "trial")
            .agg(pl.sum("weight", "duration_ms"), pl.min("onset_ms"), fixations=(~pl.col("pursuit")).sum())
            .group_by(*_VIEW, "aoi")
            .agg(pl.sum("weight", "duration_ms", "fixations"), seen=pl.len(), first_ms=pl.median("onset_ms"))
            .join(sizes, _VIEW)
            .with_columns(
                share=(pl.col("weight") / pl.sum("weight").over(_VIEW)).fill_nan(0),
                fixations=pl.col("fixations") / pl.col("n_trials"),
                dwell_ms=pl.col("duration_ms") / pl.col("n_trials"),
            )
            .sort(*_VIEW, "aoi")
        )

    @cached_property
    def spans(self) -> pl.DataFrame:
        """Each stimulus's `n_bins` of `bin_ms`, which reach until only a quarter of its trials still run."""
        longest = self.trials.group_by("stimulus").agg(pl.quantile("duration_ms", 0.75, "higher"), pl.first("timed"))
        widths = [
            max(round_step(max(ms, 1) / _MOST_BINS), 20 if timed else _UNTIMED_MS) for _, ms, timed in longest.rows()
        ]
        longest = longest.with_columns(bin_ms=pl.Series(widths, dtype=pl.Float64))
        return longest.select("stimulus", "bin_ms", n_bins=(pl.col("duration_ms") / pl.col("bin_ms")).ceil().cast(int))

    @cached_property
    def course(self) -> pl.DataFrame:
        """For each stimulus, group, `bin` and AOI, its `share` of the time of the trials that ran then.

        Each bin in which a quarter of the trials ran has a row, be it one with no AOI and no share.
        """
        trials = self.trials.join(self.spans, "stimulus")
        trials = trials.with_columns(pl.col("duration_ms").clip(None, pl.col("n_bins") * pl.col("bin_ms")))
        views = trials.select("trial", *_VIEW)
        ran = time_bins(trials).join(views, "trial").group_by(*_VIEW, "bin").agg(pl.len(), pl.sum("length_ms"))
        ran = ran.filter(4 * pl.col("len") >= pl.max("len").over(_VIEW))
        dwell = dwell_in_bins(self.fixations.select("trial", "aoi", "onset_ms", "duration_ms"), trials)
        dwell = dwell.join(views, "trial").group_by(*_VIEW, "bin", "aoi").agg(pl.sum("dwell_ms"))
        share = (pl.col("dwell_ms") / pl.col("length_ms")).fill_null(0)
        return ran.join(dwell, [*_VIEW, "bin"], "left").select(*_VIEW, "bin", "aoi", share=share)

    def _could_hit(self) -> pl.DataFrame:
        return self.fixations.filter(~pl.col("pursuit"), pl.col("stimulus").is_in(list(self.with_aois)))
