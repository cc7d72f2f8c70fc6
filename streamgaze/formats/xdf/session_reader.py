"""Reading our own recordings back: exactly what the engine took, in its order."""

import json
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import msgspec

from streamgaze.commands import Command
from streamgaze.errors import FileFormatError
from streamgaze.formats.recording import Item, Recording
from streamgaze.formats.streams.layout import Layout, layout_for
from streamgaze.formats.xdf import container as xdf
from streamgaze.formats.xdf.container import Tag
from streamgaze.formats.xdf.session_writer import COMMANDS, OFFSETS, VERSION
from streamgaze.settings.screen import Screen
from streamgaze.settings.source import Source
from streamgaze.settings.study import StudySettings


class _Settings(msgspec.Struct):
    screen: Screen | None = None
    source: Source = msgspec.field(default_factory=Source)


class _Study(msgspec.Struct):
    """The part of the embedded study that says how gaze was read."""

    settings: _Settings = msgspec.field(default_factory=_Settings)


class SessionRecording(Recording):
    format = "streamgaze XDF"

    def __init__(self, path: Path, settings: StudySettings, header: ElementTree.Element) -> None:
        super().__init__(path, settings)
        if (version := int(header.findtext("version", ""))) > VERSION:
            raise FileFormatError(f"{path} has format version {version}, and this is {VERSION}. Upgrade streamgaze.")
        self.study_json = header.findtext("study", "")
        self._live = msgspec.json.decode(self.study_json, type=_Study).settings
        if screen := self._live.screen:
            self.screen, self.size_px, self.scene_camera = screen, screen.size_px, screen.is_scene_camera

    def _items(self, in_pixels: bool) -> Iterator[Item]:
        with xdf.decoding(self.path):
            # Each command comes ahead of the samples around it, with the number of samples that go before it.
            waiting: deque[tuple[int, Command]] = deque()
            given = 0
            for stream, layout in self._batches(waiting, in_pixels):
                samples, start = layout.samples(*stream.take()), 0
                while waiting and (cut := waiting[0][0] - given) <= len(samples):
                    if cut > start:
                        yield samples[start:cut]
                        start = cut
                    yield waiting.popleft()[1]
                if start < len(samples):
                    yield samples[start:]
                given += len(samples)
            yield from (command for before, command in waiting if before <= given)

    def _batches(self, waiting: deque[tuple[int, Command]], in_pixels: bool) -> Iterator[tuple[xdf.Stream, Layout]]:
        """The gaze stream whenever it holds a batch; commands are added to `waiting` on the way."""
        streams: dict[int | None, xdf.Stream] = {}
        gaze: tuple[xdf.Stream, Layout] | None = None
        for tag, number, content in xdf.chunks(self.path, self.notes):
            if tag == Tag.STREAM_HEADER and number is not None:
                stream = streams[number] = xdf.Stream(content)
                if number > OFFSETS:
                    yield from [gaze] if gaze else []
                    gaze = stream, self._layout(stream, in_pixels)
            elif tag == Tag.SAMPLES and number == COMMANDS:
                for _, (command, before) in streams[number].texts(content):
                    waiting.append((int(before), msgspec.convert(json.loads(command), Command)))
            elif tag == Tag.SAMPLES and gaze and streams[number] is gaze[0]:
                gaze[0].hold(content)
                if gaze[0].is_full or len(waiting) > 10_000:
                    yield gaze
        yield from [gaze] if gaze else []

    def _layout(self, stream: xdf.Stream, in_pixels: bool) -> Layout:
        """As it was live, unless the study now says to read the channels differently."""
        source, screen, live = self.settings.source, self.settings.screen or self.screen, self._live.source
        remapped = (source.channels or source.profile) and (source.channels, source.profile) != (
            live.channels,
            live.profile,
        )
        if in_pixels and (remapped or (screen and screen.size_px != self.size_px)):
            return layout_for(stream.description, source if remapped else live, screen)
        stored = ElementTree.fromstring(stream.description.xml).findall("streamgaze_layout")[-1].text
        return msgspec.convert(json.loads(stored or ""), Layout)
