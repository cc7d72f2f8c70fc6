"""The pictures of the `compare` report."""

from collections import Counter
from itertools import combinations_with_replacement

import numpy as np
from rapidfuzz.distance import Levenshtein

from streamgaze.data import Floats, TrialData, TrialFixation
from streamgaze.features.graphs import stops_of
from streamgaze.features.patterns import bins_of, pattern_name
from streamgaze.features.regions import stimulus_key
from streamgaze.features.scanpath import points_of
from streamgaze.report.backdrop import Backdrop, in_px, region_px
from streamgaze.report.by_stimulus import outlines_of
from streamgaze.report.figures import FAINT, INK, SOFT, colours, most_used
from streamgaze.report.page import percent
from streamgaze.report.plots import Panel, Panels, Plot, histogram
from streamgaze.study import Study
from streamgaze.training.comparison import GroupComparison
from streamgaze.training.comparison.distances import pair_distances
from streamgaze.training.comparison.mining import Found, chance_of
from streamgaze.training.significance import ALPHA

_MOST_GROUPS = 4  # whose every pair is drawn
_MOST_EXAMPLES = 40
_CONTEXT = 20  # fixations drawn before and after a pattern


def pair_name(a: str, b: str) -> str:
    return f"within {a}" if a == b else f"{a} – {b}"


def distances_picture(fitted: GroupComparison) -> Panels:
    labels, colour_of = fitted.labels_, colours(fitted.labels_)
    pairs = sorted(combinations_with_replacement(range(len(labels)), 2), key=lambda pair: pair[0] != pair[1])
    pairs = pairs if len(labels) <= _MOST_GROUPS else pairs[: len(labels)]
    panels = []
    for name, matrix in fitted.matrices_.items():
        values = (pair_distances(matrix, fitted.groups_, a, b) for a, b in pairs)
        boxes = {row: np.quantile(own, [0.05, 0.25, 0.5, 0.75, 0.95]) for row, own in enumerate(values) if len(own)}
        span = (np.min([*boxes.values()]), np.max([*boxes.values()])) if boxes else (0, 1)
        plot = Plot.of_rows(span, [pair_name(labels[a], labels[b]) for a, b in pairs], 28)
        for row, (low, first, median, third, high) in boxes.items():
            a, b = pairs[row]
            colour = colour_of[labels[a]] if a == b else SOFT
            plot.line([low, high], [row, row], colour, 1.2)
            plot.line([first, third], [row, row], colour, 16)
            plot.line([median, median], [row - 0.3, row + 0.3], "white", 2)
        plot.x_axis()
        panels.append(plot.panel(name.capitalize()))
    caption = (
        "Distances between pairs of participants. A box holds the middle half of them, and its whiskers nine tenths."
    )
    return Panels(caption, panels, least_px=400)


def maps_picture(fitted: GroupComparison) -> Panels:
    legend, panels = colours(fitted.labels_), []
    for name, found in fitted.maps_.items():
        low, high = np.nanmin(found.points[:, :2], axis=0), np.nanmax(found.points[:, :2], axis=0)
        (x, y), half = (low + high) / 2, 0.53 * max(high - low) or 1
        plot = Plot((x - half, x + half), (y - half, y + half), None)
        for group, colour in enumerate(legend.values()):
            own = found.points[(fitted.groups_ == group) & np.isfinite(found.points[:, 0])]
            plot.dots(own[:, 0], own[:, 1], f"{colour}cc", 4 if len(found.points) > 300 else 8)
        panels.append(plot.panel(f"{name.capitalize()}: {percent(found.explained)} of the spread"))
    caption = (
        "MDS maps: each dot is a participant, near those whose gaze is alike. The axes have no meaning of their own."
    )
    return Panels(caption, panels, legend)


def chance_picture(fitted: GroupComparison) -> Panels | None:
    counts = fitted.contrast_counts_
    if not fitted.mined_ or not counts.any():
        return None
    caption = (
        f"What chance gives. With the true labels, {counts[0]:,.0f} stretches pass as contrast patterns before similar "
        f"ones are merged. With shuffled labels the median is {np.median(counts[1:]):,.0f}, and "
        f"{percent(float(np.mean(counts[1:] >= counts[0])))} of the shuffles give as many."
    )
    panels = []
    titles = "Contrast patterns, before merging", "Strength of the strongest (z)"
    for values, title in zip((counts, fitted.strongest_), titles, strict=True):
        plot = histogram(values[1:], (values.min(), values.max()), FAINT, 40)
        plot.upright(values[0], INK)
        plot.x_axis()
        panels.append(plot.panel(title))
    legend = {f"{len(counts) - 1:,} shuffles of the labels": FAINT, "the true labels": INK}
    return Panels(caption, panels, legend, least_px=400)


def patterns_picture(fitted: GroupComparison, study: Study) -> Panels:
    """Each group's strongest contrast patterns, as one of its members ran through them."""
    every = [(key, found) for key, result in fitted.mined_.items() for found in result.patterns if found.z]
    every.sort(key=lambda pair: -pair[1].z)
    each = max(4 // len(fitted.labels_), 1)
    chosen = [pair for n in range(len(fitted.labels_)) for pair in [p for p in every if p[1].group == n][:each]][:6]
    caption = "Each group's strongest contrast patterns, in colour within a part of one member's trial."
    picture = Panels(caption, [], colours(fitted.labels_), least_px=400)
    for stimulus, found in chosen:
        colour = picture.legend[fitted.labels_[found.group or 0]]
        trial, fixations, span = _example(fitted, stimulus, found)
        verdict = "beyond chance" if chance_of(found.z, fitted.strongest_) <= ALPHA else "could be chance"
        title = f"{pattern_name(found.aois)} ({f'on {stimulus}; ' * bool(stimulus)}{verdict})"
        if span.stop and all(fixation.x is not None for fixation in fixations):
            backdrop, marks, names = _over_stimulus(fitted, study, trial, fixations, span, colour)
            picture.panels.append(backdrop.panel(title, marks, names))
            picture.shared |= backdrop.shared
        elif fixations:
            picture.panels.append(_in_sequence(title, fixations, span, colour))
    return picture


def learnt_outlines(fitted: GroupComparison, trial: TrialData) -> dict[str, Floats]:
    """The outlines of the regions on a trial's stimulus, if any were learnt."""
    regions = fitted.regions_.get(stimulus_key(trial.stimulus), [])
    return {region.name: region_px(region, trial.shown and trial.shown.screen) for region in regions}


def _over_stimulus(
    fitted: GroupComparison, study: Study, trial: TrialData, fixations: list[TrialFixation], span: slice, colour: str
) -> tuple[Backdrop, str, str]:
    """The pattern drawn over its stimulus, which is cropped to the pattern's surroundings."""
    screen = trial.shown and trial.shown.screen
    points_px, durations_s = in_px(points_of(fixations), screen), [fixation.duration_s for fixation in fixations[span]]
    stops = stops_of(fixations[span], fitted.graph.match)
    places_px = {name: point for (name, _), point in zip(stops, points_px[span], strict=True)}
    learnt = {name: edge for name, edge in learnt_outlines(fitted, trial).items() if name in places_px}
    own_px = np.vstack([points_px[span], *learnt.values()])
    margin_px = np.maximum(0.15 * np.ptp(own_px, axis=0), 0.15 * np.ptp(points_px, axis=0))
    around_px = np.array([own_px.min(axis=0) - margin_px, own_px.max(axis=0) + margin_px])
    outlines = learnt or outlines_of(trial, study)
    backdrop = Backdrop(study, trial.stimulus, screen, outlines, points_px, around_px=around_px)
    marks = backdrop.path(points_px[max(span.start - _CONTEXT, 0) : span.stop + _CONTEXT], FAINT)
    marks += backdrop.scanpath(points_px[span], np.array(durations_s, dtype=float), colour, 2.4)
    return backdrop, marks, backdrop.names_beside(places_px, points_px[span])


def _in_sequence(title: str, fixations: list[TrialFixation], span: slice, colour: str) -> Panel:
    """For fixations without positions: the pattern with those just before and after it."""
    first = max(span.start - _CONTEXT, 0)
    roles = [fixation.role for fixation in fixations[first : span.stop + _CONTEXT]]
    names = most_used(Counter(roles))
    plot = Plot.of_rows((1, len(roles)), names)
    plot.sequence(roles, names, FAINT)
    plot.sequence([None] * (span.start - first) + [fixation.role for fixation in fixations[span]], names, colour)
    plot.x_axis("fixations in order", whole=True)
    return plot.panel(title)


def _example(fitted: GroupComparison, stimulus: str, found: Found) -> tuple[TrialData, list[TrialFixation], slice]:
    """A trial of the pattern's group, its fixations in AOIs, and those among them that come closest to the pattern."""
    members = {person for person, n in zip(fitted.participants_, fitted.groups_, strict=True) if n == found.group}
    trials = [v for v in fitted.trials_ if v.participant in members and stimulus_key(v.stimulus) == stimulus]
    candidates = ((_closest(fitted, t, found.aois), t) for t in trials[:: len(trials) // _MOST_EXAMPLES + 1])
    (_, fixations, span), trial = min(candidates, key=lambda candidate: candidate[0][0])
    return trial, fixations, span


def _closest(fitted: GroupComparison, trial: TrialData, pattern: list[str]) -> tuple[int, list[TrialFixation], slice]:
    fixations, bin_s = [fixation for fixation in trial.looks if fixation.role is not None], fitted.mining.bin_s
    stops = enumerate(stops_of(fixations, fitted.graph.match, bin_s))
    owners = [(n, aoi) for n, (aoi, dwell_s) in stops for _ in range(bins_of(dwell_s, bin_s))]
    if not owners:
        return len(pattern) + 1, fixations, slice(0, 0)
    aois = [aoi for _, aoi in owners]
    edits, start = min((Levenshtein.distance(pattern, aois[n : n + len(pattern)]), n) for n in range(len(aois)))
    within = owners[start : start + len(pattern)]
    return edits, fixations, slice(within[0][0], within[-1][0] + 1)
