"""A new file that grows while the disk has room, and holds its bytes in memory while it has none."""

import os
import shutil
import tempfile
from contextlib import suppress
from io import FileIO
from pathlib import Path


class Spool:
    """Add bytes to `unwritten`. All methods raise OSError. Only `sync` may be called from another thread."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.unwritten = bytearray()
        self._file: FileIO | None = None
        self._written = self._synced = 0

    def create(self) -> FileIO:
        if self._file is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self.path.open("xb", buffering=0)
        return self._file

    def write(self) -> None:
        """Hand the bytes to the system, so that they outlast this process."""
        file = self.create()
        while self.unwritten:
            count = file.write(self.unwritten[: 1 << 20])
            del self.unwritten[:count]
            self._written += count

    def sync(self) -> None:
        """Wait until what was written is on the disk, so that it outlasts a power cut."""
        if (written := self._written) == self._synced:
            return
        # A handle of its own, because Windows would make `write` wait for a handle that is syncing.
        # A file that was moved or deleted can't be opened by name, and is synced as it closes.
        with suppress(FileNotFoundError):
            _sync(self.path, os.O_WRONLY)
        if not self._synced:
            with suppress(OSError):  # the file's name is in its folder, which only some systems can sync
                _sync(self.path.parent, os.O_RDONLY)
        self._synced = written

    def close(self) -> None:
        with self.create() as file:
            self.write()
            os.fsync(file.fileno())

    def save_elsewhere(self) -> Path:
        """Copy it all to the folder for temporary files, which may be on another disk."""
        handle, name = tempfile.mkstemp(self.path.suffix, f"{self.path.stem}-")
        try:
            with open(handle, "wb") as spare:
                if self._written:
                    with self.path.open("rb") as written:
                        shutil.copyfileobj(written, spare)
                spare.write(self.unwritten)
        except OSError:
            os.unlink(name)
            raise
        return Path(name)


def _sync(path: Path, flags: int) -> None:
    handle = os.open(path, flags)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
