"""`train strategy --labels`, on simulated walkers and viewers."""

import math

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace
from support.strategy_trials import looks_at, scorer_after, walk, walkers

import streamgaze as sg
from streamgaze.data import TrialData, TrialFixation, TrialInfo
from streamgaze.errors import DataWarning, StreamgazeError
from streamgaze.models.file import model_from_json, model_to_json
from streamgaze.models.strategy_now import StrategyNow
from streamgaze.models.usual_gaze import UNLIKE
from streamgaze.training.strategy.known import KnownStrategies
from streamgaze.training.strategy.known_live import _filtered
from streamgaze.training.strategy.known_validation import _shuffled, objection
from streamgaze.training.strategy.known_validation import tested as figures_of
from streamgaze.training.strategy.playing import played

STRIDES = {"ahead": 1, "back": 3}


def table_of(trials):
    rows = [(t.participant, t.info.trial, fixation.aoi) for t in trials for fixation in t.looks]
    return pl.DataFrame(rows, ["participant", "trial", "aoi"], orient="row")


def viewer(random, person, duration_s=0.2, spread=1.0, shares=None, length=20):
    """A trial whose order of AOIs says nothing."""
    durations_s = duration_s * random.lognormal(0, 0.3, length)
    rows = zip(durations_s.cumsum() - durations_s, durations_s, *random.normal(0, spread, (2, length)), strict=True)
    roles = random.choice(list("abcd"), length, p=shares).tolist()
    looks = [TrialFixation(*map(float, row), role, role) for row, role in zip(rows, roles, strict=True)]
    return TrialData(TrialInfo(f"p{person}", str(random.integers(10**9)), None), looks)


def viewers(seed, usual, other):
    random = np.random.default_rng(seed)
    trials = [viewer(random, n // 5, **(other if n >= 30 else usual)) for n in range(60)]
    return trials, np.array(["usual"] * 30 + ["other"] * 30)


@pytest.fixture(scope="module")
def switchers():
    """Eight people, each of whom used both strategies in turn."""
    random = np.random.default_rng(0)
    rows = [(f"p{person}", str(trial), list(STRIDES)[trial % 2]) for person in range(8) for trial in range(4)]
    trials = [TrialData(TrialInfo(*key, None), looks_at(walk(random, STRIDES[label]))) for *key, label in rows]
    return table_of(trials), pl.DataFrame(rows, ["participant", "trial", "label"], orient="row")


@pytest.fixture(scope="module")
def result(switchers):
    return sg.train_strategy(switchers[0], labels=switchers[1])


def test_labels_by_trial_give_a_model_that_scores_as_saved(result, switchers, tmp_path):
    assert result.findings[0].startswith("Gaze tells the 2 strategies apart: 100%")
    assert result["trials"]["predicted"].to_list() == switchers[1]["label"].to_list()
    result.save(tmp_path / "m.json")
    assert sg.load_model(tmp_path / "m.json") == result.model
    assert "Taken for back" in (tmp_path / "m.html").read_text(encoding="utf-8")
    scores = sg.analyze(switchers[0], models={"m": tmp_path / "m.json"})["trial_scores"]
    assert scores.filter("decided", pl.col("probability") > 0.5)["label"].to_list() == switchers[1]["label"].to_list()


def test_a_row_without_a_trial_holds_for_the_rest_and_unlabelled_trials_are_named(tmp_path):
    rows = "".join(f"p{n};;{'ahead' if n < 3 else 'back'}\n" for n in range(6))
    (tmp_path / "labels.csv").write_text(f"Participant;Trial;Label\n{rows}p0;1;back\n")
    with pytest.warns(DataWarning, match="No label was found for 2 of the trials"):
        trained = sg.train_strategy(table_of(walkers([1, 1, 1, 3, 3, 3, 3])), labels=tmp_path / "labels.csv")
    assert trained["trials"]["label"].to_list() == ["ahead", "back"] + ["ahead"] * 4 + ["back"] * 6


def test_current_follows_a_change_and_odd_gaze_gets_no_label(result):
    scorer = scorer_after(result.model, "abcd" * 10 + "cbad" * 3)
    assert scorer.probabilities()[0] > 0.5 and scorer.now.label == 1 and scorer.now.probabilities[1] > 0.95
    assert scorer_after(result.model, "abcd" * 5).missing_evidence() is None
    assert scorer_after(result.model, "abcd" * 2 + "." * 30).missing_evidence() == UNLIKE


@pytest.mark.parametrize(
    "other",
    [{"duration_s": 0.3}, {"spread": 2.0}, {"shares": [0.7, 0.1, 0.1, 0.1]}, {"length": 40}],
    ids=["durations", "saccades", "shares", "length"],
)
def test_tasks_that_differ_in_anything_but_order_are_told_apart(other):
    fitted = KnownStrategies().fit(*viewers(0, {}, other))
    assert fitted.model_.validation.reliable and fitted.score(*viewers(1, {}, other)) >= 0.95
    model, trial = model_from_json(model_to_json(fitted.model_), "m"), viewers(2, {}, other)[0][-1]
    assert played(model, trial).reasons()[0].label == "other"
    timeless = replace(trial, looks=looks_at("abcdabcd"))
    assert played(model, timeless).missing_evidence() == "the model needs fixations with times"


def test_labels_that_say_nothing_give_an_unreliable_model():
    found = KnownStrategies().fit(*viewers(0, {}, {})).model_.validation
    assert not found.reliable and "could be chance" in found.summary


def test_peoples_own_quirks_do_not_pass_for_strategies():
    random, people = np.random.default_rng(0), np.repeat(np.arange(12), 10)
    passed = 0
    for _ in range(10):
        lead = 1 / (1 + np.exp(random.normal(0, 3, 12)[people] + random.normal(0, 0.3, 120)))
        passed += not objection(figures_of(np.c_[lead, 1 - lead], people % 2, people, random), 12)
    assert passed == 0


def test_shuffling_keeps_each_persons_labels_together():
    cells, random = np.array([[0, 0], [1, 1], [2, 0], [2, 1], [3, 1]]), np.random.default_rng(0)
    draws = {tuple(_shuffled(cells, random)) for _ in range(100)}
    assert len(draws) == 6 and all(sorted(draw[2:4]) == [0, 1] and sum(draw) == 3 for draw in draws)


@pytest.mark.parametrize("n_labels", [2, 3])
def test_the_filter_that_is_tuned_is_the_live_one(n_labels):
    logs, now = np.random.default_rng(0).normal(size=(20, n_labels, 1)), StrategyNow([math.inf] * n_labels)
    for row, filtered in zip(logs, _filtered(logs), strict=True):
        now.add(np.exp(row[:, 0]).tolist())
        assert filtered[:, 0] == pytest.approx(now.probabilities)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["a"] * 4, {}, "Every trial with fixations is labelled a"),
        (["a", "a", "a", "b"], {}, "at least 2 participants, but b has 1"),
        (["a", "a", "b", "b"], {"clusters": 2}, "--clusters is for finding clusters"),
        (["a", "a", "b", "b"], {"method": "kmeans"}, "--method kmeans is for finding clusters"),
        (["a", "a", "b", "b"], {"given": ["side"]}, "No trial has the variable 'side'"),
    ],
)
def test_what_cannot_be_learnt_is_refused(labels, options, message):
    table = pl.DataFrame({"participant": [f"p{n}" for n in range(4)], "label": labels})
    with pytest.raises(StreamgazeError, match=message):
        sg.train_strategy(table_of(walkers([1, 1, 3, 3])), labels=table, **options)
