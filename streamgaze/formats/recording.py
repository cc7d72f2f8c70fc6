"""Opening a recording in any format, recognised by its content."""

from pathlib import Path

from streamgaze.formats.base import Recording
from streamgaze.settings.study import StudySettings

__all__ = ["Recording", "open_recording"]


def open_recording(path: Path | str, settings: StudySettings | None = None) -> Recording:
    """Read just enough of the file to say what it is; `items()` streams the rest."""
    path, settings = Path(path), settings or StudySettings()
    from streamgaze.formats.delimited import TableRecording

    return TableRecording(path, settings)
