"""XDF files that another program recorded: one gaze stream, and markers on any number of others."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby, pairwise
from pathlib import Path

import numpy as np

from streamgaze.commands import Command, EndTrial, SetParticipant, SetVariables, StartTrial, parse_marker
from streamgaze.data import Samples
from streamgaze.errors import FileFormatError, StreamError, StudyError
from streamgaze.formats.divisions import recurring_message
from streamgaze.formats.marked_trials import with_unfinished_marked, with_variables
from streamgaze.formats.messages import Message, trials_in
from streamgaze.formats.ordering import MAX_TIME_S, in_order, merged, no_trials
from streamgaze.formats.recording import Item, Recording
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.formats.streams.interleaved import one_signal
from streamgaze.formats.streams.layout import Eye, Layout, layout_for
from streamgaze.formats.streams.mapping import mapping_for
from streamgaze.formats.xdf import container as xdf
from streamgaze.formats.xdf.clock_offsets import ClockOffsets
from streamgaze.formats.xdf.container import Tag
from streamgaze.settings.screen import Screen
from streamgaze.settings.study import StudySettings

MAX_STREAMS = 500


class XdfRecording(Recording):
    """Opening reads all but the gaze: streams may be declared anywhere, and their clocks need every offset."""

    format = "XDF"

    def __init__(self, path: Path, settings: StudySettings) -> None:
        super().__init__(path, settings)
        self._streams: dict[int | None, xdf.Stream] = {}
        self._offsets: dict[int | None, list[tuple[float, float]]] = defaultdict(list)
        self._markers: dict[int | None, list[tuple[float, list[str]]]] = {}
        filled: dict[int | None, tuple[int, int]] = {}  # the places of each stream's first and last samples
        for place, (tag, number, content) in enumerate(xdf.chunks(path, self.notes)):
            if tag == Tag.STREAM_HEADER:
                self._declare(number, content)
            elif tag == Tag.CLOCK_OFFSET:
                self._offsets[number].append(struct.unpack("<dd", content))
            elif tag == Tag.SAMPLES:
                filled[number] = filled.get(number, (place, place))[0], place
                if number in self._markers:
                    self._markers[number] += self._streams[number].texts(content)
        if settings.source.markers and not self._markers:
            self.notes.add(f"The study's marker stream, {settings.source.markers!r}, is not in the file.")
        self._gaze = self._choose_gaze(filled)
        self._description = self._streams[self._gaze[0]].description
        try:
            self.scene_camera = mapping_for(self._description, settings.source)[1].scene_camera
        except StreamError:
            self.notes.add("The gaze channels are unknown, so losses are counted in the first two.")
        self.pupil_unit = self._description.pupil_unit(self._layout(in_pixels=False).pupil)

    def _declare(self, number: int | None, header: bytes) -> None:
        if len(self._streams) == MAX_STREAMS:
            raise FileFormatError(f"{self.path} has over {MAX_STREAMS} streams. Save a copy with the ones you need.")
        try:
            stream = self._streams[number] = xdf.Stream(header)
        except StreamError as error:  # such as video, with a channel for each pixel
            self.notes.add(f"Stream {number} is left out. {error}")
            return
        description, named = stream.description, self.settings.source.markers
        has_markers = description.channel_format == "string" or description.type.lower() in ("marker", "markers")
        if has_markers if named is None else _is_called(description, named):
            self._markers[number] = []

    def _choose_gaze(self, filled: dict[int | None, tuple[int, int]]) -> list[int | None]:
        """One stream, or the several that a producer left by starting again."""
        streams = {number: stream.description for number, stream in self._streams.items()}
        name = self.settings.source.stream_name
        named = [number for number, stream in streams.items() if _is_called(stream, name)]
        found = (
            [number for number in named if name in (streams[number].name, streams[number].source_id)]
            or named
            or [number for number, stream in streams.items() if stream.is_gaze]
        )
        found = [number for number in filled if number in found] or found[:1]
        if found and all(
            replace(streams[a], xml="") == replace(streams[b], xml="") and filled[a][1] < filled[b][0]
            for a, b in pairwise(found)
        ):
            return found
        listed = "; ".join(
            f"{stream.name!r} (type {stream.type!r}, source id {stream.source_id!r})" for stream in streams.values()
        )
        raise FileFormatError(
            f"{self.path} has {'several gaze streams' if found else 'no gaze stream'}. "
            f"Its streams are: {listed or 'none'}. {''.join(note + ' ' for note in sorted(self.notes))}"
            'To read one as gaze, give its name or source id in the study file:\n[source]\nstream = "NAME"'
        )

    def _items(self, in_pixels: bool) -> Iterator[Item]:
        with xdf.decoding(self.path):
            layout, commands = self._layout(in_pixels), self._commands()
        has_trials = any(isinstance(command, StartTrial) for command in commands)
        self.names_trials = has_trials
        if in_pixels and has_trials and layout.own_clock:
            raise StudyError(
                f"The gaze in {self.path} is stamped on the tracker's own clock, so its markers can't be placed. "
                'To read it as one trial, add to the study file:\n[source]\nmarkers = ""'
            )
        if in_pixels and self.settings.source.markers and not self._markers:
            raise StudyError(
                f"{self.path} has no marker stream {self.settings.source.markers!r}. Correct [source] markers."
            )
        gaze = one_signal(self._samples(layout)) if in_pixels and layout.interleaved_eyes else self._samples(layout)
        return self._in_order(gaze, commands, has_trials)

    def _in_order(self, gaze: Iterator[Samples], commands: list[Command], has_trials: bool) -> Iterator[Item]:
        if (first := next(gaze, None)) is None:
            yield from in_order(self, [])
            return
        start_s = min([float(first.time_s[0]), *(command.time_s for command in commands)])
        yield SetParticipant(start_s, self.participant)
        if not has_trials:
            named = [c for c in commands if isinstance(c, SetParticipant)]
            commands = [c for c in commands if not isinstance(c, SetParticipant | EndTrial)]
            yield from [SetParticipant(start_s, named[0].participant)] if named else []
            commands = with_variables([StartTrial(float(first.time_s[0]), "1"), *commands])
        apart: list[str] = []
        yield from merged(chain([first], gaze), commands, apart)
        if apart:
            raise StudyError(
                f"{self.path}: {apart[0]} Have the task stamp its markers with LSL's local_clock(). "
                'To read this file as one trial, add to the study file:\n[source]\nmarkers = ""'
            )

    def _layout(self, in_pixels: bool) -> Layout:
        if in_pixels:
            return layout_for(self._description, self.settings.source, self.settings.screen)
        any_screen = Screen((1, 1), field_of_view_deg=(1, 1)) if self.scene_camera else Screen((1, 1), (1, 1), 1)
        try:
            return layout_for(self._description, self.settings.source, any_screen)
        except StreamError:
            return Layout("unknown", Eye(0, min(1, len(self._description.channels) - 1)))

    def _samples(self, layout: Layout) -> Iterator[Samples]:
        own = (c for c in xdf.chunks(self.path, self.notes) if c.tag == Tag.SAMPLES and c.stream in self._gaze)
        with xdf.decoding(self.path):
            for number, chunks in groupby(own, lambda chunk: chunk.stream):
                stream, clock = xdf.Stream(self._description.xml.encode()), ClockOffsets(self._offsets[number])
                for chunk in chain(chunks, [None]):
                    if chunk:
                        stream.hold(chunk.content)
                    if not chunk or stream.is_full:
                        time_s, raw = stream.take()
                        if not (stamped := np.abs(time_s) < MAX_TIME_S).all():
                            self.notes.add("Samples without a usable stamp are left out.")
                        if stamped.any():
                            yield layout.samples(clock.applied(time_s[stamped]), raw[stamped])

    def _commands(self) -> list[Command]:
        sent: list[tuple[Message, str]] = []
        for number, rows in self._markers.items():
            markers = [(time_s, values[0]) for time_s, values in rows if values and abs(time_s) < MAX_TIME_S]
            times = ClockOffsets(self._offsets[number]).applied(np.array([time_s for time_s, _ in markers]))
            sent += ((message, str(number)) for message in map(Message, times.tolist(), (said for _, said in markers)))
        sent.sort(key=lambda pair: pair[0].time_s)
        messages = [message for message, _ in sent]
        files, codes = self.settings.files, self.settings.source.marker_codes
        commands: list[Command] = [parse_marker(said, time_s, codes) for time_s, said in messages]
        if len({by for command, (_, by) in zip(commands, sent, strict=True) if isinstance(command, StartTrial)}) > 1:
            for command, (_, by) in zip(commands, sent, strict=True):  # a task that restarts opens another stream
                if isinstance(command, StartTrial):
                    command.by = by
        patterns = files.trial_start or files.trial_end or files.stimulus
        if patterns or not any(isinstance(command, StartTrial) for command in commands):
            if trials := trials_in(messages, files):
                return [c for c in commands if not isinstance(c, StartTrial | EndTrial | SetVariables)] + trials
            if files.trial_start:
                raise no_trials(self)
        if not any(isinstance(command, StartTrial) for command in commands):
            self.recurring = recurring_message(messages)
            return commands
        return with_unfinished_marked(with_variables(commands, keep_times=True))


def _is_called(stream: StreamDescription, name: str | None) -> bool:
    """Letter case is ignored, as it is when the service looks for a stream."""
    return bool(name) and str(name).lower() in (stream.name.lower(), stream.source_id.lower())
