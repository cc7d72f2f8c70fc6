"""The trials that no running service holds any more: those from before a restart, and those of a reviewed file."""

import time
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from pathlib import Path

from streamgaze.analysis.running import Run
from streamgaze.commands import ExcludeTrial, Finish
from streamgaze.engine import Engine
from streamgaze.engine.trial_log import Key, TrialLog
from streamgaze.errors import InputError, StreamgazeError
from streamgaze.events import TrialEvent
from streamgaze.formats.recording import open_recording
from streamgaze.formats.xdf.amending import add_command
from streamgaze.formats.xdf.session_reader import SessionRecording
from streamgaze.protocol import Health, TrialDetail, TrialSummary
from streamgaze.study import Study

_SAME_VISIT_S = 12 * 3600
_MAX_EVENTS = 500_000


class RecordedTrials:
    """The trials in some files. With `whose`, only those of these participants."""

    def __init__(self, paths: Iterable[Path], study: Study | None = None, whose: set[str | None] | None = None) -> None:
        self._paths, self._study, self._whose = list(paths), study, whose

    @classmethod
    def before(cls, health: Health, with_current: bool) -> "RecordedTrials":
        """The earlier sessions that a station's participant had today, from the folder that it records to.

        While nobody is set, as after a restart with no page open, they are the last participant's.
        """
        if health.recording is None:
            return cls([])
        current, since_s = Path(health.recording), time.time() - _SAME_VISIT_S
        found = []
        for path in current.parent.glob("*.xdf"):
            if (with_current or path != current) and path.is_file() and (stat := path.stat()).st_mtime > since_s:
                started_s, people = _people_in(path, stat.st_size, health.station)
                found += [(started_s, path, people)] if people else []
        found.sort()
        person = health.participant or (found[-1][2][-1] if found else None)
        paths = [path for _, path, people in found if person in people]
        return cls(paths if person or with_current else paths[-1:], whose={person})  # unnamed ones may be anyone's

    def summaries(self) -> list[TrialSummary]:
        summaries = (summary for path in self._paths for summary in self._log(path).summaries())
        return [each for each in summaries if self._whose is None or each.result.participant in self._whose]

    def detail(self, key: Key) -> TrialDetail | None:
        return next(filter(None, (self._log(path).detail(key) for path in self._paths)), None)

    def exclude(self, command: ExcludeTrial) -> None:
        """Add the exclusion to the trial's own recording, so that it goes wherever that file goes."""
        for path in self._paths:
            if self._log(path).has(command.session, command.trial):
                return add_command(path, command)
        raise InputError(f"No recording on this machine has trial {command.trial} of the session {command.session}.")

    def _log(self, path: Path) -> TrialLog:
        try:
            return _log_of(path, path.stat().st_size, self._study)
        except OSError as error:
            raise InputError(f"Can't read {path}: {error.strerror}. Put it back, and reload the page.") from error


@lru_cache(1024)
def _people_in(path: Path, size_bytes: int, station: str) -> tuple[float, tuple[str | None, ...]]:
    """When a recording of this station began, and whose each of its trials is. The size only keeps the cache fresh."""
    try:
        recording = open_recording(path)
        if not (isinstance(recording, SessionRecording) and recording.started and recording.station == station):
            return 0.0, ()
        people = tuple(event.participant for event in recording.sent() if isinstance(event, TrialEvent))
    except StreamgazeError:  # the folder may hold anything, and `analyze` names what it can't read
        return 0.0, ()
    return recording.started.timestamp(), people


@lru_cache(16)
def _log_of(path: Path, size_bytes: int, study: Study | None) -> TrialLog:
    run = Run.open(path, study)
    engine = Engine(run.study)
    log = TrialLog(engine, _MAX_EVENTS)
    for item in chain(run.items(), [Finish(0.0)]):
        for event in engine.feed(item):
            log.take(event)
    return log
