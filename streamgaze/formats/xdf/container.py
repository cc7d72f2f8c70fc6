"""The XDF container (github.com/sccn/xdf): its chunks, and the samples within them."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamgaze.data import Floats
from streamgaze.errors import FileFormatError, StreamError
from streamgaze.formats import text
from streamgaze.formats.streams.description import StreamDescription

MAGIC = b"XDF:"
BOUNDARY = bytes.fromhex("43A546DCCBF5410FB30ED5467383CBE4")
MAX_CHUNK_BYTES = 1 << 29
BATCH_BYTES = 1 << 21
_BLOCK_BYTES = 4096
_VALUES = {"float32": "<f4", "double64": "<f8", "int8": "i1", "int16": "<i2", "int32": "<i4", "int64": "<i8"}


class Tag(IntEnum):
    FILE_HEADER = 1
    STREAM_HEADER = 2
    SAMPLES = 3
    CLOCK_OFFSET = 4
    BOUNDARY = 5
    STREAM_FOOTER = 6


class Chunk(NamedTuple):
    tag: int
    stream: int | None
    content: bytes


def chunk_bytes(tag: Tag, content: bytes, stream: int | None = None) -> bytes:
    head = struct.pack("<H", tag) if stream is None else struct.pack("<HI", tag, stream)
    return length_bytes(len(head) + len(content)) + head + content


def length_bytes(length: int) -> bytes:
    return struct.pack("<BB", 1, length) if length < 256 else struct.pack("<BI", 4, length)


def text_sample_bytes(time_s: float, value: str) -> bytes:
    encoded = value.encode(errors="replace")
    return struct.pack("<Bd", 8, time_s) + length_bytes(len(encoded)) + encoded


def sample_type(description: StreamDescription) -> np.dtype:
    """A stamped sample of a numeric stream, as it lies in a chunk."""
    if description.channel_format not in _VALUES:
        raise StreamError(
            f"The stream {description.name!r} has values of type {description.channel_format!r}, not numbers."
        )
    values = (_VALUES[description.channel_format], (len(description.channels),))
    return np.dtype([("stamp_bytes", "u1"), ("time_s", "<f8"), ("values", *values)])


def sample_struct(kind: np.dtype) -> struct.Struct:
    """A `sample_type`, for packing one sample at a time."""
    values = kind["values"]
    code = "q" if values.base == np.int64 else "i" if values.base == np.int32 else values.base.char  # "l" varies
    return struct.Struct(f"<Bd{values.shape[0]}{code}")


def chunks(path: Path, notes: set[str]) -> Iterator[Chunk]:
    """Every whole chunk. A file may end anywhere, or in the zeros that a power cut leaves."""
    with text.reading(path), text.open_bytes(path) as file:
        file.read(len(MAGIC))
        while first := file.read(1):
            start = file.tell() - 1
            counted = file.read(first[0])
            length = int.from_bytes(counted, "little")
            sound = first[0] in (1, 4, 8) and 2 <= length <= MAX_CHUNK_BYTES
            whole = sound and len(content := file.read(length)) == length
            if whole and not content[-1] and not any(file.peek(1)[:1]):
                # Zeros may have begun within this chunk, where a block of the disk begins.
                whole = sound = len(content) - len(content.rstrip(b"\0")) <= (file.tell() - 1) % _BLOCK_BYTES
            if whole:
                tag = content[0] | content[1] << 8
                if tag in (Tag.FILE_HEADER, Tag.BOUNDARY):
                    yield Chunk(tag, None, content[2:])
                else:
                    yield Chunk(tag, int.from_bytes(content[2:6], "little"), content[6:])
            elif sound or not any(rest.strip(b"\0") for rest in iter(lambda: file.read(1 << 20), b"")):
                read = f"It is read up to its last whole chunk, at byte {start}"
                notes.add(f"The file is cut short. {read}; the {file.tell() - start:,} bytes after it are not.")
                return
            else:
                raise FileFormatError(
                    f"{path} is damaged at byte {start}, or has a chunk of over {MAX_CHUNK_BYTES >> 20} MB there. "
                    f"Copy it again; a copy of just its first {start} bytes can be read."
                )


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Name the file in whatever is wrong within a chunk."""
    try:
        yield
    except (ValueError, LookupError, TypeError, SyntaxError, RecursionError, struct.error) as error:
        raise FileFormatError(f"{path} has a damaged chunk ({str(error)[:200]}). Copy it again.") from error
    except StreamError as error:
        raise FileFormatError(f"{path}: {error}") from error


class Stream:
    """Decodes one stream's sample chunks, in order: a stamp that is left out follows from the one before."""

    def __init__(self, header: bytes) -> None:
        self.description = StreamDescription.from_xml(header.decode(errors="replace"))
        rate_hz = self.description.rate_hz
        self._step_s, self._last_s = 1 / rate_hz if rate_hz > 0 else 0.0, 0.0
        self._type = None if self.description.channel_format == "string" else sample_type(self.description)
        self._held = bytearray()

    @property
    def is_full(self) -> bool:
        return len(self._held) >= BATCH_BYTES

    def hold(self, content: bytes) -> None:
        """Add a chunk of a numeric stream to the batch. Chunks are too small to be worth arrays of their own."""
        if self._type is None:
            raise ValueError("text where numbers should be")
        count, at = _length(content, 0)
        size = self._type.itemsize
        if len(content) - at == count * size:
            self._held += content[at:]
            if count:
                (self._last_s,) = struct.unpack_from("<d", content, len(content) - size + 1)
            return
        for _ in range(count):
            at = self._stamp(content, at) + size - 9
            self._held += struct.pack("<Bd", 8, self._last_s) + content[at - size + 9 : at]
        if at != len(content):
            raise ValueError("its samples don't fill it")

    def take(self) -> tuple[Floats, np.ndarray]:
        """The batch as stamps and (n_samples, n_channels) values."""
        rows, self._held = np.frombuffer(self._held, self._type), bytearray()
        return np.array(rows["time_s"]), rows["values"]

    def texts(self, content: bytes) -> Iterator[tuple[float, list[str]]]:
        """A chunk's samples with their values as text."""
        if self._type is not None:
            self.hold(content)
            times, rows = self.take()
            yield from zip(times.tolist(), ([f"{value:.17g}" for value in row] for row in rows.tolist()), strict=True)
            return
        count, at = _length(content, 0)
        for _ in range(count):
            at, values = self._stamp(content, at), []
            for _ in self.description.channels:
                length, at = _length(content, at)
                values.append(content[at : at + length].decode(errors="replace"))
                at += length
            yield self._last_s, values

    def _stamp(self, content: bytes, at: int) -> int:
        if content[at]:
            (self._last_s,) = struct.unpack_from("<d", content, at + 1)
            return at + 9
        self._last_s += self._step_s
        return at + 1


def _length(content: bytes, at: int) -> tuple[int, int]:
    end = at + 1 + content[at]
    return int.from_bytes(content[at + 1 : end], "little"), end
