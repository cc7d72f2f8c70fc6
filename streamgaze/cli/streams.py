"""streamgaze streams"""

from pathlib import Path

import click

from streamgaze.cli._options import load_study, study_option


@click.command()
@study_option
@click.option("--listen-s", default=1.0, type=click.FloatRange(0.7, 60), help="How long to search, and to measure.")
def streams(study_path: Path | None, listen_s: float) -> None:
    """Show what is on LSL, and how it would be read."""
    from streamgaze.live.ownership import station_sources
    from streamgaze.live.survey import survey

    settings = load_study(study_path).settings
    sources = station_sources(settings) if settings.stations else {"": settings.source}
    click.echo("\n\n".join(survey(sources, settings.screen, listen_s)))
