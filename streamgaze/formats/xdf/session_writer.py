"""Writing a live session as XDF. docs/recording.md describes the format."""

import json
import os
import re
import shutil
import struct
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import msgspec
import numpy as np

from streamgaze.commands import Command, Idle, Lag, Note
from streamgaze.data import Floats
from streamgaze.errors import OutputError
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.formats.streams.layout import Layout
from streamgaze.formats.xdf import container as xdf
from streamgaze.formats.xdf.container import Tag

VERSION = 1
COMMANDS, MARKERS, OFFSETS = 1, 2, 3  # stream ids; those of gaze follow
MAX_UNWRITTEN_BYTES = 1 << 27
_STAMP = struct.Struct("<Bd")
_BOUNDARY_EVERY = 200  # flushes; other readers find their way past damage by these
_OWN_STREAMS = {
    COMMANDS: ("commands", "Commands", "string", ("command", "samples_before")),
    MARKERS: ("markers", "Markers", "string", ("marker",)),
    OFFSETS: ("clock offsets", "ClockOffsets", "double64", ("offset_s",)),
}


@dataclass
class _Footer:
    count: int = 0
    first_s: float = 0.0
    last_s: float = 0.0


class SessionWriter:
    """Keeps what the engine takes, in its order. Only `flush` and `close` touch the disk, or fail."""

    def __init__(self, path: Path, study_json: str, station: str) -> None:
        self.path = Path(path)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self.path.open("xb", buffering=0)
        except OSError as error:
            raise OutputError(f"Can't record to {path}: {error.strerror}. Give a new file in another place.") from error
        self._unwritten = bytearray(xdf.MAGIC + xdf.chunk_bytes(Tag.FILE_HEADER, _file_header(study_json, station)))
        self._footers: dict[int, _Footer] = {}
        for name, kind, channel_format, labels in _OWN_STREAMS.values():
            self._add_stream(_own_header(name, kind, channel_format, labels))
        self._type: np.dtype | None = None
        self._row = _STAMP
        self._rows = bytearray()  # the samples since the last flush, as they lie in a chunk
        self._commands: list[tuple[Command, int]] = []
        self._markers: list[tuple[float, str]] = []
        self._offsets: list[tuple[float, float]] = []
        self._offset_s: float | None = None
        self._stored = self._dropped = self._batches = self._on_disk = 0
        with suppress(OutputError):  # the next flush reports it
            self.flush()

    def begin_stream(self, description: StreamDescription, layout: Layout) -> None:
        """Call it before the first sample, and again whenever the source changes."""
        self._encode()
        info = ElementTree.fromstring(description.xml)
        _child(_child(_child(info, "desc"), "synchronization"), "can_drop_samples").text = "true"  # pyxdf keeps gaps
        ElementTree.SubElement(info, "streamgaze_layout").text = json.dumps(msgspec.to_builtins(layout))
        self._type, self._offset_s = xdf.sample_type(description), None
        self._row = xdf.sample_struct(self._type)
        self._add_stream(ElementTree.tostring(info, encoding="unicode"))

    def sample(self, time_s: float, values: list[float], offset_s: float = 0.0) -> None:
        """Raw channels, with the stamp that the engine took. `offset_s` had been added to the source's stamp."""
        self._rows += self._row.pack(8, time_s, *values)
        if offset_s != self._offset_s:
            self._new_offset(time_s, offset_s)

    def samples(self, time_s: Floats, raw: np.ndarray, offset_s: float = 0.0) -> None:
        """The same for (n_samples, n_channels), which are copied."""
        if not len(time_s):
            return
        rows = np.empty(len(time_s), self._type)
        rows["stamp_bytes"], rows["time_s"], rows["values"] = 8, time_s, raw
        self._rows += rows.tobytes()
        if offset_s != self._offset_s:
            self._new_offset(float(time_s[0]), offset_s)

    def command(self, command: Command) -> None:
        self._commands.append((command, self._stored + len(self._rows) // self._row.size))

    def marker(self, time_s: float, text: str) -> None:
        """An LSL marker as it came. It is only for the record: what it meant goes through `command`."""
        self._markers.append((time_s, text))

    def flush(self) -> None:
        """Hand everything to the system. What doesn't fit on the disk waits in memory for the next call."""
        self._encode()
        try:
            while self._unwritten:
                del self._unwritten[: self._file.write(self._unwritten[: 1 << 20])]
        except OSError as error:
            fate = f"{self._dropped} samples are lost" if self._dropped else "nothing is lost yet"
            raise OutputError(f"Can't write to {self.path}: {error.strerror}. Free space now; {fate}.") from error
        self._on_disk = self._stored

    def close(self) -> None:
        if self._file.closed:
            return
        dropped = self._dropped
        self._encode(last=True)
        for stream, footer in self._footers.items():
            self._unwritten += xdf.chunk_bytes(Tag.STREAM_FOOTER, _footer(footer), stream)
        try:
            with self._file:
                self.flush()
                os.fsync(self._file.fileno())
        except (OutputError, OSError) as error:
            try:
                fate = f"It is saved as {self._save_elsewhere()} instead: move that file to a safe place"
                fate += f". It lacks {dropped} samples" if dropped else ""
            except OSError:
                lost = self._stored - self._on_disk + dropped
                fate = f"Up to {lost} samples are lost from its end, and the rest can be read. Free space now"
            raise OutputError(f"Couldn't finish {self.path}: {error.__cause__ or error}. {fate}.") from error

    def __enter__(self) -> "SessionWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _save_elsewhere(self) -> Path:
        """The folder for temporary files may be on another disk."""
        handle, name = tempfile.mkstemp(".xdf", f"{self.path.stem}-")
        try:
            with open(handle, "wb") as spare, self.path.open("rb") as written:
                shutil.copyfileobj(written, spare)
                spare.write(self._unwritten)
        except OSError:
            os.unlink(name)
            raise
        return Path(name)

    def _new_offset(self, time_s: float, offset_s: float) -> None:
        self._offset_s = offset_s
        self._offsets.append((time_s, offset_s))

    def _add_stream(self, header: str) -> None:
        stream = len(self._footers) + 1
        self._footers[stream] = _Footer()
        self._unwritten += xdf.chunk_bytes(Tag.STREAM_HEADER, header.encode(), stream)
        # All stamps are on the service's clock already, which this tells other readers.
        self._unwritten += xdf.chunk_bytes(Tag.CLOCK_OFFSET, struct.pack("<dd", 0, 0), stream)

    def _encode(self, last: bool = False) -> None:
        rows, count = self._rows, len(self._rows) // self._row.size
        if len(self._unwritten) > MAX_UNWRITTEN_BYTES and not last:
            self._dropped, count = self._dropped + count, 0
            self._commands = [(c, self._stored) for c, _ in self._commands if not isinstance(c, Lag | Idle)]
        elif self._dropped:
            time_s = _STAMP.unpack_from(rows)[1] if count else self._footers[len(self._footers)].last_s
            note = Note(time_s, f"{self._dropped} samples were not recorded: the disk was full")
            self._commands, self._dropped = [(note, self._stored), *self._commands], 0
        # Commands go first, so that a file cut anywhere has all those that belong among its samples.
        self._add_texts(COMMANDS, [(c.time_s, _command_json(c), str(before)) for c, before in self._commands])
        if count:
            span_s = _STAMP.unpack_from(rows)[1], _STAMP.unpack_from(rows, -self._row.size)[1]
            self._add_samples(len(self._footers), count, bytes(rows), *span_s)
            self._batches += 1
            if self._batches % _BOUNDARY_EVERY == 0:
                self._unwritten += xdf.chunk_bytes(Tag.BOUNDARY, xdf.BOUNDARY)
        self._add_texts(MARKERS, self._markers)
        for time_s, offset_s in self._offsets:
            self._add_samples(OFFSETS, 1, struct.pack("<Bdd", 8, time_s, offset_s), time_s, time_s)
        self._stored += count
        self._rows, self._commands, self._markers, self._offsets = bytearray(), [], [], []

    def _add_texts(self, stream: int, samples: list[tuple[float, str]] | list[tuple[float, str, str]]) -> None:
        if samples:
            content = b"".join(xdf.text_sample_bytes(*sample) for sample in samples)
            self._add_samples(stream, len(samples), content, samples[0][0], samples[-1][0])

    def _add_samples(self, stream: int, count: int, content: bytes, first_s: float, last_s: float) -> None:
        self._unwritten += xdf.chunk_bytes(Tag.SAMPLES, xdf.length_bytes(count) + content, stream)
        footer = self._footers[stream]
        self._footers[stream] = _Footer(footer.count + count, footer.first_s if footer.count else first_s, last_s)


def _child(parent: ElementTree.Element, tag: str) -> ElementTree.Element:
    found = parent.find(tag)
    return ElementTree.SubElement(parent, tag) if found is None else found


def _command_json(command: Command) -> str:
    # Unlike msgspec, the standard library keeps NaN apart from None.
    return json.dumps(msgspec.to_builtins(command, enc_hook=lambda number: number.item()), separators=(",", ":"))


def _file_header(study_json: str, station: str) -> bytes:
    # JSON has another spelling for the few characters that XML can't hold.
    study = re.sub("[\ud800-\udfff\ufffe\uffff]", lambda found: f"\\u{ord(found[0]):x}", study_json)
    own = f"<version>{VERSION}</version><station>{escape(json.dumps(station))}</station><study>{escape(study)}</study>"
    return f'<?xml version="1.0"?><info><version>1.0</version><streamgaze>{own}</streamgaze></info>'.encode()


def _own_header(name: str, kind: str, channel_format: str, labels: tuple[str, ...]) -> str:
    channels = "".join(f"<channel><label>{label}</label></channel>" for label in labels)
    return (
        f"<info><name>streamgaze {name}</name><type>{kind}</type><channel_count>{len(labels)}</channel_count>"
        f"<nominal_srate>0</nominal_srate><channel_format>{channel_format}</channel_format>"
        f"<desc><channels>{channels}</channels></desc></info>"
    )


def _footer(footer: _Footer) -> bytes:
    return (
        f"<info><first_timestamp>{footer.first_s}</first_timestamp><last_timestamp>{footer.last_s}</last_timestamp>"
        f"<sample_count>{footer.count}</sample_count></info>"
    ).encode()
