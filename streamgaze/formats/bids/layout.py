"""Which files of a BIDS data set belong together, and what their JSON sidecars say."""

import json
import re
from itertools import islice
from pathlib import Path
from typing import Any

from streamgaze.errors import FileFormatError
from streamgaze.formats import text

DESCRIPTION = "dataset_description.json"
ORIGINAL_ID = "original_id"  # in participants.tsv, since a label may have only letters and digits
MAX_SIDECAR_CHARS = 1 << 22
_NAME = re.compile(r"((?:[a-z]+-[^_.]+_)*)([a-z]+)(\..*)")
_GAZE = ("physio", "eyetrack")  # the second is from drafts of the standard
_EYES = ("left", "right")
Sidecar = dict[str, Any]


def entities_of(path: Path) -> tuple[dict[str, str], str]:
    """From `sub-01_task-look_physio.json`, {"sub": "01", "task": "look"} and "physio". Other names have neither."""
    if not (found := _NAME.fullmatch(path.name)):
        return {}, ""
    return dict(pair.split("-", 1) for pair in found[1].split("_")[:-1]), found[2]


def is_gaze_file(path: Path) -> bool:
    entities, suffix = entities_of(path)
    return "sub" in entities and suffix in _GAZE and ".tsv" in path.suffixes


def sidecar_of(path: Path, suffix: str | None = None) -> Sidecar:
    """All that applies to the file, or to its namesake with this suffix. The nearer and more specific file wins."""
    sidecar: Sidecar = {}
    for file in applying(path, suffix or entities_of(path)[1], ".json"):
        try:
            sidecar |= json.loads(text.whole(file, MAX_SIDECAR_CHARS)).items()
        except (ValueError, AttributeError, RecursionError) as error:
            raise FileFormatError(f"{file} is no JSON object ({error!s:.100}). Correct it.") from error
    return sidecar


def applying(path: Path, suffix: str, *extensions: str) -> list[Path]:
    """The files with this suffix that the standard's inheritance gives to a file, the most general first."""
    own, found = entities_of(path)[0].items(), []
    for folder in reversed(folders_of(path)):
        files = {file: entities_of(file) for ending in extensions for file in folder.glob(f"*{suffix}{ending}")}
        fitting = [file for file, (entities, its) in files.items() if its == suffix and entities.items() <= own]
        found += sorted(fitting, key=lambda file: len(files[file][0]))
    return found


def folders_of(path: Path) -> list[Path]:
    """From the file's own up to the data set's. A file that was taken out of its data set has only its own."""
    folders = list(islice(path.absolute().parents, 4))
    depth = next((n + 2 for n, folder in enumerate(folders) if folder.name.startswith("sub-")), 1)
    return folders[:depth]


def eyes_of(path: Path) -> list[Path]:
    """The files to read for this file's recording: those of the left and the right eye, or else itself."""
    own = entities_of(path)[0] | {"recording": ""}
    pattern = re.sub(r"recording-[^_]+", "recording-*", re.sub(r"[*?\[]", r"[\g<0>]", path.name))
    others = (file for file in sorted(path.parent.glob(pattern)) if entities_of(file)[0] | {"recording": ""} == own)
    sides = {str(sidecar_of(file).get("RecordedEye")).lower(): file for file in others}
    return [sides[eye] for eye in _EYES] if all(eye in sides for eye in _EYES) else [path]


def recordings_in(folder: Path) -> list[Path]:
    """The physiological recordings under a data set's folder, or a participant's or a session's."""
    if (folder / DESCRIPTION).is_file():
        # Our export puts the plain table of a recording without samples in a _beh.tsv.
        is_ours = '"streamgaze"' in text.whole(folder / DESCRIPTION, MAX_SIDECAR_CHARS)
        paths = sorted(folder.glob("sub-*/**/*.tsv*"))
        return [path for path in paths if is_gaze_file(path) or (is_ours and path.name.endswith("_beh.tsv"))]
    is_within = folder.absolute().name.startswith(("sub-", "ses-"))
    return [path for path in sorted(folder.glob("*/**/*.tsv*")) if is_gaze_file(path)] if is_within else []


def is_companion(path: Path) -> bool:
    """Whether the file is read with the gaze that it describes."""
    entities, suffix = entities_of(path)
    return bool(entities) and suffix in (*_GAZE, "events", "physioevents") and not is_gaze_file(path)
