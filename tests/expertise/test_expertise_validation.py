from itertools import cycle
from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from scipy.special import softmax
from sklearn.metrics import roc_auc_score
from support.cohorts import cohort, scored

from streamgaze._util import parallel
from streamgaze.errors import TrainingError
from streamgaze.training.calibration_bins import calibration_bins
from streamgaze.training.expertise.calibration import error_correlation, fit_scale
from streamgaze.training.expertise.estimator import AT_THE_END
from streamgaze.training.expertise.labels import labelled
from streamgaze.training.expertise.logistic import LogisticEstimator
from streamgaze.training.expertise.metrics import (
    auc_interval,
    auc_of,
    chance_aucs,
    is_overconfident,
    metrics,
)
from streamgaze.training.expertise.region_use import KnnEstimator, SvmEstimator
from streamgaze.training.expertise.repeats import Folding, Judge, Ranking, hold_out
from streamgaze.training.expertise.validation import train, train_best
from streamgaze.training.folds import balanced_weights, participant_folds
from streamgaze.training.significance import LEAST_AUC


def both(second):
    return np.c_[1 - np.array(second), second]


@given(st.lists(st.integers(2, 9), min_size=2, max_size=3), st.integers(2, 30))
def test_each_participant_is_tested_once_and_every_group_is_always_learnt(sizes, n_folds):
    people = np.arange(sum(sizes)).repeat(2)
    y = np.repeat(np.arange(len(sizes)), sizes)[people]
    folds = participant_folds(y, people, n_folds, 0)
    assert len(folds) == min(n_folds, sum(sizes))
    assert sorted(row for _, test in folds for row in test) == list(range(len(y)))
    assert all(not set(people[known]) & set(people[test]) and set(y[known]) == set(y) for known, test in folds)


def test_groups_weigh_the_same_and_so_do_the_participants_within_them():
    weights = balanced_weights(np.array([0, 0, 0, 1]), np.array([0, 0, 1, 2]))
    assert weights == pytest.approx([0.375, 0.375, 0.75, 1.5])


def test_figures_have_their_worked_values():
    found = metrics(both([0.02, 0.6, 0.5, 0.96])[None], np.array([0, 0, 1, 1]), np.arange(4), np.ones((1, 4), bool))
    assert (found.auc, found.accuracy, found.decided, found.right_when_decided) == (0.75, 0.625, 0.5, 1)
    assert found.brier == pytest.approx((0.02**2 + 0.6**2 + 0.5**2 + 0.04**2) / 4)
    bins = calibration_bins(both([0.75] * 4).ravel(), np.eye(2)[[1, 1, 0, 0]].ravel(), [0.5], 1 / 8)
    assert bins == [(0.25, 0.5, 0.5), (0.75, 0.5, 0.5)]


@pytest.mark.parametrize(("n_people", "n_wrong", "expected"), [(5, 1, False), (40, 3, False), (40, 8, True)])
def test_sure_labels_that_are_wrong_for_many_people_are_overconfident(n_people, n_wrong, expected):
    people = np.arange(n_people).repeat(10)
    y = people % 2
    found = metrics(both(np.where((people < n_wrong) == y, 0.01, 0.99))[None], y, people, np.ones((1, len(y)), bool))
    assert (found.participants_decided, is_overconfident(found)) == (n_people, expected)


def test_the_auc_of_three_groups_with_ties_and_weights_is_scikit_learns():
    rng, y = np.random.default_rng(0), np.arange(30) % 3
    scores, weights = softmax(rng.integers(2, size=(30, 3)), axis=1), rng.uniform(1, 2, 30)
    assert auc_of(scores)(y, weights) == pytest.approx(
        roc_auc_score(y, scores, multi_class="ovr", sample_weight=weights)
    )


def test_chance_has_twice_the_variance_of_the_mann_whitney_statistic():
    chance = chance_aucs(both(np.linspace(0, 1, 20)), np.arange(20) % 2)
    assert chance.var() == pytest.approx(2 * 21 / (12 * 10 * 10), rel=0.1)


def test_repeating_trials_does_not_narrow_the_interval_and_a_perfect_result_has_a_width():
    y, people = np.arange(20) % 2, np.arange(20)
    scores = both(np.random.default_rng(0).uniform(0, 0.7, 20) + 0.3 * y)
    repeated = auc_interval(scores.repeat(5, axis=0), y.repeat(5), people.repeat(5))
    assert repeated == pytest.approx(auc_interval(scores, y, people))
    assert auc_interval(both(y), y, people) == pytest.approx((0.85, 1))


def test_calibration_recovers_the_log_odds_of_two_gaussians():
    y = np.arange(4000) % 2
    evidence = np.c_[np.zeros(4000), np.random.default_rng(0).normal(y, 1)]  # the log odds are x - 0.5
    scale, offsets, _ = fit_scale(100 * evidence, y, np.arange(4000))
    assert (100 * scale, *np.diff(offsets)) == pytest.approx((1, -0.5), abs=0.08)


def test_a_few_separable_people_give_no_certainty_however_many_their_trials():
    people = np.arange(600) // 100
    scale, offsets, _ = fit_scale(np.eye(2)[people % 2], people % 2, people)
    assert softmax(scale * np.eye(2)[0] + offsets)[0] == pytest.approx(4 / 5, abs=0.01)


def test_the_correlation_of_a_persons_errors_is_their_share_of_the_variance():
    rng, people = np.random.default_rng(0), np.arange(3000) // 6
    errors = rng.normal(0, 1, 500)[people] + rng.normal(0, 3**0.5, 3000) + 9 * (people % 2)
    assert error_correlation(np.c_[-errors, errors], people % 2, people) == pytest.approx(0.25, abs=0.04)


def test_a_real_difference_is_reliable_and_grows_clearer_with_time():
    validation = train(LogisticEstimator(), *cohort(10, effect=0.6)).model.validation
    (_, first), *_, (_, last) = validation.by_seen
    assert validation.reliable
    assert (validation.participants, validation.n_trials) == ({"expert": 10, "novice": 10}, 40)
    assert validation.p_value < 0.01
    assert last.brier < 0.1 < first.brier
    assert validation.calibration_error < 0.15


def test_people_who_differ_only_as_individuals_are_not_reliable():
    validation = train(LogisticEstimator(), *cohort(8, trials=8, effect=0)).model.validation
    assert not validation.reliable
    assert validation.participant_auc_interval[0] < 0.5
    assert validation.trial.decided == 0


def test_nothing_is_fitted_on_the_participants_under_test():
    class Watched(LogisticEstimator):
        tested: ClassVar = []

        def fit(self, X, y):
            self.known_ = {trial.participant for trial in X}
            return super().fit(X, y)

        def follow(self, X, cuts):
            self.tested.extend(trial.participant in self.known_ for trial in X)
            return super().follow(X, cuts)

    with parallel_config("sequential"):
        assert train(Watched(), *cohort(4), n_folds=99).model.validation.n_folds == 8
    assert Watched.tested == [False] * 16


def test_the_quick_repeats_give_what_the_live_scorer_gives():
    trials, y = cohort(6, effect=0.3)
    is_tested = np.array([trial.participant[-1] in "01" for trial in trials])
    fold = known, test = np.flatnonzero(~is_tested), np.flatnonzero(is_tested)
    followed = (
        LogisticEstimator().fit([trials[n] for n in known], y[known]).follow([trials[n] for n in test], AT_THE_END)
    )
    ended, pooled = LogisticEstimator().fit(trials, y).retest(y, fold, np.ones(len(test), bool), 0)
    # They differ only in the typical saccade, which is measured without the labels.
    assert ended == pytest.approx(followed.scores[:, 0], abs=0.01)
    assert pooled == pytest.approx(followed.pooled, abs=0.01)


@pytest.mark.parametrize(
    ("margin", "n_repeats", "settled"), [(0.3, 10, True), (-0.3, 10, True), (0.2, 20, True), (0.001, 320, False)]
)
def test_folds_are_dealt_again_until_a_verdict_is_three_standard_errors_from_the_bar(margin, n_repeats, settled):
    wavering = cycle([0.6, 0.8])
    ranking = Ranking(0.9, LEAST_AUC + margin, 1.0, np.array([0.5]))
    judge = Judge(lambda *_: ranking, lambda *_: next(wavering))
    _, held_out = hold_out(LogisticEstimator(), *cohort(4, 1), judge, Folding(n_folds=2))
    assert (len(held_out.trials), held_out.settled) == (n_repeats, settled)


def test_workers_give_the_same_scores_in_the_same_order(monkeypatch):
    def scores():
        return train(LogisticEstimator(), *cohort(4, 1), n_folds=3, repeats=3).held_out.trials

    here = scores()
    monkeypatch.setattr(parallel, "_WORTH_WORKERS_S", -1)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    assert scores() == pytest.approx(here)
    assert parallel.in_parallel(pow, [], "Nothing") == []


def test_many_aois_that_say_nothing_do_not_drown_the_durations():
    def among_idle_aois(people, seed):
        trials, y = cohort(people, 1, effect=0.0, looks=60, seed=seed)
        rng = np.random.default_rng(seed)
        for trial, label in zip(trials, y, strict=True):
            for fixation in trial.looks:
                fixation.aoi = fixation.role = f"word{rng.integers(12)}"
                fixation.duration_s *= 0.87 if label == "expert" else 1
        return trials, y

    new, y = among_idle_aois(50, seed=1)
    by_duration = roc_auc_score(y, [np.mean([np.log(k.duration_s) for k in trial.looks]) for trial in new])
    ours = roc_auc_score(y, LogisticEstimator().fit(*among_idle_aois(12, seed=0)).predict_proba(new)[:, 1])
    assert ours > by_duration - 0.08


def test_the_length_of_a_trial_counts_once_it_has_ended_unless_that_is_turned_off():
    (short, first), (long, second) = (
        cohort(8, 1, 0.0, (group,), looks, seed=looks) for group, looks in (("expert", 20), ("novice", 30))
    )
    trial = cohort(1, 1, 0.0, ("novice",), 30, seed=7)[0][0]
    models = (LogisticEstimator(length=on).fit(short + long, [*first, *second]).model_ for on in (True, False))
    features = [
        {reason.feature for reason in scored(model, trial, ended).reasons()}
        for model in models
        for ended in (True, False)
    ]
    assert ["number of fixations (high)" in own for own in features] == [True, False, False, False]


def test_the_exact_test_trains_again_on_each_shuffle():
    trained = train(KnnEstimator(), *cohort(8, trials=1, looks=30, timed=False, effect=3), n_folds=2, n_permutations=19)
    assert len(trained.held_out.ranking.chance) == 19
    assert trained.model.validation.p_value == 1 / 20


def test_the_best_of_several_methods_pays_for_the_choice():
    methods = {"knn": KnnEstimator(), "logistic": LogisticEstimator(), "svm": SvmEstimator(regions="learn")}
    data = cohort(8, effect=0.4, timed=False)
    best = train_best(methods, *data, n_folds=3, repeats=2)
    (name, first), (_, second) = best.ranking.items()
    alone = train(methods[name], *data, n_folds=3, repeats=2).model.validation
    assert list(best.skipped) == ["svm"]
    assert alone.trial == first.trial
    assert first.trial.auc >= second.trial.auc
    assert best.model.validation.p_value == pytest.approx(2 * alone.p_value)


def test_too_few_people_or_two_labels_for_one_are_refused():
    with pytest.raises(TrainingError, match="at least 4 participants with data, but expert has 3, novice has 3"):
        train(LogisticEstimator(), *cohort(3))
    trials, y = cohort(4)
    y[0] = "novice"
    with pytest.raises(TrainingError, match="expert0 has two labels"):
        train(LogisticEstimator(), trials, y)


def test_participants_without_a_label_or_a_recording_are_named():
    trials, _ = cohort(1)
    kept, y, notes = labelled(trials, {"expert0": "x", "absent": "y"})
    assert (kept, y) == (trials[:2], ["x", "x"])
    assert [note.split(": ")[1] for note in notes] == ["novice0.", "absent."]
    with pytest.raises(TrainingError, match="recordings have expert0, novice0, and the labels name p1"):
        labelled(trials, {"p1": "x"})
    with pytest.raises(TrainingError, match="have 'novice0', but the labels have 'Novice0'"):
        labelled(trials, {"expert0": "x", "Novice0": "y"})
