"""Testing a study by replay. Put your own study and recordings in place of the bundled, simulated ones."""

from streamgaze.events import Trigger
from streamgaze.fixtures import MATRICES
from streamgaze.replay.faults import Faults

STUDY = MATRICES / "study.toml"


def test_nothing_has_changed(gaze_replay):
    events = gaze_replay.events(MATRICES / "drifting.xdf", STUDY)
    gaze_replay.assert_matches(events, MATRICES / "drifting.events.jsonl")  # written by --save-gaze-events


def test_a_poor_tracker_brings_no_false_hint(gaze_replay):
    poor = Faults(seed=1, dropouts=0.1, noise_px=15, rate_hz=60)
    events = gaze_replay.events(MATRICES / "constructive.xdf", STUDY, faults=poor)
    assert not any(isinstance(event, Trigger) for event in events)


def test_the_hint_reaches_a_client_of_the_real_service(gaze_replay):
    with gaze_replay.service(STUDY) as live:
        live.play(MATRICES / "elimination.xdf", "--trial", 1, "--speed", 5)
        assert any(isinstance(event, Trigger) and event.name == "hint" for event in live.events())
