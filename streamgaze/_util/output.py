"""Writing a file completely or not at all, and never over one of the user's own."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from streamgaze.errors import OutputError


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, which takes its place only if the block succeeds."""
    draft = path.with_name(f".{os.getpid()}-{path.name}")
    with output_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def output_errors(path: Path) -> Iterator[None]:
    """Give a failure to write `path` its cause and the way out."""
    try:
        yield
    except OSError as error:
        # Windows refuses to replace a file that is open, as in Excel.
        advice = "Close it in any program that has it open," if isinstance(error, PermissionError) else "Free space"
        raise OutputError(f"Can't write {path}: {error.strerror or error}. {advice} or pick another place.") from error


def refuse_overwrite(tables: list[Path], others: list[Path], inputs: Sequence[Path]) -> None:
    """Never overwrite an input, or a file that an earlier run did not write. An earlier run left all the tables."""
    existing = [path for path in (*tables, *others) if path.exists()]
    read = [path for path in existing if any(path.samefile(given) for given in inputs)]
    if spared := read or ([] if all(path.exists() for path in tables) else existing):
        raise OutputError(f"The results would overwrite {spared[0]}. Give --out another folder.")
