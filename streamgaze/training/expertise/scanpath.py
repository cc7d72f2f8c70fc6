"""The `scanpath` method: distances to reference scanpaths."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from streamgaze.data import Floats, Ints, TrialData
from streamgaze.errors import TrainingError
from streamgaze.features.mds import fit_map
from streamgaze.features.sampling import rows_by_stimulus
from streamgaze.features.scanpath import (
    Aligner,
    Alignment,
    References,
    Simplifier,
    points_of,
    scanpath_distances,
    short_length,
)
from streamgaze.models.scanpath import ScanpathMap, ScanpathModel
from streamgaze.training.expertise.estimator import ExpertiseEstimator, Regions
from streamgaze.training.expertise.references import MOST_FIXATIONS, checked, reference_rows

_MOST_EXAMPLES = 400  # trials that teach one stimulus's network
_HIDDEN_UNITS = 5


@dataclass(eq=False, repr=False)
class ScanpathEstimator(ExpertiseEstimator):
    """Glady, Thibaut and French (2013): scanpath distances, their MDS map and a five-unit network, per stimulus.

    Unlike the paper's, the map is fitted without the trials that it is tested on, and the network learns from
    unfinished trials too. `merge_length` is in the unit of the fixations; by default it is scaled to the data.
    """

    uses_aois = False

    metric: Literal["length", "direction"] = "length"
    merge_length: float | None = None
    merge_angle_deg: float = 30.0
    dimensions: int = 2
    n_references: int = 100
    regions: Regions = "none"

    def _learn(self, trials: list[TrialData], y: Ints) -> ScanpathModel:
        paths = [points_of(trial.looks) for trial in trials]
        maps = {}
        for stimulus, rows in rows_by_stimulus(trials).items():
            rows = [row for row in rows if len(paths[row]) > 1]
            if len(set(y[rows])) == len(self.labels_):
                maps[stimulus] = self._map(trials, paths, y, rows)
        if not maps:
            raise TrainingError(
                "The scanpath method needs a stimulus that every group viewed, with two or more fixations that have "
                "an x and a y. For AOI sequences, or stimuli that only share roles, use the distance method."
            )
        return ScanpathModel(labels=self.labels_, maps=maps)

    def _map(self, trials: list[TrialData], paths: list[Floats], y: Ints, rows: list[int]) -> ScanpathMap:
        chosen = reference_rows(trials, y, rows, self.n_references, self.random_state)
        scanpaths = [paths[row][:MOST_FIXATIONS] for row in chosen]
        merge_length = short_length(scanpaths) if self.merge_length is None else self.merge_length
        alignment = checked(
            Alignment, metric=self.metric, merge_length=merge_length, merge_angle_deg=self.merge_angle_deg
        )
        saccades = [Simplifier(alignment).add(points) for points in scanpaths]
        fitted = fit_map(scanpath_distances(scanpaths, alignment), self.dimensions)

        references, owners = References(saccades, alignment), np.array([trials[row].participant for row in chosen])
        examples, labels = [], []
        for row in reference_rows(trials, y, rows, _MOST_EXAMPLES, self.random_state):
            distances = self._distances_at_cuts(trials[row], paths[row], references)
            # A new participant has no scanpath among the references, so none of these may seem to.
            own = owners == trials[row].participant
            distances[:, own] = distances[:, ~own].mean(axis=1, keepdims=True)
            examples.append(distances)
            labels += [y[row]] * len(distances)
        places = fitted.offset + np.concatenate(examples) ** 2 @ fitted.projection
        return ScanpathMap(
            alignment=alignment,
            saccades=[row.tolist() for row in saccades],
            groups=y[chosen].tolist(),
            points=fitted.points.tolist(),
            projection=fitted.projection.tolist(),
            offset=fitted.offset.tolist(),
            **_network(places, np.array(labels), self.random_state),
        )

    def _distances_at_cuts(self, trial: TrialData, points: Floats, references: References) -> Floats:
        placed = np.cumsum([0, *(fixation.x is not None and fixation.y is not None for fixation in trial.looks)])
        counts = sorted({*placed[self.cuts_.counts(trial.looks)].tolist(), len(points)} - {0, 1})
        aligner, distances = Aligner(references), []
        for done, count in zip([0, *counts], counts, strict=False):
            aligner.add(points[done:count])
            distances.append(aligner.prefix.copy())
        return np.array(distances)


def _network(places: Floats, y: Ints, seed: int | None) -> dict[str, Any]:
    """The network's arrays, for unscaled places and equal priors."""
    centre, spread = places.mean(axis=0), places.std() or 1.0
    network = MLPClassifier([_HIDDEN_UNITS], activation="tanh", solver="lbfgs", alpha=len(y) / 100, max_iter=40)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is part of the regularisation
        network.set_params(random_state=seed).fit((places - centre) / spread, y)
    (hidden, output), (hidden_biases, output_biases) = network.coefs_, network.intercepts_
    if len(output_biases) == 1:  # two groups share one output
        output, output_biases = output * [0, 1], output_biases * [0, 1]
    return {
        "hidden_weights": (hidden / spread).tolist(),
        "hidden_biases": (hidden_biases - centre / spread @ hidden).tolist(),
        "output_weights": output.tolist(),
        "output_biases": (output_biases - np.log(np.bincount(y))).tolist(),
    }
