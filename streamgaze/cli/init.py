"""streamgaze init"""

from pathlib import Path

import click

from streamgaze.cli._options import EXISTING_FILE
from streamgaze.errors import OutputError


@click.command()
@click.argument("recording", required=False, type=EXISTING_FILE)
@click.option("--out", default="study.toml", type=click.Path(dir_okay=False, path_type=Path), help="A new file.")
@click.option("--stream", help="The LSL stream to read.")
@click.option("--driver", help="The driver for `run` to start, such as tobii.")
@click.option("--size-px", help="The screen's resolution, like 1920x1080.")
@click.option("--size", help="The size of its picture, like 528x297mm, or its diagonal, like 24in.")
@click.option("--distance", help="From the eyes to the screen, like 60cm.")
@click.option("--field-of-view", help="A scene camera's, in degrees, like 103x77.")
def init(recording: Path | None, out: Path, stream: str | None, driver: str | None, **screen: str | None) -> None:
    """Write a study file for what is on LSL, or for a recording. It asks for what it can't find out."""
    from streamgaze.cli._init_sources import from_lsl, from_recording
    from streamgaze.cli._init_text import AOI_FILE, has_aois, study_text
    from streamgaze.formats.aois.files import write_aois

    if sum(map(bool, (recording, stream, driver))) > 1:
        raise click.UsageError("Give just one of a recording, --stream and --driver.")
    if out.exists():
        raise OutputError(f"{out} exists already. Edit it, or give --out another name.")
    if recording:
        (settings, wanted), markers = from_recording(recording, screen), list[str]()
    else:
        (settings, markers), wanted = from_lsl(stream, driver, screen), None
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("x", encoding="utf-8") as file:  # one may have appeared during the questions
            file.write(study_text(settings, markers))
    except OSError as error:
        raise OutputError(f"Can't write {out}: {error.strerror}. Give --out another place.") from error
    click.echo(f"\nWrote {out}.")
    if has_aois(settings):
        if (aoi_file := out.with_name(AOI_FILE)).exists():
            click.echo(f"It takes its AOIs from {aoi_file}, which was there already.")
        else:
            write_aois(aoi_file, [])
    if wanted:
        click.echo(f"It lacks one thing. {wanted}")
    elif recording:
        click.echo(f"Next: streamgaze analyze {_word(recording)} --study {_word(out)} --out results")
    else:
        click.echo(f"Next: streamgaze run --study {_word(out)} --dashboard")
        if has_aois(settings):
            click.echo("In the dashboard, draw areas under Edit AOIs, then press Start trial to see their measures.")


def _word(path: Path) -> str:
    return f'"{path}"' if " " in str(path) else str(path)
