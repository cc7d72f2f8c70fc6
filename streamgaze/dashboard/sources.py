"""What the page shows: live services, or a recording."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path

from aiohttp import web
from msgspec import Struct

from streamgaze.dashboard.bridge import Service, bridge
from streamgaze.study import Study

PICTURE_TYPES = {
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
}


class Setup(Struct):
    """What the page needs before it connects."""

    services: list[str]
    stimuli: list[str]
    editable: bool = False


class Source(ABC):
    study: Study

    @property
    def origins(self) -> list[str]:
        return self.study.settings.service.origins

    def stimuli(self) -> list[str]:
        return sorted({*self.study.settings.stimuli, *self.study.stimuli} - {"*"})

    def picture(self, stimulus: str | None) -> Path | None:
        path = self.study.image_of(stimulus)
        return path if path and path.suffix.lower() in PICTURE_TYPES else None

    @abstractmethod
    def setup(self) -> Setup: ...

    @abstractmethod
    async def talk(self, page: web.WebSocketResponse, service: int) -> None:
        """Speak the protocol until the page leaves."""


class LiveSource(Source):
    def __init__(self, addresses: Iterable[str], study_path: Path | None) -> None:
        self._services = [Service.parse(address) for address in addresses]
        self.study = Study.load(study_path) if study_path else Study()

    def setup(self) -> Setup:
        return Setup([service.address for service in self._services], self.stimuli())

    async def talk(self, page: web.WebSocketResponse, service: int) -> None:
        await bridge(page, self._services[service])


ReviewSource = LiveSource
