from pathlib import Path

import pytest
from support.scripted import only

import streamgaze as sg
from streamgaze import events as ev
from streamgaze.analysis.running import events_of

# Never rebuilt: simulated gaze with every command, under a study with seven kinds of model, as format 1 stores them.
RECORDING = Path(__file__).with_name("version_1.xdfz")


def test_a_recording_of_the_first_release_opens_with_its_study_and_models():
    events = list(events_of(RECORDING))
    (result,) = only(events, ev.TrialResult)
    assert (result.participant, result.start_s, result.quality.samples) == ("simulated", 10, 480)
    scored = {score.model for score in only(events, ev.Score)}
    assert scored == {"strategy", "expertise", "kmeans", "scanpath", "distance", "learners"}
    assert {ev.Trigger, ev.DriftChecked, ev.LearnerMeasured, ev.Noted} <= {type(event) for event in events}


def test_a_live_recording_of_the_first_release_opens_whole_and_says_that_its_triggers_are_worked_out_again():
    """Never rebuilt either: that release's service, with simulated gaze, a restarted source and two participants."""
    with pytest.warns(UserWarning) as warned:
        result = sg.analyze(RECORDING.with_name("version_1_live.xdfz"))
    assert any("worked out again" in str(warning.message) for warning in warned)
    assert result["trials"].select("participant", "trial", "samples", "status").rows() == [
        ("simulated-1", "1", 900, "complete"),
        ("simulated-2", "1", 600, "complete"),
        ("simulated-2", "2", 59, "interrupted"),
    ]
    assert result["triggers"].select("participant", "trigger").rows() == [("simulated-1", "hint")]
    assert set(result["trial_scores"]["model"]) == {"strategy", "expertise"}
    assert result["notes"]["text"].to_list() == ["second"]


def test_an_analysis_of_the_first_release_is_replaced_though_it_lacks_later_tables(tmp_path):
    tables = "aoi_measures blinks drift_checks fixations learners notes participant_scores patterns saccades scores "
    for name in (tables + "strategy_changes transitions trial_scores trials triggers").split():
        (tmp_path / f"{name}.csv").write_text("earlier")
    sg.analyze(RECORDING, out=tmp_path)
    assert (tmp_path / "trials.csv").read_text().startswith("participant")
