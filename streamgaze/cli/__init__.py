"""The command line. Each command's module imports its heavy parts only when the command runs."""

import io
import pkgutil
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from streamgaze._util.subprocesses import follow_parent
from streamgaze.errors import DataWarning, StreamgazeError


class _Commands(click.Group):
    """Each public module here defines the command of its own name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"{__name__}.{name}"), name) if name in self.list_commands(ctx) else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("always", DataWarning)
                warnings.showwarning = lambda message, *_: click.echo(str(message), err=True)
                return super().invoke(ctx)
        except StreamgazeError as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException(
                "Out of memory. Close other programs, or give fewer or smaller files."
            ) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="streamgaze")
def main() -> None:
    """Real-time eye tracking: fixations, AOIs, strategy and expertise during the trial."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it has a code page that lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    follow_parent()
