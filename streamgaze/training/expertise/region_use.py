"""The pipeline of Kołodziej et al. (2018): use of each region, normalisation, selection, and an SVM or k-NN."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from msgspec.structs import replace

from streamgaze.errors import TrainingError
from streamgaze.features.region_use import Normalisation, RegionPlan, RegionUse, moments
from streamgaze.features.regions import stimulus_key
from streamgaze.looks import Viewing
from streamgaze.models.classifiers import Kernel
from streamgaze.models.region_use import KnnModel, Panel, RegionUseModel, SvmModel
from streamgaze.training.expertise.classifiers import (
    KnnClassifier,
    SelectingClassifier,
    Selection,
    SvmClassifier,
    check_choice,
)
from streamgaze.training.expertise.estimator import ExpertiseEstimator, Regions, common_roles
from streamgaze.training.expertise.folds import Floats, Fold, Ints, codes, folds_of_rows
from streamgaze.training.expertise.prefixes import Prefixes


class _RegionUseEstimator(ExpertiseEstimator):
    """With learnt regions each stimulus gets a classifier, as in the paper. With AOIs, stimuli pool by role."""

    _model: ClassVar[type[RegionUseModel]]
    normalisation: Normalisation

    def _classifier(self) -> SelectingClassifier:
        raise NotImplementedError

    def _learn_and_hold_out(self, viewings: list[Viewing], y: Ints, folds: list[Fold]) -> tuple[RegionUseModel, Floats]:
        check_choice("normalisation", self.normalisation, Normalisation)
        people = codes([viewing.participant for viewing in viewings])
        keys = np.array([stimulus_key(viewing.stimulus) if self.regions_ else "" for viewing in viewings])
        plans = self._plans(viewings, keys, y)
        kept = np.flatnonzero(np.isin(keys, list(plans)))
        uses = list(_uses([viewings[row] for row in kept], [plans[key] for key in keys[kept]]))
        panels, held_out = {}, np.zeros((len(viewings), len(self.cuts_.at), len(self.labels_)))
        for key, plan in plans.items():
            own = np.flatnonzero(keys == key)
            fresh = (use for use, row in zip(uses, kept, strict=True) if keys[row] == key)
            prefixes = Prefixes.of([viewings[row] for row in own], self.cuts_, fresh)
            rows, classifier = own[prefixes.viewing], self._classifier()
            row_folds = folds_of_rows(folds, rows)
            _, evidence = classifier.learn_and_hold_out(prefixes.rows, y[rows], people[rows], row_folds)
            panels[key], held_out[own] = Panel(plan, classifier.classifier_), prefixes.by_cut(evidence)
        roles = sorted({role for plan in plans.values() for role in plan.roles})
        return self._model(labels=self.labels_, roles=roles, panels=panels), held_out

    def _plans(self, viewings: list[Viewing], keys: np.ndarray, y: Ints) -> dict[str, RegionPlan]:
        """One for each key whose viewings have AOIs and hold every group."""
        plans, overall = {}, np.zeros((3, 2))
        for key in sorted(set(keys.tolist())):
            own = [viewings[row] for row in np.flatnonzero(keys == key)]
            roles = common_roles(own)
            if roles and len(set(y[keys == key])) == len(self.labels_):
                plans[key] = RegionPlan(roles, self.cuts_.timed, "z0", [])
                if self.normalisation == "z1":
                    whole = [use.vector().reshape(2, -1) for use in followed(own, plans[key])]
                    overall += moments(np.concatenate(whole, axis=1))
        if not plans:
            raise TrainingError(
                "svm and knn need AOIs, or positions to learn regions from, on a stimulus that every group viewed."
            )
        return {
            key: replace(plan, normalisation=self.normalisation, overall=overall.tolist())
            for key, plan in plans.items()
        }


class SvmEstimator(_RegionUseEstimator):
    _model = SvmModel

    def __init__(
        self,
        kernel: Kernel = "linear",
        C: float = 1.0,
        normalisation: Normalisation = "z1",
        selection: Selection = "t",
        n_features: int = 10,
        regions: Regions = "auto",
        random_state: int | None = 0,
    ) -> None:
        super().__init__(regions, random_state)
        self.kernel = kernel
        self.C = C
        self.normalisation = normalisation
        self.selection = selection
        self.n_features = n_features

    def _classifier(self) -> SvmClassifier:
        return SvmClassifier(self.kernel, self.C, self.selection, self.n_features, self.random_state)


class KnnEstimator(_RegionUseEstimator):
    _model = KnnModel

    def __init__(
        self,
        n_neighbors: int = 3,
        normalisation: Normalisation = "z1",
        selection: Selection = "t",
        n_features: int = 10,
        regions: Regions = "auto",
        random_state: int | None = 0,
    ) -> None:
        super().__init__(regions, random_state)
        self.n_neighbors = n_neighbors
        self.normalisation = normalisation
        self.selection = selection
        self.n_features = n_features

    def _classifier(self) -> KnnClassifier:
        return KnnClassifier(self.n_neighbors, self.selection, self.n_features, self.random_state)


def _uses(viewings: list[Viewing], plans: list[RegionPlan]) -> Iterator[RegionUse]:
    """For each viewing, features that have seen none of its looks, but know the participant's earlier trials."""
    carried: dict[str, Floats] = {}
    for viewing, plan in zip(viewings, plans, strict=True):
        earlier = carried.get(viewing.participant)
        yield RegionUse(plan, earlier)
        if plan.normalisation == "z2":
            carried[viewing.participant] = next(followed([viewing], plan, earlier)).carried()


def followed(viewings: list[Viewing], plan: RegionPlan, earlier: Floats | None = None) -> Iterator[RegionUse]:
    for viewing in viewings:
        use = RegionUse(plan, earlier)
        for look in viewing.looks:
            use.add(look)
        yield use
