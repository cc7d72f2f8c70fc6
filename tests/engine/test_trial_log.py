"""The list of a session's trials, and excluding one of them."""

import shutil

import pytest

import streamgaze as sg
from streamgaze.commands import ExcludeTrial
from streamgaze.engine.trial_log import TrialLog
from streamgaze.errors import DataWarning, OutputError
from streamgaze.events import Fixation, ParticipantScore, TrialResult
from streamgaze.fixtures import MATRICES
from streamgaze.formats.xdf.amending import add_command

RECORDING = MATRICES / "drifting.xdf"


@pytest.fixture
def played():
    study = sg.Study.load(MATRICES / "study.toml")
    engine = sg.Engine(study)
    events = [event for item in sg.open_recording(RECORDING, study.settings).items() for event in engine.feed(item)]
    return engine, events + engine.finish()


def test_every_trial_stays_listed_when_only_the_latest_can_be_drawn(played):
    results, log = [event for event in played[1] if isinstance(event, TrialResult)], TrialLog(max_events=400)
    for event in played[1]:
        log.take(event)
    assert [summary.result.key for summary in log.summaries()] == [result.key for result in results]
    first, last = log.detail(results[0].key), log.detail(results[-1].key)
    assert not first.is_whole and first.events[-1] == results[0]
    own = [event for event in last.events if isinstance(event, Fixation) and event.trial == "3"]
    assert last.is_whole and len(own) == results[-1].scan.fixations


def test_an_excluded_trial_leaves_the_pooled_scores_and_comes_back(played):
    engine, events = played
    pooled = [(e.model, e.n_trials, e.probabilities) for e in events if isinstance(e, ParticipantScore)]

    def after(reason):
        events = engine.feed(ExcludeTrial(0.0, engine.info.session, "3", reason))
        return [(e.model, e.n_trials, e.probabilities) for e in events if isinstance(e, ParticipantScore)]

    assert after("asleep") == pooled[2:4]
    assert after(None) == pooled[4:]


@pytest.fixture
def recording(tmp_path):
    """The bundled recording, marked as a service's own."""
    path = shutil.copy(RECORDING, tmp_path / "session.xdf")
    path.write_bytes(path.read_bytes().replace(b"<keeps_sent>false</keeps_sent>", b"<keeps_sent>true</keeps_sent> "))
    return path


def test_an_exclusion_in_a_recording_reaches_the_tables_and_an_analysis_of_them(recording, tmp_path):
    before = recording.read_bytes()
    add_command(recording, ExcludeTrial(0.0, "1", "2", "asleep"))
    assert recording.read_bytes().startswith(before)
    with pytest.warns(DataWarning, match="the experimenter excluded the trial: 1 of 3"):
        result = sg.analyze(recording, out=tmp_path / "results")
    assert not result["trial_scores"].filter(trial="2")["decided"].any()
    with pytest.warns(DataWarning, match="the experimenter excluded the trial: 1 of 3"):
        again = sg.analyze(tmp_path / "results" / "fixations.csv", MATRICES / "study.toml")
    assert again["trials"]["excluded_because"].to_list() == [None, "asleep", None]


def test_nothing_is_added_where_no_reader_would_find_it(recording):
    recording.write_bytes(cut := recording.read_bytes()[:-5])
    with pytest.raises(OutputError, match="cut short"):
        add_command(recording, ExcludeTrial(0.0, "1", "2", "asleep"))
    assert recording.read_bytes() == cut
