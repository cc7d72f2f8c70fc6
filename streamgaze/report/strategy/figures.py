"""The pictures of the strategy report. Most follow those of Kucharský et al. (2020)."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.ticker import PercentFormatter

from streamgaze.data import TrialData
from streamgaze.features.scanpath import points_of
from streamgaze.models.strategy import START, StrategyModel, StrategyValidation, transition_name
from streamgaze.report.backdrop import Backdrop, in_px
from streamgaze.report.by_stimulus import outlines_of
from streamgaze.report.figures import (
    FAINT,
    INK,
    MOST_DRAWN,
    PALETTE,
    Picture,
    colours,
    drawing,
    most_used,
    short,
)
from streamgaze.report.plots import Panels, sequence_panel, transition_panels
from streamgaze.study import Study
from streamgaze.training.strategy import Strategies
from streamgaze.training.strategy.clusters import centres
from streamgaze.training.strategy.transition_counts import TransitionCounts

Members = dict[str, pl.DataFrame]  # the trial table's rows of each cluster

_EXAMPLES = 3
_MOST_PARTICIPANTS = 120


def telling_transitions(model: StrategyModel, most: int = 4) -> list[list[str]]:
    """For each cluster, the transitions that it takes far more readily than the other clusters do."""
    chains = np.array(model.chains)
    if len(chains) == 1 or not chains.size:
        return [[] for _ in chains]
    others = (chains.sum(axis=0) - chains) / (len(chains) - 1)
    between = np.array([source not in (START, target) for source, target in model.transitions])
    telling = between * chains * np.log(chains / others)
    return [
        [transition_name(*model.named_transitions[n]) for n in np.argsort(-row)[:most] if row[n] > 0] for row in telling
    ]


def transition_maps(
    model: StrategyModel, trials: Sequence[TrialData], members: Members, noun: str = "cluster"
) -> Panels:
    roles = most_used(Counter(fixation.role for trial in trials for fixation in trial.looks), 20)
    place = {role: n for n, role in enumerate(roles)}
    matrices = np.zeros((len(members), len(roles), len(roles)))
    for matrix, own in zip(matrices, members.values(), strict=True):
        if len(own):
            counts = TransitionCounts.of([trials[n] for n in own["number"]], model.repeats)
            centre = centres(counts, np.ones((len(counts), 1)))[:, 0]
            rows = np.array([place.get(role, -1) for role in counts.roles] + [-1])  # the last is for START
            source, target = rows[counts.source], rows[counts.target]
            kept = (source >= 0) & (target >= 0)
            matrix[source[kept], target[kept]] = centre[kept]
    caption = (
        f"Each {noun}'s mean transition matrix: from the AOI of a row, the share of transitions to that of a column."
    )
    if len(roles) < len(model.roles):
        caption += f" The {len(roles)} most visited of {len(model.roles):,} AOIs are shown."
    return transition_panels(caption, dict(zip(members, matrices, strict=True)), roles)


def typical_trials(trials: Sequence[TrialData], members: Members, study: Study) -> list[Panels]:
    """Sequence plots and, where there are positions, scanpaths of the trials nearest to each centre."""
    legend = colours(members)
    examples = [
        (trials[number], legend[label])
        for label, own in members.items()
        for number in own.sort("relative_distance")["number"][:_EXAMPLES]
    ]
    roles = most_used(Counter(fixation.role for trial, _ in examples for fixation in trial.looks[:MOST_DRAWN]), 25)
    caption = "The AOI of each fixation in turn, in the most typical trials: those of the smallest relative distance."
    sequences = Panels(caption, [], legend)
    caption = "The same trials as scanpaths. A dot's area is the fixation's duration, and a ring marks the first."
    paths = Panels(caption, [], legend)
    for trial, colour in examples:
        looks, screen = trial.looks[:MOST_DRAWN], trial.shown and trial.shown.screen
        if roles:
            sequences.panels.append(sequence_panel(_title(trial), [look.role for look in looks], roles, colour))
        if placed := [look for look in looks if look.x is not None]:
            points_px = in_px(points_of(placed), screen)
            backdrop = Backdrop(study, trial.stimulus, screen, outlines_of(trial, study), points_px)
            marks = backdrop.scanpath(points_px, [look.duration_s or 0.2 for look in placed], colour)
            paths.panels.append(backdrop.panel(_title(trial), marks))
            paths.shared |= backdrop.shared
    return [sequences, paths]


def distributions(members: Members, titles: dict[str, str], noun: str) -> Picture:
    caption = f"Trials by {noun}: the median, the middle half, and the middle 90%."
    with drawing(caption, panels=len(titles), height_in=0.9 + 0.3 * len(members), legend=colours(members)) as picture:
        for axes, (name, title) in zip(picture.axes, titles.items(), strict=True):
            for row, (own, colour) in enumerate(zip(members.values(), picture.legend.values(), strict=True)):
                if own[name].count():
                    least, low, median, high, most = np.quantile(own[name].drop_nulls(), [0.05, 0.25, 0.5, 0.75, 0.95])
                    axes.hlines([row, row], [least, low], [most, high], colour, lw=[1.2, 9])
                    axes.plot(median, row, "o", color="white", mec=colour)
            axes.set(title=title, yticks=[], ylim=(len(members) - 0.5, -0.5))
    return picture


def shares(model: StrategyModel, trials: pl.DataFrame) -> Picture | None:
    """Each participant's share of trials in each cluster; None if everyone had only one trial."""
    labels = model.labels
    if len(labels) == 1 or trials["participant"].n_unique() == len(trials):
        return None
    columns = {str(n): (pl.col("cluster") == label).mean() for n, label in enumerate(labels)}
    people = trials.group_by("participant").agg(**columns).sort([*columns, "participant"], descending=True)
    people = people.gather_every(-(-len(people) // _MOST_PARTICIPANTS))
    caption = "Each bar is a participant, and shows the share of their trials in each cluster."
    with drawing(caption, height_in=2.6, legend=colours(labels)) as picture:
        axes, below, edges = picture.axes[0], np.zeros(len(people)), np.arange(len(people) + 1) - 0.5
        for column, colour in zip(columns, picture.legend.values(), strict=True):
            above = below + people[column].to_numpy()
            axes.stairs(above, edges, baseline=below, fill=True, color=colour)
            below = above
        axes.vlines(edges, 0, 1, "white", lw=90 / len(people))
        named = people["participant"].to_list() if len(people) <= 50 else []
        axes.set_xticks(range(len(named)), [short(name, 12) for name in named], rotation=90, size=8)
        axes.set(xlim=(-0.6, len(people) - 0.4), ylim=(0, 1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return picture


def number_of_clusters(fitted: Strategies) -> Picture:
    candidates = fitted.candidates_
    numbers = [candidate.n_clusters for candidate in candidates]
    curves = {
        "Held-out gain (bits a transition)": [candidate.gain_bits for candidate in candidates],
        "BIC (lower is better)": [candidate.bic for candidate in candidates],
        "Scree: within-cluster sum of squares": [candidate.inertia for candidate in candidates],
    }
    caption = "The ring marks the number that was asked for."
    if not fitted.is_number_given:
        caption = "The ring marks the choice: the fewest stable clusters within a standard error of the best gain."
    caption += " Gain is how much better than one pattern the clusters predict where unseen participants look next."
    with drawing(caption, panels=3, height_in=2.5) as picture:
        errors = [candidate.error_bits for candidate in candidates]
        picture.axes[0].errorbar(numbers, next(iter(curves.values())), errors, fmt="none", color=PALETTE[0], lw=1)
        picture.axes[0].axhline(0, color=FAINT, lw=1)
        for axes, (title, values) in zip(picture.axes, curves.items(), strict=True):
            axes.plot(numbers, values, "o-")
            axes.plot(fitted.n_clusters_, values[numbers.index(fitted.n_clusters_)], "o", ms=12, mfc="none", mec=INK)
            axes.set(title=title, xlabel="clusters", xticks=numbers)
            axes.ticklabel_format(axis="y", style="plain", useOffset=False)
            axes.margins(0.08)
    return picture


def running_scores(found: StrategyValidation, known: bool = False) -> list[Picture]:
    seconds = [point.seconds for point in found.evidence if point.seconds is not None]
    timed = len(seconds) == len(found.evidence)
    seen = seconds if timed else [point.fixations for point in found.evidence]
    legend = colours(["leads with its label" if known else "leads with its final cluster", "decided"])
    with drawing("Trials still running, by how much was seen.", half=True, legend=legend) as growth:
        axes = growth.axes[0]
        axes.plot(seen, [point.agreement for point in found.evidence], "o-")
        axes.plot(seen, [point.decided for point in found.evidence], "o-")
        axes.set(xlabel="seconds (median)" if timed else "fixations", xlim=(0, None), ylim=(-0.03, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid()
    legend = {"scores" if known else "scores in the first half of a trial": PALETTE[0], "perfect": FAINT}
    with drawing("Calibration: points below the line are overconfident.", half=True, legend=legend) as calibration:
        axes = calibration.axes[0]
        axes.axline((1, 1), slope=1, color=FAINT, lw=1)
        axes.plot([part.stated for part in found.calibration], [part.observed for part in found.calibration], "o-")
        axes.set(xlabel="the leading probability", ylabel="share right" if known else "share that ended so")
        axes.grid()
    return [growth, calibration]


def _title(trial: TrialData) -> str:
    return f"{short(trial.participant, 26)}, trial {short(str(trial.info.trial), 12)}"
