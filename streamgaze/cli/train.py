"""`streamgaze train`: the commands that make models."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamgaze.cli._options import EXISTING_FILE, NEW_FILE, collect_garbage_seldom, outcomes_option
from streamgaze.cli._signature import finish, options_of
from streamgaze.workflows.expertise import train_expertise
from streamgaze.workflows.learners import train_learners
from streamgaze.workflows.reference import train_reference
from streamgaze.workflows.skill import train_skill
from streamgaze.workflows.strategy import train_strategy

if TYPE_CHECKING:
    from streamgaze.results import Training

_out = click.option("--out", required=True, type=NEW_FILE)
_labels = click.option("--labels", required=True, type=EXISTING_FILE)
_regions = click.option(
    "--regions", metavar="auto|learn|none|N", type=lambda text: int(text) if text.isdecimal() else text
)


@click.group()
def train() -> None:
    """Train a model on recordings or tables, and write a report beside it."""
    collect_garbage_seldom()


@options_of(train_strategy)
@train.command()
@_out
@outcomes_option
@click.option("--labels", type=EXISTING_FILE)
@click.option("--like", type=EXISTING_FILE)
@click.option("--table", type=NEW_FILE, help="Also write each trial's cluster and measures to this new file.")
def strategy(files: tuple[Path, ...], study_path: Path | None, **options: Any) -> None:
    """Find patterns of gaze in the trials of FILES or, with --labels, learn known strategies."""
    _finish(train_strategy(files, study_path, **options), options["out"])


@options_of(train_expertise)
@train.command()
@_out
@_labels
@_regions
@click.option("--regions-out", type=NEW_FILE)
def expertise(files: tuple[Path, ...], study_path: Path | None, **options: Any) -> None:
    """Learn to tell labelled groups apart from the trials of FILES, and test that on participants left out."""
    _finish(train_expertise(files, study_path, **options), options["out"], options["regions_out"])


@options_of(train_skill)
@train.command()
@_out
@_labels
@click.option("--column", metavar="NAME")
@_regions
def skill(files: tuple[Path, ...], study_path: Path | None, **options: Any) -> None:
    """Learn to estimate a number, such as a test score, from the trials of FILES, and test that on people left out."""
    _finish(train_skill(files, study_path, **options), options["out"])


@options_of(train_reference)
@train.command()
@_out
@click.option("--labels", type=EXISTING_FILE)
@click.option("--group", metavar="LABEL")
@_regions
def reference(files: tuple[Path, ...], study_path: Path | None, **options: Any) -> None:
    """Learn where the experts in FILES look on each stimulus, for feedback to trainees."""
    _finish(train_reference(files, study_path, **options), options["out"])


@options_of(train_learners)
@train.command()
@_out
@click.option(
    "--partition",
    "partitions",
    multiple=True,
    type=EXISTING_FILE,
    help="Labels, or the --table of `train strategy`, to compare the profiles with; repeatable.",
)
@click.option("--table", type=NEW_FILE, help="Also write each participant's measures and profile to this new file.")
def learners(files: tuple[Path, ...], study_path: Path | None, **options: Any) -> None:
    """Find learner profiles in the yes/no responses of FILES."""
    _finish(train_learners(files, study_path, **options), options["out"])


@train.command()
@click.argument("path", metavar="MODEL", type=EXISTING_FILE)
@click.argument("changes", metavar="OLD=NEW...", nargs=-1, required=True)
def rename(path: Path, changes: tuple[str, ...]) -> None:
    """Name the clusters of a trained model, in it and in its report."""
    from streamgaze.models.file import load_model, renamed, save_model
    from streamgaze.report.page import rename_in_report
    from streamgaze.results import report_path

    if wrong := [change for change in changes if "=" not in change]:
        raise click.BadParameter(f"{wrong[0]!r} is not of the form OLD=NEW, as in cluster_1=elimination.")
    before, report = load_model(path), report_path(path)
    model = renamed(before, {old.strip(): new.strip() for old, _, new in (each.partition("=") for each in changes)})
    save_model(model, path)
    followed = rename_in_report(report, before.labels, model.labels)
    click.echo(f"The clusters of {path}{f' and {report}' if followed else ''} are now: {', '.join(model.labels)}.")
    if report.exists() and not followed:
        click.echo(f"{report} keeps the old names. For a new report, train again with --names.", err=True)


def _finish(result: "Training", out: Path, *also: Path | None) -> None:
    from streamgaze.results import report_path

    finish(result, out, report_path(out), *also)
