"""Choosing the reader of a file by its content."""

from pathlib import Path
from xml.etree import ElementTree

from streamgaze.errors import FileFormatError, NotARecordingError
from streamgaze.formats import text
from streamgaze.formats.bids import layout
from streamgaze.formats.recording import Recording
from streamgaze.formats.vendors import edf, iohub
from streamgaze.formats.vendors.asc import AscRecording, is_asc
from streamgaze.formats.vendors.eyetribe import EyeTribeRecording, is_eyetribe_json
from streamgaze.formats.vendors.webgazer import WebGazerRecording, is_jspsych
from streamgaze.formats.xdf import container as xdf
from streamgaze.formats.xdf.labrecorder import XdfRecording
from streamgaze.formats.xdf.session_reader import SessionRecording
from streamgaze.settings.study import StudySettings

_MATLAB = b"MATLAB "


def reader_for(source: text.Source, settings: StudySettings) -> Recording:
    if isinstance(source, Path) and (recording := _unless_table(source, settings)):
        return recording
    # Imported only now, because polars is slow to load and only tables need it.
    if isinstance(source, Path) and layout.is_gaze_file(source):
        from streamgaze.formats.bids.reader import BidsRecording

        return BidsRecording(source, settings)
    from streamgaze.formats.tables.dialect_table import DialectTable
    from streamgaze.formats.tables.measures import measures_or_sequences
    from streamgaze.formats.tables.table_recording import TableRecording

    table = DialectTable(source, settings.files)
    return (measures_or_sequences if table.dialect.kind == "measures" else TableRecording)(source, settings, table)


def _unless_table(path: Path, settings: StudySettings) -> Recording | None:
    start = text.first_bytes(path)
    if start.startswith(_MATLAB):
        raise FileFormatError(f"{path} is a MATLAB file. Save the gaze in it as a table, with writetable.")
    if start.startswith(xdf.MAGIC):
        return _open_xdf(path, settings)
    if start.startswith(iohub.MAGIC):
        return iohub.IohubRecording(path, settings)
    if start.startswith(edf.MAGIC):
        return edf.EdfRecording(path, settings)
    if is_binary(path) or layout.is_gaze_file(path):
        return None
    if layout.is_companion(path):
        raise NotARecordingError(path, "a BIDS file that describes a recording", "Give its _physio.tsv.gz instead.")
    lines = text.first_lines(path, settings.files.encoding)
    if is_asc(lines):
        return AscRecording(path, settings)
    if is_eyetribe_json(lines):
        return EyeTribeRecording(path, settings)
    return WebGazerRecording(path, settings) if is_jspsych(lines) else None


def is_binary(path: Path) -> bool:
    return text.first_bytes(path).startswith((xdf.MAGIC, iohub.MAGIC, edf.MAGIC, text.PARQUET, _MATLAB))


def _open_xdf(path: Path, settings: StudySettings) -> Recording:
    with xdf.decoding(path):
        if (first := next(xdf.chunks(path, set()), None)) is None:
            raise FileFormatError(f"{path} ends within its header, before any gaze. Copy it again.")
        own = ElementTree.fromstring(first.content).find("streamgaze") if first.tag == xdf.Tag.FILE_HEADER else None
        return XdfRecording(path, settings) if own is None else SessionRecording(path, settings, own)
