"""`streamgaze compare`."""

from pathlib import Path
from typing import Any

import click

from streamgaze.cli._options import EXISTING_FILE, collect_garbage_seldom, out_folder_option
from streamgaze.cli._signature import finish, options_of
from streamgaze.workflows.comparison import compare_groups


def _penalties(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, float]:
    pairs = [text.rpartition("=") for text in given]
    if not all(aoi for aoi, _, _ in pairs):
        raise click.BadParameter("Write it as AOI=NUMBER, as in hilum=3.")
    return {aoi.strip(): click.FLOAT(amount, option, context) for aoi, _, amount in pairs}


@options_of(compare_groups)
@click.command()
@out_folder_option
@click.option("--labels", required=True, type=EXISTING_FILE)
@click.option("--group", "groups", multiple=True, help="Compare only these labels; repeatable.")
@click.option("--weights", type=float, nargs=3, default=(1, 1, 1), metavar="EDGES NODES ABSENT")
@click.option("--penalty", "penalties", multiple=True, callback=_penalties, metavar="AOI=NUMBER")
def compare(files: tuple[Path, ...], study_path: Path | None, out: Path, **options: Any) -> None:
    """Show how labelled groups differ: distances, tests, maps, and patterns to watch for live."""
    collect_garbage_seldom()
    finish(
        compare_groups(files, study_path, out=out, **options), out / "report.html", "its tables", out / "patterns.json"
    )
