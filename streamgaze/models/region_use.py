"""The `svm` and `knn` methods, live: a classifier over the use of each region (Kołodziej et al., 2018)."""

from typing import Any

from msgspec import Struct

from streamgaze.features.region_use import RegionPlan, RegionUse
from streamgaze.models.calibrated import Evidence
from streamgaze.models.classifiers import Neighbours, Svm
from streamgaze.models.expertise import ExpertiseModel
from streamgaze.models.linear import strongest_parts
from streamgaze.record.stimuli import for_stimulus


class Panel(Struct):
    plan: RegionPlan
    classifier: Svm | Neighbours

    def __post_init__(self) -> None:
        if max(self.classifier.columns) >= len(self.plan.names):
            raise ValueError("a classifier reads a feature that its regions lack")


class RegionUseModel(ExpertiseModel, kw_only=True):
    """Learnt regions give each stimulus a panel of its own. With AOIs, the one under "" serves all stimuli."""

    panels: dict[str, Panel]

    def evidence(self, stimulus: str | None, earlier: Any = None) -> Evidence:
        panel = for_stimulus(self.panels, stimulus if self.regions else None)
        return _Classified(panel, len(self.labels), earlier) if panel else _Unknown(len(self.labels), earlier)

    def check_stimulus(self) -> str | None:
        return next(iter(self.panels), None)


class SvmModel(RegionUseModel, tag="svm", kw_only=True):
    pass


class KnnModel(RegionUseModel, tag="knn", kw_only=True):
    pass


class _Classified(RegionUse, Evidence):
    def __init__(self, panel: Panel, n_labels: int, earlier: Any) -> None:
        super().__init__(panel.plan, earlier)
        self._classifier, self._n_labels = panel.classifier, n_labels

    def values(self) -> list[float]:
        return self._classifier.evidence(self.vector()[None])[0].tolist() if self.n_inside else [0.0] * self._n_labels

    def parts(self) -> dict[str, list[float]]:
        names = [self._plan.names[column] for column in self._classifier.columns]
        return strongest_parts(names, *self._classifier.parts(self.vector())) if self.n_inside else {}

    def missing_evidence(self) -> str | None:
        return None if self.n_inside else "no fixation has been in one of the model's AOIs"


class _Unknown(Evidence):
    def __init__(self, n_labels: int, earlier: Any) -> None:
        self._n_labels, self._earlier = n_labels, earlier

    def add(self, fixation: Any) -> None:
        pass

    def values(self) -> list[float]:
        return [0.0] * self._n_labels

    def missing_evidence(self) -> str:
        return "the model has not seen every group view this stimulus"

    def carried(self) -> Any:
        return self._earlier
