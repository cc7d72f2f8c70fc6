"""The pictures of the `compare` report."""

from collections import Counter
from itertools import combinations_with_replacement

import numpy as np
from matplotlib.axes import Axes
from rapidfuzz.distance import Levenshtein

from streamgaze.data import TrialData, TrialFixation
from streamgaze.features.graphs import stops_of
from streamgaze.features.patterns import bins_of, pattern_name
from streamgaze.features.regions import Region, stimulus_key
from streamgaze.features.scanpath import points_of
from streamgaze.report.figures import (
    FAINT,
    INK,
    SOFT,
    Picture,
    colours,
    drawing,
    most_used,
    sequence_line,
    sequence_plot,
    short,
)
from streamgaze.report.page import percent
from streamgaze.report.stimulus import Scene
from streamgaze.study import Study
from streamgaze.training.comparison import GroupComparison
from streamgaze.training.comparison.distances import pair_distances
from streamgaze.training.comparison.mining import Found, chance_of

LEVEL = 0.05
_MOST_GROUPS = 4  # whose every pair is drawn
_MOST_EXAMPLES = 40
_CONTEXT = 20  # fixations drawn before and after a pattern


def distances_picture(fitted: GroupComparison) -> Picture:
    labels, colour_of = fitted.labels_, colours(fitted.labels_)
    pairs = sorted(combinations_with_replacement(range(len(labels)), 2), key=lambda pair: pair[0] != pair[1])
    pairs = pairs if len(labels) <= _MOST_GROUPS else pairs[: len(labels)]
    names = [f"within {short(labels[a])}" if a == b else f"{short(labels[a])} – {short(labels[b])}" for a, b in pairs]
    caption = (
        "Distances between pairs of participants. A box holds the middle half of them, and its whiskers nine tenths."
    )
    with drawing(caption, panels=len(fitted.matrices_), height_in=0.7 + 0.36 * len(pairs), sharey=True) as picture:
        for axes, (name, matrix) in zip(picture.axes, fitted.matrices_.items(), strict=True):
            for row, (a, b) in enumerate(pairs):
                if len(values := pair_distances(matrix, fitted.groups_, a, b)):
                    low, first, median, third, high = np.quantile(values, [0.05, 0.25, 0.5, 0.75, 0.95])
                    colour = colour_of[labels[a]] if a == b else SOFT
                    axes.hlines(row, low, high, colour, lw=1)
                    axes.hlines(row, first, third, colour, lw=12)
                    axes.plot(median, row, "|", color="white", ms=12, mew=1.5)
            axes.set_yticks(range(len(pairs)), names)
            axes.set(title=name.capitalize(), ylim=(len(pairs) - 0.5, -0.5))
    return picture


def maps_picture(fitted: GroupComparison) -> Picture:
    legend = colours(fitted.labels_)
    dots = [legend[fitted.labels_[group]] for group in fitted.groups_]
    caption = (
        "MDS maps: each dot is a participant, near those whose gaze is alike. The axes have no meaning of their own."
    )
    with drawing(caption, panels=len(fitted.maps_), height_in=3.2, legend=legend) as picture:
        for axes, (name, found) in zip(picture.axes, fitted.maps_.items(), strict=True):
            many = len(dots) > 300
            axes.scatter(
                found.points[:, 0], found.points[:, 1], s=8 if many else 26, c=dots, alpha=0.8, lw=0, rasterized=many
            )
            axes.set(title=f"{name.capitalize()}: {percent(found.explained)} of the spread", xticks=[], yticks=[])
            axes.set_aspect("equal", "datalim")
            axes.spines[:].set_visible(True)
    return picture


def chance_picture(fitted: GroupComparison) -> Picture | None:
    counts = fitted.contrast_counts_
    if not fitted.mined_ or not counts.any():
        return None
    caption = (
        f"What chance gives. With the true labels, {counts[0]:,.0f} stretches pass as contrast patterns before similar "
        f"ones are merged. With shuffled labels the median is {np.median(counts[1:]):,.0f}, and "
        f"{percent(float(np.mean(counts[1:] >= counts[0])))} of the shuffles give as many."
    )
    legend = {f"{len(counts) - 1:,} shuffles of the labels": FAINT, "the true labels": INK}
    with drawing(caption, panels=2, height_in=2.2, legend=legend) as picture:
        titles = "Contrast patterns, before merging", "Strength of the strongest (z)"
        for axes, values, title in zip(picture.axes, (counts, fitted.strongest_), titles, strict=True):
            axes.hist(values[1:], 40, range=(values.min(), values.max()), color=FAINT)
            axes.axvline(values[0], color=INK)
            axes.locator_params(axis="x", nbins=6)
            axes.set(xlabel=title, yticks=[])
            axes.spines["left"].set_visible(False)
    return picture


def patterns_picture(fitted: GroupComparison, study: Study) -> Picture | None:
    """Each group's strongest contrast patterns, as one of its members ran through them."""
    every = [(key, found) for key, result in fitted.mined_.items() for found in result.patterns if found.z]
    every.sort(key=lambda pair: -pair[1].z)
    each = max(4 // len(fitted.labels_), 1)
    chosen = [pair for n in range(len(fitted.labels_)) for pair in [p for p in every if p[1].group == n][:each]][:6]
    if not chosen:
        return None
    legend = colours(fitted.labels_)
    caption = "Each group's strongest contrast patterns, in colour within a part of one member's trial."
    with drawing(caption, panels=len(chosen), columns=2, height_in=3.2, legend=legend) as picture:
        for axes, (stimulus, found) in zip(picture.axes, chosen, strict=True):
            colour = legend[fitted.labels_[found.group or 0]]
            fixations, span = _example(fitted, stimulus, found)
            verdict = "beyond chance" if chance_of(found.z, fitted.strongest_) <= LEVEL else "could be chance"
            heading = f"{short(stimulus, 40)}: {verdict}" if stimulus else verdict.capitalize()
            axes.set_title(f"{heading}\n{short(pattern_name(found.aois), 62)}", size=8.5)
            if all(fixation.x is not None for fixation in fixations):
                _over_scene(
                    axes, Scene(study, stimulus or None), fitted.regions_.get(stimulus, []), fixations, span, colour
                )
            else:
                _in_sequence(axes, fixations, span, colour)
    return picture


def _over_scene(
    axes: Axes, scene: Scene, regions: list[Region], fixations: list[TrialFixation], span: slice, colour: str
) -> None:
    """Cropped to the pattern's surroundings."""
    scene.draw(axes)
    names = {fixation.aoi for fixation in fixations[span]}
    for region in regions:
        if region.name in names:
            covariance = [[region.xx, region.xy], [region.xy, region.yy]]
            scene.region(axes, (region.x, region.y), covariance, region.name, FAINT)
    points_px = scene.to_px(points_of(fixations))
    axes.plot(*points_px[max(span.start - _CONTEXT, 0) : span.stop + _CONTEXT].T, color=FAINT, lw=0.6, zorder=1)
    axes.plot(*points_px[span].T, color=colour, lw=1.8)
    scene.scanpath(axes, fixations[span], colour)
    if not regions:
        for name, point in {
            fixation.aoi: point for fixation, point in zip(fixations[span], points_px[span], strict=True)
        }.items():
            axes.annotate(short(name or ""), point, (6, 4), textcoords="offset points", size=7)
        low, high = points_px[span].min(axis=0), points_px[span].max(axis=0)
        shape = np.array([0.8, 0.5])
        half = shape * (max(*0.65 * (high - low) / shape, *0.22 * np.ptp(points_px, axis=0) / shape) or 1)
        (left, top), (right, bottom) = (low + high) / 2 - half, (low + high) / 2 + half
        axes.set(xlim=(left, right), ylim=(bottom, top), adjustable="box")


def _in_sequence(axes: Axes, fixations: list[TrialFixation], span: slice, colour: str) -> None:
    """For fixations without positions: the pattern with those just before and after it."""
    first = max(span.start - _CONTEXT, 0)
    roles = [fixation.role for fixation in fixations[first : span.stop + _CONTEXT]]
    names = most_used(Counter(roles), 30)
    sequence_plot(axes, roles, names, FAINT)
    sequence_line(axes, [None] * (span.start - first) + [fixation.role for fixation in fixations[span]], names, colour)
    axes.set(xlabel="Fixations in order", xticks=[])


def _example(fitted: GroupComparison, stimulus: str, found: Found) -> tuple[list[TrialFixation], slice]:
    """The fixations in AOIs of a trial of the pattern's group, and those among them that come closest to it."""
    members = {person for person, n in zip(fitted.participants_, fitted.groups_, strict=True) if n == found.group}
    trials = [v for v in fitted.trials_ if v.participant in members and stimulus_key(v.stimulus) == stimulus]
    candidates = (_closest(fitted, trial, found.aois) for trial in trials[:: len(trials) // _MOST_EXAMPLES + 1])
    return min(candidates, key=lambda candidate: candidate[0])[1:]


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
