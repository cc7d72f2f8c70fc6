"""Learning each stimulus's regions: a Gaussian mixture over everyone's fixations, its size chosen by BIC."""

import warnings
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from streamgaze.data import Floats, TrialData
from streamgaze.features.regions import Region, RegionMap, stimulus_key, with_aoi

SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 20)
_MOST_POINTS = 2000
_POINTS_PER_REGION = 10
_LEAST_VIEWERS = 3
_PATIENCE = 3
NO_REGIONS = "Regions need a stimulus that three participants viewed, with ten fixations that have an x and a y."


def learn_regions(
    trials: Sequence[TrialData], n_regions: int | None = None, seed: int | None = 0
) -> tuple[dict[str, list[Region]], dict[str, dict[int, float]]]:
    """Each stimulus's regions, the most viewed first, and the BIC of each number of them that was tried."""
    points: dict[str, list[tuple[float, float]]] = defaultdict(list)
    viewers: dict[str, set[str]] = defaultdict(set)
    for trial in trials:
        viewers[stimulus_key(trial.stimulus)].add(trial.participant)
        points[stimulus_key(trial.stimulus)] += [
            (fixation.x, fixation.y) for fixation in trial.looks if fixation.x is not None and fixation.y is not None
        ]
    regions, curves = {}, {}
    for stimulus, found in sorted(points.items()):
        if len(found) >= _POINTS_PER_REGION and len(viewers[stimulus]) >= _LEAST_VIEWERS:
            regions[stimulus], curves[stimulus] = _regions_of(stimulus, np.array(found), n_regions, seed)
    return regions, curves


def in_regions(trials: Sequence[TrialData], regions: dict[str, list[Region]]) -> list[TrialData]:
    """The trials, with the regions in place of any AOIs."""
    maps = {stimulus: RegionMap(found) for stimulus, found in regions.items()}
    placed = []
    for trial in trials:
        known = maps.get(stimulus_key(trial.stimulus))
        fixations = known.placed(trial.looks) if known else [with_aoi(fixation, None) for fixation in trial.looks]
        placed.append(replace(trial, looks=fixations))
    return placed


def _regions_of(
    stimulus: str, points: Floats, n_regions: int | None, seed: int | None
) -> tuple[list[Region], dict[int, float]]:
    points = np.random.default_rng(seed).permutation(points)[:_MOST_POINTS]
    most = len(points) // _POINTS_PER_REGION
    # No region gets narrower than a fiftieth of the cloud, whatever the unit.
    least_variance = points.var(axis=0).mean() / 50**2 or 1.0
    mixtures, curve = {}, {}
    for size in [min(n_regions, most)] if n_regions else [size for size in SIZES if size <= most]:
        mixtures[size] = GaussianMixture(size, reg_covar=least_variance, tol=3e-3, random_state=seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # BIC judges the fit as it stands
            curve[size] = float(mixtures[size].fit(points).bic(points))
        if len(curve) - np.argmin(list(curve.values())) > _PATIENCE:
            break
    best = mixtures[min(curve, key=curve.__getitem__)]
    regions = []
    for number, index in enumerate(np.argsort(-best.weights_), 1):
        (x, y), ((xx, xy), (_, yy)) = best.means_[index].tolist(), best.covariances_[index].tolist()
        regions.append(Region(f"{stimulus}_region{number}".lstrip("_"), x, y, xx, xy, yy))
    return regions, curve
