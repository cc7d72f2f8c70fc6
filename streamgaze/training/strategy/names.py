"""Keeping clusters' names when a model is trained again. A hint goes by a name, so a name must keep its meaning."""

from collections.abc import Sequence

import numpy as np

from streamgaze.data import Ints, TrialData
from streamgaze.errors import TrainingError
from streamgaze.models.strategy import StrategyModel
from streamgaze.training.strategy.playing import played
from streamgaze.training.strategy.validation import renumbering

_LEAST_AGREEMENT = 0.75


class NoMatchError(TrainingError):
    """New clusters are not those of an earlier model."""


def matching_order(earlier: StrategyModel, trials: Sequence[TrialData], found: Ints, n_clusters: int) -> Ints:
    """For each of the earlier model's labels, the one among the clusters `found` whose trials it would be given to."""
    if n_clusters != len(earlier.labels):
        raise NoMatchError(f"There are {n_clusters} clusters, and the earlier model has {len(earlier.labels)}.")
    scorers = (played(earlier, trial) for trial in trials)
    theirs = np.array([-1 if scorer.missing_evidence() else np.argmax(scorer.probabilities()) for scorer in scorers])
    placed = theirs >= 0
    if placed.mean() < 0.5:
        raise NoMatchError(f"The earlier model can place only {placed.mean():.0%} of these trials.")
    ours, theirs = np.eye(n_clusters)[found[placed]], np.eye(n_clusters)[theirs[placed]]
    shares = ours / np.maximum(ours.sum(axis=0), 1)
    order = renumbering(shares, theirs)
    agreement = (theirs * shares[:, order]).sum(axis=0)
    if agreement.min() < _LEAST_AGREEMENT:
        label = earlier.labels[agreement.argmin()]
        raise NoMatchError(
            f"No new cluster is the earlier {label!r}: of the trials in the one that is left for it, the earlier model "
            f"calls {agreement.min():.0%} so, where {_LEAST_AGREEMENT:.0%} are needed."
        )
    return order


def check_names_hold(earlier: StrategyModel, labels: list[str], trials: Sequence[TrialData], found: Ints) -> None:
    """Raise unless each of the earlier model's names goes to the same cluster among `labels`."""
    order = matching_order(earlier, trials, found, len(labels))
    for old, number in zip(earlier.labels, order.tolist(), strict=True):
        if labels[number] != old:
            raise NoMatchError(f"What the earlier model calls {old!r} is {labels[number]!r} in this one.")


def carried_names(earlier: StrategyModel, names: Sequence[str] | None) -> list[str]:
    """The earlier model's names. Those that are not among `names` give way to the new ones, in order."""
    new = (name for name in names or () if name not in earlier.labels)
    return [label if not names or label in names else next(new) for label in earlier.labels]
