"""Arguments and options that several commands share."""

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamgaze import DEFAULT_ADDRESS

if TYPE_CHECKING:
    from streamgaze.study import Study

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

files_argument = click.argument("files", nargs=-1, required=True, type=EXISTING_FILE)
study_option = click.option("--study", "study_path", type=EXISTING_FILE, help="The study file.")
address_option = click.option("--address", default=DEFAULT_ADDRESS, help="The service's ZeroMQ address.")


def load_study(path: Path | None) -> "Study":
    """The study at `path`, or an empty one."""
    from streamgaze.study import Study

    return Study.load(path) if path else Study()


def log(message: str) -> None:
    """A line for the experimenter. A terminal that has gone must not end the session."""
    with suppress(OSError):
        click.echo(f"{time.strftime('%H:%M:%S')} {message}", err=True)
