"""Choosing the reader of a file by its content."""

from pathlib import Path
from xml.etree import ElementTree

from streamgaze.errors import FileFormatError
from streamgaze.formats import text
from streamgaze.formats.recording import Recording
from streamgaze.formats.vendors import iohub
from streamgaze.formats.vendors.asc import AscRecording, is_asc
from streamgaze.formats.vendors.eyetribe import EyeTribeRecording, is_eyetribe_json
from streamgaze.formats.xdf import container as xdf
from streamgaze.formats.xdf.labrecorder import XdfRecording
from streamgaze.formats.xdf.session_reader import SessionRecording
from streamgaze.settings.study import StudySettings

_NOT_EXPORTS = {
    b"SR_RESEA": "an EyeLink EDF file. Convert it with SR Research's edf2asc",
    b"PK\x03\x04": "a workbook or a zip archive. Save the table in it as CSV or TSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save it as CSV or TSV",
}


def reader_for(source: text.Source, settings: StudySettings) -> Recording:
    if isinstance(source, Path) and (recording := _unless_table(source, settings)):
        return recording
    # Imported only now, because polars is slow to load and only tables need it.
    from streamgaze.formats.tables.table_recording import TableRecording

    return TableRecording(source, settings)


def _unless_table(path: Path, settings: StudySettings) -> Recording | None:
    start = text.first_bytes(path)
    for magic, what in _NOT_EXPORTS.items():
        if start.startswith(magic):
            raise FileFormatError(f"{path} is {what}.")
    if start.startswith(xdf.MAGIC):
        return _open_xdf(path, settings)
    if start.startswith(iohub.MAGIC):
        return iohub.IohubRecording(path, settings)
    lines = [] if is_binary(path) else text.first_lines(path, settings.files.encoding)
    if lines and is_asc(lines):
        return AscRecording(path, settings)
    if is_eyetribe_json(lines):
        return EyeTribeRecording(path, settings)
    return None


def is_binary(path: Path) -> bool:
    return text.first_bytes(path).startswith((xdf.MAGIC, iohub.MAGIC, text.PARQUET, *_NOT_EXPORTS))


def _open_xdf(path: Path, settings: StudySettings) -> Recording:
    with xdf.decoding(path):
        if (first := next(xdf.chunks(path, set()), None)) is None:
            raise FileFormatError(f"{path} ends within its header, before any gaze. Copy it again.")
        own = ElementTree.fromstring(first.content).find("streamgaze") if first.tag == xdf.Tag.FILE_HEADER else None
        return XdfRecording(path, settings) if own is None else SessionRecording(path, settings, own)
