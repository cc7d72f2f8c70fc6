"""Gives a station the history of each participant who returns. The recordings are the only store."""

import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from streamgaze._util.subprocesses import child
from streamgaze.commands import History, SetParticipant
from streamgaze.errors import StreamgazeError
from streamgaze.events import ParticipantSet
from streamgaze.formats.recording import open_recording
from streamgaze.live.station import Station
from streamgaze.record.near_names import twins
from streamgaze.study import Study

_STUDY, _WANTED, _FOUND, _LOG = "study.json", "wanted.json", "found.json", "log.txt"


class _Seat(NamedTuple):
    station: str
    participant: str
    session: str
    recording: Path


class _Found(msgspec.Struct):
    """`failures` say which recordings could not be read, and so are not in the history.

    `twins` are the known participants whose names differ from a new one only as P01 and p1 do.
    """

    history: History
    n_trials: int = 0
    failures: list[str] = []
    twins: list[str] = []


class Histories:
    """A thread finds a participant's recordings. Another process reads them, since that would hold up the gaze."""

    def __init__(self, study: Study, folder: Path) -> None:
        self._study, self._folder = study, folder
        self._asked: dict[str, _Seat] = {}
        self._questions: SimpleQueue[_Seat | None] = SimpleQueue()
        self._answers: dict[_Seat, _Found] = {}
        self._people: dict[Path, tuple[int, set[str]]] = {}  # who is in each file, and its size when that was read
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name="histories")

    def __enter__(self) -> "Histories":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._questions.put(None)
        self._thread.join()

    def tend(self, station: Station) -> None:
        """Call it just after a flush, so that the session that has ended is whole in its file."""
        info = station.engine.info
        if info.participant is None or station.writer is None:
            return
        seat = _Seat(station.name, info.participant, info.session, station.writer.path)
        if (asked := self._asked.get(station.name)) != seat:
            if asked:
                self._answers.pop(asked, None)
            self._asked[station.name] = seat
            self._questions.put(seat)
        elif found := self._answers.pop(seat, None):
            # A task that names the participant anew may well have calibrated anew.
            correction = found.history.correction if station.tasks.has_restored_participant else None
            station.command(replace(found.history, time_s=station.now_s(), correction=correction))
            station.accuracy.restore(found.history)
            if correction and correction == station.engine.correction:
                station.status("returned", "The correction of gaze from before the restart is in force again.")
            for twin in found.twins:
                station.status(
                    "warning",
                    f"{seat.participant!r} is taken as a new participant, but there are recordings of {twin!r}. "
                    "If that is the same person, set the participant again with that spelling.",
                )
            for failure in found.failures:
                station.status("warning", f"The participant's history is incomplete. {failure}")
            if found.n_trials:
                station.status("returned", f"This participant has returned. Earlier trials: {found.n_trials:,}.")

    def _work(self) -> None:
        self._recordings_of(None)  # the first participant then waits for new files only
        while seat := self._questions.get():
            seats = [seat]
            while not self._questions.empty() and (seat := self._questions.get()):
                seats.append(seat)
            paths = {seat: own for seat in seats if (own := self._recordings_of(seat))}
            self._answers |= {
                seat: _Found(History(0.0), twins=self._twins(seat)) for seat in seats if seat not in paths
            }
            if paths and not self._stopping.is_set():
                self._answers |= zip(paths, self._read(paths), strict=True)
            if self._stopping.is_set():
                return

    def _recordings_of(self, seat: _Seat | None) -> list[str]:
        own = []
        for path in sorted(self._folder.glob("*.xdf*")):
            if self._stopping.is_set() or (seat and path == seat.recording):
                continue
            with suppress(OSError, StreamgazeError):  # it is gone, or no recording, and so can't be known to be theirs
                size = path.stat().st_size
                if path not in self._people or self._people[path][0] != size:
                    self._people[path] = size, _people_in(path)
                own += [str(path)] if seat and seat.participant in self._people[path][1] else []
        return own

    def _twins(self, seat: _Seat) -> list[str]:
        known = {name for _, people in self._people.values() for name in people} - {seat.participant}
        return [name for name, _ in twins(known, [seat.participant])]

    def _read(self, paths: dict[_Seat, list[str]]) -> list[_Found]:
        try:
            with TemporaryDirectory() as name:
                folder = Path(name)
                (folder / _STUDY).write_text(self._study.to_json(), encoding="utf-8")
                (folder / _WANTED).write_bytes(msgspec.json.encode([(*s[:2], own) for s, own in paths.items()]))
                with (folder / _LOG).open("wb") as log, child("history", folder, output=log) as process:
                    while process.returncode is None and not self._stopping.is_set():
                        with suppress(subprocess.TimeoutExpired):
                            process.wait(0.1)
                if process.returncode == 0:
                    return msgspec.json.decode((folder / _FOUND).read_bytes(), type=list[_Found])
                cause = (folder / _LOG).read_text("utf-8", errors="replace").strip().rpartition("\n")[2]
        except OSError as error:
            cause = str(error)
        return [_Found(History(0.0), failures=[f"The earlier recordings could not be read: {cause}"])] * len(paths)


def _people_in(path: Path) -> set[str]:
    recording, people = open_recording(path), set()
    for item in recording.sent() if recording.keeps_sent else recording.unconverted_items():
        if isinstance(item, ParticipantSet | SetParticipant) and item.participant:
            people.add(item.participant)
            if item.session and path.name.startswith(item.session):
                break  # a file that is named after its session has no other
    return people


def answer(folder: Path) -> None:
    """The other process's side of `Histories._read`."""
    from streamgaze.analysis.history import history_of  # polars would double the service's memory

    study = Study.from_json((folder / _STUDY).read_text("utf-8"))
    wanted = msgspec.json.decode((folder / _WANTED).read_bytes(), type=list[tuple[str, str, list[str]]])
    found = [_Found(*history_of(person, [*map(Path, paths)], study, station)) for station, person, paths in wanted]
    (folder / _FOUND).write_bytes(msgspec.json.encode(found))
