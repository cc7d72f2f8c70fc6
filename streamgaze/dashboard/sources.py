"""What the page shows: live services, or a recording."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from threading import Lock

from aiohttp import web
from msgspec import Struct, field

from streamgaze import protocol
from streamgaze.analysis.running import Run
from streamgaze.client.connection import Connection
from streamgaze.dashboard.bridge import Service, bridge
from streamgaze.dashboard.chapters import Chapter, chapters_of
from streamgaze.dashboard.editing import AoiTable
from streamgaze.dashboard.recorded import RecordedTrials
from streamgaze.dashboard.review import Review
from streamgaze.dashboard.stimuli import add_stimulus
from streamgaze.engine import Engine
from streamgaze.engine.warm_up import warm_up
from streamgaze.errors import FileFormatError, StudyError
from streamgaze.formats.pictures import PICTURE_KINDS, PICTURE_TYPES, Picture, picture_of
from streamgaze.record.status import WORDS, TrialStatus
from streamgaze.settings.aois import Aoi
from streamgaze.study import Study

_ANSWER_S = 5.0


class RecordingSummary(Struct):
    name: str
    duration_s: float
    chapters: list[Chapter]
    notes: list[str]
    takes_exclusions: bool = False


class Setup(Struct):
    """What the page needs before it connects."""

    services: list[str]
    stimuli: list[str]
    max_lag_s: float
    editable: bool = False
    recording: RecordingSummary | None = None
    distance_mm: float | None = None
    status_words: dict[TrialStatus, str] = field(default_factory=WORDS.copy)


class Editable(Struct):
    """What the editor opens. It may change `aois`, and only show `others`."""

    file: str
    version: str
    size_px: tuple[float, float]
    stimuli: dict[str, str]  # each with the name by which its AOIs know it
    aois: list[Aoi]
    others: list[Aoi]
    message: str


class Source(ABC):
    study: Study

    def picture(self, stimulus: str | None) -> Picture | None:
        picture = picture_of(self.study.settings, self.study.folder, stimulus)
        if picture and picture.box and picture.path.suffix.lower() not in PICTURE_TYPES:
            return Picture(picture.path, None, f"A browser can't show {picture.path.name}. Save it as {PICTURE_KINDS}.")
        return picture

    def _stimuli(self) -> list[str]:
        pictured = set(self.study.settings.stimuli) - {"*"}
        return sorted(pictured | (self.study.stimuli - set(map(self.study.known_stimulus, pictured))))

    @abstractmethod
    def setup(self) -> Setup: ...

    @abstractmethod
    async def talk(self, page: web.WebSocketResponse, request: web.Request, service: int) -> None:
        """Speak the protocol until the page leaves."""

    @abstractmethod
    def recorded(self, service: int, station: str | None, with_current: bool = False) -> RecordedTrials:
        """The trials that the page gets from files. This blocks."""


class LiveSource(Source):
    """The study is that of the first service. The others are shown with its pictures."""

    def __init__(self, addresses: Iterable[str], study_path: Path | None) -> None:
        self._services = [Service.parse(address) for address in addresses]
        self._study_path = study_path
        self._editing = Lock()
        self.study = Study.load(study_path) if study_path else Study()

    def setup(self) -> Setup:
        addresses, max_lag_s = [service.address for service in self._services], self.study.settings.quality.max_lag_s
        distance_mm = screen.distance_mm if (screen := self.study.settings.screen) else None
        return Setup(addresses, self._stimuli(), max_lag_s, self._study_path is not None, distance_mm=distance_mm)

    async def talk(self, page: web.WebSocketResponse, request: web.Request, service: int) -> None:
        await bridge(page, request, self._services[service])

    def recorded(self, service: int, station: str | None, with_current: bool = False) -> RecordedTrials:
        """The service says who is there and where it records. A page is never asked for a path."""
        hello = protocol.Hello(protocol.VERSION, station=station, gaze_hz=0, experimenter=True)
        with closing(Connection(*self._services[service], hello, lambda *_: None, lambda *_: None, list)) as link:
            if not link.wait_until(lambda: link.health, _ANSWER_S):
                raise link.no_answer()
            assert link.health is not None
            return RecordedTrials.before(link.health, with_current)

    def edit(self, body: bytes | None) -> Editable:
        """Save the `Edit` in `body`, if there is one, and read the files afresh. This blocks."""
        with self._editing:
            message = "" if body is None else AoiTable(self._study_file()).save(body, self._services[0])
            table = AoiTable(self._study_file())
            if (screen := table.study.settings.screen) is None:
                raise StudyError("Drawing AOIs needs the screen's size. Add a [screen] to the study file.")
            self.study = table.study
            stimuli = {name: self.study.known_stimulus(name) or name for name in self._stimuli()}
            version = table.version()  # before the AOIs, so that a change in between can't go unnoticed
            return Editable(table.path.name, version, screen.size_px, stimuli, table.aois(), table.others(), message)

    def add_stimulus(self, name: str, suffix: str, content: bytes) -> dict[str, str]:
        """Save a picture, and say as what. This blocks."""
        with self._editing:
            name, path = add_stimulus(self._study_file(), name, suffix, content)
            self.study = self.study.changed(stimuli=self.study.settings.stimuli | {name: path})
        return {"name": name, "known_as": self.study.known_stimulus(name) or name, "path": path}

    def _study_file(self) -> Path:
        if self._study_path is None:
            raise StudyError("There is no study file to save to. Start the dashboard with --study.")
        return self._study_path


class ReviewSource(Source):
    def __init__(self, path: Path, study_path: Path | None) -> None:
        self._path, self._given = path, Study.load(study_path) if study_path else None
        run = self._open()
        if run.recording.kind not in ("samples", "fixations"):
            raise FileFormatError(f"{path} holds {run.recording.kind}, which have no times to play. Use analyze.")
        self.study = run.study
        if run.as_recorded:  # its pictures are named from the study's folder, which holds it or its folder
            folders = path.resolve().parents[:2]
            pictures = self.study.settings.stimuli.values()
            self.study.folder = max(folders, key=lambda folder: sum((folder / name).is_file() for name in pictures))
        chapters, duration_s = chapters_of(run)
        self._summary = RecordingSummary(path.name, duration_s, chapters, sorted(run.recording.notes))
        self._summary.takes_exclusions = run.recording.keeps_sent
        Engine(self.study)  # a study that it refuses is better told here than on the page
        if self.study.settings.screen:
            warm_up(self.study)

    def setup(self) -> Setup:
        return Setup([self._path.name], [], self.study.settings.quality.max_lag_s, recording=self._summary)

    async def talk(self, page: web.WebSocketResponse, request: web.Request, service: int) -> None:
        await Review(page, self._open, self._summary.chapters, self._summary.duration_s).run()

    def recorded(self, service: int, station: str | None, with_current: bool = False) -> RecordedTrials:
        return RecordedTrials([self._path], self._given)

    def _open(self) -> Run:
        return Run.open(self._path, self._given)
