"""Reading our own recordings back: what the engine took, in its order, and what the service sent."""

import json
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from math import inf
from operator import itemgetter
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import msgspec

from streamgaze.commands import Command, ExcludeTrial, Finish, Idle, SentTriggers
from streamgaze.data import Samples
from streamgaze.errors import FileFormatError
from streamgaze.events import Event, Trigger, TriggerWithheld
from streamgaze.formats.recording import Item, Recording
from streamgaze.formats.streams.layout import Layout, layout_for
from streamgaze.formats.xdf import container as xdf
from streamgaze.formats.xdf.container import Tag
from streamgaze.formats.xdf.session_writer import COMMANDS, OFFSETS, SENT, VERSION
from streamgaze.protocol import AnyEvent
from streamgaze.settings.screen import Screen
from streamgaze.settings.source import Source
from streamgaze.settings.study import StudySettings

_BACK_S = 0.25  # a stamp further back than this is on a new clock
_LATEST_S = 360.0  # LSL keeps no older samples


class _Settings(msgspec.Struct):
    screen: Screen | None = None
    source: Source = msgspec.field(default_factory=Source)


class _Study(msgspec.Struct):
    """The part of the embedded study that says how gaze was read."""

    settings: _Settings = msgspec.field(default_factory=_Settings)


class SessionRecording(Recording):
    format = "streamgaze XDF"
    names_trials = True

    def __init__(self, path: Path, settings: StudySettings, header: ElementTree.Element) -> None:
        super().__init__(path, settings)
        if (version := int(header.findtext("version", ""))) > VERSION:
            raise FileFormatError(f"{path} has format version {version}, and this is {VERSION}. Upgrade streamgaze.")
        self.release = header.findtext("release")
        self.started = datetime.fromisoformat(started) if (started := header.findtext("started")) else None
        self.station = json.loads(header.findtext("station") or "null")
        self.keeps_sent = header.findtext("keeps_sent") == "true"
        self.study_json = header.findtext("study", "")
        self._live = msgspec.json.decode(self.study_json, type=_Study).settings
        if screen := self._live.screen:
            self.screen, self.size_px, self.scene_camera = screen, screen.size_px, screen.is_scene_camera

    @cached_property
    def pupil_unit(self) -> str | None:  # type: ignore[override]
        with xdf.decoding(self.path):
            stream = self._first_gaze
            return stream.description.pupil_unit(self._layout(stream, in_pixels=False).pupil) if stream else None

    @cached_property
    def stand_in(self) -> str | None:  # type: ignore[override]
        return self._first_gaze.description.stand_in if self._first_gaze else None

    @cached_property
    def _first_gaze(self) -> xdf.Stream | None:
        with xdf.decoding(self.path):
            for tag, number, content in xdf.chunks(self.path, set()):
                if tag == Tag.STREAM_HEADER and number is not None and OFFSETS < number < SENT:
                    return xdf.Stream(content)
        return None

    def exclusions(self) -> dict[tuple[str, str], str]:
        stream, reasons = None, dict[tuple[str, str], str | None]()
        with xdf.decoding(self.path):
            for tag, number, content in xdf.chunks(self.path, self.notes):
                if number == COMMANDS and tag == Tag.STREAM_HEADER:
                    stream = xdf.Stream(content)
                elif number == COMMANDS and tag == Tag.SAMPLES and stream and b"ExcludeTrial" in content:
                    commands = (msgspec.convert(fields, Command) for _, fields in _entries(stream, content))
                    reasons |= {(c.session, c.trial): c.reason for c in commands if isinstance(c, ExcludeTrial)}
        return {key: reason for key, reason in reasons.items() if reason}

    def sent(self) -> Iterator[Event]:
        stream = None
        with xdf.decoding(self.path):
            for tag, number, content in xdf.chunks(self.path, self.notes):
                if number == SENT and tag == Tag.STREAM_HEADER:
                    stream = xdf.Stream(content)
                elif number == SENT and tag == Tag.SAMPLES and stream:
                    yield from (msgspec.convert(fields, AnyEvent) for _, fields in _entries(stream, content))

    def items_as_sent(self) -> Iterator[Item]:
        self._check_screen()
        return _without_false_silence(self._as_taken(in_pixels=True, with_triggers=self.keeps_sent))

    def _items(self, in_pixels: bool) -> Iterator[Item]:
        return _without_false_silence(self._as_taken(in_pixels))

    def _as_taken(self, in_pixels: bool, with_triggers: bool = False) -> Iterator[Item]:
        with xdf.decoding(self.path):
            # Each command comes ahead of the samples around it, with the number of samples that go before it.
            waiting: deque[tuple[int, Command]] = deque()
            given = 0
            yield from [SentTriggers(0.0, [])] if with_triggers else []
            for stream, layout in self._batches(waiting, in_pixels, with_triggers):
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

    def _batches(
        self, waiting: deque[tuple[int, Command]], in_pixels: bool, with_triggers: bool
    ) -> Iterator[tuple[xdf.Stream, Layout]]:
        """The gaze stream whenever it holds a batch; commands are added to `waiting` on the way."""
        streams: dict[int | None, xdf.Stream] = {}
        gaze: tuple[xdf.Stream, Layout] | None = None
        for tag, number, content in xdf.chunks(self.path, self.notes):
            if tag == Tag.STREAM_HEADER and number is not None:
                stream = streams[number] = xdf.Stream(content)
                if OFFSETS < number < SENT:
                    yield from [gaze] if gaze else []
                    gaze = stream, self._layout(stream, in_pixels)
            elif tag == Tag.SAMPLES and number == COMMANDS:
                for before, fields in _entries(streams[number], content):
                    waiting.append((before, msgspec.convert(fields, Command)))
            elif tag == Tag.SAMPLES and number == SENT and with_triggers:
                for before, fields in _entries(streams[number], content):
                    if fields["type"] in ("Trigger", "TriggerWithheld"):
                        msgspec.convert(fields, Trigger | TriggerWithheld)  # so that damage is reported as this file's
                        _add_trigger(waiting, before, fields)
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


def _add_trigger(waiting: deque[tuple[int, Command]], before: int, fields: dict[str, Any]) -> None:
    """A trigger goes ahead of the commands with as many samples before them, since one of those may have fired it."""
    place = bisect_left(waiting, before, key=itemgetter(0))
    if place < len(waiting) and waiting[place][0] == before and isinstance(known := waiting[place][1], SentTriggers):
        known.triggers.append(fields)
    else:
        waiting.insert(place, (before, SentTriggers(fields["time_s"], [fields])))


def _without_false_silence(items: Iterator[Item]) -> Iterator[Item]:
    """Leave out each `Idle` that the next sample proves wrong, so that samples count in their trial however late."""
    held: list[Command] = []
    last_s = -inf
    for item in items:
        if isinstance(item, Samples):
            if (next_s := item.time_s[0]) > last_s - _BACK_S:
                held = [c for c in held if not (isinstance(c, Idle) and 0 < c.time_s - next_s < _LATEST_S)]
            last_s = item.time_s[-1]
        elif not isinstance(item, Finish) and (held or isinstance(item, Idle)):
            held.append(item)  # type: ignore[arg-type]
            continue
        yield from held
        yield item
        held = []
    yield from held


def _entries(stream: xdf.Stream, content: bytes) -> Iterator[tuple[int, dict[str, Any]]]:
    """A chunk's commands or events, each with the number of samples before it. Version 1 had that in a channel."""
    for _, (text, *before) in stream.texts(content):
        fields = {**json.loads(text)}
        yield int(before[0] if before else fields.pop("samples_before")), fields
