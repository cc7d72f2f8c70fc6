import pickle

import numpy as np
import pytest
from scipy.stats import ttest_ind
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from streamgaze.errors import TrainingError
from streamgaze.training.expertise.classifiers import KnnClassifier, LogisticClassifier, SvmClassifier
from streamgaze.training.expertise.selection import separations


def matrix(n_labels=2, seed=0):
    """Each label but the first is raised in a column of its own."""
    y = np.arange(60) % n_labels
    return np.random.default_rng(seed).normal(size=(60, 5)) + 3 * (np.arange(5) == y[:, None]) * (y[:, None] > 0), y


@pytest.mark.parametrize("n_labels", [2, 3])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "sigmoid"])
def test_an_exported_svm_gives_scikit_learns_decision_values(kernel, n_labels):
    (X, y), (new, _) = matrix(n_labels), matrix(n_labels, seed=1)
    exported = SvmClassifier(kernel).learn(X, y, np.arange(60)).evidence(new)
    assert exported[:, 1] == pytest.approx(SVC(kernel=kernel).fit(X, y == 1).decision_function(new), abs=0.02)


def test_exported_neighbours_vote_as_scikit_learns_do():
    (X, y), (new, _) = matrix(3), matrix(3, seed=1)
    exported = KnnClassifier(5).learn(X, y, np.arange(60)).evidence(new)
    assert exported == pytest.approx(KNeighborsClassifier(5).fit(X, y).predict_proba(new))


def test_the_t_statistic_counts_participants_and_not_their_trials():
    X, y = matrix()
    expected = ttest_ind(X[y == 0], X[y == 1]).statistic ** 2
    assert separations(np.tile(X, (3, 1)), np.tile(y, 3), np.tile(np.arange(60), 3)) == pytest.approx(expected)


def test_forward_selection_passes_over_a_copy_that_the_t_statistic_takes():
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    shared = rng.normal(size=120)
    X = np.c_[y + shared, y + shared, shared + rng.normal(0, 0.1, 120), rng.normal(size=120)]
    chosen = {how: SvmClassifier(selection=how, n_features=2).learn(X, y, np.arange(120)) for how in ("t", "forward")}
    assert (chosen["t"].columns, chosen["forward"].columns) == ([0, 1], [0, 2])


@pytest.mark.parametrize("n_labels", [2, 3])
@pytest.mark.parametrize("kind", [LogisticClassifier, SvmClassifier, KnnClassifier])
def test_a_classifier_learns_a_matrix_with_gaps_in_any_units(kind, n_labels):
    (X, y), (new, _) = matrix(n_labels), matrix(n_labels, seed=1)
    X[::7, 4], units, names = np.nan, [1, 1e-3, 1, 1e4, 1], np.array(["low", "high", "mid"])
    fitted = pickle.loads(pickle.dumps(kind().fit(X * units, names[y])))
    assert fitted.score(new * units, names[y]) > 0.8
    assert fitted.predict_proba(new * units).sum(axis=1) == pytest.approx(1)


def test_a_classifier_works_in_a_grid_search():
    assert (
        GridSearchCV(SvmClassifier(), {"n_features": [1, 5]}, scoring="roc_auc", cv=3).fit(*matrix()).best_score_ > 0.9
    )


def test_naming_the_participants_keeps_their_quirks_from_passing_for_a_signal():
    rng, people = np.random.default_rng(1), np.arange(200) // 10
    X, y = rng.normal(size=(20, 30))[people] + rng.normal(0, 0.1, (200, 30)), people % 2
    assert LogisticClassifier().fit(X, y).predict_proba(X).max(axis=1).mean() > 0.95
    assert LogisticClassifier().fit(X, y, people).predict_proba(X).max(axis=1).mean() < 0.8


@pytest.mark.parametrize(
    ("classifier", "rows", "message"),
    [
        (SvmClassifier(kernel="poly"), 60, "kernel is one of linear, rbf, sigmoid"),
        (KnnClassifier(selection="best"), 60, "selection is one of t, forward"),
        (LogisticClassifier(), 3, "at least 2 participants with data, but 1 has 1"),
    ],
)
def test_a_wrong_setting_or_too_little_data_is_explained(classifier, rows, message):
    with pytest.raises(TrainingError, match=message):
        classifier.fit(*(part[:rows] for part in matrix()))
