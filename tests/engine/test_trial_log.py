"""The list of a session's trials, and excluding one of them."""

import shutil
from itertools import pairwise

import numpy as np
import pytest
from support.detector_gaze import looking

import streamgaze as sg
from streamgaze.commands import EndTrial, ExcludeTrial, SetAois, StartTrial
from streamgaze.data import Samples
from streamgaze.engine.trial_log import TrialLog
from streamgaze.errors import DataWarning, OutputError
from streamgaze.events import Fixation, ParticipantScore, TrialResult
from streamgaze.fixtures import MATRICES
from streamgaze.formats.xdf.amending import add_command
from streamgaze.settings.aois import Aoi

RECORDING = MATRICES / "drifting.xdf"


@pytest.fixture
def played():
    study = sg.Study.load(MATRICES / "study.toml")
    engine = sg.Engine(study)
    events = [event for item in sg.open_recording(RECORDING, study.settings).items() for event in engine.feed(item)]
    return engine, events + engine.finish()


def test_every_trial_stays_listed_when_only_the_latest_can_be_drawn(played):
    engine, events = played
    results, log = [event for event in events if isinstance(event, TrialResult)], TrialLog(engine, max_events=400)
    for event in events:
        log.take(event)
    assert [summary.result.key for summary in log.summaries()] == [result.key for result in results]
    first, last = log.detail(results[0].key), log.detail(results[-1].key)
    assert not first.is_whole and first.events[-1] == results[0]
    own = [event for event in last.events if isinstance(event, Fixation) and event.trial == "3"]
    assert last.is_whole and len(own) == results[-1].scan.fixations


@pytest.mark.parametrize("ends_s", [[1.0], [0.5, 0.6], [5.0]], ids=["in a fixation", "two in one", "after the gaze"])
def test_a_trial_is_drawn_with_the_fixations_that_it_counted_though_the_clock_starts_again(ends_s):
    engine = sg.Engine(sg.Study.load(MATRICES / "study.toml"))
    log, events = TrialLog(engine, max_events=1000), []
    for _ in range(3):
        for start_s, end_s in pairwise([0.0, *ends_s]):
            engine.start_trial(start_s)
            events += engine.end_trial(end_s)
        events += engine.push(*looking([(-5, 0), (0, 0), (5, 0), (0, 0)], 100)) + engine.finish()
    for event in events:
        log.take(event)
    assert len(log.summaries()) == 3 * len(ends_s)
    for summary in log.summaries():
        result, drawn = summary.result, log.detail(summary.result.key).events
        within = [
            event
            for event in drawn
            if isinstance(event, Fixation) and result.start_s - event.duration_s < event.time_s < result.time_s
        ]
        assert len(within) == result.scan.fixations > 0


@pytest.mark.parametrize("commands_first", [True, False], ids=["commands wait for their samples", "in time order"])
def test_a_trial_keeps_the_aois_that_it_ended_with(commands_first):
    def named(name):
        return [Aoi(name, 0, 0, 50, 50)]

    engine = sg.Engine(sg.Study.load(MATRICES / "study.toml"))
    log, events = TrialLog(engine, max_events=0), engine.push([0.0], [5], [5])
    commands = [
        StartTrial(1.0, "a", "own", aois=named("early")),
        SetAois(2.0, named("late"), replace=True),
        SetAois(2.999, named("next"), replace=True),  # set just before a start, so it is that trial's
        StartTrial(3.0, "a", "own"),
        EndTrial(4.0),
    ]
    samples = [Samples(np.array([n / 100]), np.array([5.0]), np.array([5.0])) for n in range(1, 500)]
    in_order = sorted(commands + samples, key=lambda item: np.min(item.time_s))
    for item in commands + samples if commands_first else in_order:
        events += engine.feed(item)
    for event in events:
        log.take(event)
    assert [[aoi.name for aoi in log.aois(summary.result.key)] for summary in log.summaries()] == [["late"], ["next"]]
    assert engine.keep_final_aois() == {}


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
