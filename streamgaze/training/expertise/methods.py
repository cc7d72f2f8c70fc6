"""The expertise methods, by the name that `--method` takes."""

from streamgaze.training.expertise.estimator import ExpertiseEstimator
from streamgaze.training.expertise.references import DistanceEstimator, ScanpathEstimator

METHODS: dict[str, type[ExpertiseEstimator]] = {
    "scanpath": ScanpathEstimator,
    "distance": DistanceEstimator,
}
