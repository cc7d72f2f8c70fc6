"""`streamgaze inspect`: what a recording or an AOI file holds."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamgaze.cli._options import files_argument, load_study, study_option
from streamgaze.errors import StreamgazeError

if TYPE_CHECKING:
    from streamgaze.formats.summary import Summary


@click.command()
@files_argument
@study_option
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each file.")
def inspect(files: tuple[Path, ...], study_path: Path | None, as_json: bool) -> None:
    """Say what recordings or AOI files hold, and what the study file must add to analyse them."""
    import msgspec

    from streamgaze.analysis.sources import files_among, sources_of
    from streamgaze.formats.summary import summarise

    study, failed = load_study(study_path), False
    for path in files_among(sources_of(files, study)):
        try:
            summary = summarise(path, study.settings)
        except StreamgazeError as error:
            click.echo(f"Error: {error}", err=True)
            failed = True
        else:
            as_data = {"file": str(path), **msgspec.to_builtins(summary)}
            click.echo(json.dumps(as_data) if as_json else _described(path, summary))
    if failed:
        raise SystemExit(1)


def _described(path: Path, summary: "Summary") -> str:
    samples = f"{summary.samples:,}"
    if summary.samples:
        samples += f" at {summary.rate_hz:g} Hz" if summary.rate_hz else ""
        samples += ", both eyes" if summary.eyes == 2 else ""
        samples += f"; {summary.lost:,} lost ({summary.lost / summary.samples:.1%})"
    surface = "Scene camera" if summary.scene_camera else "Image" if summary.kind == "aois" else "Screen"
    rows = {
        "Format": summary.format,
        "Encoding": summary.encoding and not summary.encoding.startswith("utf-8") and summary.encoding,
        "Recorded by": summary.release and _listed([f"streamgaze {summary.release}"]),
        "Samples": summary.kind == "samples" and samples,
        "Fixations": summary.kind in ("fixations", "sequences") and f"{summary.fixations:,}",
        "Responses": summary.responses and f"{summary.responses:,}",
        "AOIs": summary.kind in ("aois", "measures") and f"{summary.aois:,}",
        "With no area": _listed(summary.no_area, most=100),
        "Participants": _listed(summary.participants),
        "Trials": summary.trials and f"{summary.trials:,}",
        "Stimuli": _listed(summary.stimuli),
        surface: summary.size_px and "{:g} x {:g} px".format(*summary.size_px),
        "Notes": " ".join(summary.notes),
    }
    lines = [str(path), *(f"  {name:<14}{value}" for name, value in rows.items() if value)]
    return "\n".join([*lines, *(["", summary.needs] if summary.needs else [])])


def _listed(names: list[str], most: int = 6) -> str:
    # A name comes from the file, and must not reach the terminal as control codes.
    shown = ", ".join(name if name.isprintable() else repr(name) for name in names[:most])
    return shown + (f", ... ({len(names):,} in all)" if len(names) > most else "")
