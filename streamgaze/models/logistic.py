"""The default expertise method, live: a weighted sum of the trial's features for each group."""

from typing import Any

from streamgaze.features.trial import GENERAL
from streamgaze.models.calibrated import Evidence
from streamgaze.models.expertise import ExpertiseModel
from streamgaze.models.linear import Linear

_NOT_IN_FORMAT_1 = (
    "longest fixation",
    "flatness of saccades",
    "width of the area viewed",
    "number of fixations",
    "time taken",
)


class LogisticModel(ExpertiseModel, tag="logistic", kw_only=True):
    linear: Linear

    def __post_init__(self) -> None:
        ExpertiseModel.__post_init__(self)
        self.linear.check(len(self.labels))

    @classmethod
    def migrated(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Format 1 has one set of weights, for fewer features. The others get no weight, so its scores stay."""
        if "linear" in fields:
            return fields

        def padded(row: list[float], value: float = 0.0) -> list[float]:
            rest = iter(row)
            return [*(value if name in _NOT_IN_FORMAT_1 else next(rest, value) for name in GENERAL), *rest]

        running = {
            "centres": padded(fields.pop("centres")),
            "stimulus_centres": {name: padded(row) for name, row in dict(fields.pop("stimulus_centres")).items()},
            "scales": padded(fields.pop("scales"), 1.0),
            "weights": [padded(row) for row in fields.pop("weights")],
        }
        linear = {"vocabulary": fields.pop("vocabulary") | {"reads": "fixations"}, "positions": fields.pop("positions")}
        return fields | {"linear": linear | {"running": running, "ended": None}}

    @property
    def uses_positions(self) -> bool:
        return self.linear.positions

    def evidence(self, stimulus: str | None, earlier: Any = None) -> Evidence:
        return self.linear.evidence(stimulus)
