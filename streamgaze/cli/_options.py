"""Arguments and options that several commands share."""

import atexit
import gc
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamgaze import DEFAULT_ADDRESS
from streamgaze.errors import OutputError

if TYPE_CHECKING:
    from streamgaze.study import Study


class _Writable(click.Path):
    """Refused before the work, and not after it, if it can't be made."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = Path(os.fsdecode(super().convert(value, param, ctx)))
        folder = path if os.path.isdir(path) else next(filter(os.path.exists, path.absolute().parents), path)
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise OutputError(f"Can't write {path}, since {folder} is no folder that takes files. Pick another place.")
        return path


EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = _Writable(dir_okay=False)

files_argument = click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
study_option = click.option("--study", "study_path", type=EXISTING_FILE, help="The study file.")
out_folder_option = click.option("--out", required=True, type=_Writable(file_okay=False), help="The folder to write.")
outcomes_option = click.option(
    "--outcomes",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A table with a row for each trial, or a folder of them. Its columns become variables; repeatable.",
)
address_option = click.option("--address", default=DEFAULT_ADDRESS, help="The service's ZeroMQ address.")


def load_study(path: Path | None) -> "Study":
    """The study at `path`, or an empty one."""
    from streamgaze.study import Study

    return Study.load(path) if path else Study()


def collect_garbage_seldom() -> None:
    """For a job that ends. Going through the libraries' objects as they load, and at exit, is much of a small one."""
    thresholds = gc.get_threshold()

    def as_before() -> None:
        gc.freeze()  # with `unfreeze`, this counts all objects as old, so that no collection is due at once
        gc.unfreeze()
        gc.set_threshold(*thresholds)

    click.get_current_context().call_on_close(as_before)
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)


def log(message: str) -> None:
    """A line for the experimenter. A terminal that has gone must not end the session."""
    with suppress(OSError):
        click.echo(f"{time.strftime('%H:%M:%S')} {message}", err=True)
