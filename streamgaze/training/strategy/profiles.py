"""What the trials of each cluster are like: how typical, how long, how often they toggle, and how they end."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from streamgaze.aoi.roles import group_of
from streamgaze.aoi.scan import Look, Moments, Scan
from streamgaze.aoi.shapes import Place
from streamgaze.data import TrialData
from streamgaze.models.strategy import Estimate
from streamgaze.study import Study
from streamgaze.training.strategy import Strategies, clusters
from streamgaze.training.strategy.known import KnownStrategies
from streamgaze.training.strategy.transition_counts import TransitionCounts

MEASURES = ("fixations", "duration_ms", "toggles", "toggle_rate_hz", "toggle_share", "transition_entropy_bits")


def trial_table(fitted: Strategies | KnownStrategies, given: Sequence[TrialData], study: Study) -> pl.DataFrame:
    """A row for each of the `given` trials that `fitted` clustered; `number` is its place among them.

    `relative_distance` is that of Kucharský et al.: from the trial's transition matrix to its cluster's centre,
    over the sum of those to the other centres. The smaller it is, the more typical the trial. With known strategies,
    `cluster` is the label, and `probability` and `predicted` come from a model that had not seen the participant.
    """
    numbers = np.flatnonzero(fitted.labels_ >= 0)
    trials, found = [given[n] for n in numbers.tolist()], fitted.labels_[numbers]
    counts, labels = TransitionCounts.of(trials, fitted.repeats), fitted.model_.labels
    likeliest = pl.Series("predicted", [labels[k] for k in fitted.probabilities_[numbers].argmax(axis=1)])
    distances = clusters.distances(counts, clusters.centres(counts, np.eye(len(labels))[found]))
    own = distances[np.arange(len(found)), found]
    others = distances.sum(axis=1) - own if len(labels) > 1 else 1.0
    stimuli = {trial.stimulus for trial in trials}
    groups = {stimulus: {aoi.name: aoi.group for aoi in study.aois_of(stimulus)} for stimulus in stimuli}
    measures = [_measures(trial, groups[trial.stimulus], study) for trial in trials]
    return pl.DataFrame(
        [
            pl.Series("number", numbers),
            pl.Series("participant", [trial.participant for trial in trials], pl.String),
            pl.Series("trial", [trial.info.key[2] for trial in trials], pl.String),
            pl.Series("stimulus", [trial.stimulus for trial in trials], pl.String),
            pl.Series("session", [trial.info.session for trial in trials], pl.String),
            pl.Series("cluster", [labels[k] for k in found]),
            *([likeliest] if isinstance(fitted, KnownStrategies) else []),
            pl.Series("probability", fitted.probabilities_[numbers, found]),
            pl.Series("relative_distance", own / np.maximum(others, 1e-12)),
        ]
    ).hstack(pl.DataFrame(measures, dict.fromkeys(MEASURES, pl.Float64), orient="row"))


def mean_of(trials: pl.DataFrame, column: str) -> Estimate | None:
    """A column's mean over trials, with an interval from drawing whole participants."""
    people = trials.drop_nulls(column).group_by("participant", maintain_order=True).agg(pl.sum(column), pl.len())
    if people.is_empty():
        return None
    sums, counts = people[column].to_numpy(), people["len"].to_numpy()
    random = np.random.default_rng(0)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(999))
    low, high = np.quantile([sums[draw].sum() / counts[draw].sum() for draw in draws], [0.025, 0.975])
    return Estimate(float(sums.sum() / counts.sum()), float(low), float(high))


def _measures(trial: TrialData, groups: dict[str, str | None], study: Study) -> tuple[float | None, ...]:
    """The MEASURES. Toggles are between AOI groups, so they are missing where there are none."""
    scan, looks, grouped = Scan(), list[Look](), False
    for fixation in trial.looks:
        if fixation.aoi is None:
            looks.append((fixation, None))
            continue
        if fixation.aoi not in groups:
            groups[fixation.aoi] = group_of(fixation.aoi, study.settings.aois)
        grouped = grouped or groups[fixation.aoi] is not None
        looks.append((fixation, Place(fixation.aoi, fixation.role or fixation.aoi, groups[fixation.aoi])))
    scan.add(looks)
    span_s = trial.looks[-1].end_s
    found = scan.measures(span_s, Moments())
    counts = sum(sum(row.values()) for row in found.transitions.values())
    toggles = (found.toggles, found.toggle_rate_hz, found.toggles / max(counts, 1)) if grouped else (None, None, None)
    return found.fixations, span_s and 1000 * span_s, *toggles, found.transition_entropy_bits
