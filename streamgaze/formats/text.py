"""Text files as people and spreadsheets save them: where the header is, and how numbers are written."""

import csv
import gzip
import io
import os
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from streamgaze.errors import FileFormatError, InputError, NotARecordingError
from streamgaze.formats import workbook

if TYPE_CHECKING:
    import polars as pl

MAX_LINE_CHARS = 1 << 20
MAX_HEADER_LINE = 300
MAX_EXPANSION = 300  # well above gaze, whose stamps differ; a run of one byte packs to a thousandth
BLOCK_CHARS = 1 << 22
PARQUET = b"PAR1"
# With more to choose from, a short file with a few accented letters is often guessed wrongly.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
MISSING = ("", ".", "-", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "-1.#ind", "-1.#ind00", "1.#qnan")
# NaN and infinity as Windows' C library and .NET print them, and a spreadsheet's error values.
NO_NUMBER = r"(?i)^([-+]?(1[.,]#|[qs]?nan|inf|∞)|#[a-z]|<na>$|n\. def\.$)"
# Missing text from R, pandas and Excel. Their letter case matters, since "na" and "null" are words that people read.
NO_NAME = ("NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan")
# What a spreadsheet would run; a plain signed number is harmless.
FORMULA = r"(?s)^'*(?:[=@\t\r]|[-+].*[^\d.])"
GROUPED = r"^[-+]?[1-9]\d{0,2},\d{3}$"


class InMemory(NamedTuple):
    """A polars or pandas table that is read as a file would be. `path` is what messages call it."""

    path: Path
    frame: "pl.DataFrame"


Source = Path | InMemory


def source_of(given: Any, name: str = "table") -> Source:
    if isinstance(given, str | os.PathLike | InMemory):
        return given if isinstance(given, InMemory) else Path(given)
    import polars as pl

    if hasattr(given, "iloc"):  # pandas; polars' own conversion needs pyarrow, which few have
        given = given.reset_index(drop=not any(given.index.names))
        given = pl.read_csv(given.to_csv(index=False).encode(), infer_schema=False)
    if not isinstance(given, pl.DataFrame | pl.LazyFrame):
        raise InputError(f"Give a path, or a polars or pandas table, not {type(given).__name__}.")
    return InMemory(Path(name), given.lazy().collect())


def path_of(source: Source) -> Path:
    return source.path if isinstance(source, InMemory) else source


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in whatever keeps its bytes from being read."""
    try:
        yield
    except (OSError, EOFError, zlib.error, UnicodeError, csv.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise FileFormatError(f"Can't read {path}: {cause}. Copy or export it again.") from error


def check_expansion(path: Path, unpacked_bytes: int, packed_bytes: int) -> None:
    if unpacked_bytes > max(1 << 23, MAX_EXPANSION * packed_bytes):
        raise FileFormatError(
            f"{path} would unpack to over {MAX_EXPANSION} times its size, as no recording does. "
            "Export it again, without compression."
        )


class _Unzipped(io.RawIOBase):
    """A gzip file's content, which may not grow past `MAX_EXPANSION`."""

    def __init__(self, path: Path) -> None:
        self._path, self._packed = path, path.open("rb")
        self._unpacked = gzip.GzipFile(fileobj=self._packed)

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._unpacked.tell()

    def readinto(self, buffer: Any) -> int:
        count = self._unpacked.readinto1(memoryview(buffer)[: 1 << 20])
        check_expansion(self._path, self.tell(), self._packed.tell())
        return count

    def close(self) -> None:
        self._packed.close()
        super().close()


def open_bytes(path: Path) -> io.BufferedReader:
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return io.BufferedReader(_Unzipped(path), 1 << 16) if zipped else path.open("rb")


def first_bytes(path: Path) -> bytes:
    with reading(path), open_bytes(path) as file:
        return file.read(8)


def blocks(path: Path, encoding: str | None = None, skip_lines: int = 0, quoted: bool = False) -> Iterator[str]:
    """The text in runs of whole lines. With `quoted`, a line break within quotes ends no block."""
    with reading(path), _open_text(path, encoding) as file:
        for _ in range(skip_lines):
            if len(file.readline(MAX_LINE_CHARS)) == MAX_LINE_CHARS:
                raise _too_long(path)
        while text := file.read(BLOCK_CHARS):
            rest = [file.readline(MAX_LINE_CHARS)]
            size, open_quote = len(rest[0]), quoted and (text.count('"') + rest[0].count('"')) % 2
            while open_quote and rest[-1] and size < MAX_LINE_CHARS:
                rest.append(file.readline(MAX_LINE_CHARS))
                size, open_quote = size + len(rest[-1]), rest[-1].count('"') % 2 == 0
            if size >= MAX_LINE_CHARS:
                raise _too_long(path)
            yield unicodedata.normalize("NFC", "".join([text, *rest]))


def _too_long(path: Path) -> FileFormatError:
    return FileFormatError(f"{path} has a row of over a million characters. Look for an unclosed quote.")


def first_lines(path: Path, encoding: str | None = None, count: int = 2 * MAX_HEADER_LINE) -> list[str]:
    with reading(path), _open_text(path, encoding) as file:
        text = file.read(MAX_LINE_CHARS)
    if not text.strip():
        raise FileFormatError(f"{path} is empty. Export it again.")
    if "\0" in text[:4]:
        raise _no_text(path)
    return text.split("\n", count)[:count]


def whole(path: Path, max_chars: int, encoding: str | None = None) -> str:
    with reading(path), _open_text(path, encoding) as file:
        if len(text := file.read(max_chars + 1)) > max_chars:
            raise FileFormatError(f"{path} has over {max_chars >> 20} million characters. Split it.")
    return unicodedata.normalize("NFC", text)


def _open_text(path: Path, encoding: str | None) -> io.TextIOWrapper:
    if is_workbook(path):
        return io.TextIOWrapper(io.BytesIO(workbook.sheet_of(path, _version(path))), "utf-8")
    # Stray bytes are common in trackers' messages, which we mostly ignore; `name_in` refuses them in names.
    encoding = encoding or encoding_of(path)
    return io.TextIOWrapper(open_bytes(path), encoding, errors="replace")


def is_workbook(path: Path) -> bool:
    return first_bytes(path).startswith((workbook.ZIP, workbook.OLD_EXCEL))


def encoding_of(path: Path) -> str:
    return _encoding_of(path, _version(path))


@lru_cache(256)
def _encoding_of(path: Path, version: object) -> str:
    """The library judges the first block that isn't ASCII, since an accented name may come only late in a file."""
    with reading(path), open_bytes(path) as file:
        sample = next((block for block in iter(lambda: file.read(1 << 16), b"") if not block.isascii()), None)
    if sample is None:
        return "utf-8"
    import chardet

    found = chardet.detect(sample.rstrip(b"\0"), include_encodings=_ENCODINGS)  # a power cut leaves zeros
    if found["encoding"] is None:
        raise _no_text(path, found["mime_type"])
    return found["encoding"].lower()


def _version(path: Path) -> object:
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _no_text(path: Path, kind: str | None = None) -> FileFormatError:
    if kind and kind != "application/octet-stream":
        return NotARecordingError(path, f"a file of the type {kind}", "Give a tracker's export, or a table.")
    return FileFormatError(
        f"{path} is a binary file that streamgaze doesn't read, or text in a rare encoding. Export it as text "
        "from the tracker's software, or set [files] encoding."
    )


def name_in(path: Path, cell: str | None) -> str | None:
    """A cell as a participant's, trial's or area's name."""
    if cell and "\ufffd" in cell:
        raise FileFormatError(
            f"{path}: {cell!r} has bytes that are no letters. Save the file as UTF-8, or set [files] encoding."
        )
    name = (cell or "").replace("\xa0", " ").strip().strip("\0")
    return (name[1:] if name.startswith("'") and re.match(FORMULA, name) else name) or None


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a name as a formula, with an apostrophe that `name_in` takes off again."""
    return f"'{cell}" if re.match(FORMULA, cell) else cell


def key_of(name: str) -> str:
    """A column's name without case, spaces or punctuation: `Onset (ms)` and `onset_ms` are one."""
    return re.sub(r"[\W_]", "", name.casefold().replace("μ", "u").replace("\ufffd", "u"))


@dataclass(frozen=True)
class Header:
    """A line that may name a table's columns. Lines count from 1."""

    names: list[str]
    separator: str = ","
    line: int = 0

    @cached_property
    def keys(self) -> list[str]:
        return [key_of(name) for name in self.names]

    @cached_property
    def _listed(self) -> str:
        return "\n".join(["", *self.keys, ""])

    def find(self, *patterns: str) -> list[int]:
        """The columns that fit the first pattern that any fits. Patterns are matched to keys, without their spaces."""
        for pattern in patterns:
            if found := list(re.finditer(f"\n(?:{pattern.replace(' ', '')})(?=\n)", self._listed)):
                return [self._listed.count("\n", 0, match.start()) for match in found[:10]]
        return []

    def only(self, path: Path, *patterns: str) -> int | None:
        found = self.find(*patterns)
        if len(found) > 1:
            raise FileFormatError(f"{path} has several columns named {self.names[found[0]]!r}. Keep one.")
        return found[0] if found else None


def headers(lines: list[str]) -> Iterator[Header]:
    """Each of the first lines, split at whichever separator gives it most cells."""
    for number, line in enumerate(lines[:MAX_HEADER_LINE], 1):
        if any(map(str.isalpha, line)):
            names, separator = max(((cells_of(line, mark), mark) for mark in ",\t;|"), key=lambda split: len(split[0]))
            yield Header([name.strip() for name in names], separator, number)


def cells_of(line: str, separator: str) -> list[str]:
    whole = line[: csv.field_size_limit()].replace("\0", "")
    return next(csv.reader([whole], delimiter=separator, skipinitialspace=True), [])


def lacking(path: Path, candidates: Iterable[Header], wanted: Iterable[str]) -> FileFormatError:
    """Say which of the wanted columns the likeliest header lacks."""
    keys = {name: key_of(name) for name in wanted}
    best = max(candidates, key=lambda header: len(set(keys.values()) & set(header.keys)), default=Header([]))
    best = best if all(map(_is_title, best.names)) else Header([])
    missing = [name for name, key in keys.items() if key not in best.keys]
    return FileFormatError(
        f"{path} has no column {', '.join(missing)}. It needs {', '.join(keys)}, and has {shown(best.names)}."
    )


def is_header(header: Header, lines: list[str]) -> bool:
    """Whether a line names the columns of the rows below it, and so may be quoted in a message."""
    below = [line for line in lines[header.line : header.line + 5] if line.strip()]
    widths = [len(cells_of(line, header.separator)) for line in below]
    fits = not below or any(abs(width - len(header.names)) <= (len(header.names) > 3) for width in widths)
    return len(header.names) > 1 and fits and sum(map(_is_title, header.names)) > 0.9 * len(header.names)


def _is_title(name: str) -> bool:
    return len(name.split()) <= 6 and not re.search(r'^[-+]?[\d.]+$|[{}<>"]|[a-z][.!?]$', name)


def shown(names: list[str]) -> str:
    listed = ", ".join(name[:40] for name in names[:12] if name.isprintable())
    return listed + (", ..." if len(names) > 12 else "") or "no header"


def check_decimal_commas(path: Path, cells: Iterable[str]) -> None:
    """Refuse numbers whose commas might group thousands, rather than read 1,234 as 1.234."""
    marked = list(cells)
    commas, points = ([cell for cell in marked if mark in cell] for mark in ",.")
    if commas and points:
        raise FileFormatError(
            f"{path} has numbers with a comma ({commas[0]}) and with a point ({points[0]}). "
            "Save it without thousands separators."
        )
    if commas and all(re.match(GROUPED, cell) for cell in commas):
        raise FileFormatError(
            f"{path}: the comma in {commas[0]} may mark decimals or thousands. Save it with decimal points and "
            "no thousands separators or, for a recording, set [files] decimal_comma = true."
        )
