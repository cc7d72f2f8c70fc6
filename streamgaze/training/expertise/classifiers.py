"""The three classifiers on a plain feature matrix. The methods that take trials are built on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted

from streamgaze.data import Floats, Ints
from streamgaze.errors import TrainingError
from streamgaze.features.trial import standardised
from streamgaze.models.classifiers import Classifier, Kernel, Neighbours, Svm
from streamgaze.training.expertise.calibration import fit_scale
from streamgaze.training.expertise.selection import by_t_statistic, forward
from streamgaze.training.folds import INNER_FOLDS, Fold, balanced_weights, check_groups, codes, participant_folds

Selection = Literal["t", "forward"]
_MOST_POINTS = 1500


class MatrixClassifier(ClassifierMixin, BaseEstimator):
    """Standardises the columns, weighs the groups equally, and calibrates. NaN counts as a typical value."""

    random_state: int | None

    def learn_and_hold_out(
        self, X: Floats, y: Ints, people: Ints, folds: list[Fold]
    ) -> tuple[Callable[[Floats], Floats], Floats]:
        """What gives new rows their evidence, and each row's evidence from a fit that left its participant out."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> "MatrixClassifier":
        """`groups` names each row's participant. Without it, each row is taken as a participant of its own."""
        X = _matrix(X)
        names = np.arange(len(X)) if groups is None else np.asarray(groups)
        if not np.shape(y) == names.shape == (len(X),):
            raise TrainingError(f"y and groups need one value for each of the {len(X)} rows.")
        self.classes_, y = np.unique(y, return_inverse=True)
        self.n_features_in_, people = X.shape[1], codes(names)
        check_groups([str(name) for name in names], y, [str(label) for label in self.classes_], least=2)
        weights = balanced_weights(y, people)
        self.centres_ = weighted_mean(X, weights)
        self.scales_ = usable_scales(weighted_mean((X - self.centres_) ** 2, weights))
        folds = participant_folds(y, people, INNER_FOLDS, self.random_state)
        self.evidence_, held_out = self.learn_and_hold_out(
            standardised(X, self.centres_, self.scales_), y, people, folds
        )
        self.scale_, self.offsets_, _ = fit_scale(held_out, y, people)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each row's probability of each label, under equal priors."""
        check_is_fitted(self)
        X = _matrix(X)
        if X.shape[1] != self.n_features_in_:
            raise TrainingError(f"X has {X.shape[1]} features, but the classifier was fitted on {self.n_features_in_}.")
        evidence = self.evidence_(standardised(X, self.centres_, self.scales_))
        return softmax(self.scale_ * evidence + self.offsets_, axis=1)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


@dataclass(eq=False, repr=False)
class LogisticClassifier(MatrixClassifier):
    """Ridge logistic regression, averaged over the strengths `Cs` by how well each does on held-out participants."""

    Cs: Sequence[float] = (0.01, 0.1, 1.0)
    random_state: int | None = 0

    def learn_and_hold_out(
        self, X: Floats, y: Ints, people: Ints, folds: list[Fold]
    ) -> tuple[Callable[[Floats], Floats], Floats]:
        priors: list[Floats] = [np.full(X.shape[1], np.sqrt(C)) for C in self.Cs]
        self.coef_, held_out = averaged_logistic(X, y, people, balanced_weights(y, people), folds, priors)
        return self._evidence, held_out

    def _evidence(self, X: Floats) -> Floats:
        return X @ self.coef_.T


class SelectingClassifier(MatrixClassifier):
    """A classifier on the `n_features` best columns, by the t-statistic or by sequential forward selection."""

    selection: Selection
    n_features: int

    def _on_points(self, points: Floats, y: Ints, weights: Floats, **selected: Any) -> Classifier:
        raise NotImplementedError

    def learn(self, X: Floats, y: Ints, people: Ints) -> Any:
        """The classifier as plain arrays. `y` must hold every label."""
        check_choice("selection", self.selection, Selection)
        if self.n_features < 1:
            raise TrainingError(f"n_features is 1 or more, not {self.n_features}.")
        ranked = by_t_statistic(X, y, people)

        def on(columns: list[int], rows: Ints) -> Classifier:
            points, weights = X[rows[:, None], columns], balanced_weights(y[rows], people[rows])
            typical = weighted_mean(points, weights).tolist()
            return self._on_points(points, y[rows], weights / weights.mean(), columns=columns, typical=typical)

        # Every participant has a row before any has two, so thinning loses no group.
        shuffled = np.random.default_rng(self.random_state).permutation(len(X))
        first = np.zeros(len(X), dtype=bool)
        first[np.unique(people[shuffled], return_index=True)[1]] = True
        rows = np.r_[shuffled[first], shuffled[~first]]
        if self.selection == "forward":
            ranked = forward(on, X, y, people, rows, ranked, self.n_features)
        return on(ranked[: self.n_features], rows[: max(_MOST_POINTS, first.sum())])

    def learn_and_hold_out(
        self, X: Floats, y: Ints, people: Ints, folds: list[Fold]
    ) -> tuple[Callable[[Floats], Floats], Floats]:
        self.classifier_ = self.learn(X, y, people)
        return self.classifier_.evidence, self.hold_out(X, y, people, folds)

    def hold_out(self, X: Floats, y: Ints, people: Ints, folds: list[Fold]) -> Floats:
        """Rows get no evidence from a fold that would have to learn without one of the groups."""
        held_out = np.zeros((len(X), y.max() + 1))
        for train, test in folds:
            if len(test) and len(set(y[train])) == held_out.shape[1]:
                held_out[test] = self.learn(X[train], y[train], people[train]).evidence(X[test])
        return held_out


@dataclass(eq=False, repr=False)
class SvmClassifier(SelectingClassifier):
    kernel: Kernel = "linear"
    C: float = 1.0
    selection: Selection = "t"
    n_features: int = 10
    random_state: int | None = 0

    def _on_points(self, points: Floats, y: Ints, weights: Floats, **selected: Any) -> Svm:
        check_choice("kernel", self.kernel, Kernel)
        n_labels, gamma = int(y.max()) + 1, float(1 / (points.shape[1] * points.var() or 1))
        duals, intercepts = np.zeros((len(points), n_labels)), np.zeros(n_labels)
        for label in range(n_labels == 2, n_labels):  # two labels need one machine
            machine = SVC(kernel=self.kernel, C=self.C, gamma=gamma).fit(points, y == label, weights)
            duals[machine.support_, label], intercepts[label] = machine.dual_coef_[0], machine.intercept_[0]
        support = duals.any(axis=1)
        arrays = {"points": points[support].tolist(), "weights": duals[support].tolist()}
        return Svm(kernel=self.kernel, gamma=gamma, intercepts=intercepts.tolist(), **arrays, **selected)


@dataclass(eq=False, repr=False)
class KnnClassifier(SelectingClassifier):
    n_neighbors: int = 3
    selection: Selection = "t"
    n_features: int = 10
    random_state: int | None = 0

    def _on_points(self, points: Floats, y: Ints, weights: Floats, **selected: Any) -> Neighbours:
        if self.n_neighbors < 1:
            raise TrainingError(f"n_neighbors is 1 or more, not {self.n_neighbors}.")
        votes = np.diag(len(y) / np.bincount(y))[y]
        return Neighbours(k=int(self.n_neighbors), points=points.tolist(), weights=votes.tolist(), **selected)


def averaged_logistic(
    X: Floats, y: Ints, people: Ints, weights: Floats, folds: list[Fold], priors: list[Floats]
) -> tuple[Floats, Floats]:
    """(n_labels, n_features) coefficients for centred columns, and each row's held-out evidence.

    A prior is each coefficient's standard deviation. The fits under the priors are averaged by their held-out
    likelihood: with few participants, picking the best one is mostly luck.
    """
    fits, losses = [], []
    for prior in priors:
        scaled, held_out = X * prior, np.zeros((len(X), y.max() + 1))
        for train, test in folds:
            held_out[test] = scaled[test] @ _ridge(scaled[train], y[train], weights[train]).T
        scale, _, loss = fit_scale(held_out, y, people)
        fits.append((scale * _ridge(scaled, y, weights) * prior, scale * held_out))
        losses.append(loss)
    shares = softmax(-np.array(losses))
    coefficients, held_out = (np.tensordot(shares, np.array(part), axes=1) for part in zip(*fits, strict=True))
    return coefficients, held_out


def weighted_mean(X: Floats, weights: Floats) -> Floats:
    """The weighted mean of each column, leaving out NaN. It is 0 for a column that has only NaN."""
    missing = np.isnan(X)
    return weights @ np.where(missing, 0, X) / np.maximum(weights @ ~missing, 1e-12)


def usable_scales(variances: Floats) -> Floats:
    return np.sqrt(np.where(variances > 1e-18, variances, 1))


def check_choice(name: str, value: object, choices: Any) -> None:
    if value not in get_args(choices):
        raise TrainingError(f"{name} is one of {', '.join(get_args(choices))}, not {value!r}.")


def _ridge(X: Floats, y: Ints, weights: Floats) -> Floats:
    coefficients = LogisticRegression(fit_intercept=False, tol=1e-4, max_iter=1000).fit(X, y, weights).coef_
    return np.r_[-coefficients, coefficients] / 2 if len(coefficients) == 1 else coefficients


def _matrix(X: ArrayLike) -> Floats:
    matrix = np.asarray(X, dtype=float)
    if matrix.ndim != 2 or not matrix.size or np.isinf(matrix).any():
        raise TrainingError("X needs a row for each trial and a column for each feature, with no infinite value.")
    return matrix
