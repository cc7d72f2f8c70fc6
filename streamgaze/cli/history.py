"""streamgaze history"""

from pathlib import Path

import click


@click.command(hidden=True)
@click.argument("folder", type=click.Path(path_type=Path))
def history(folder: Path) -> None:
    """Read returning participants' recordings for a service, which talks to it through files in FOLDER."""
    from streamgaze.live.histories import answer

    answer(folder)
