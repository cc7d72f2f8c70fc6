"""Each form of export on a short recording and one ten times as long, beside pymovements.

The peer reads the same file, detects fixations and saves its samples and events. It gives the samples no trial, AOI or
event, and writes no BIDS, so there it saves CSV.
"""

import shutil
import warnings
from functools import partial
from pathlib import Path

import click
import pymovements as pm

from benchmarks._inputs import STUDY, scratch
from benchmarks._recordings import RATE_HZ, csv, our_xdf
from benchmarks._table import ABOUT_TEN, Table
from benchmarks._timing import cpu_s, streamgaze
from benchmarks.engine import DISTANCE_CM, SIZE_CM, SIZE_PX
from streamgaze import export

COUNTS = 50_000, 500_000
FORMS = {"CSV": "samples.csv", "Parquet": "samples.parquet", "BIDS": "bids"}


def ours(path: Path, name: str) -> None:
    export(path, STUDY, out=path.parent / "out" / name)
    shutil.rmtree(path.parent / "out")


def theirs(path: Path, ending: str) -> None:
    screen = pm.Experiment(*SIZE_PX, *SIZE_CM, DISTANCE_CM, "upper left", RATE_HZ)
    gaze = pm.gaze.from_csv(path, screen, time_column="time_ms", time_unit="ms", pixel_columns=["x_px", "y_px"])
    gaze.pix2deg()
    gaze.pos2vel("smooth")
    gaze.detect("ivt")
    gaze.save_samples(path.with_name(f"their samples.{ending}"), verbose=0)
    gaze.save_events(path.with_name(f"their events.{ending}"), verbose=0)


@click.command(help=__doc__)
@click.option("--hours", multiple=True, type=float, default=[0.1, 1], help="Of the long recordings; repeatable.")
def main(hours: list[float]) -> None:
    warnings.simplefilter("ignore")
    with scratch() as folder:
        table = Table(
            f"CPU ns a sample, from a CSV of {COUNTS[1]:,}. The last ratio is of its time to that of a tenth of it",
            *("To", "streamgaze", "pymovements", "Peer over ours", "Ten times the rows"),
            targets=True,
        )
        paths = [folder / f"{count}.csv" for count in COUNTS]
        for path, count in zip(paths, COUNTS, strict=True):
            csv(path, count)
        for form, name in FORMS.items():
            peer = partial(theirs, paths[1], "feather" if form == "Parquet" else "csv")
            taken_s = cpu_s(*(partial(ours, path, name) for path in paths), peer)
            short_ns, long_ns, peer_ns = (1e9 * each / COUNTS[1] for each in taken_s)
            table.row(form, long_ns, peer_ns, peer_ns / long_ns, long_ns / short_ns, at_most=ABOUT_TEN)
        table = Table(f"The command on our XDF at {RATE_HZ} Hz, with start-up", "To", "Hours", "s", "CPU s", "MB")
        for length in hours:
            our_xdf(path := folder / f"{length}.xdf", round(3600 * length * RATE_HZ))
            for form, name in FORMS.items():
                table.row(
                    form, f"{length:g}", *streamgaze("export", path, "--study", STUDY, "--out", folder / "out" / name)
                )
                shutil.rmtree(folder / "out")
