"""A display is not a strategy: what the trials' variables explain, and models that are given one."""

import numpy as np
import polars as pl
import pytest
from support.strategy_trials import ROLES, looks_at, walk, worked_model

import streamgaze as sg
from streamgaze.data import TrialData, TrialInfo
from streamgaze.errors import DataWarning, TrainingError
from streamgaze.events import TrialResult
from streamgaze.fixtures import MATRICES
from streamgaze.training.strategy import MarkovStrategies
from streamgaze.training.strategy.kmeans import KMeansStrategies
from streamgaze.training.strategy.playing import played

LAYOUTS = {"rows": ROLES + "ef", "columns": "acebfd"}


def trials_of(strides, name="layout"):
    """Each person keeps to a stride, round the AOIs in the order that the trial's layout puts them in."""
    random = np.random.default_rng(0)
    return [
        TrialData(
            TrialInfo(f"p{person}", str(trial), None, variables={name: layout, "block": trial // 2}),
            looks_at(walk(random, stride, roles=LAYOUTS[layout])),
        )
        for person, stride in enumerate(strides)
        for trial, layout in enumerate([*LAYOUTS] * 2)
    ]


def tables_of(trials):
    rows = [(t.participant, t.info.trial, fixation.aoi) for t in trials for fixation in t.looks]
    variables = [{"participant": t.participant, "trial": t.info.trial, **t.info.variables} for t in trials]
    return pl.DataFrame(rows, ["participant", "trial", "aoi"], orient="row"), pl.DataFrame(variables)


@pytest.fixture(scope="module")
def two_by_two():
    return trials_of([1, 5] * 5)


@pytest.fixture(scope="module")
def given_layout(two_by_two):
    data, outcomes = tables_of(two_by_two)
    return sg.train_strategy(data, outcomes=outcomes, given=["layout"], max_clusters=4)


def test_clusters_that_follow_a_variable_are_unreliable_and_the_way_out_is_named(two_by_two):
    model = MarkovStrategies(max_clusters=4).fit(two_by_two).model_
    explained = {row.variable: row.of_two for row in model.validation.explained_by_variables}
    assert len(model.labels) == 4 and explained == {"layout": pytest.approx(1), "block": 0}
    assert not model.validation.reliable and "--given layout" in model.validation.summary


@pytest.mark.parametrize(("name", "options"), [("correct", {}), ("mood", {"not_shown": ["mood"]})])
def test_clusters_may_go_with_a_response_or_what_was_not_shown(name, options):
    assert MarkovStrategies(2, max_clusters=1, **options).fit(trials_of([1] * 6, name)).model_.validation.reliable


def test_given_the_variable_only_the_true_clusters_remain(given_layout):
    assert given_layout.findings[0] == "Gaze falls into 2 distinct patterns, given layout."
    clusters = given_layout["trials"]["cluster"].to_list()
    assert clusters == ([clusters[0]] * 4 + [clusters[4]] * 4) * 5 and clusters[0] != clusters[4]


def test_scoring_takes_the_variable_from_outcomes_and_says_when_it_is_missing(given_layout, two_by_two):
    (data, outcomes), models = tables_of(two_by_two), {"m": given_layout.model}
    scores = sg.analyze(data, models=models, outcomes=outcomes)["trial_scores"]
    assert scores.filter("decided", pl.col("probability") > 0.5)["label"].equals(given_layout["trials"]["cluster"])
    with pytest.warns(DataWarning, match="The model m needs the variable 'layout'"):
        assert not sg.analyze(data, models=models)["trial_scores"]["decided"].any()


def test_an_unknown_value_leaves_the_score_undecided(given_layout):
    trial = TrialData(TrialInfo(variables={"layout": "Ring"}), looks_at("abcdefabc"))
    assert played(given_layout.model, trial).missing_evidence().endswith("no trial with layout = ring")


@pytest.mark.parametrize(
    ("at_start", "at_end", "label"),
    [({"side": "Left"}, None, "stayer"), (None, {"side": "right"}, "mover"), (None, None, None)],
)
def test_the_engine_scores_by_the_variable_whenever_it_comes(at_start, at_end, label):
    study = sg.Study.load(MATRICES / "study.toml")
    aoi, chains = study.aois[0], worked_model().chains
    model = worked_model(
        roles=[aoi.name, study.aois[1].name], given=["side"], chains_given={"left": chains, "right": chains[::-1]}
    )
    engine, time_s = sg.Engine(study.changed(models={"m": model}, triggers={})), np.arange(0, 3, 1 / 120)
    engine.start_trial(0.0, "1", "matrix", variables=at_start)
    x_px = aoi.x_px + aoi.width_px * (0.2 + 0.6 * (time_s // 0.3 % 2))
    events = engine.push(time_s, x_px, np.full(len(time_s), aoi.y_px + aoi.height_px / 2))
    events += engine.end_trial(3.0, variables=at_end) + engine.finish()
    score = next(event for event in events if isinstance(event, TrialResult)).scores["m"]
    assert (score.label, score.current_label) == (label, label)
    assert label or score.undecided == "the model needs the trial's side"


@pytest.mark.parametrize(
    ("estimator", "message"),
    [(MarkovStrategies(given=["layuot"]), "layout"), (KMeansStrategies(given=["layout"]), "Use --method markov")],
)
def test_a_variable_that_cannot_be_given_is_refused(two_by_two, estimator, message):
    with pytest.raises(TrainingError, match=message):
        estimator.fit(two_by_two)
