import pickle
import subprocess
import sys

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.base import clone
from support.group_gaze import AOIS, looks_at, styled_groups

from streamgaze.data import TrialData, TrialFixation, TrialInfo
from streamgaze.errors import TrainingError
from streamgaze.models.file import load_model, save_model
from streamgaze.training.expertise.distance import DistanceEstimator
from streamgaze.training.expertise.scanpath import ScanpathEstimator

ESTIMATORS = {
    "length": ScanpathEstimator(),
    "direction": ScanpathEstimator(metric="direction"),
    "distance": DistanceEstimator(),
    "order 5": DistanceEstimator(order=5),
}


@pytest.fixture(scope="module", params=ESTIMATORS)
def fitted(request):
    return clone(ESTIMATORS[request.param]).fit(*styled_groups())


def followed(model, looks, stimulus="one"):
    scorer = model.scorer(stimulus)
    for fixation in looks:
        scorer.add(fixation)
        scorer.probabilities()
    return scorer


def test_new_participants_are_told_apart(fitted):
    assert fitted.score(*styled_groups(seed=1)) >= 0.9


def test_the_saved_model_scores_live_as_the_estimator_does(fitted, tmp_path):
    trial = styled_groups(seed=1)[0][0]
    save_model(fitted.model_, tmp_path / "model.json")
    live = followed(load_model(tmp_path / "model.json"), trial.looks).probabilities()
    assert live == pytest.approx(fitted.predict_proba([trial])[0])


def test_the_reasons_name_the_moves_of_the_group_and_add_up_to_the_evidence(fitted):
    scorer = followed(fitted.model_, looks_at("AJFE" * 8))
    first = scorer.reasons()[0]
    assert first.label == "jumper"
    assert first.feature.endswith("saccades") or first.feature in ("A → J", "J → F", "F → E", "E → A")
    assert np.sum(list(scorer.evidence.parts().values()), axis=0) == pytest.approx(scorer.evidence.values())


def test_memory_stays_flat_in_an_endless_trial(fitted):
    names = np.random.default_rng(0).choice(list(AOIS), 6000)
    early, late = (len(pickle.dumps(followed(fitted.model_, looks_at(names[:n])).evidence)) for n in (1500, 6000))
    assert late <= early + 100


def test_a_look_with_no_position_or_aoi_is_no_evidence(fitted):
    scorer = followed(fitted.model_, [TrialFixation(0.0, 0.2, None, None, None, None)])
    assert scorer.missing_evidence()
    assert scorer.evidence.values() == [0, 0]


def test_scanpaths_belong_to_one_stimulus_but_roles_serve_a_new_one(fitted):
    scorer = followed(fitted.model_, looks_at("AB" * 15), "new")
    if isinstance(fitted, ScanpathEstimator):
        assert "no reference scanpaths" in scorer.missing_evidence()
    else:
        assert scorer.missing_evidence() is None
        assert scorer.probabilities()[1] > 0.7


def test_scoring_needs_no_scikit_learn(tmp_path):
    paths = [tmp_path / "scanpath.json", tmp_path / "distance.json"]
    for estimator, path in zip((ScanpathEstimator(), DistanceEstimator()), paths, strict=True):
        save_model(estimator.fit(*styled_groups(4)).model_, path)
    code = "import sys; from streamgaze.models.file import load_model; list(map(load_model, sys.argv[1:]))"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'sklearn' not in sys.modules", *paths], check=True)


def test_three_groups_and_few_references():
    trials, y = styled_groups(6)
    extra = [
        TrialData(TrialInfo(f"q{n}", "1", s), looks_at("CHCH" * (5 + n))) for n in range(6) for s in ("one", "two")
    ]
    for estimator in (ScanpathEstimator(metric="direction", n_references=12), DistanceEstimator(n_references=12)):
        assert estimator.fit(trials + extra, y + ["nodder"] * 12).predict(extra[:1]).tolist() == ["nodder"]
    assert len(estimator.model_.pooled.sequences) == 12


def test_bare_sequences_serve_the_distance_method_only():
    trials, y = styled_groups(4)
    bare = [
        replace(v, looks=[TrialFixation(None, None, None, None, fixation.aoi, fixation.role) for fixation in v.looks])
        for v in trials
    ]
    assert DistanceEstimator().fit(bare, y).score(bare, y) == 1
    with pytest.raises(TrainingError, match="use the distance method"):
        ScanpathEstimator().fit(bare, y)


@pytest.mark.parametrize("estimator", [ScanpathEstimator(metric="shape"), DistanceEstimator(order=6)])
def test_a_wrong_setting_is_named(estimator):
    with pytest.raises(TrainingError, match=r"metric|order"):
        estimator.fit(*styled_groups(4))
