from pathlib import Path

import click

from streamgaze._util.words import counted
from streamgaze.cli._options import (
    EXISTING_FILE,
    collect_garbage_seldom,
    files_argument,
    out_folder_option,
    outcomes_option,
    study_option,
)
from streamgaze.cli._signature import finish


@click.command()
@files_argument
@study_option
@click.option("--model", "models", multiple=True, type=EXISTING_FILE, help="A model to score with; repeatable.")
@outcomes_option
@click.option("--labels", type=EXISTING_FILE, help="A table of participant and label, to split the report by group.")
@click.option("--by", help="Split the report by this trial variable, a model's labels, participant or session.")
@click.option("--stimulus", "stimuli", multiple=True, help="Draw only this stimulus in the report; repeatable.")
@click.option("--bin-ms", type=click.FloatRange(1, 1e9), help="The width of the time bins in aoi_bins.csv.")
@out_folder_option
def analyze(
    files: tuple[Path, ...],
    study_path: Path | None,
    models: tuple[Path, ...],
    outcomes: tuple[Path, ...],
    labels: Path | None,
    by: str | None,
    stimuli: tuple[str, ...],
    bin_ms: float | None,
    out: Path,
) -> None:
    """Turn recordings, or folders of them, into tables and a report."""
    collect_garbage_seldom()
    from streamgaze.analysis import tables

    result = tables.analyze(
        files, study_path, models, outcomes=outcomes, bin_ms=bin_ms, labels=labels, by=by, stimuli=stimuli, out=out
    )
    count = len(result["trials"])
    finish(result, out / "report.html", f"the tables, for {counted(count, 'trial')}")
