"""The report of `train reference`: the experts' places, and whether trainees differ from other experts on them."""

from collections import Counter

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ticker import PercentFormatter

from streamgaze._util.words import counted
from streamgaze.models.reference import StimulusNorm, outline_of
from streamgaze.report.figures import INK, PALETTE, Picture, colours, drawing, short
from streamgaze.report.left_out import first_notes
from streamgaze.report.page import Page, Section, Table, percent
from streamgaze.report.stimulus import Scene, outline_px, scanpath_px
from streamgaze.study import Study
from streamgaze.training.reference import ExpertReference
from streamgaze.training.reference.validation import MEASURES, HeldOut, Lead

_MOST_STIMULI = 6
_MOST_NUMBERED = 30
_TITLES = {"coverage": "Looked at", "in_time": "Looked at in time", "brief": "Seen only briefly"}
_RULES = ((0, 0), (0, 5), (1, 0), (2, 0), (2, 5), (4, 0), (4, 5))  # of `above` and `after_s`


def findings(fitted: ExpertReference) -> list[str]:
    """The headline, and the sentences that it rests on."""
    validation, leads = fitted.model_.validation, fitted.leads_
    coverage, in_time = leads["coverage"], leads["in_time"]
    if not validation.reliable:
        headline = "These experts don't agree on where to look, so this reference gives no feedback."
    elif coverage is None:
        headline = "These experts agree on where to look. There are too few trainees here to show whether they differ."
    elif _is_ahead(coverage):
        headline = "Trainees miss more of the experts' places than other experts do."
    elif coverage.is_clear:
        headline = "Trainees cover more of the experts' places than other experts do, so a miss is no sign of a novice."
    elif _is_ahead(in_time):
        headline = "Trainees reach the experts' places later than other experts do."
    else:
        headline = "These data don't show that trainees miss more of the experts' places than other experts do."
    lines = [headline, validation.summary]
    if others := [f"{label}, {share:.0%}" for label, share in validation.coverage.items() if label != fitted.experts]:
        lines.append(f"The other groups' coverage: {'; '.join(others)}.")
    for lead, words in ((coverage, "in coverage"), (in_time, "in places that were looked at in time")):
        if lead:
            lines.append(f"The experts' lead {words} is {_points(lead)}, in percentage points with a 95% interval.")
            if lead.low * lead.high > 0 and not lead.is_clear:
                lines[-1] += " With two measures tested, that is too near 0 to count."
    if fitted.confound_:
        lines.append(f"The groups' recordings differ, and lost gaze looks like missed places. {fitted.confound_}")
    return lines


def reference_page(fitted: ExpertReference, study: Study, notes: list[str]) -> Page:
    model, (headline, *details) = fitted.model_, findings(fitted)
    groups = sorted(model.validation.coverage, key=lambda label: (label != fitted.experts, label))
    legend, people = colours(groups), Counter(fitted.participants_["label"])
    ahead = _is_ahead(fitted.leads_["coverage"]) or _is_ahead(fitted.leads_["in_time"])
    facts = {
        "Experts": people[fitted.experts],
        "Trainees": people.total() - people[fitted.experts],
        "Stimuli" if len(model.stimuli) > 1 else "Stimulus": len(model.stimuli),
        "Places on each": round(float(np.median([len(norm.places) for norm in model.stimuli.values()]))),
    }
    method = (
        f"A place is an AOI or region that at least {model.share:.0%} of the experts looked at. It is due at the time "
        "by which that many had. Each participant here is set against a reference that was made without them."
    )
    timed = [result for result in fitted.held_out_ if result.is_timed]
    sections = [
        Section("Experts and trainees", [method, _side_by_side(fitted, legend), _groups(fitted, groups)]),
        Section("How soon", [_over_time(timed, legend) if timed else None]),
        Section("How often a trigger would fire", [_firing(timed, groups) if timed else None]),
        Section("Places and worked examples", [_maps(fitted, study), _places(fitted)]),
        Section("By stimulus", [_by_stimulus(fitted, groups)]),
    ]
    is_good = model.validation.reliable and ahead and not fitted.confound_
    return Page(
        "Expert reference",
        headline,
        "good" if is_good else "warning" if fitted.leads_["coverage"] or not model.validation.reliable else "neutral",
        [*details, *first_notes(notes)],
        facts,
        sections,
        next_steps=_next_steps(fitted, ahead),
    )


def _next_steps(fitted: ExpertReference, trainees_differ: bool) -> list[str]:
    if not fitted.model_.validation.reliable:
        return ["Record more experts, or use larger AOIs, and train again."]
    steps = ["List the model under `[models]` in the study file. A task can then ask for the missed places."]
    if fitted.leads_["coverage"] is None:
        steps.append("Record some trainees, and train again with `--labels`, to see whether they differ.")
    elif not trainees_differ:
        steps.append("Present highlights as what experts tend to look at, and not as the trainee's mistakes.")
    if any(result.is_timed for result in fitted.held_out_):
        steps.append(
            "For a trigger, use `{ missed = MODEL }`. The table above shows how often that fires for each group."
        )
    return steps


def _is_ahead(lead: Lead | None) -> bool:
    return lead is not None and lead.is_clear and lead.difference > 0


def _points(lead: Lead) -> str:
    difference, low, high = (round(100 * value) for value in lead[:3])
    return f"{difference} ({low} to {high})"


def _side_by_side(fitted: ExpertReference, legend: dict[str, str]) -> Picture | None:
    people = fitted.participants_
    if not (measures := [name for name in MEASURES if people[name].count()]):
        return None
    caption = "The share of the experts' places, as each participant's mean. A line marks the group's mean."
    with drawing(caption, panels=len(measures), half=len(measures) == 1, sharey=True) as picture:
        for axes, measure in zip(picture.axes, measures, strict=True):
            for n, (label, colour) in enumerate(legend.items()):
                if (values := people.filter(label=label)[measure].drop_nulls().to_numpy()).size:
                    spread = np.random.default_rng(0).uniform(-0.18, 0.18, len(values))
                    axes.scatter(n + spread, values, 20, colour, alpha=0.65, lw=0, rasterized=len(values) > 100)
                    axes.hlines(values.mean(), n - 0.3, n + 0.3, INK, lw=1.5)
            axes.set_xticks(range(len(legend)), [short(label, 14) for label in legend])
            axes.set(title=_TITLES[measure], xlim=(-0.6, len(legend) - 0.4), ylim=(-0.03, 1.03))
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    return picture


def _groups(fitted: ExpertReference, groups: list[str]) -> Table:
    rows = []
    for label in groups:
        own = fitted.participants_.filter(label=label)
        *shares, duration_s = own.select(pl.col(*MEASURES, "duration_s").mean()).row(0)
        rows.append([label, len(own), *map(percent, shares), duration_s])
    if any(fitted.leads_.values()):
        rows.append(["Experts less others", None, *(lead and _points(lead) for lead in fitted.leads_.values()), None])
    caption = (
        "A longer trial covers more, so read the coverage beside its length. The difference is from all the others "
        "on the same stimuli, in percentage points, with a 95% interval over participants."
    )
    return Table(["Group", "People", *_TITLES.values(), "Trial (s)"], rows, caption)


def _over_time(results: list[HeldOut], legend: dict[str, str]) -> Picture:
    times_s = np.linspace(0, np.quantile([result.end_s or 0.0 for result in results], 0.9) or 1.0, 80)
    caption = "The share of the experts' places that had been looked at, as the mean of each group's trials."
    with drawing(caption, legend=legend, height_in=2.6) as picture:
        axes = picture.axes[0]
        for label, colour in legend.items():
            if curves := [(r.first_s[:, None] <= times_s).mean(axis=0) for r in results if r.label == label]:
                axes.plot(times_s, np.mean(curves, axis=0), color=colour)
        axes.set(xlabel="Seconds into the trial", xlim=(0, times_s[-1]), ylim=(0, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return picture


def _firing(results: list[HeldOut], groups: list[str]) -> Table:
    most = {
        after_s: [np.array([r.most_overdue(after_s) for r in results if r.label == label]) for label in groups]
        for after_s in {after_s for _, after_s in _RULES}
    }
    late = ([bool(r.is_late) for r in results if r.label == label] for label in groups)
    rows = [["{ missed = MODEL }", *(percent(float(np.mean(own)) if own else None) for own in late)]]
    for above, after_s in _RULES:
        keys = f", above = {above}" + f", after_s = {after_s}" * bool(after_s)
        shares = (percent(float(np.mean(own > above)) if own.size else None) for own in most[after_s])
        rows.append([f"{{ missed = MODEL{keys} }}", *shares])
    caption = (
        "The share of each group's trials in which the condition became true. Experts are late to some places too, "
        "so the first condition allows on each stimulus what nine in ten of them need."
    )
    return Table(["Condition", *groups], rows, caption)


def _maps(fitted: ExpertReference, study: Study) -> Picture:
    stimuli = fitted.model_.stimuli
    shown = sorted(stimuli, key=lambda name: -stimuli[name].n_experts)[:_MOST_STIMULI]
    caption = "The experts' places, numbered in the order that they are due in, and the typical expert's scanpath."
    caption += f" These are {len(shown)} of the {len(stimuli):,} stimuli." if len(stimuli) > len(shown) else ""
    with drawing(caption, panels=len(shown), columns=2, half=len(shown) == 1) as picture:
        for axes, name in zip(picture.axes, shown, strict=True):
            _map(axes, study, name or None, stimuli[name])
    return picture


def _map(axes: Axes, study: Study, stimulus: str | None, norm: StimulusNorm) -> None:
    Scene(study, stimulus).draw(axes)
    shapes = {aoi.name: aoi for aoi in [*reversed(study.aois_of(stimulus)), *map(outline_of, norm.regions)]}
    for number, place in enumerate(norm.places, 1):
        if place.name in shapes:
            corners_px = outline_px(shapes[place.name])
            axes.fill(*corners_px.T, fc=to_rgba(PALETTE[1], 0.2), ec=PALETTE[1], lw=1)
            if len(norm.places) <= _MOST_NUMBERED:
                x_px, y_px = (corners_px.min(axis=0) + corners_px.max(axis=0)) / 2
                axes.text(x_px, y_px, str(number), ha="center", va="center", size=8, zorder=5, clip_on=True)
    steps = [step for step in norm.scanpath if step.x_px is not None]
    durations_s = np.array([step.duration_s for step in steps], dtype=float) / 2  # small dots leave the places visible
    scanpath_px(axes, np.array([(step.x_px, step.y_px) for step in steps]), durations_s)
    axes.set_title(f"{short(stimulus or 'All trials', 36)}: {counted(len(norm.places), 'place')}")


def _places(fitted: ExpertReference) -> Table:
    rows = [
        [stimulus, number, place.name, percent(place.share), place.dwell_s, place.first_s, place.due_s]
        for stimulus, norm in fitted.model_.stimuli.items()
        for number, place in enumerate(norm.places, 1)
    ]
    header = ["Stimulus", "Order", "Place", "Experts who look", "Dwell (s)", "First look (s)", "Due (s)"]
    return Table(header, rows, "The dwell and the first look are medians of the experts who looked.")


def _by_stimulus(fitted: ExpertReference, groups: list[str]) -> Table | None:
    means = fitted.trials_.group_by(pl.col("stimulus").fill_null(""), "label").agg(pl.col("coverage").mean())
    mean_of = {(stimulus, label): mean for stimulus, label, mean in means.rows()}
    rows = [
        [name, norm.n_experts, len(norm.places), *(percent(mean_of.get((name, label))) for label in groups)]
        for name, norm in fitted.model_.stimuli.items()
    ]
    return Table(["Stimulus", "Experts", "Places", *groups], rows, "Each group's coverage.") if len(rows) > 1 else None
