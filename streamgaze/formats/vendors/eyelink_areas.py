"""When the moving areas of an .ias file start: as in Data Viewer, at the message that names their file."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from pathlib import PureWindowsPath

from streamgaze.commands import Command, EndTrial, StartTrial

_AREA_FILE = re.compile(r"!V\s+IAREA\s+FILE\s+(.*\S)")


def time_moving_areas(commands: list[Command], messages: Iterable[tuple[float, str]], aoi_files: list[str]) -> None:
    """Set each start's `key_frames_after_s`, if the study's AOIs come from .ias files.

    A trial of several screens names a file for each. The first that the study has counts, or else the first of all.
    """
    if not (own := {name for name in map(_name_of, aoi_files) if name.endswith(".ias")}):
        return
    bounds = [command for command in commands if isinstance(command, StartTrial | EndTrial)]
    bounds_s = [bound.time_s for bound in bounds]
    named = ((found[1], time_s) for time_s, text in messages if (found := _AREA_FILE.match(text)))
    for _, time_s in sorted(((_name_of(path) not in own, time_s) for path, time_s in named), reverse=True):
        if (number := bisect_right(bounds_s, time_s)) and isinstance(start := bounds[number - 1], StartTrial):
            start.key_frames_after_s = round(time_s - start.time_s, 6)


def _name_of(path: str) -> str:
    return PureWindowsPath(path).name.lower()
