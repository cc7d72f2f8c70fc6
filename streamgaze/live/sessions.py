"""The names of a station's sessions, which are also the names of their recordings."""

import os
from datetime import datetime
from itertools import count
from pathlib import Path


class SessionNames:
    """A name is the date and time, and the station's `suffix`. It says nothing of the participant."""

    def __init__(self, folder: Path, suffix: str) -> None:
        self._folder, self._suffix = folder, suffix
        self._given: set[str] = set()

    def new(self) -> str:
        name = self._free(f"{datetime.now():%Y-%m-%d_%H%M%S}{self._suffix}", self._given).stem
        self._given.add(name)
        return name

    def path_of(self, session: str) -> Path:
        """Another service that records to the same folder may have taken the name since it was given."""
        return self._free(session, self._given - {session})

    def _free(self, stem: str, taken: set[str]) -> Path:
        paths = (self._folder / (f"{stem}.xdf" if number == 1 else f"{stem}_{number}.xdf") for number in count(1))
        return next(path for path in paths if path.stem not in taken and not os.path.exists(path))
