"""The expertise methods, by the name that `--method` takes."""

from streamgaze.training.expertise.estimator import ExpertiseEstimator
from streamgaze.training.expertise.logistic import LogisticEstimator
from streamgaze.training.expertise.references import DistanceEstimator, ScanpathEstimator
from streamgaze.training.expertise.region_use import KnnEstimator, SvmEstimator

METHODS: dict[str, type[ExpertiseEstimator]] = {
    "logistic": LogisticEstimator,
    "svm": SvmEstimator,
    "knn": KnnEstimator,
    "scanpath": ScanpathEstimator,
    "distance": DistanceEstimator,
}
