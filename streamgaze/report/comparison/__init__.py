"""The report of `compare`."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from streamgaze._util.words import counted, in_a_row
from streamgaze.data import TrialData
from streamgaze.report.by_stimulus import OUTSIDE, stimulus_blocks
from streamgaze.report.comparison.figures import (
    chance_picture,
    distances_picture,
    learnt_outlines,
    maps_picture,
    pair_name,
    patterns_picture,
)
from streamgaze.report.gaze_table import MUCH_OUTSIDE, GazeTable
from streamgaze.report.model_steps import CONFOUNDED
from streamgaze.report.page import Block, Page, Section, Table, percent
from streamgaze.report.split import Split
from streamgaze.study import Study
from streamgaze.training.comparison import GroupComparison
from streamgaze.training.significance import ALPHA

_LONGER = 1.25  # a ratio of trial lengths that the reader should know of
_MEANING = {
    "spatial": "where they look",
    "temporal": "the order of their looks",
    "scanpath": "the shape of their scanpaths",
}


def finding(fitted: GroupComparison) -> list[str]:
    """The headline, then its grounds."""
    overall, clear = _overall(fitted), pl.col("p_adjusted") <= ALPHA
    differing = overall.filter(clear).sort("p_adjusted", maintain_order=True)
    pairs = [
        f"{a} and {b} differ in {in_a_row([text for name, text in _MEANING.items() if name in rows['distance']])}"
        for (a, b), rows in differing.group_by("group_a", "group_b", maintain_order=True)
    ]
    n_patterns = len(fitted.patterns_.filter(clear))
    if pairs:
        lines = [f"The groups {pairs[0]}.", *(f"The groups {pair}." for pair in pairs[1:4])]
        if len(pairs) > 4:
            lines.append(f"{counted(len(pairs) - 4, 'more pair')} of groups can be told apart too.")
    elif n_patterns:
        lines = ["The groups' gaze shows no reliable difference overall, but some short patterns set them apart."]
    else:
        lines = ["The groups' gaze shows no reliable difference."]
    best = _p(overall["p_adjusted"].to_numpy().min()).replace("<", "under ")
    lines.append(f"The clearest of {counted(len(overall), 'permutation test')} has an adjusted p of {best}.")
    if not pairs and all(len(overall) * _least_p(a, b) > ALPHA for a, b in overall.select("n_a", "n_b").rows()):
        lines.append("Groups this small can't show a reliable difference, however they look. Record more people.")
    if stimuli := fitted.tests_.filter(clear)["stimulus"].drop_nulls().n_unique():
        lines.append(f"Taken one at a time, {stimuli} of the stimuli can tell some groups apart.")
    if fitted.confound_:
        headline = "The groups differ in the quality of their data, so no difference in gaze can be trusted."
        lines = [headline, f"{fitted.confound_} No pattern is watched for live.", *lines]
    return [*lines, *_on_patterns(fitted, n_patterns), *_on_length(fitted), *fitted.notes_]


def comparison_page(fitted: GroupComparison, study: Study, notes: Sequence[str]) -> Page:
    headline, *details = finding(fitted)
    n_clear = int((fitted.patterns_["p_adjusted"] <= ALPHA).sum())
    facts: dict[str, object] = {
        **{f"people in {label}": int(n) for label, n in zip(fitted.labels_, np.bincount(fitted.groups_), strict=True)},
        "trials": len(fitted.trials_),
        "patterns beyond chance": n_clear,
    }
    gaze = _gaze_of(fitted)
    differences = _differences(gaze)
    if gaze.share_outside is not None and not fitted.regions_:
        facts["of fixations outside all AOIs"] = percent(gaze.share_outside)
    if len(differences) and len(_overall(fitted).filter(pl.col("p_adjusted") <= ALPHA, distance="spatial")):
        details.insert(1, _on_where(differences.row(0, named=True), gaze.trials["stimulus"].n_unique() > 1))
    reading = (
        f"A pattern lists AOIs in order; *3 means three bins of {1000 * fitted.mining.bin_s:g} ms. It matches within "
        f"{counted(fitted.mining.edits, 'edit')}, and its support is the share of a group's trials that have it."
    )
    contrasts = [reading, chance_picture(fitted), _contrasts(fitted), patterns_picture(fitted, study)]
    sections = [
        Section("Where they looked", [_where(gaze, differences), *_stimuli(fitted, gaze, study)]),
        Section("Distances", [_tests(fitted), distances_picture(fitted), maps_picture(fitted)]),
        Section("Tests by stimulus", [_by_stimulus(fitted)]),
        Section("Contrast patterns", contrasts if fitted.mined_ else []),
        Section("Common patterns", [_common(fitted)]),
        Section("Pattern statistics", [_statistics(fitted)]),
        Section("Mann–Whitney tests", [_ranks(fitted)]),
    ]
    differ = n_clear or (_overall(fitted)["p_adjusted"] <= ALPHA).any()
    page = Page("Group comparison", headline, "good" if differ else "neutral", [*details, *notes], facts, sections)
    page.tone = "warning" if fitted.confound_ else page.tone
    page.next_steps = _next_steps(fitted, gaze, bool(differ))
    return page


def _gaze_of(fitted: GroupComparison) -> GazeTable:
    trials = fitted.trials_ if fitted.regions_ else fitted.given_
    label_of = {person: fitted.labels_[n] for person, n in zip(fitted.participants_, fitted.groups_, strict=True)}
    return GazeTable.of(trials, Split("group", fitted.labels_, {t.info.key: label_of[t.participant] for t in trials}))


def _stimuli(fitted: GroupComparison, gaze: GazeTable, study: Study) -> list[Block]:
    """Those that tell the groups apart most clearly come first."""
    tested = fitted.tests_.drop_nulls("stimulus").sort("p_value", maintain_order=True)["stimulus"]
    one_of_each = {trial.stimulus or "": trial for trial in gaze.data}
    regions = {name: learnt_outlines(fitted, trial) for name, trial in one_of_each.items()}
    return stimulus_blocks(gaze, study, list(dict.fromkeys([*tested, *sorted(one_of_each)])), regions)


def _differences(gaze: GazeTable) -> pl.DataFrame:
    """For each stimulus and AOI, the groups with its `most` and `least` share of gaze, the clearest gap first.

    Few viewers leave wide gaps by chance, so a gap is weighed by the root of their number.
    """
    viewers = (
        gaze.trials.group_by("stimulus", "group").agg(pl.n_unique("participant")).filter(pl.col("participant") > 1)
    )
    every = gaze.aois.select("stimulus", "aoi").unique().join(viewers, "stimulus")
    shares = every.join(gaze.aois, ["stimulus", "group", "aoi"], "left", nulls_equal=True)
    share, group, size = pl.col("share"), pl.col("group"), pl.col("participant")
    noise = (1 / size.first() + 1 / size.last()).sqrt()
    return (
        shares.with_columns(share.fill_null(0))
        .sort("share", "group")
        .group_by("stimulus", "aoi")
        .agg(most=group.last(), high=share.last(), least=group.first(), low=share.first(), noise=noise)
        .filter(pl.col("high") > pl.col("low"))
        .sort((pl.col("low") - pl.col("high")) / pl.col("noise"), "stimulus", "aoi")
        .drop("noise")
    )


def _on_where(gap: dict, of_several: bool) -> str:
    place = f"on {gap['aoi']}" if gap["aoi"] else "outside all AOIs"
    place += f" of {gap['stimulus']}" if of_several and gap["stimulus"] else ""
    return (
        f"The clearest gap is {place}, which takes {gap['high']:.1%} of the gaze of {gap['most']} and "
        f"{gap['low']:.1%} of that of {gap['least']}."
    )


def _where(gaze: GazeTable, differences: pl.DataFrame) -> Table | None:
    rows = [
        [stimulus, aoi or OUTSIDE, most, f"{high:.1%}", least, f"{low:.1%}"]
        for stimulus, aoi, most, high, least, low in differences.head(8).rows()
    ]
    header = ["Stimulus", "AOI", "Looks at it most", "Share of their gaze", "Looks at it least", "Share of theirs"]
    caption = "The widest gaps for the number of viewers. They are not tested, and chance alone leaves some."
    first = int(gaze.trials["stimulus"].n_unique() == 1)
    return Table(header[first:], [row[first:] for row in rows], caption) if rows else None


def _next_steps(fitted: GroupComparison, gaze: GazeTable, differ: bool) -> list[str]:
    if fitted.confound_:
        return CONFOUNDED
    steps = []
    if differ and _on_length(fitted):
        steps.append("Rule out the trials' length as the cause: give every group the same time, and compare again.")
    if not fitted.regions_ and (gaze.share_outside or 0) > MUCH_OUTSIDE:
        steps.append("Look at the heat maps for gaze that the AOIs miss. Spatial and temporal distances leave it out.")
    if fitted.regions_:
        steps.append("Draw AOIs for what the stimuli show, so that patterns name things and not learnt regions.")
    if not differ:
        if not fitted.pool_stimuli and gaze.trials["stimulus"].n_unique() > 1:
            steps.append("If the stimuli share a layout or roles, try `--pool-stimuli`.")
        fewest = np.bincount(fitted.groups_).min()
        return [*steps, f"Finding no difference doesn't show that there is none. Record more than {fewest} in a group."]
    steps.append(
        "To tell a new person's group during a trial, run `streamgaze train expertise` on the same files and labels. "
        "It measures how often it is right on people it has not seen."
    )
    if fitted.model_.patterns:
        steps.append("To act on a pattern live, list patterns.json under `[models]` and name the pattern in a trigger.")
    return steps


def _overall(fitted: GroupComparison) -> pl.DataFrame:
    return fitted.tests_.filter(pl.col("stimulus").is_null())


def _p(p_value: float) -> str:
    return f"{p_value:.3f}" if p_value >= 0.001 else "<0.001"


def _least_p(n_a: int, n_b: int) -> float:
    """The smallest p that shuffling can give. It doubles for groups of one size, which can swap places."""
    return (1 + (n_a == n_b)) / math.comb(n_a + n_b, n_a)


def _on_patterns(fitted: GroupComparison, n_clear: int) -> list[str]:
    if not fitted.mined_:
        return ["No patterns were mined: that takes a stimulus with AOIs, viewed by two or more of every group."]
    n_found = int((fitted.patterns_["kind"] == "contrast").sum())
    n_watched = sum(map(len, fitted.model_.patterns.values()))
    found = f"The support and growth thresholds give {counted(n_found, 'distinct contrast pattern')}."
    if n_clear:
        found += f" Beyond what shuffled labels give: {n_clear:,}."
    elif n_found:
        found += " None is stronger than those that shuffled labels give, so take them as chance."
    return [f"{found} The patterns model watches for {n_watched or 'none'}."]


def _on_length(fitted: GroupComparison) -> list[str]:
    """Patterns are made of bins of time, so either more time or more fixations give more of them."""
    group_of = dict(zip(fitted.participants_, fitted.groups_, strict=True))
    groups = [group_of[trial.participant] for trial in fitted.trials_]
    found = []
    for measure, words in (
        (_time_s, "have {:.1f} times as much time in fixations"),
        (_n_fixations, "have {:.1f} times as many fixations"),
    ):
        means = np.bincount(groups, list(map(measure, fitted.trials_))) / np.bincount(groups)
        if means.min() and (ratio := means.max() / means.min()) >= _LONGER:
            found.append((ratio, fitted.labels_[means.argmax()], words.format(ratio), fitted.labels_[means.argmin()]))
    return [
        f"The trials of {longer} {words} as those of {shorter}. A longer trial holds more patterns of any kind and "
        "visits more AOIs, so length alone may set the groups apart."
        for _, longer, words, shorter in sorted(found)[-1:]
    ]


def _time_s(trial: TrialData) -> float:
    return sum(fixation.duration_s or 0 for fixation in trial.looks)


def _n_fixations(trial: TrialData) -> float:
    return len(trial.looks)


def _tests(fitted: GroupComparison) -> Table:
    rows = [
        [
            *(row[key] for key in ("distance", "group_a", "group_b", "within_a", "within_b", "between")),
            *(_p(row[key]) for key in ("p_value", "p_adjusted", "p_spread")),
        ]
        for row in _overall(fitted).iter_rows(named=True)
    ]
    return Table(
        ["Distance", "Group A", "Group B", "Within A", "Within B", "Between", "p", "Adjusted p", "p of spread"],
        rows,
        "Mean distances between two participants. p asks whether the groups lie further apart than their members do, "
        f"by {fitted.n_permutations:,} shuffles of who is in which; Holm's method adjusts it for the rows here. "
        "“p of spread” asks whether one group varies more, and is not adjusted.",
    )


def _by_stimulus(fitted: GroupComparison) -> Table | None:
    tests = fitted.tests_.drop_nulls("stimulus").sort("p_adjusted", maintain_order=True)
    rows = []
    for key, part in tests.group_by("stimulus", "group_a", "group_b", maintain_order=True):
        p_values = dict(part.select("distance", "p_adjusted").rows())
        figures = [_p(p_values[name]) if name in p_values else None for name in fitted.matrices_]
        rows.append([key[0], f"{key[1]} ({max(part['n_a'])})", f"{key[2]} ({max(part['n_b'])})", *figures])
    header = ["Stimulus", "Group A", "Group B", *(f"{name.capitalize()} p" for name in fitted.matrices_)]
    caption = "The same test on each stimulus, the clearest first, adjusted for the false discovery rate."
    return Table(header, rows, caption, 20) if rows else None


def _table(
    fitted: GroupComparison, header: list[str], rows: list[list[object]], caption: str, most_rows: int
) -> Table | None:
    """With a first column of stimuli, unless there is only one."""
    first = 0 if len({trial.stimulus for trial in fitted.trials_}) > 1 else 1
    return Table(["Stimulus", *header][first:], [row[first:] for row in rows], caption, most_rows) if rows else None


def _contrasts(fitted: GroupComparison) -> Table | None:
    found = fitted.patterns_.filter(kind="contrast").sort("z", descending=True, maintain_order=True)
    columns = found.select("stimulus", "label", "pattern", "support", "support_elsewhere", "p_adjusted")
    return _table(
        fitted,
        ["Group", "Pattern", "Support", "In the others", "Adjusted p"],
        [[*names, percent(own), percent(others), _p(p)] for *names, own, others, p in columns.rows()],
        "The strongest first. Adjusted p is the share of shuffles in which any pattern on any stimulus was as strong.",
        15,
    )


def _common(fitted: GroupComparison) -> Table | None:
    found = fitted.patterns_.filter(kind="common").sort(pl.col("length") * pl.col("support"), descending=True)
    return _table(
        fitted,
        ["Pattern", "Bins", "Lowest support"],
        [[*row, percent(support)] for *row, support in found.select("stimulus", "pattern", "length", "support").rows()],
        "The longest stretches that are frequent in every group, and set none apart. They are not tested against "
        "chance: with edits allowed, any gaze has short ones.",
        10,
    )


def _statistics(fitted: GroupComparison) -> Table | None:
    table = fitted.pattern_statistics_.with_columns(pl.col("label").fill_null("(common)")).drop("kind")
    return _table(
        fitted,
        ["Group", "Patterns", "Mean length", "Longest", "Levenshtein", "AOI distance", "Support", "Unique"],
        [[*row, percent(support), percent(unique)] for *row, support, unique in table.rows()],
        "Of all distinct patterns, those of chance included. The two distances are means over pairs of patterns. A "
        "unique pattern never occurs in another group.",
        15,
    )


def _ranks(fitted: GroupComparison) -> Table:
    overall = fitted.mann_whitney_.filter(pl.col("stimulus").is_null()).drop("stimulus", "u")
    return Table(
        ["Distance", "These pairs of people", "Their median", "Against these pairs", "Their median", "p"],
        [
            [distance, pair_name(group, one), median, pair_name(group, other), other_median, _p(p_value)]
            for distance, group, one, other, median, other_median, p_value in overall.rows()
        ],
        "The test that Li et al. (2020) used. It takes distances that share a participant as "
        "independent, so its p can be far too small: rely on the permutation tests above.",
        18,
    )
