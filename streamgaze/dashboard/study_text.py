"""Changing one setting of a study file, and leaving its comments and every other line as they are."""

import json
import re
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from streamgaze.errors import StudyError
from streamgaze.settings.parsing import read_settings
from streamgaze.settings.study import StudySettings


def text_with(path: Path, section: str, key: str, value: str, wanted: StudySettings) -> str | None:
    """The file's text with this setting, if that then reads as `wanted`. None if its layout is too unusual."""
    text, quoted = path.read_bytes().decode(errors="replace"), json.dumps(key, ensure_ascii=False)
    line = f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else quoted} = {json.dumps(value, ensure_ascii=False)}\n"
    if header := re.search(rf"(?m)^[ \t]*\[{section}\].*\n", text + "\n"):
        before, after = (text + "\n")[: header.end()], text[header.end() :]
        old_line = rf"""(?m)^[ \t]*(["']?{re.escape(key)}["']?|{re.escape(quoted)})[ \t]*=.*\n?"""
        candidates = [before + line + after, before + re.sub(old_line, lambda _: line, after, count=1)]
    else:
        candidates = [f"{text}\n[{section}]\n{line}"]
    with TemporaryDirectory() as folder:
        for candidate in candidates if "\ufffd" not in text else ():
            (trial := Path(folder, "study.toml")).write_bytes(candidate.encode())
            with suppress(StudyError):
                if read_settings(trial) == wanted:
                    return candidate
    return None
