"""The `distance` method: distances to reference sequences of AOIs."""

from dataclasses import dataclass

import numpy as np

from streamgaze.data import Floats, Ints, TrialData
from streamgaze.errors import TrainingError
from streamgaze.features.graphs import GraphSettings, Matching, graph_distances, stops_of
from streamgaze.features.sampling import rows_by_stimulus
from streamgaze.models.distance import DistanceModel, ReferenceSet
from streamgaze.training.expertise.estimator import ExpertiseEstimator
from streamgaze.training.expertise.references import MOST_FIXATIONS, checked, reference_rows
from streamgaze.training.folds import codes


@dataclass(eq=False, repr=False)
class DistanceEstimator(ExpertiseEstimator):
    """Spatial and temporal distances between AOI sequences, to references of each group; see docs/methods.md.

    `order`, `match`, `weights` and `penalties` are those of `GraphSettings`.
    """

    order: int = 1
    match: Matching = "role"
    weights: tuple[float, float, float] = (1.0, 1.0, 1.0)
    penalties: dict[str, float] | None = None
    n_references: int = 100

    def _learn(self, trials: list[TrialData], y: Ints) -> DistanceModel:
        usable = [any(fixation.role is not None for fixation in trial.looks) for trial in trials]
        stimuli = {key: [row for row in rows if usable[row]] for key, rows in rows_by_stimulus(trials).items()}
        everything = np.flatnonzero(usable).tolist()
        if len(set(y[everything])) < len(self.labels_):
            raise TrainingError(
                "The distance method needs fixations in AOIs from every group. Give the study AOIs, or give "
                "fixations with positions, from which regions are learnt."
            )
        # With one stimulus, its references are the pooled ones.
        by_stimulus = {
            stimulus: self._set(trials, y, rows)
            for stimulus, rows in stimuli.items()
            if len(stimuli) > 1
            and all(len({trials[r].participant for r in rows if y[r] == n}) > 1 for n in range(len(self.labels_)))
        }
        pooled = self._set(trials, y, everything)
        roles = sorted({fixation.role for trial in trials for fixation in trial.looks if fixation.role is not None})
        return DistanceModel(labels=self.labels_, roles=roles, by_stimulus=by_stimulus, pooled=pooled)

    def _set(self, trials: list[TrialData], y: Ints, rows: list[int]) -> ReferenceSet:
        settings = checked(
            GraphSettings, order=self.order, match=self.match, weights=self.weights, penalties=self.penalties or {}
        )
        chosen = reference_rows(trials, y, rows, self.n_references, self.random_state)
        sequences = [stops_of(trials[row].looks, self.match)[:MOST_FIXATIONS] for row in chosen]
        people, groups = codes([trials[row].participant for row in chosen]), y[chosen]
        strangers = people != people[:, None]
        spatial, temporal = graph_distances(sequences, settings)
        weights = _inverse_spread(spatial[strangers]), _inverse_spread(temporal[strangers])
        combined = weights[0] * spatial + weights[1] * temporal
        radii = []
        for label in range(len(self.labels_)):
            # The nearness of a newcomer is a mean over strangers, so the radius is one too.
            within = combined[strangers & (groups == label) & (groups == label)[:, None]]
            radii.append(float((within if within.size else combined[strangers]).mean() / 2))
        return ReferenceSet(
            settings=settings, sequences=sequences, groups=groups.tolist(), weights=weights, radii=radii
        )


def _inverse_spread(distances: Floats) -> float:
    return float(1 / (distances.std() or 1))
