"""The expertise methods, by the name that `--method` takes."""

from streamgaze.models.registry import REGISTRY, methods_of

METHODS = {name: REGISTRY[name].estimator_class() for name in methods_of("expertise")}
