"""Pooled scores follow a participant who changes, and use all trials of one who doesn't. The viewers are simulated."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata, ttest_ind
from support.cohorts import cohort

from streamgaze.analysis.pooling import pool_trial
from streamgaze.engine.scoring import Scoring
from streamgaze.features.changes import CRITICAL_T, LEAST_AFTER, LEAST_BEFORE, latest_change
from streamgaze.models.base import MOST_POOLED
from streamgaze.settings.decisions import Decisions
from streamgaze.training.expertise.logistic import LogisticEstimator


@pytest.fixture(scope="module")
def model():
    return LogisticEstimator().fit(*cohort(people=12, trials=4, effect=0.5)).model_


def trials_of(group, count, seed):
    return cohort(people=1, trials=count, effect=0.5, groups=("expert", "novice"), seed=seed)[0][
        count * (group == "novice") :
    ][:count]


def pooled(model, trials):
    scoring, scores = Scoring({"m": model}, Decisions()), []
    for trial in trials:
        pool_trial(scoring, trial)
        scores += scoring.pooled_scores("p", 0.0, 0.0)
    return scores


def test_an_improving_learner_crosses_over_within_a_few_trials(model):
    delays = []
    for seed in range(1, 11):
        scores = pooled(model, trials_of("novice", 30, seed) + trials_of("expert", 15, seed))
        assert (scores[29].probabilities["novice"] > 0.5, scores[-1].probabilities["expert"] > 0.5) == (True, True)
        delays.append(next(n for n, score in enumerate(scores[30:], 1) if score.probabilities["expert"] > 0.5))
    assert np.median(delays) <= 5 and max(delays) <= 10


def test_a_steady_participant_keeps_all_trials_up_to_the_limit(model):
    assert [pooled(model, trials_of("novice", 40, seed))[-1].n_trials for seed in range(1, 6)] == [40] * 5
    assert pooled(model, trials_of("novice", MOST_POOLED + 5, 1))[-1].n_trials == MOST_POOLED


def test_two_odd_trials_are_no_change(model):
    assert pooled(model, trials_of("novice", 30, 1) + trials_of("expert", 2, 1))[-1].n_trials == 32


def test_only_the_trials_since_the_latest_of_several_changes_count():
    levels = np.repeat([0.0, 1.0, 2.0], 12)[:, None] + np.random.default_rng(0).normal(0, 0.1, (36, 1))
    assert latest_change(levels, lambda *_: True) == 24
    assert latest_change(levels, lambda *_: False) == 0


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.lists(st.integers(0, 9), max_size=15), st.lists(st.integers(5, 20), max_size=10))
def test_a_change_is_found_where_a_t_test_on_ranks_finds_one(early, late):
    values = np.array(early + late, dtype=float)
    ranks, asked = rankdata(values), []
    splits = range(LEAST_BEFORE, len(values) - LEAST_AFTER + 1)
    ts = {n: abs(np.nan_to_num(ttest_ind(ranks[:n], ranks[n:]).statistic)) for n in splits}
    latest_change(values[:, None], lambda before, _: asked.append(len(before)))
    assert bool(asked) == (max(ts.values(), default=0) >= CRITICAL_T)
    assert all(ts[n] == pytest.approx(max(ts.values())) for n in asked)
