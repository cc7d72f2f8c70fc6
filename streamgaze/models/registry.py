"""Every method that a model can have. Nothing is imported until it is needed, so the command line can list them.

To add one, write a model file in `models/`, a training file of the same name in `training/`, and a line here.
"""

from pkgutil import resolve_name
from typing import Any, NamedTuple


class Method(NamedTuple):
    """`model` and `estimator` name classes, as `module:Class`."""

    kind: str
    model: str
    estimator: str

    def model_class(self) -> Any:
        return resolve_name(f"streamgaze.models.{self.model}")

    def estimator_class(self) -> Any:
        return resolve_name(f"streamgaze.training.{self.estimator}")


#: By the name that `--method` takes and that the model's file holds. The first of each kind is its default.
REGISTRY = {
    "markov": Method("strategy", "strategy:MarkovModel", "strategy:MarkovStrategies"),
    "kmeans": Method("strategy", "kmeans:KMeansModel", "strategy.kmeans:KMeansStrategies"),
    "stacked": Method("strategy", "stacked:StackedModel", "strategy.known:KnownStrategies"),
    "logistic": Method("expertise", "logistic:LogisticModel", "expertise.logistic:LogisticEstimator"),
    "svm": Method("expertise", "region_use:SvmModel", "expertise.region_use:SvmEstimator"),
    "knn": Method("expertise", "region_use:KnnModel", "expertise.region_use:KnnEstimator"),
    "scanpath": Method("expertise", "scanpath:ScanpathModel", "expertise.scanpath:ScanpathEstimator"),
    "distance": Method("expertise", "distance:DistanceModel", "expertise.distance:DistanceEstimator"),
    "skill": Method("skill", "skill:SkillModel", "skill:SkillEstimator"),
    "reference": Method("reference", "reference:ReferenceModel", "reference:ExpertReference"),
    "patterns": Method("patterns", "patterns:PatternsModel", "comparison:GroupComparison"),
    "learners": Method("learners", "learners:LearnersModel", "learners:LearnerProfiles"),
}


def methods_of(kind: str) -> list[str]:
    return [name for name, method in REGISTRY.items() if method.kind == kind]
