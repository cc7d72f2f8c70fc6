"""The pipeline of Kołodziej et al. (2018): use of each region, normalisation, selection, and an SVM or k-NN.

Regions are the components of a Gaussian mixture, sized by BIC, and a fixation goes to the densest. The features are
taken as they are (Z0), or as z-scores over all training data (Z1), the participant's trials (Z2) or this trial (Z3).

To save time, we depart from Kołodziej et al. (2018) in that regions are learnt from at most 2,000 fixations of a
stimulus, and forward selection looks only among the 20 best features by t. With more than two groups, t becomes F, and
each group gets an SVM against the rest. The paper is silent on an empty region, whose duration here is the mean of the
trial's others, and on the SVM's settings: C = 1, gamma = 1 / (features × variance), and no offset in the sigmoid.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from msgspec.structs import replace

from streamgaze.data import Floats, Ints, TrialData
from streamgaze.errors import TrainingError
from streamgaze.features.region_use import Normalisation, RegionPlan, RegionUse, moments
from streamgaze.features.regions import stimulus_key
from streamgaze.models.classifiers import Kernel
from streamgaze.models.region_use import KnnModel, Panel, RegionUseModel, SvmModel
from streamgaze.training.expertise.classifiers import (
    KnnClassifier,
    SelectingClassifier,
    Selection,
    SvmClassifier,
    check_choice,
)
from streamgaze.training.expertise.estimator import ExpertiseEstimator, common_roles
from streamgaze.training.folds import Fold, codes, folds_of_rows
from streamgaze.training.prefixes import Prefixes

_LEAST_FIXATIONS = 10


class _RegionUseEstimator(ExpertiseEstimator):
    """With learnt regions each stimulus gets a classifier, as in the paper. With AOIs, stimuli pool by role."""

    _model: ClassVar[type[RegionUseModel]]
    normalisation: Normalisation

    def _classifier(self) -> SelectingClassifier:
        raise NotImplementedError

    def _learn_and_hold_out(self, trials: list[TrialData], y: Ints, folds: list[Fold]) -> tuple[RegionUseModel, Floats]:
        check_choice("normalisation", self.normalisation, Normalisation)
        people = codes([trial.participant for trial in trials])
        keys = np.array([stimulus_key(trial.stimulus) if self.regions_ else "" for trial in trials])
        plans = self._plans(trials, keys, y)
        uses, carried = defaultdict(list), dict[str, Floats]()
        for trial, key in zip(trials, keys.tolist(), strict=True):
            if plan := plans.get(key):
                earlier = carried.get(trial.participant)
                uses[key].append(RegionUse(plan, earlier))
                if plan.normalisation == "z2":
                    carried[trial.participant] = followed(trial, plan, earlier).carried()

        panels, held_out = {}, np.zeros((len(trials), len(self.cuts_.at), len(self.labels_)))
        for key, plan in plans.items():
            own, classifier = np.flatnonzero(keys == key), self._classifier()
            prefixes = Prefixes.of([trials[row] for row in own], self.cuts_, uses[key])
            X, owners = prefixes.rows, own[prefixes.trial]
            # Most regions are empty in a very short prefix, so it teaches only if its trial goes no further.
            taught = (prefixes.n_fixations >= _LEAST_FIXATIONS) | (np.diff(owners, append=-1) != 0)
            row_folds = [(train[taught[train]], test) for train, test in folds_of_rows(folds, owners)]
            held_out[own] = prefixes.by_cut(classifier.hold_out(X, y[owners], people[owners], row_folds))
            panels[key] = Panel(plan, classifier.learn(X[taught], y[owners][taught], people[owners][taught]))
        roles = sorted({role for plan in plans.values() for role in plan.roles})
        return self._model(labels=self.labels_, roles=roles, panels=panels), held_out

    def _plans(self, trials: list[TrialData], keys: np.ndarray, y: Ints) -> dict[str, RegionPlan]:
        """A plan of features for each key whose trials have AOIs and include every group."""
        plans, overall = {}, np.zeros((3, 2))
        for key in sorted(set(keys.tolist())):
            own = [trials[row] for row in np.flatnonzero(keys == key)]
            roles = common_roles(own)
            if roles and len(set(y[keys == key])) == len(self.labels_):
                plans[key] = RegionPlan(roles, self.cuts_.timed, "z0", [])
                if self.normalisation == "z1":
                    whole = [followed(trial, plans[key]).vector().reshape(2, -1) for trial in own]
                    overall += moments(np.concatenate(whole, axis=1))
        if not plans:
            raise TrainingError(
                "svm and knn need AOIs, or positions to learn regions from, on a stimulus that every group viewed."
            )
        return {
            key: replace(plan, normalisation=self.normalisation, overall=overall.tolist())
            for key, plan in plans.items()
        }


@dataclass(eq=False, repr=False)
class SvmEstimator(_RegionUseEstimator):
    _model = SvmModel

    kernel: Kernel = "linear"
    C: float = 1.0
    normalisation: Normalisation = "z1"
    selection: Selection = "t"
    n_features: int = 10

    def _classifier(self) -> SvmClassifier:
        return SvmClassifier(self.kernel, self.C, self.selection, self.n_features, self.random_state)


@dataclass(eq=False, repr=False)
class KnnEstimator(_RegionUseEstimator):
    _model = KnnModel

    n_neighbors: int = 3
    normalisation: Normalisation = "z1"
    selection: Selection = "t"
    n_features: int = 10

    def _classifier(self) -> KnnClassifier:
        return KnnClassifier(self.n_neighbors, self.selection, self.n_features, self.random_state)


def followed(trial: TrialData, plan: RegionPlan, earlier: Floats | None = None) -> RegionUse:
    """The features at the end of a trial."""
    use = RegionUse(plan, earlier)
    for fixation in trial.looks:
        use.add(fixation)
    return use
