"""`streamgaze train strategy`."""

from pathlib import Path

import click

from streamgaze.cli._options import EXISTING_FILE, files_argument, load_study, study_option

_NEW_FILE = click.Path(dir_okay=False, path_type=Path)
_CLUSTERS = click.IntRange(1, 10)


@click.command()
@files_argument
@study_option
@click.option("--out", required=True, type=_NEW_FILE, help="The model to write; its report goes beside it.")
@click.option("--method", type=click.Choice(["markov", "kmeans"]), default="markov")
@click.option("--clusters", type=_CLUSTERS, help="How many strategies. By default the data decides.")
@click.option("--max-clusters", type=_CLUSTERS, default=6, help="The most to try.")
@click.option("--names", help="Names for the clusters, largest first, with commas between.")
@click.option("--repeats/--no-repeats", default=True, help="Whether looking at an AOI again is a transition.")
@click.option(
    "--change-rate",
    type=click.FloatRange(0, 0.9, min_open=True),
    default=0.15,
    help="The share of trials expected to change strategy. Lower gives fewer false alarms, and later true ones.",
)
@click.option("--outcomes", type=EXISTING_FILE, help="A table with `correct` and other measures of each trial.")
@click.option("--table", type=_NEW_FILE, help="Also write each trial's cluster and measures here.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0)
def strategy(
    files: tuple[Path, ...],
    study_path: Path | None,
    out: Path,
    method: str,
    clusters: int | None,
    max_clusters: int,
    names: str | None,
    repeats: bool,
    change_rate: float,
    outcomes: Path | None,
    table: Path | None,
    seed: int,
) -> None:
    """Find strategies in the trials of FILES, without labels."""
    from msgspec.structs import replace

    from streamgaze.analysis.collect import collect
    from streamgaze.formats.tables import read_outcomes, write_table
    from streamgaze.models.file import save_model
    from streamgaze.report.page import report_path
    from streamgaze.report.strategy import finding, write_strategy_report
    from streamgaze.training.strategy import KMeansStrategies, MarkovStrategies
    from streamgaze.training.strategy_profiles import trial_table, with_outcomes

    results = read_outcomes(outcomes) if outcomes else None
    collected = collect(files, load_study(study_path))
    viewings, study = collected.viewings, collected.study
    fitted = (MarkovStrategies if method == "markov" else KMeansStrategies)(
        clusters,
        max_clusters=max_clusters,
        names=[name.strip() for name in names.split(",")] if names else None,
        repeats=repeats,
        change_rate=change_rate,
        random_state=seed,
    ).fit(viewings)
    trials = trial_table(fitted, viewings, study)
    if results is not None:
        trials = with_outcomes(trials, results)
    detector = study.settings.detector if collected.detected else None
    save_model(replace(fitted.model_, detector=detector, geometry=study.settings.screen is not None), out)
    if table:
        write_table(trials.drop("number"), table)
    write_strategy_report(fitted, viewings, trials, study, report_path(out))
    click.echo("\n".join([*finding(fitted.model_), f"Wrote {out} and {report_path(out)}."]))
