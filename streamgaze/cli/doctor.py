"""streamgaze doctor"""

import sys
import textwrap
import time
from collections.abc import Iterable
from pathlib import Path

import click

from streamgaze.cli._options import NEW_FILE, load_study, study_option
from streamgaze.doctor.findings import Finding, failure, report
from streamgaze.errors import OutputError, StreamgazeError


@click.command()
@study_option
@click.option("--driver", help="A driver to start and check, in place of the study's source.")
@click.option("--station", help="Which station to check, if the study has several.")
@click.option("--wait-s", default=30.0, type=click.FloatRange(1, 600), help="How long to look for the stream.")
@click.option("--listen-s", default=10.0, type=click.FloatRange(1, 600), help="How long to measure it.")
@click.option("--corners/--no-corners", default=True, help="Ask for a look at each corner of the screen.")
@click.option("--out", type=NEW_FILE, help="A new file for the report.  [default: streamgaze-doctor-TIME.txt]")
def doctor(
    study_path: Path | None,
    driver: str | None,
    station: str | None,
    wait_s: float,
    listen_s: float,
    corners: bool,
    out: Path | None,
) -> None:
    """Check the install and a tracker's live gaze, and write a report to attach to a bug."""
    from streamgaze._util.output import written_whole
    from streamgaze.doctor.install import check_install, check_recordings

    out = out or Path(time.strftime("streamgaze-doctor-%Y-%m-%d_%H%M%S.txt"))
    if out.exists():
        raise OutputError(f"The report would overwrite {out}. Give --out another file.")
    findings: list[Finding] = []

    def show(new: Iterable[Finding]) -> None:
        for finding in new:
            findings.append(finding)
            click.echo(finding.line() + textwrap.indent(f"\n{finding.detail}", " " * 8).rstrip())

    def ask(corner: str) -> bool:
        if corners:
            click.echo(f"Look at the screen's {corner} corner, press Enter, and keep looking for two seconds.")
        return corners and bool(sys.stdin.readline())

    show(check_install())
    if all(finding.verdict == "ok" for finding in findings):
        from streamgaze.doctor.stream import check_stream, source_to_check

        try:
            study = load_study(study_path)
            source, settings = source_to_check(study.settings, driver, station), study.settings
        except StreamgazeError as error:
            show([failure("Study", "It can't be used", error)])
        else:
            show([check_recordings(study.folder / settings.service.recordings)])
            show(
                check_stream(
                    source, settings.screen, study.folder, wait_s=wait_s, listen_s=listen_s, say=click.echo, ask=ask
                )
            )
    with written_whole(out) as draft:
        draft.write_text(report(findings), "utf-8")
    problems, warnings = (sum(finding.verdict == kind for finding in findings) for kind in ("problem", "warning"))
    click.echo(f"\nProblems: {problems}. Warnings: {warnings}. Wrote {out}, which has no names or paths.")
    sys.exit(1 if problems else 0)
