"""The expertise methods, by the name that `--method` takes."""

from streamgaze.training.expertise.estimator import ExpertiseEstimator

METHODS: dict[str, type[ExpertiseEstimator]] = {}
