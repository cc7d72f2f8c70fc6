import pytest
from msgspec.structs import replace
from support.cohorts import cohort, write_cohort

from streamgaze import Study
from streamgaze.analysis.collect import collect
from streamgaze.errors import ModelMismatchError, TrainingError
from streamgaze.fixtures import MATRICES
from streamgaze.settings.detector import DetectorSettings
from streamgaze.training.comparison import GroupComparison
from streamgaze.training.expertise.logistic import LogisticEstimator
from streamgaze.training.strategy import MarkovStrategies

TOBII = DetectorSettings("tobii")
STUDY = Study.load(MATRICES / "study.toml").changed(aois=[], models={}, triggers={}, detector=TOBII)


def test_viewings_say_how_they_were_made(tmp_path):
    def origins(path, study):
        return {(trial.detector, trial.geometry) for trial in collect([path], study).viewings}

    fixations, _ = write_cohort(tmp_path, *cohort(people=1))
    assert origins(MATRICES / "constructive.xdf", STUDY) == {(TOBII, True)}
    assert origins(fixations, STUDY) == {(None, True)}
    assert origins(fixations, None) == {(None, False)}


@pytest.mark.parametrize(
    "estimator",
    [MarkovStrategies(1, max_clusters=1), LogisticEstimator(regions=2), GroupComparison(pool_stimuli=True)],
    ids=["strategy", "expertise", "patterns"],
)
def test_a_model_fitted_in_python_serves_only_the_detector_of_its_viewings(estimator):
    trials, y = cohort(people=4, trials=1)
    model = estimator.fit([replace(trial, detector=TOBII, geometry=True) for trial in trials], y).model_
    assert STUDY.changed(models={"m": model}).models["m"].geometry
    with pytest.raises(ModelMismatchError, match="detected with"):
        STUDY.changed(models={"m": model}, detector=DetectorSettings())


@pytest.mark.parametrize(
    ("other", "said"), [({"detector": DetectorSettings()}, "detector"), ({"geometry": True}, "units")]
)
def test_viewings_made_in_different_ways_are_refused(other, said):
    trials, y = cohort(people=4, trials=1)
    trials = [replace(trial, detector=TOBII) for trial in trials]
    with pytest.raises(TrainingError, match=said):
        LogisticEstimator().fit([replace(trials[0], **other), *trials[1:]], y)
