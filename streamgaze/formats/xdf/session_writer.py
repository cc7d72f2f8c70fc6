"""Writing a live session as XDF. docs/recording.md describes the format."""

import json
import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import msgspec
import numpy as np

from streamgaze.commands import Command, Idle, Lag, Note
from streamgaze.data import Floats
from streamgaze.errors import OutputError
from streamgaze.events import Event
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.formats.streams.layout import Layout
from streamgaze.formats.xdf import container as xdf
from streamgaze.formats.xdf.container import Tag
from streamgaze.formats.xdf.spool import Spool

VERSION = 2
COMMANDS, MARKERS, OFFSETS, SENT = 1, 2, 3, 1_000_000  # stream ids; those of gaze lie between the last two
MAX_UNWRITTEN_BYTES = 1 << 27
_STAMP = struct.Struct("<Bd")
_BOUNDARY_EVERY = 200  # flushes; other readers find their way past damage by these
# libxdf before 1.0 reads only one channel of text, and crashes on a second.
_OWN_STREAMS = {
    COMMANDS: ("commands", "Commands", "string"),
    MARKERS: ("markers", "Markers", "string"),
    OFFSETS: ("clock offsets", "ClockOffsets", "double64"),
    SENT: ("sent", "Events", "string"),
}


@dataclass
class _Footer:
    count: int = 0
    first_s: float = 0.0
    last_s: float = 0.0


class SessionWriter:
    """Keeps what the engine takes, in its order. Only `create`, `flush`, `sync` and `close` touch the disk, or fail.

    With `keeps_sent` it is a live service's, which passes its triggers and results to `sent`. Readers trust those.
    """

    def __init__(self, path: Path, study_json: str, station: str, keeps_sent: bool = False) -> None:
        self.path = Path(path)
        self._spool = Spool(self.path)
        self._unwritten = self._spool.unwritten
        self._unwritten += xdf.MAGIC + xdf.chunk_bytes(Tag.FILE_HEADER, _file_header(study_json, station, keeps_sent))
        self._footers: dict[int, _Footer] = {}
        self._gaze = OFFSETS  # the id of the latest gaze stream, once there is one
        self._closed = False
        self._type: np.dtype | None = None
        self._row = _STAMP
        self._rows = bytearray()  # the samples since the last flush, as they lie in a chunk
        self._commands: list[tuple[Command, int]] = []
        self._sent: list[tuple[Event, int]] = []
        self._markers: list[tuple[float, str]] = []
        self._offsets: list[tuple[float, float]] = []
        self._offset_s: float | None = None
        self._stored = self._dropped = self._batches = self._on_disk = 0

    def create(self) -> None:
        """Make the file now, and raise if it can't be made. Otherwise `flush` makes it as soon as it can."""
        try:
            self._spool.create()
        except OSError as error:
            raise OutputError(
                f"Can't record to {self.path}: {error.strerror}. Give a new file in another place."
            ) from error
        with suppress(OutputError):  # the next flush reports it
            self.flush()

    def begin_stream(self, description: StreamDescription, layout: Layout) -> None:
        """Call it before the first sample, and again whenever the source changes."""
        self._encode()
        info = ElementTree.fromstring(description.xml)
        # Other readers dejitter any stream that has a nominal rate, which erases its gaps. `can_drop_samples` stops
        # that in pyxdf, but sends MATLAB's load_xdf into a quadratic loop.
        _child(info, "nominal_srate").text = "0"
        ElementTree.SubElement(_child(info, "desc"), "source_nominal_srate").text = str(description.rate_hz)
        ElementTree.SubElement(info, "streamgaze_layout").text = json.dumps(msgspec.to_builtins(layout))
        self._type, self._offset_s = xdf.sample_type(description), None
        self._row = xdf.sample_struct(self._type)
        self._gaze += 1
        self._add_stream(self._gaze, ElementTree.tostring(info, encoding="unicode"))

    def sample(self, time_s: float, values: list[float], offset_s: float = 0.0) -> None:
        """Raw channels, with the stamp that the engine took. `offset_s` had been added to the source's stamp."""
        self._rows += self._row.pack(8, time_s, *values)
        if offset_s != self._offset_s:
            self._new_offset(time_s, offset_s)

    def samples(self, time_s: Floats, raw: np.ndarray, offset_s: float = 0.0) -> None:
        """Add a block of (n_samples, n_channels) values, which are copied."""
        if not len(time_s):
            return
        rows = np.empty(len(time_s), self._type)
        rows["stamp_bytes"], rows["time_s"], rows["values"] = 8, time_s, raw
        self._rows += rows.tobytes()
        if offset_s != self._offset_s:
            self._new_offset(float(time_s[0]), offset_s)

    def command(self, command: Command) -> None:
        self._commands.append((command, self._stored + len(self._rows) // self._row.size))

    def sent(self, event: Event) -> None:
        """An event that went to clients. Give it before the sample or command that caused it."""
        self._sent.append((event, self._stored + len(self._rows) // self._row.size))

    def marker(self, time_s: float, text: str) -> None:
        """An LSL marker as it came. It is only for the record: what it meant goes through `command`."""
        self._markers.append((time_s, text))

    def flush(self) -> None:
        """Hand everything to the system. What doesn't fit on the disk waits in memory for the next call."""
        self._encode()
        try:
            self._spool.write()
        except OSError as error:
            fate = f"{self._dropped} samples are lost" if self._dropped else "nothing is lost yet"
            raise OutputError(f"Can't write to {self.path}: {error.strerror}. Free space now; {fate}.") from error
        self._on_disk = self._stored

    def sync(self) -> None:
        """Wait until what was flushed is on the disk. Another thread may call it."""
        try:
            self._spool.sync()
        except OSError as error:
            raise OutputError(f"Can't put {self.path} on the disk: {error.strerror}. Check the disk.") from error

    def close(self) -> None:
        if self._closed:
            return
        dropped, self._closed = self._dropped, True
        self._encode(last=True)
        for stream, footer in self._footers.items():
            self._unwritten += xdf.chunk_bytes(Tag.STREAM_FOOTER, _footer(footer), stream)
        try:
            self._spool.close()
        except OSError as error:
            try:
                fate = f"It is saved as {self._spool.save_elsewhere()} instead: move that file to a safe place"
                fate += f". It lacks {dropped} samples" if dropped else ""
            except OSError:
                lost = self._stored - self._on_disk + dropped
                fate = f"Up to {lost} samples are lost from its end, and the rest can be read. Free space now"
            raise OutputError(f"Couldn't finish {self.path}: {error}. {fate}.") from error

    def __enter__(self) -> "SessionWriter":
        self.create()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _new_offset(self, time_s: float, offset_s: float) -> None:
        self._offset_s = offset_s
        self._offsets.append((time_s, offset_s))

    def _add_stream(self, stream: int, header: str) -> None:
        self._footers[stream] = _Footer()
        self._unwritten += xdf.chunk_bytes(Tag.STREAM_HEADER, header.encode(), stream)
        # All stamps are on the service's clock already, which this tells other readers.
        self._unwritten += xdf.chunk_bytes(Tag.CLOCK_OFFSET, struct.pack("<dd", 0, 0), stream)

    def _encode(self, last: bool = False) -> None:
        rows, count = self._rows, len(self._rows) // self._row.size
        if len(self._unwritten) > MAX_UNWRITTEN_BYTES and not last:
            self._dropped, count = self._dropped + count, 0
            self._commands = [(c, self._stored) for c, _ in self._commands if not isinstance(c, Lag | Idle)]
            self._sent = [(event, self._stored) for event, _ in self._sent]
        elif self._dropped:
            time_s = _STAMP.unpack_from(rows)[1] if count else self._footers[self._gaze].last_s
            note = Note(time_s, f"{self._dropped} samples were not recorded: the disk was full")
            self._commands, self._dropped = [(note, self._stored), *self._commands], 0
        # Commands go first, so that a file cut anywhere has all those that belong among its samples.
        for stream, entries in ((COMMANDS, self._commands), (SENT, self._sent)):
            self._add_texts(stream, [(entry.time_s, _as_json(entry, before)) for entry, before in entries])
        if count:
            span_s = _STAMP.unpack_from(rows)[1], _STAMP.unpack_from(rows, -self._row.size)[1]
            self._add_samples(self._gaze, count, bytes(rows), *span_s)
            self._batches += 1
            if self._batches % _BOUNDARY_EVERY == 0:
                self._unwritten += xdf.chunk_bytes(Tag.BOUNDARY, xdf.BOUNDARY)
        self._add_texts(MARKERS, self._markers)
        for time_s, offset_s in self._offsets:
            self._add_samples(OFFSETS, 1, struct.pack("<Bdd", 8, time_s, offset_s), time_s, time_s)
        self._stored += count
        self._rows, self._commands, self._sent, self._markers, self._offsets = bytearray(), [], [], [], []

    def _add_texts(self, stream: int, samples: list[tuple[float, str]]) -> None:
        if samples:
            content = b"".join(xdf.text_sample_bytes(*sample) for sample in samples)
            self._add_samples(stream, len(samples), content, samples[0][0], samples[-1][0])

    def _add_samples(self, stream: int, count: int, content: bytes, first_s: float, last_s: float) -> None:
        if stream not in self._footers:  # only now, because other readers stumble over a stream without samples
            self._add_stream(stream, _own_header(*_OWN_STREAMS[stream]))
        self._unwritten += xdf.chunk_bytes(Tag.SAMPLES, xdf.length_bytes(count) + content, stream)
        footer = self._footers[stream]
        self._footers[stream] = _Footer(footer.count + count, footer.first_s if footer.count else first_s, last_s)


def _child(parent: ElementTree.Element, tag: str) -> ElementTree.Element:
    found = parent.find(tag)
    return ElementTree.SubElement(parent, tag) if found is None else found


def _as_json(entry: Command | Event, samples_before: int) -> str:
    fields: dict[str, Any] = msgspec.to_builtins(entry, enc_hook=lambda number: number.item())
    # Unlike msgspec, the standard library keeps NaN apart from None.
    return json.dumps(fields | {"samples_before": samples_before}, separators=(",", ":"))


@cache
def _release() -> str:
    return version("streamgaze")


def _file_header(study_json: str, station: str, keeps_sent: bool) -> bytes:
    # JSON has another spelling for the few characters that XML can't hold.
    study = re.sub("[\ud800-\udfff\ufffe\uffff]", lambda found: f"\\u{ord(found[0]):x}", study_json)
    own = {
        "version": str(VERSION),
        "release": _release(),
        "started": datetime.now().astimezone().isoformat() if keeps_sent else "",
        "keeps_sent": json.dumps(keeps_sent),
        "station": json.dumps(station),
        "study": study,
    }
    fields = "".join(f"<{tag}>{escape(text, quote=False)}</{tag}>" for tag, text in own.items())
    return f'<?xml version="1.0"?><info><version>1.0</version><streamgaze>{fields}</streamgaze></info>'.encode()


def _own_header(name: str, kind: str, channel_format: str) -> str:
    # libxdf would give a text channel's label to a channel of numbers.
    channels = "" if channel_format == "string" else "<channels><channel><label>offset_s</label></channel></channels>"
    return (
        f"<info><name>streamgaze {name}</name><type>{kind}</type><channel_count>1</channel_count>"
        f"<nominal_srate>0</nominal_srate><channel_format>{channel_format}</channel_format>"
        f"<desc>{channels}</desc></info>"
    )


def _footer(footer: _Footer) -> bytes:
    return (
        f"<info><first_timestamp>{footer.first_s}</first_timestamp><last_timestamp>{footer.last_s}</last_timestamp>"
        f"<sample_count>{footer.count}</sample_count></info>"
    ).encode()
