"""Adding a command to a recording whose session is over. No byte that is there changes."""

import json
import os
import time
from pathlib import Path

import msgspec

from streamgaze.commands import Command
from streamgaze.errors import OutputError
from streamgaze.formats.recording import open_recording
from streamgaze.formats.xdf import container as xdf
from streamgaze.formats.xdf.container import Tag
from streamgaze.formats.xdf.session_writer import COMMANDS

_STILL_FOR_S = 1.0


def add_command(path: Path, command: Command) -> None:
    """It comes after the file's last command, and takes that one's stamp."""
    if path.suffix != ".xdf" or not open_recording(path).keeps_sent:
        raise OutputError(f"{path.name} is not a recording as `streamgaze run` writes it, so nothing can be added.")
    notes: set[str] = set()
    header, last, is_closed = b"", b"", False
    for tag, stream, content in xdf.chunks(path, notes):
        is_closed = is_closed or tag == Tag.STREAM_FOOTER
        if stream == COMMANDS:
            header, last = content if tag == Tag.STREAM_HEADER else header, content if tag == Tag.SAMPLES else last
    *_, (time_s, (text,)) = xdf.Stream(header).texts(last)
    before = json.loads(text)
    if not is_closed and _is_growing(path):
        raise OutputError(f"{path.name} is still being recorded. Use its service's page, or wait until it has ended.")
    if notes:
        raise OutputError(f"Nothing can be added to {path.name}. {notes.pop()} Cut the file at that byte first.")
    fields = msgspec.to_builtins(command) | {"time_s": time_s, "samples_before": before["samples_before"]}
    chunk = xdf.chunk_bytes(
        Tag.SAMPLES, xdf.length_bytes(1) + xdf.text_sample_bytes(time_s, json.dumps(fields)), COMMANDS
    )
    try:
        with path.open("ab") as file:
            file.write(chunk)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise OutputError(f"Can't add to {path}: {error.strerror}. Make it writable, and try again.") from error


def _is_growing(path: Path) -> bool:
    """A file without its footers is either being recorded, or was left by a service that was killed."""
    size_bytes = path.stat().st_size
    time.sleep(_STILL_FOR_S)
    return path.stat().st_size != size_bytes
