"""Saving the editor's AOIs: to the study's own table, and to the running service, or to neither."""

import hashlib
import shutil
import socket
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import msgspec

from streamgaze import protocol
from streamgaze._util.output import written_whole
from streamgaze.client.connection import Connection
from streamgaze.dashboard.bridge import Service
from streamgaze.dashboard.study_text import text_with
from streamgaze.engine import Engine
from streamgaze.errors import InputError, OutputError, ServiceError, StudyError
from streamgaze.formats.aois.files import open_aois, read_aoi_files, read_aois, write_aois
from streamgaze.settings.aois import Aoi
from streamgaze.study import Study

_CONNECT_S, _REPLY_S, _KNOCK_S = 1.5, 5.0, 1.0


class Edit(msgspec.Struct):
    """All the AOIs of the table, shown or not, and the `version` of the file that they were edited from."""

    version: str
    aois: list[Aoi]


class AoiTable:
    """The first of a study's AOI files that is in our format. A study that names none gets a new one."""

    def __init__(self, study_path: Path) -> None:
        self.study = Study.load(study_path)
        self._study_path = study_path.resolve()
        self._paths = [(self.study.folder / name).resolve() for name in self.study.settings.aois.files]
        ours = [path for path in self._paths if open_aois(path).format == "AOI table"]
        if self._paths and not ours:
            raise StudyError(
                f"The study's AOIs come from {self._paths[0].name}, which is another program's file and is never "
                "rewritten. To add AOIs here, make a file aois.csv that holds the line name,x,y,width,height, "
                "and list both under [aois] file."
            )
        self.path = ours[0] if ours else unused(self.study.folder, "aois{}.csv")

    def version(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest() if self._paths else ""

    def aois(self) -> list[Aoi]:
        return read_aois(self.path) if self._paths else []

    def others(self) -> list[Aoi]:
        """Those of other files and of the study file itself."""
        settings, paths = self.study.settings, [path for path in self._paths if path != self.path]
        return [*read_aoi_files(paths, settings, self.study.folder), *settings.aois.area]

    def save(self, body: bytes, service: Service) -> str:
        """Take an `Edit` as JSON, and return what the user should know of it."""
        try:
            edit = msgspec.json.decode(body, type=Edit)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            raise InputError(f"These AOIs can't be saved: {error}. Correct them, and save again.") from error
        if edit.version != self.version():
            raise OutputError(f"{self.path.name} has changed since it was opened here. Discard your edits to load it.")
        settings = self.study.settings
        study_text = None if self._paths else self._study_text_with_table()
        with ExitStack() as closing, ExitStack() as undoing:
            links = self._links(service, closing)
            with written_whole(self.path) as draft:
                write_aois(draft, edit.aois)
                paths = [draft if path == self.path else path for path in self._paths] or [draft]
                # As the next start will read them. This raises if the models no longer fit.
                from_files = read_aoi_files(paths, settings, self.study.folder)
                edited = self.study.changed(aois=[*from_files, *settings.aois.area])
                Engine(edited)  # and this if a trigger's AOI is gone
                for link in links:
                    _replace(link, edited.aois)
                    undoing.callback(_put_back, link, self.study.aois)
                kept = self._keep_original()
            if study_text:
                with written_whole(self._study_path) as draft:
                    draft.write_bytes(study_text.encode())
            undoing.pop_all()
        told = "The next trial uses them." if links else "No service answered; it reads them when it starts."
        return f"Saved to {self.path.name}. {told}" + (f" The file as it was is kept as {kept.name}." if kept else "")

    def _links(self, service: Service, closing: ExitStack) -> list[Connection]:
        """One to each station, all of them between trials; none if no service is running."""
        links: list[Connection] = []
        for station in self.study.settings.stations or [None]:
            hello = protocol.Hello(protocol.VERSION, station=station, gaze_hz=0)
            link = Connection(*service, hello, lambda *_: None, lambda *_: None, list)
            closing.callback(link.close)
            if not link.wait_until(lambda link=link: link.health, _CONNECT_S):  # type: ignore[misc]
                if links or _is_listening(service.address):
                    raise ServiceError(
                        f"The service at {service.address} is there but doesn't answer, so nothing was saved. "
                        "Save again once it is back, or once you have stopped it."
                    )
                return []
            if link.health and link.health.trial is not None:
                where = f" at {station}" if station else ""
                raise ServiceError(f"A trial is running{where}. Save once it has ended.")
            links.append(link)
        theirs = msgspec.json.decode(link.reply_to(link.send("study"), _REPLY_S).value, type=protocol.StudySummary)
        if theirs.aois != self.study.aois:
            raise ServiceError(
                f"The service has other AOIs than {self._study_path.name}: it runs another study, or a file has "
                "changed since it started. Restart it with this study, then save again."
            )
        return links

    def _keep_original(self) -> Path | None:
        """A table from other hands may hold columns, rows or a title that rewriting it would drop."""
        if not self._paths:
            return None
        with TemporaryDirectory() as folder:
            write_aois(rewritten := Path(folder, "aois.csv"), self.aois())
            if rewritten.read_bytes() == self.path.read_bytes():
                return None
        return Path(
            shutil.copy2(self.path, unused(self.path.parent, f"{self.path.stem}-original{{}}{self.path.suffix}"))
        )

    def _study_text_with_table(self) -> str:
        """The study file with one more line, once that is known to change nothing else."""
        settings = self.study.settings
        wanted = msgspec.structs.replace(settings, aois=msgspec.structs.replace(settings.aois, file=self.path.name))
        if text := text_with(self._study_path, "aois", "file", self.path.name, wanted):
            return text
        raise StudyError(
            "The study names no AOI file. Make a file aois.csv that holds the line name,x,y,width,height, "
            'add file = "aois.csv" under [aois], and open the editor again.'
        )


def _is_listening(address: str) -> bool:
    """The system accepts connections even for a service that is frozen, which would go on with the old AOIs."""
    try:
        where = urlsplit(address)
        socket.create_connection((where.hostname, where.port or 0), _KNOCK_S).close()
    except (OSError, ValueError):
        return False
    return True


def _replace(link: Connection, aois: list[Aoi]) -> None:
    link.reply_to(link.send({"type": "ReplaceAois", "aois": aois}), _REPLY_S)


def _put_back(link: Connection, aois: list[Aoi]) -> None:
    with suppress(ServiceError):  # the first error is the one to tell, and the next save notices the difference
        _replace(link, aois)


def unused(folder: Path, pattern: str) -> Path:
    names = (pattern.replace("{}", f"-{number}" if number > 1 else "") for number in count(1))
    return next(folder / name for name in names if not (folder / name).exists())
