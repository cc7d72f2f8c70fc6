"""streamgaze drive"""

from importlib.metadata import entry_points

import click

from streamgaze.errors import StreamgazeError
from streamgaze_drivers import ENTRY_POINTS


class _Drivers(click.Group):
    """Ours and other packages' alike are entry points, loaded only when they are used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(entry_points(group=ENTRY_POINTS).names)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in (names := self.list_commands(ctx)):
            ctx.fail(f"There is no driver {name!r}. Choose from: {', '.join(names)}.")
        try:
            return entry_points(group=ENTRY_POINTS)[name].load()
        except StreamgazeError as error:
            message = str(error)
        except Exception as error:  # one broken package must not hide the other drivers
            message = f"Can't be loaded ({error}). Reinstall the package of the driver {name!r}."

        @click.command(name, help=message, context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
        def broken() -> None:
            raise click.ClickException(message)

        return broken


@click.group(cls=_Drivers, subcommand_metavar="DRIVER [ARGS]...")
def drive() -> None:
    """Send a tracker's gaze to LSL."""
