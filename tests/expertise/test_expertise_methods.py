import math
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, cross_val_score
from support.cohorts import PLACES, cohort, on_stimulus, scored

from streamgaze.data import TrialData, TrialFixation, TrialInfo
from streamgaze.engine.scoring import Scoring
from streamgaze.errors import TrainingError
from streamgaze.models.calibrated import Calibration
from streamgaze.models.file import model_from_json, model_to_json, save_model
from streamgaze.settings.decisions import Decisions
from streamgaze.training.expertise.logistic import LogisticEstimator
from streamgaze.training.expertise.region_use import KnnEstimator, SvmEstimator
from streamgaze.training.expertise.regions import learn_regions

KINDS = [LogisticEstimator, SvmEstimator, KnnEstimator]
DATA = {
    "aois": {},
    "regions": {"aois": False},
    "sequences": {"timed": False},
    "three groups": {"groups": ("expert", "middling", "novice")},
}


@pytest.fixture(scope="module")
def logistic():
    return LogisticEstimator().fit(*cohort())


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_tells_new_people_apart_live_as_its_estimator_does(kind, data):
    fitted = kind().fit(*cohort(**DATA[data]))
    new, y = cohort(4, seed=1, **DATA[data])
    model = model_from_json(model_to_json(fitted.model_), "model")
    assert fitted.score(new, y) >= 0.85
    assert [scored(model, trial, ended=True).probabilities() for trial in new] == fitted.predict_proba(new).tolist()
    assert model.scorer("item0").probabilities() == pytest.approx([1 / len(model.labels)] * len(model.labels))
    assert not model.validation.reliable  # fitting alone proves nothing


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "rbf", "normalisation": "z0"},
        {"kernel": "sigmoid", "normalisation": "z2"},
        {"normalisation": "z3", "selection": "forward", "n_features": 2},
    ],
)
def test_each_variant_of_the_papers_pipeline_learns(options):
    assert SvmEstimator(**options).fit(*cohort()).score(*cohort(4, seed=1)) >= 0.85


def test_z2_carries_a_participants_trials_through_the_engines_scoring():
    fitted = SvmEstimator(normalisation="z2").fit(*cohort())
    trials, scoring, live = cohort(1, trials=3, seed=1)[0][:3], Scoring({"m": fitted.model_}, Decisions()), []
    for viewing in trials:
        trial = scoring.begin_trial(viewing.info.trial, viewing.stimulus)
        for fixation in viewing.looks:
            trial.add(fixation, 0.0, 0.0, None)
        trial.end()
        scores = trial.scores(0.0, 0.0, None)
        live.append(list(scores["m"].probabilities.values()))
        scoring.pool(trial)
        (pooled,) = scoring.pooled_scores(None, 0.0, 0.0)
    assert live == fitted.predict_proba(trials).tolist()
    assert live[2] != fitted.predict_proba(trials[2:])[0].tolist()
    assert list(pooled.probabilities.values()) == fitted.follow(trials, fitted.cuts_).pooled[0].tolist()


def test_estimators_follow_scikit_learns_conventions():
    trials, y = cohort()
    people = [trial.participant for trial in trials]
    assert clone(KnnEstimator(5, regions=2)).get_params()["regions"] == 2
    assert cross_val_score(LogisticEstimator(), trials, y, groups=people, cv=GroupKFold(2)).min() > 0.85


@pytest.mark.parametrize("kind", KINDS)
def test_the_reasons_name_what_sets_a_group_apart(kind):
    model = kind().fit(*cohort(timed=False)).model_
    firsts = [scored(model, trial).reasons()[:1] for trial in cohort(6, timed=False, seed=1)[0][:12]]
    ((feature, label), _), *_ = Counter((each.feature, each.label) for first in firsts for each in first).most_common()
    assert label == "expert"
    assert feature.endswith(("in a (high)", "in b (low)"))


def test_calibration_is_interpolated_and_reasons_are_in_log_odds(logistic):
    calibration = Calibration(timed=True, cuts=[2.0, 6.0], scales=[1.0, 3.0], offsets=[[0.0, 0.4], [0.0, 0.0]])
    model = replace(logistic.model_, calibration=calibration)
    for end_s, scale, offset in [(1.0, 0.5, 0.2), (3.0, 1.5, 0.3), (60.0, 3.0, 0.0)]:
        scorer = scored(
            model, TrialData(TrialInfo("p", "1", "item0"), [TrialFixation(end_s - 0.2, 0.2, 0.0, 0.0, "a", "a")])
        )
        (first, second), (p_first, p_second) = scorer.evidence.values(), scorer.probabilities()
        assert math.log(p_second / p_first) == pytest.approx(scale * (second - first) + offset)
        strongest = scorer.reasons()[0]
        assert strongest.weight == pytest.approx(scale * np.ptp(scorer.evidence.parts()[strongest.feature]))


@pytest.mark.parametrize(("correlation", "worth"), [(1.0, 1), (0.5, 1.5), (0.1, 2.5)])
def test_three_trials_are_worth_as_many_as_their_correlation_allows(logistic, correlation, worth):
    model = replace(logistic.model_, calibration=replace(logistic.model_.calibration, correlation=correlation))
    scorer, pool = scored(model, cohort(1, looks=4)[0][0]), model.pool()
    for _ in range(3):
        pool.add(scorer)
    assert np.divide(*pool.probabilities()) == pytest.approx(np.divide(*scorer.probabilities()) ** worth)


@pytest.mark.parametrize(
    ("look", "why"),
    [
        (TrialFixation(0.0, 0.2, 0.0, 0.0, None, None), "no fixation has been in an AOI"),
        (TrialFixation(None, None, None, None, "a", "a"), "needs fixations with times"),
        (TrialFixation(0.0, 0.2, None, None, "a", "a"), "needs fixations with positions"),
    ],
)
def test_data_that_lacks_what_the_model_learnt_from_stays_undecided(logistic, look, why):
    assert why in scored(logistic.model_, TrialData(TrialInfo("p", "1", "item0"), [look] * 9)).missing_evidence()


def test_bic_finds_the_planted_regions_of_each_stimulus():
    regions, curves = learn_regions(cohort(aois=False)[0])
    assert min(curves["item1"], key=curves["item1"].get) == 3
    assert [region.name for region in regions["item0"]] == ["item0_region1", "item0_region2", "item0_region3"]
    assert np.allclose(sorted((region.x, region.y) for region in regions["item0"]), sorted(PLACES.values()), atol=0.4)


@pytest.mark.parametrize("kind", KINDS)
def test_regions_serve_only_the_stimulus_that_they_were_learnt_on(kind):
    trials, y = cohort(aois=False)
    model = kind(regions=3).fit(trials, y).model_
    assert model.roles == []
    assert "no regions for this stimulus" in scored(model, on_stimulus(trials[0], "new")).missing_evidence()


def test_a_new_picture_in_every_trial_leaves_the_oculomotor_features_to_decide():
    trials, y = cohort(aois=False)
    model = LogisticEstimator().fit([on_stimulus(v, str(n)) for n, v in enumerate(trials)], y).model_
    scorer = scored(model, cohort(1, aois=False, seed=1)[0][0])
    assert (model.regions, scorer.missing_evidence()) == ({}, None)
    assert scorer.probabilities()[0] > 0.6


@pytest.mark.parametrize("kind", KINDS)
def test_two_thousand_word_aois_give_a_small_model(kind):
    rng, (trials, y) = np.random.default_rng(0), cohort(6, looks=400)
    for fixation in (fixation for trial in trials for fixation in trial.looks):
        fixation.aoi = fixation.role = f"word{rng.integers(2000)}"
    assert len(model_to_json(kind().fit(trials, y).model_)) < 150_000


def test_scoring_imports_no_scikit_learn(tmp_path):
    for kind in KINDS:
        save_model(kind(regions=3).fit(*cohort(4)).model_, tmp_path / f"{kind.__name__}.json")
    code = (
        "import sys; from streamgaze.models.file import load_model;"
        "print([load_model(path).labels for path in sys.argv[1:]], 'sklearn' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code, *tmp_path.iterdir()], capture_output=True, text=True)
    assert done.stdout.strip() == f"{[['expert', 'novice']] * 3} False"


@pytest.mark.parametrize(
    ("estimator", "data", "message"),
    [
        (LogisticEstimator(regions="learn"), {"timed": False}, "ten fixations that have an x and a y"),
        (LogisticEstimator(regions="some"), {}, 'regions is "auto"'),
        (SvmEstimator(regions="none"), {"aois": False}, "need AOIs, or positions"),
        (SvmEstimator(normalisation="z4"), {}, "one of z0, z1, z2, z3"),
        (LogisticEstimator(), {"groups": ("expert",)}, "Two groups or more"),
        (LogisticEstimator(), {"looks": 0}, "No trial has a fixation"),
    ],
)
def test_data_that_cannot_serve_is_refused_with_the_cause(estimator, data, message):
    with pytest.raises(TrainingError, match=message):
        estimator.fit(*cohort(3, **data))
