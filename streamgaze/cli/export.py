from pathlib import Path

import click

from streamgaze.cli._options import collect_garbage_seldom, files_argument, outcomes_option, study_option
from streamgaze.cli._signature import finish


@click.command()
@files_argument
@study_option
@outcomes_option
@click.option("--task", default="gaze", help="The task's name in BIDS, in letters and digits.")
@click.option("--keep", multiple=True, help="Write this variable to BIDS though it may be personal; repeatable.")
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="A new folder for BIDS, or a new .csv, .tsv or .parquet file for a table of samples.",
)
def export(
    files: tuple[Path, ...],
    study_path: Path | None,
    outcomes: tuple[Path, ...],
    task: str,
    keep: tuple[str, ...],
    out: Path,
) -> None:
    """Write recordings as BIDS, or as a table of samples."""
    collect_garbage_seldom()
    from streamgaze.workflows import exporting

    finish(exporting.export(files, study_path, out=out, outcomes=outcomes, task=task, keep=keep), out)
