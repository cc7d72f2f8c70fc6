"""Comparing labelled groups."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from streamgaze.arguments import Data, Out, Seed, StudyLike, checked
from streamgaze.errors import TrainingError

if TYPE_CHECKING:
    from streamgaze.results import Comparison

_TABLES = ("tests", "mann_whitney", "distances", "map", "patterns", "pattern_statistics")
_Amount = Annotated[float, Meta(ge=0, le=1e9)]


@checked
def compare_groups(
    data: Data,
    study: StudyLike = None,
    *,
    labels: Data,
    groups: list[str] | None = None,
    pool_stimuli: bool = False,
    match: Literal["role", "name"] = "role",
    order: Annotated[int, Meta(ge=1, le=5)] = 1,
    weights: tuple[_Amount, _Amount, _Amount] = (1.0, 1.0, 1.0),
    penalties: dict[str, _Amount] | None = None,
    metric: Literal["length", "direction"] = "length",
    bin_ms: Annotated[float, Meta(ge=1, le=60_000)] = 150,
    min_length: int = 4,
    max_length: int = 20,
    edits: int = 2,
    support: float = 0.2,
    growth: float = 2.0,
    alpha: Annotated[float, Meta(ge=0, le=1)] = 0.05,
    permutations: Annotated[int, Meta(ge=99, le=100_000)] = 9999,
    out: Out = None,
    seed: Seed = 0,
) -> "Comparison":
    """Show how labelled groups differ: distances, tests, maps, and patterns to watch for live.

    Args:
        data: Recordings: a file, a folder, a polars or pandas table, or a list of those.
        study: A study, or its file, with the screen and the AOIs.
        labels: A table of participant and label.
        groups: Compare only these labels.
        pool_stimuli: Take all stimuli as one, for those that share a layout or roles.
        match: What makes two AOIs the same.
        order: The order of the temporal distance's Markov chains.
        weights: The weights of the spatial distance's three parts: edges, nodes and absent AOIs.
        penalties: What it costs that only one of two viewers saw an AOI, in place of 1.
        metric: How saccades are compared.
        bin_ms: A pattern repeats an AOI once for each bin of this many milliseconds.
        min_length: The shortest pattern, in bins.
        max_length: The longest pattern, in bins; at most 32.
        edits: The Levenshtein distance within which a pattern matches.
        support: The share of a group's trials that must have a pattern.
        growth: How many times as frequent a contrast pattern must be in its group.
        alpha: The model watches for contrast patterns up to this adjusted p. With 1, for those of chance too.
        permutations: How often each test shuffles the labels.
        out: A folder to save the result to.
        seed: Makes the random choices repeatable.

    Example:
        >>> import streamgaze as sg
        >>> result = sg.compare_groups("pilot.csv", "study.toml", labels="labels.csv")
        >>> result["tests"]["distance"].to_list()
        ['spatial', 'temporal', 'scanpath']
    """
    from streamgaze.analysis.collect import collect
    from streamgaze.analysis.sources import files_among, warn
    from streamgaze.formats.tables import read_labels
    from streamgaze.results import PATTERNS, Comparison, check_folder
    from streamgaze.training.expertise.labels import labelled

    label_of = read_labels(labels)
    known = sorted(set(label_of.values()))
    if unknown := [group for group in groups or () if group not in known]:
        raise TrainingError(f"Nobody is labelled {unknown[0]!r}. The labels are: {', '.join(known)}.")
    collected = collect(data, study, labels)
    inputs = files_among([*collected.sources, labels])
    if out:
        check_folder(Path(out), [*_TABLES, "left_out"], inputs, PATTERNS)
    trials, y, notes = labelled(collected.viewings, label_of, set(collected.left_out["participant"]))
    warn(notes)

    from streamgaze.features.graphs import GraphSettings
    from streamgaze.report.comparison import comparison_page, finding
    from streamgaze.training.comparison import GroupComparison
    from streamgaze.training.comparison.mining import MiningSettings

    graph = GraphSettings(order, match, weights, penalties or {})
    mining = MiningSettings(bin_ms / 1000, min_length, max_length, edits, support, growth)
    fitted = GroupComparison(graph, mining, metric, alpha=alpha, n_permutations=permutations, random_state=seed)
    rows = [row for row, label in enumerate(y) if label in (groups or known)]
    fitted.set_params(pool_stimuli=pool_stimuli).fit([trials[row] for row in rows], [y[row] for row in rows])
    tables = {name: getattr(fitted, f"{name}_") for name in _TABLES}
    result = Comparison(
        model=fitted.model_, tables=tables, draw=partial(comparison_page, fitted, collected.study, notes)
    )
    result.findings, result.warnings, result.inputs = finding(fitted), notes, inputs
    collected.account_in(result)
    if out:
        result.save(out)
    return result
