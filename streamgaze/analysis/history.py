"""What a returning participant did before, from their recordings. It is pooled exactly as `analyze` pools it."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from streamgaze.analysis.gathering import gather
from streamgaze.analysis.pooling import pool_trial
from streamgaze.commands import History
from streamgaze.engine.scoring import Scoring
from streamgaze.errors import StreamgazeError
from streamgaze.events import ParticipantSet, Trigger, TriggerWithheld
from streamgaze.formats.recording import open_recording
from streamgaze.formats.xdf.session_reader import SessionRecording
from streamgaze.study import Study

_SAME_SITTING_S = 600.0


def history_of(
    person: str, paths: list[Path], study: Study, station: str | None = None
) -> tuple[History, int, list[str]]:
    """The history, its number of trials, and why any recording could not be read.

    Each recording is read with its own screen and AOIs, and scored by the models of `study`. One of a replay, the
    simulator or the mouse is nobody's history. If their last one ended moments ago, as the service at this `station`
    stopped, the history also has how accurate their gaze was, and its correction.
    """
    if not (paths := [path for path in paths if not _is_rehearsal(path)]):
        return History(0.0), 0, []
    try:
        whole = gather(paths, Study())
    except StreamgazeError as error:
        return History(0.0), 0, [str(error)]
    scoring = Scoring(study.models, study.settings.decisions)
    trials = [trial for trial in whole.trials if trial.participant == person]
    for trial in trials:
        pool_trial(scoring, trial)
    firings: Counter[str] = Counter()
    for file in whole.people.get(person, ()):
        for response in file.responses.get(person, ()):
            scoring.responses.add(response.signal, response.response)
        firings.update(_firings(person, file.path))
    history = scoring.as_history(firings)
    for last in list(whole.people.get(person, ()))[-1:]:
        if (sitting := last.sitting) and _was_just_recorded(last.path, station):
            history.correction, history.validation_deg = sitting.correction, sitting.validation_deg
            history.accuracy_problem = sitting.accuracy_problem
    return history, len(trials), whole.failures


def _was_just_recorded(path: Path, station: str | None) -> bool:
    recording = open_recording(path)
    is_here = isinstance(recording, SessionRecording) and recording.station == station
    return is_here and time.time() - path.stat().st_mtime < _SAME_SITTING_S


def _is_rehearsal(path: Path) -> bool:
    with suppress(StreamgazeError):  # `gather` then names the file
        return bool(open_recording(path).stand_in)
    return False


def _firings(person: str, path: Path) -> Iterator[str]:
    """The name of each trigger that really fired for them."""
    seated = None
    for event in open_recording(path).sent():
        if isinstance(event, ParticipantSet):
            seated = event.participant
        elif isinstance(event, Trigger | TriggerWithheld) and seated == person:
            yield event.name
