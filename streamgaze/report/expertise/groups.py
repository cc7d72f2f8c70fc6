"""The part of the expertise report that shows how the groups differ: reasons, use of AOIs, and learnt regions."""

from collections import Counter

import numpy as np
from scipy.special import fdtrc

from streamgaze.data import Floats, TrialData
from streamgaze.features.measures import SUMS, WORDS, MeasurePlan, measured_aois
from streamgaze.features.region_use import RegionPlan
from streamgaze.features.regions import stimulus_key
from streamgaze.models.scanpath import ScanpathModel
from streamgaze.report.expertise.held_out import MOST_ROWS, final_reasons, reasons_picture
from streamgaze.report.figures import PALETTE, SOFT, Picture, colours, drawing, short
from streamgaze.report.page import Section, Table
from streamgaze.report.stimulus import Scene
from streamgaze.study import Study
from streamgaze.training.expertise.estimator import common_roles
from streamgaze.training.expertise.linear import measure_plan_of
from streamgaze.training.expertise.region_use import followed
from streamgaze.training.expertise.regions import in_regions
from streamgaze.training.expertise.selection import separations
from streamgaze.training.expertise.validation import Trained
from streamgaze.training.folds import balanced_weights

_MOST_STIMULI = 6


def group_sections(trained: Trained, study: Study) -> list[Section]:
    return [
        Section("What moves the score", [_reasons(trained) if trained.model.validation.reliable else None]),
        Section("Learnt regions", _regions(trained, study) if trained.model.regions else []),
        Section("Map of the scanpaths", [_map(trained.model) if isinstance(trained.model, ScanpathModel) else None]),
        Section("Where the groups differ most", [_differences(trained)]),
    ]


def _reasons(trained: Trained) -> Picture | None:
    model, y = trained.model, trained.y
    rows = np.random.default_rng(0).permutation(len(y))[:200]
    sizes = np.bincount(y[rows])
    reasons = (
        (reason, 1 / sizes[y[row]])
        for row in rows
        for reason in final_reasons(model, trained.trials[row])
        if reason.label == model.labels[y[row]]
    )
    caption = "The reasons that the saved model most often gives for each group's trials."
    return reasons_picture(reasons, colours(model.labels), caption, "Log odds towards the group, on average")


def _regions(trained: Trained, study: Study) -> list[str | Picture]:
    regions, curves = trained.model.regions, trained.estimator.bic_
    viewed = Counter(stimulus_key(trial.stimulus) for trial in trained.trials)
    shown = [stimulus for stimulus, _ in viewed.most_common() if stimulus in regions][:_MOST_STIMULI]
    caption = "Each region out to two standard deviations, numbered from the most viewed, over a sample of fixations."
    alone = len(shown) == 1
    with drawing(caption, panels=len(shown), columns=2, half=alone) as places:
        for axes, stimulus in zip(places.axes, shown, strict=True):
            scene = Scene(study, stimulus or None)
            scene.draw(axes)
            fixations = [
                fixation for v in trained.trials if stimulus_key(v.stimulus) == stimulus for fixation in v.looks
            ]
            points = [
                (fixation.x, fixation.y)
                for fixation in fixations[:: 1 + len(fixations) // 1500]
                if fixation.x is not None
            ]
            x_px, y_px = scene.to_px(np.array(points)).T
            axes.scatter(x_px, y_px, 2, SOFT, alpha=0.35, lw=0, rasterized=True)
            for n, region in enumerate(regions[stimulus]):
                covariance = [[region.xx, region.xy], [region.xy, region.yy]]
                scene.region(axes, (region.x, region.y), covariance, str(n + 1), PALETTE[n % len(PALETTE)])
            axes.set_title(short(stimulus, 40))
    blocks: list[str | Picture] = [places]
    if any(len(curves[stimulus]) > 1 for stimulus in shown):
        legend = colours(shown)
        with drawing(
            "The number of regions with the lowest BIC is used.", half=alone, legend={} if alone else legend
        ) as bic:
            for stimulus in shown:
                sizes, values = np.array(list(curves[stimulus].items())).T
                bic.axes[0].plot(sizes, values - values.min(), "o-", color=legend[stimulus], ms=3)
                bic.axes[0].plot(sizes[values.argmin()], 0, "o", color=legend[stimulus], ms=9, mfc="none")
            bic.axes[0].set(xlabel="Regions", ylabel="BIC above the lowest")
            bic.axes[0].locator_params(axis="x", integer=True)
        blocks.append(bic)
    if len(regions) > len(shown):
        blocks.append(f"These are the {len(shown)} most viewed of {len(regions)} stimuli.")
    return blocks


def _map(model: ScanpathModel) -> Picture:
    shown = sorted(model.maps, key=lambda stimulus: -len(model.maps[stimulus].groups))[:_MOST_STIMULI]
    legend, caption = colours(model.labels), "The reference trials, placed by MDS so that like scanpaths lie close."
    with drawing(caption, panels=len(shown), half=len(shown) == 1, legend=legend) as picture:
        for axes, stimulus in zip(picture.axes, shown, strict=True):
            x, y, *_ = np.pad(model.maps[stimulus].points, ((0, 0), (0, 1))).T
            axes.scatter(x, y, 18, [legend[model.labels[group]] for group in model.maps[stimulus].groups], lw=0)
            axes.set(title=short(stimulus, 30), xticks=[], yticks=[])
    return picture


def _differences(trained: Trained) -> Table | None:
    """Like Table 10 of Kołodziej et al. (2018), over the most viewed stimuli."""
    model, rows, from_table = trained.model, [], any(trial.measures for trial in trained.trials)
    stimuli, n_labels = np.array([stimulus_key(v.stimulus) for v in trained.trials]), len(model.labels)
    for stimulus, _ in Counter(stimuli.tolist()).most_common(20):
        own = np.flatnonzero(stimuli == stimulus)
        trials, y, people = [trained.trials[row] for row in own], trained.y[own], trained.people[own]
        trials = in_regions(trials, model.regions) if model.regions else trials
        if len(set(y)) < n_labels or (spare := len(set(people)) - n_labels) < 2:
            continue
        columns, X = _table_measures(trials) if from_table else _region_use(trials, model.calibration.timed)
        if not columns:
            continue
        weights = balanced_weights(y, people)
        means = np.array([np.average(X[y == label], 0, weights[y == label]) for label in range(n_labels)])
        for (role, measure), of_groups, ratio in zip(columns, means.T, separations(X, y, people), strict=True):
            cells = stimulus or "–", role.removeprefix(f"{stimulus}_"), measure, *of_groups
            rows.append((float(fdtrc(n_labels - 1, spare, ratio)), cells))
    caption = (
        f"The {min(MOST_ROWS, len(rows))} largest of {len(rows)} differences, by a t or F test over participants."
        " No p is corrected, so chance alone puts one in twenty under 0.05."
    )
    if not from_table:
        caption += " A trial that skipped an AOI counts there with its mean duration elsewhere."
    if not model.validation.reliable:
        caption += " Groups can differ on average, and still overlap too much for a model to place one person."
    rows.sort(key=lambda row: row[0])
    table = [(*cells, "< 0.001" if p < 0.001 else f"{p:.3f}") for p, cells in rows[:MOST_ROWS]]
    return Table(["Stimulus", "AOI", "Measure", *model.labels, "p"], table, caption) if rows else None


def _region_use(trials: list[TrialData], timed: bool) -> tuple[list[tuple[str, str]], Floats]:
    """Each column's role and measure, and a row for each trial."""
    plan = RegionPlan(common_roles(trials), timed, "z0", [])
    factors = {"fixations per second": 1, "mean duration, ms": 1000} if timed else {"share of looks": 1}
    columns = [(role, measure) for measure in factors for role in plan.roles]
    X = np.array([followed(trial, plan).vector()[: len(columns)] for trial in trials])
    return columns, X * [factors[measure] for _, measure in columns]


def _table_measures(trials: list[TrialData]) -> tuple[list[tuple[str, str]], Floats]:
    """Like `_region_use`, for a table's measures. It takes those that every AOI has, whether it was seen or not."""
    whole = measure_plan_of(trials)
    plan = MeasurePlan([measure for measure in whole.measures if measure in SUMS], whole.roles)
    in_ms = [measure == "dwell_s" for measure in plan.measures for _ in plan.roles]
    columns = [
        (role, WORDS[measure] + ", ms" * (measure == "dwell_s")) for measure in plan.measures for role in plan.roles
    ]
    return columns, np.array([plan.by_role(measured_aois(trial)).ravel() for trial in trials]) * np.where(
        in_ms, 1000, 1
    )
