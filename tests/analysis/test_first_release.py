from pathlib import Path

from support.scripted import only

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
