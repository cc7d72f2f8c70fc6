"""Adding a stimulus and its picture to a study."""

import re
from pathlib import Path

from msgspec.structs import replace

from streamgaze._util.output import written_whole
from streamgaze.dashboard.editing import unused
from streamgaze.dashboard.study_text import text_with
from streamgaze.errors import InputError, StudyError
from streamgaze.formats.pictures import PICTURE_KINDS, PICTURE_TYPES, picture_size
from streamgaze.record.stimuli import Stimuli
from streamgaze.settings.parsing import read_settings

MAX_PICTURE_BYTES = 50_000_000
_MAX_NAME = 200
_FOLDER = "stimuli"


def add_stimulus(study_path: Path, name: str, suffix: str, content: bytes) -> tuple[str, str]:
    """Copy the picture into the study's folder and list it, or do neither. Returns the stimulus and the copy's path.

    A stimulus that is listed already keeps its picture, unless that can't be shown.
    """
    name, suffix, study_path = name.strip(), suffix.lower(), study_path.resolve()
    if not (0 < len(name) <= _MAX_NAME and name.isprintable()):
        raise InputError(f"Give the stimulus a name of up to {_MAX_NAME} characters, as the task calls it.")
    if suffix not in PICTURE_TYPES:
        raise InputError(f"A browser can't show that kind of file. Save the picture as {PICTURE_KINDS}.")
    settings, folder = read_settings(study_path), study_path.parent
    if listed := Stimuli(settings.stimuli).find(name):
        name, old = listed, folder / settings.stimuli[listed]
        if old.suffix.lower() in PICTURE_TYPES and picture_size(old):
            raise InputError(f"The stimulus {name!r} has the picture {settings.stimuli[name]}. Give another name.")
    stem = re.sub(r"[^\w-]+", "_", name)[:50]
    path = unused(folder / _FOLDER, f"{stem}{{}}{suffix}")
    relative = f"{_FOLDER}/{path.name}"
    text = text_with(
        study_path, "stimuli", name, relative, replace(settings, stimuli=settings.stimuli | {name: relative})
    )
    if text is None:
        raise StudyError(f"[stimuli] in {study_path.name} can't be changed from here. List the picture there yourself.")
    with written_whole(study_path) as study_draft, written_whole(path) as draft:
        study_draft.write_bytes(text.encode())
        draft.write_bytes(content)
        if picture_size(draft) is None:
            raise InputError(f"That file is no picture that can be read. Save it again as {PICTURE_KINDS}.")
    return name, relative
