"""Where people looked on each stimulus: heat maps, scanpaths, the AOIs' table, and gaze on each AOI over time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from streamgaze._util.words import counted
from streamgaze.data import Floats, TrialData
from streamgaze.detection.geometry import Geometry
from streamgaze.report.backdrop import HEAT, Backdrop, outline_px
from streamgaze.report.figures import MOST_DRAWN, SOFT, colours, most_used
from streamgaze.report.gaze_table import GazeTable
from streamgaze.report.page import Block, Fold, Table, percent
from streamgaze.report.plots import Panel, Panels, Plot, Scale, share_scale
from streamgaze.study import Study

OUTSIDE = "(outside all AOIs)"

_MOST_VIEWS, _MOST_IN_FULL = 600, 48  # stimuli times groups
_MOST_STIMULI = 300
_LISTED = 12  # the other stimuli are folded away together
_MOST_LINES = 7
_TRIALS_A_LINE = 5  # the shares of fewer trials jump about too much to follow
_BLUR_DEG = 0.5


class _Detail(NamedTuple):
    picture_px: int
    heat_cells: int
    scanpaths: int  # of all groups together, though each gets one
    fixations: int
    aois: int


_FULL, _BRIEF = _Detail(900, 140, 3, MOST_DRAWN, 60), _Detail(320, 56, 1, 60, 12)


def stimulus_blocks(
    gaze: GazeTable, study: Study, chosen: Sequence[str] = (), regions: Mapping[str, dict[str, Floats]] | None = None
) -> list[Block]:
    """A fold for each stimulus, or for those `chosen`, in their order. `regions` are outlines in place of AOIs."""
    everything = most_used(Counter(gaze.trials["stimulus"]))
    names, n_groups = [name for name in chosen or everything if name in everything], len(gaze.split.groups)
    drawn = names[: min(_MOST_STIMULI, _MOST_VIEWS // n_groups)]
    detail = _FULL if len(drawn) * n_groups <= _MOST_IN_FULL else _BRIEF
    folds: list[Block] = []
    for stimulus in _stimuli(gaze, drawn):
        is_first = not folds
        blocks = stimulus.blocks(study, _FULL if is_first else detail, (regions or {}).get(stimulus.name))
        folds.append(Fold(stimulus.name or "No stimulus named", stimulus.summary(), blocks, is_first))
    if len(folds) > _LISTED + 1:
        folds[_LISTED:] = [Fold(f"{len(folds) - _LISTED:,} more stimuli", "", folds[_LISTED:])]
    notes = [f"Split by {gaze.split.title}."] if gaze.split.title else []
    notes += ["Click a stimulus to open it."] if len(folds) > 1 else []
    if len(drawn) < len(everything):
        notes.append(f"Of the {len(everything):,} stimuli, {len(drawn):,} are drawn.")
    if detail is _BRIEF or len(drawn) < len(names):
        notes.append("With so many, each is drawn briefly. `streamgaze analyze --stimulus NAME` draws any in full.")
    return [" ".join(notes), *folds, _together(gaze, len(everything))] if folds else []


def _together(gaze: GazeTable, n_stimuli: int) -> Fold | None:
    """A section on all stimuli at once, if they have AOIs of the same name or role."""
    shared = gaze.fixations.drop_nulls("role").group_by("role").agg(pl.n_unique("stimulus") > 1)["stimulus"].any()
    if not shared or gaze.trials["timed"].n_unique() > 1:
        return None
    (whole,) = _stimuli(gaze.together(), [""])
    note = (
        "AOIs of one name or role are summed here over all stimuli, which makes sense only if they mean the same in "
        "each. A trial whose stimulus lacks an AOI counts as not having seen it."
    )
    return Fold(f"All {n_stimuli:,} stimuli together", whole.summary(), [note, *whole.measures([], _FULL)])


def _stimuli(gaze: GazeTable, names: list[str]) -> list["_Stimulus"]:
    tables = gaze.trials, gaze.fixations, gaze.aois, gaze.course
    parts = [(table.partition_by("stimulus", as_dict=True), table.clear()) for table in tables]
    spans, outside = {name: span for name, *span in gaze.spans.rows()}, gaze.outside("stimulus")
    return [
        _Stimulus(name, gaze, outside.get(name), *spans[name], *(own.get((name,), none) for own, none in parts))
        for name in names
    ]


@dataclass
class _Stimulus:
    """One stimulus's rows of a `GazeTable`."""

    name: str
    gaze: GazeTable
    share_outside: float | None
    bin_ms: float
    n_bins: int
    trials: pl.DataFrame
    fixations: pl.DataFrame
    aois: pl.DataFrame
    course: pl.DataFrame

    def __post_init__(self) -> None:
        self._sizes = Counter(self.trials["group"])
        self._colours = {g: colour for g, colour in colours(self.gaze.split.groups).items() if g in self._sizes}
        self._timed = self.trials["timed"][0]

    def summary(self) -> str:
        trials = (
            f"{counted(len(self.trials), 'trial')} of {counted(self.trials['participant'].n_unique(), 'participant')}"
        )
        if self.share_outside is None:
            return trials
        return f"{trials} · {percent(self.share_outside)} of fixations outside all AOIs"

    def blocks(self, study: Study, detail: _Detail, regions: dict[str, Floats] | None) -> list[Block]:
        first = self.gaze.data[self.trials["trial"][0]]
        outlines = regions or outlines_of(first, study)
        placed = self.fixations.drop_nulls("x_px")
        pictures: list[Block] = []
        if len(placed):
            screen = first.shown.screen if first.shown else study.settings.screen
            points_px = placed.select("x_px", "y_px").to_numpy()
            # A learnt region may reach far beyond its few fixations.
            around_px = np.quantile(points_px, [0.01, 0.99], axis=0) if regions else None
            backdrop = Backdrop(study, self.name or None, screen, outlines, points_px, detail.picture_px, around_px)
            blur_px = _BLUR_DEG * Geometry(screen).px_per_deg[0] if screen else backdrop.size_px[0] / 60
            heat = self._heat_maps(backdrop, placed, points_px, blur_px, detail)
            heat.panels += [backdrop.panel("AOIs", names=backdrop.aoi_names())] if outlines else []
            pictures = [heat, self._scanpaths(backdrop, placed, points_px, detail)]
        return [*pictures, *self.measures(list(outlines), detail)]

    def measures(self, known: list[str], detail: _Detail) -> list[Block]:
        """The table and the time course, of the `known` AOIs and any other that was looked at."""
        shares: Counter[str | None] = Counter(dict.fromkeys(known, 0))
        for aoi, share in self.aois.select("aoi", "share").rows():
            shares[aoi] += share
        if not (names := most_used(shares, detail.aois)):
            return []
        n_aois = len(shares.keys() - {None})
        which = f" These are the {len(names)} most looked at of {n_aois:,} AOIs." if len(names) < n_aois else ""
        rows: list[str | None] = [*names, None] if None in shares else [*names]
        return [self._table(rows, which), self._over_time(rows)]

    def _title(self, group: str, alone: str) -> str:
        return f"{group} ({counted(self._sizes[group], 'trial')})" if group else alone

    def _heat_maps(
        self, backdrop: Backdrop, placed: pl.DataFrame, points_px: Floats, blur_px: float, detail: _Detail
    ) -> Panels:
        weights, maps = placed["weight"].to_numpy(), {}
        for group in self._colours:
            own = (placed["group"] == group).to_numpy()
            shares = weights[own] / (weights[own].sum() or 1)
            maps[group] = backdrop.density(points_px[own], shares, blur_px, detail.heat_cells)
        top = max(float(density.max()) for density in maps.values()) or 1.0
        panels = [backdrop.panel(self._title(g, "Heat map"), backdrop.heat(own / top)) for g, own in maps.items()]
        scales = [Scale(HEAT, "no gaze", "the most")]
        caption = "Where the time of fixations went. Each trial weighs the same."
        if len(maps) == 2:
            (first, ours), (second, theirs) = maps.items()
            most = float(np.abs(theirs - ours).max()) or top
            one, other = self._colours.values()
            shades = [f"{one}e6", f"{one}99", f"{one}00", f"{other}00", f"{other}99", f"{other}e6"]
            panels.append(backdrop.panel("The difference", backdrop.heat(0.5 + (theirs - ours) / most / 2, shades)))
            scales.append(Scale(shades, f"more in {first}", f"more in {second}"))
            caption += f" The strongest difference is {percent(most / top)} of the heat maps' peak."
        return Panels(caption, panels, {}, scales, 400 if len(maps) < 4 else 270, backdrop.shared)

    def _scanpaths(self, backdrop: Backdrop, placed: pl.DataFrame, points_px: Floats, detail: _Detail) -> Panels:
        """Some scanpaths of each group, chosen to run from its short trials to its long ones."""
        numbers, groups = placed["trial"].to_numpy(), placed["group"]
        durations_s = placed["duration_ms"].to_numpy() / 1000 if self._timed else np.full(len(placed), 0.2)
        panels = []
        for group, colour in self._colours.items():
            trials, lengths = np.unique(numbers[(groups == group).to_numpy()], return_counts=True)
            count = min(max(detail.scanpaths // len(self._colours), 1), len(trials))
            ranks = (np.arange(count) + 0.5) * len(trials) // max(count, 1)
            for n in sorted(trials[np.argsort(lengths, kind="stable")][ranks.astype(int)]):
                rows = np.flatnonzero(numbers == n)[: detail.fixations]
                person, _, name = self.gaze.data[n].info.key
                title = f"{group}: " * bool(group) + f"{person}, trial {name}"
                panels.append(backdrop.panel(title, backdrop.scanpath(points_px[rows], durations_s[rows], colour)))
        caption = (
            f"Scanpaths of typical length, up to the {detail.fixations}th fixation. A dot's area is the duration, and "
            "a ring marks the first."
        )
        return Panels(caption, panels, least_px=270 if len(panels) > 2 else 400)

    def _table(self, names: list[str | None], which: str) -> Table:
        columns = "share", "seen", "fixations", "dwell_ms", "first_ms"
        found = {(aoi, group): rest for aoi, group, *rest in self.aois.select("aoi", "group", *columns).rows()}
        rows = []
        for aoi in names:
            for group in self._colours:
                share, seen, fixations, dwell_ms, first_ms = found.get((aoi, group), (0, 0, 0.0, 0, None))
                times = [round(dwell_ms), first_ms if first_ms is None else round(first_ms)] if self._timed else []
                rows.append([aoi or OUTSIDE, *[group] * bool(group), f"{share:.1%}", seen, fixations, *times])
        header = ["AOI", *["Group"] * bool(self.gaze.split.title), "Share of gaze", "Trials that saw it", "Fixations"]
        header += ["Dwell (ms)", "Time to first (ms)"] if self._timed else []
        caption = "Means over all the trials; the time to first is the median of those that saw the AOI."
        return Table(header, rows, (caption if self._timed else "Means over all the trials.") + which, most_rows=None)

    def _over_time(self, names: list[str | None]) -> Panels | None:
        """A line for each AOI, or a row of shades where lines would be too many or too jagged to follow."""
        if self.n_bins < 2:
            return None
        row_of = {name: row for row, name in enumerate(names)}
        shares = {group: np.zeros((len(names), self.n_bins)) for group in self._colours}
        ran = {group: np.zeros(self.n_bins, bool) for group in self._colours}
        for _, group, column, aoi, share in self.course.filter(pl.col("bin") < self.n_bins).rows():
            ran[group][column] = True
            if aoi in row_of:
                shares[group][row_of[aoi], column] = share
        labels, as_lines = (
            [name or OUTSIDE for name in names],
            len(names) <= _MOST_LINES and min(self._sizes.values()) >= _TRIALS_A_LINE * len(names),
        )
        top = max(min(np.ceil(20 * max(own.max() for own in shares.values())) / 20, 1.0), 0.05)
        legend = colours(filter(None, names)) | ({OUTSIDE: SOFT} if None in names else {})
        span_s = 0.0, self.n_bins * self.bin_ms / 1000
        panels: list[Panel] = []
        for group, own in shares.items():
            own[:, ~ran[group]] = np.nan
            if as_lines:
                plot = Plot(span_s, (0, top), 170)
                plot.y_axis("{:.0%}")
                for label, line in zip(labels, own, strict=True):
                    plot.line((np.arange(self.n_bins) + 0.5) * self.bin_ms / 1000, line, legend[label])
            else:
                plot = Plot.of_rows(span_s, [name or "(outside)" for name in names])
                plot.cells(own / top)
            plot.x_axis("seconds into the trial" if self._timed else "fixations", whole=not self._timed)
            panels.append(plot.panel(self._title(group, "Over time")))
        bins = f"{self.bin_ms:,g} ms" if self._timed else counted(round(self.bin_ms / 1000), "fixation")
        caption = f"Each AOI's share of the time of the trials that were still running, in bins of {bins}."
        caption += " It ends where fewer than a quarter of them are left."
        return Panels(caption, panels, legend if as_lines else {}, [] if as_lines else [share_scale(top)], 400)


def outlines_of(trial: TrialData, study: Study) -> dict[str, Floats]:
    """The AOIs as they stood at the trial's end, and those of the study that had gone by then."""
    aois = [*reversed(study.aois_of(trial.stimulus)), *(trial.shown.aois if trial.shown else ())]
    by_name = {aoi.name: aoi for aoi in aois}
    return {name: outline_px(by_name[name]) for name in most_used(Counter(by_name.keys()))}
