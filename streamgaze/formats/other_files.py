"""Saying what a file is when it is no recording that we read, without quoting its content."""

import re
from itertools import islice
from pathlib import Path

from streamgaze.errors import FileFormatError, NotARecordingError
from streamgaze.formats import text
from streamgaze.formats.text import Header

_GLASSES = "Export its gaze from Tobii Pro Lab, with Data Export."
# What the start of a file has in it, what that makes it, and the way out.
_TRACKERS_OWN = (
    (r'^\{"ts":\d+,"s":', "raw data from Tobii Glasses 2, which streamgaze doesn't read", _GLASSES),
    (
        r'^\{"type": ?"(gaze|imu)", ?"timestamp"',
        "raw data from Tobii Glasses 3, which streamgaze doesn't read",
        _GLASSES,
    ),
    (
        r"\b(CURRENT_SAC|CURRENT_MSG|IA)_[A-Z_]+\b",
        "a Data Viewer report without gaze positions over time",
        "Export a fixation report or a sample report.",
    ),
    (
        r"\bCURRENT_FIX_[A-Z_]+\b",
        "a Data Viewer fixation report that lacks columns",
        "Export CURRENT_FIX_START, CURRENT_FIX_DURATION, CURRENT_FIX_X and CURRENT_FIX_Y.",
    ),
    (
        r"(?i)\b(total.duration.of|number.of|time.to.first).(whole.)?fixations?\b",
        "an export of metrics, without gaze over time",
        "In Tobii Pro Lab, use Data Export.",
    ),
)
_DOCUMENTS = (
    (r"\A\s*(\{|\[\s*[\[{\]\d\"])", "JSON from no tracker that streamgaze knows", "Export the gaze as a table."),
    (r"\A\s*<[?!a-zA-Z]", "an XML or HTML document", "Export the gaze as a table."),
    (r"(?m)^\[(screen|source|aois|files)\]", "a study file", "Give it with --study."),
    (r"^\*\*\* Header Start", "E-Prime's log of an experiment", "Give its .gazedata file."),
)
_OF_GAZE = r"[xy] (px|pos|position|coord\w*)?|(pos|position) [xy]|\w*(gaze|fix|pog|por|eye)\w*[xy] (px|left|right)?"
_NEEDS = (
    "A table needs time_ms, x_px, y_px (samples); onset_ms, duration_ms, x_px, y_px (fixations); aoi or x_px, y_px "
    "without times (sequences); aoi with fixations or dwell_ms (measures); or signal, response. Rename the columns, "
    "or name them under [files.columns] in the study."
)


def refusal(path: Path, lines: list[str], headers: list[Header]) -> FileFormatError:
    """A `NotARecordingError`, unless the file may be a recording whose columns need naming."""
    from streamgaze.formats.aois.files import holds_aois

    start = "\n".join(lines[:50])[:20_000]
    for pattern, what, way_out in _TRACKERS_OWN:
        if re.search(pattern, start):
            return FileFormatError(f"{path} is {what}. {way_out}")
    if holds_aois(lines):
        return NotARecordingError(path, "a file of AOIs", "Name it under [aois] in the study file.")
    for pattern, what, way_out in _DOCUMENTS:
        if re.search(pattern, start):
            return NotARecordingError(path, what, way_out)
    tables = (header for header in islice(headers, 50) if not lines or text.is_header(header, lines))
    if (header := max(tables, key=lambda header: len(header.names), default=None)) is None:
        if re.search(r"(?m)(^\s*-?\d[\d.]*[\s,;|]+-?\d.*\n){2}", start + "\n"):
            return FileFormatError(f"{path} has rows of numbers under no header. Add a first line that names them.")
        way_out = f"Give a tracker's export, or a table with a header in its first {text.MAX_HEADER_LINE} lines."
        return NotARecordingError(path, "text without a table", way_out)
    if header.find("participant") and header.find("label") and not header.find(_OF_GAZE):
        return NotARecordingError(path, "a table of labels", "Give it with --labels, to train or compare.")
    columns = f"in no format that streamgaze knows; its columns are: {text.shown(header.names)}"
    if header.find(_OF_GAZE, "aoi", "signal", "onset ms", "time ms"):
        return FileFormatError(f"{path} is {columns}. {_NEEDS}")
    return NotARecordingError(path, columns, _NEEDS)
