import math

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from support.strategy_trials import looks_at, scorer_after, walk, walkers, worked_model

from streamgaze.data import TrialData, TrialInfo
from streamgaze.errors import TrainingError
from streamgaze.models.file import model_to_json
from streamgaze.settings.aois import AoiSettings
from streamgaze.settings.study import StudySettings
from streamgaze.study import Study
from streamgaze.training.strategy import MarkovStrategies, clusters, validation
from streamgaze.training.strategy.calibration import EarlyScores, patience
from streamgaze.training.strategy.kmeans import KMeansStrategies
from streamgaze.training.strategy.profiles import mean_of, trial_table
from streamgaze.training.strategy.transition_counts import TransitionCounts

METHODS = pytest.mark.parametrize("method", [MarkovStrategies, KMeansStrategies])
STRIDES = [1] * 12 + [3] * 8


def trials(*sequences):
    return [TrialData(TrialInfo(f"p{n}", "1", None), looks_at(roles)) for n, roles in enumerate(sequences)]


def test_a_transition_matrix_is_row_normalised_with_or_without_repeats():
    # The steps are: start to a, then a a, a b, b a.
    assert TransitionCounts.of(trials("aa.bab")).matrices().toarray() == pytest.approx(np.array([[0, 1 / 3, 2 / 3, 1]]))
    assert TransitionCounts.of(trials("aa.bab"), repeats=False).table.toarray().tolist() == [[1, 2, 1]]


def test_a_chain_is_smoothed_by_three_steps_a_row():
    chain = TransitionCounts.of(trials("aabab")).chains(np.ones((1, 1)))[:, 0]
    assert chain == pytest.approx([2.5 / 4, 2.5 / 6, 3.5 / 6, 2.5 / 4])


def test_bic_has_a_worked_value():
    likelihood = (3.5 / 5) ** 2 * (2.5 / 5) ** 2  # twice start to a, then a to a and a to b: one free parameter
    assert clusters.bic(TransitionCounts.of(trials("aa", "ab")), np.ones((2, 1))) == pytest.approx(
        math.log(2 / likelihood**2)
    )


def test_the_validation_figures_have_worked_values():
    first, second = np.array([0, 0, 1, 1]), np.array([0, 0, 1, 0])
    assert validation.kappas(first, second, np.arange(4)).mean() == pytest.approx(0.5)
    assert validation.explained(first, list("xxyy")) == 1
    assert validation.explained(first, list("xyxy")) == 0
    random = np.random.default_rng(0)
    assert validation.sign_flip_p(np.ones((1, 4)), 0, random) == pytest.approx(1 / 16, abs=0.015)
    assert validation.sign_flip_p(np.array([[1, 1, 1, 1], [1, 1, -1, -1]]), 0, random) == pytest.approx(1 / 8, abs=0.02)


def test_overconfident_evidence_is_scaled_down():
    # Odds of 81 to 1 that are right 9 times in 10 count half.
    values = np.log([[81, 1]] * 10 + [[1, 81]] * 10)
    ended_in = np.array([0] * 9 + [1] * 10 + [0])
    assert EarlyScores(values, np.ones(20), ended_in).scale(most=1.0)[0] == pytest.approx(0.5, abs=1e-3)


def test_passing_lapses_make_the_change_filter_stricter_and_real_changes_do_not():
    def fitted(roles):
        return patience([(worked_model(), trial) for trial in trials(*[roles] * 60)], 0.02)[0]

    lapse = "a" * 10 + "bababa" + "a" * 20
    assert fitted("a" * 10 + "ba" * 10) == fitted("a" * 30) < fitted(lapse)
    assert scorer_after(worked_model(), lapse[:16]).now.label == 1
    assert scorer_after(worked_model(patience=[fitted(lapse)] * 2), lapse[:16]).now.label == 0


@METHODS
@pytest.mark.parametrize("strides", [STRIDES, [1] * 10 + [2] * 8 + [3] * 6], ids=["two", "three"])
def test_planted_strategies_are_found_and_counted(method, strides):
    fitted = method(max_clusters=4).fit(walkers(strides))
    assert fitted.labels_.tolist() == np.unique(np.repeat(strides, 2), return_inverse=True)[1].tolist()
    found = fitted.model_.validation
    assert found.reliable and found.gain_bits.low > 0 and found.p_value < 0.01 and found.first_decision_holds > 0.9
    assert adjusted_rand_score(fitted.predict(walkers(strides, seed=1)), fitted.labels_) == 1


@METHODS
def test_one_strategy_is_an_answer_and_forced_clusters_are_unreliable(method):
    alike = walkers([1] * 20)
    assert method(max_clusters=3).fit(alike).n_clusters_ == 1
    assert not any(method(n, max_clusters=1).fit(alike).model_.validation.reliable for n in (1, 2, 3))


def test_people_are_not_sorted_by_how_often_they_refixate():
    trials = walkers(STRIDES)
    for trial in trials[::2]:
        trial.looks = [fixation for fixation in trial.looks for _ in range(4)]
    assert MarkovStrategies(2, max_clusters=1).fit(trials).labels_.tolist() == [0] * 24 + [1] * 16


def test_clusters_that_are_the_stimuli_or_rest_on_few_people_are_unreliable():
    trials = walkers(STRIDES)
    for n, trial in enumerate(trials):
        trial.info.stimulus = "first" if n < 24 else "second"
    for given, reason in [(trials, "stimuli apart"), (walkers([1, 3], trials=10), "5 participants")]:
        found = MarkovStrategies(2, max_clusters=1).fit(given).model_.validation
        assert not found.reliable and reason in found.summary


def test_a_spliced_change_is_found_within_a_few_fixations():
    model, random = MarkovStrategies(2, max_clusters=1).fit(walkers(STRIDES)).model_, np.random.default_rng(5)
    splices = [walk(random, 1) + walk(random, 3, length=10) for _ in range(40)]
    assert np.mean([scorer_after(model, roles[:30]).now.label == 0 for roles in splices]) >= 0.95
    assert np.mean([scorer_after(model, roles).now.label == 1 for roles in splices]) > 0.5


@METHODS
def test_the_estimator_clones_and_repeats_itself(method):
    estimator = method(names=["ahead", "back"], max_clusters=1, repeats=False)
    viewings = [*walkers(STRIDES), *trials("", "a..")]
    assert estimator.fit_predict(viewings)[[0, 39, 40, 41]].tolist() == [0, 1, -1, -1]
    assert estimator.model_.labels == ["ahead", "back"]
    assert clone(estimator).fit(viewings).model_ == estimator.model_


@METHODS
@pytest.mark.parametrize("sequences", [["abab"] * 9, ["aaa", "bbb"] * 4, ["abc", "cba", "abab"] * 2])
def test_degenerate_trials_give_a_model_that_saves(method, sequences):
    assert '"reliable"' in model_to_json(method(2).fit(trials(*sequences)).model_)


@pytest.mark.parametrize(
    ("settings", "sequences", "message"),
    [
        ({}, [], "0 of the 0"),
        ({}, ["...."] * 9, "0 of the 9.*column named aoi"),
        ({"n_clusters": 4}, ["abab"] * 9, "needs 12 trials"),
        ({}, ["aaaa"] * 9, "two or more"),
        ({"n_clusters": 3, "names": ["x", "y"]}, ["abab"] * 9, "2 names for 3"),
        ({"names": ["x", "x"]}, ["abab"] * 9, "name of its own"),
    ],
)
def test_what_cannot_be_clustered_is_refused(settings, sequences, message):
    with pytest.raises(TrainingError, match=message):
        MarkovStrategies(**settings).fit(trials(*sequences))


@METHODS
def test_a_model_of_2000_aois_grows_with_the_steps_taken(method):
    words = [f"word{n}" for n in range(2000)]
    viewings = trials(*[words, words[::-1]] * 3)
    model = method(2, max_clusters=1, n_starts=2).fit(viewings).model_
    assert len(model.roles) == 2000 and len(model.transitions) == 4000 and len(model_to_json(model)) < 500_000


def test_readers_and_skimmers_are_told_apart_among_many_words():
    random = np.random.default_rng(0)
    strides = [[1, 1, 2, 0, -2]] * 12 + [[1, 2, 3, 3, 4]] * 8
    viewings = trials(*([f"word{n}" for n in np.cumsum(random.choice(own, 150))] for own in strides))
    assert MarkovStrategies(2, max_clusters=1).fit(viewings).labels_.tolist() == [0] * 12 + [1] * 8


def test_profiles_give_relative_distance_toggles_and_outcomes():
    viewings = trials("abab", "abab", "aabab", "cdcd", "cdcd", "cdcd")
    study = Study(StudySettings(aois=AoiSettings(groups={"left": ["a", "c", "d"], "right": ["b"]})))
    table = trial_table(KMeansStrategies(2).fit(viewings), viewings, study)
    # The first trial is 1/9 from its centre in two cells, and 1 from the other in four.
    assert table["relative_distance"][0] == pytest.approx(math.sqrt(2) / 9 / 2)
    assert table["toggles"].to_list() == [3, 3, 3, 0, 0, 0] and table["toggle_share"][2] == 3 / 4
    table = table.with_columns(correct=pl.Series([True, False, True, None, None, None]))
    assert mean_of(table, "correct").value == pytest.approx(2 / 3)
