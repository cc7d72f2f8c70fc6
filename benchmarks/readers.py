"""Each reader on a short file and one ten times as long, beside a bare read of the file and the peer.

The bare read takes the bytes and splits them into lines. Ten hours with --hours need 2 GB of temporary space.
"""

import json
import logging
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import click
import h5py
import pandas as pd
import polars as pl
import pymovements
import pyxdf

from benchmarks._inputs import STUDY, Cohort, scratch
from benchmarks._recordings import RATE_HZ, WRITERS
from benchmarks._table import ABOUT_TEN, Table
from benchmarks._timing import cpu_s, python, streamgaze
from streamgaze import Study
from streamgaze.data import Fixations, Samples
from streamgaze.formats import workbook
from streamgaze.formats.recording import open_recording
from streamgaze.settings.reading import FileSettings

COUNTS = 20_000, 200_000
ENDINGS = {"EyeLink ASC": ".asc", "BIDS": "/sub-p1/beh/sub-p1_task-gaze_recording-eye1_physio.tsv.gz"}
READ = "import sys; from streamgaze.formats.recording import open_recording as o\nfor _ in o(sys.argv[1]).items(): pass"


def with_h5py(path: Path) -> None:
    with h5py.File(path) as file:
        file["data_collection/events/eyetracker/MonocularEyeSampleEvent"][:]


PEERS = {
    "Our XDF": ("pyxdf", pyxdf.load_xdf),
    "LabRecorder's XDF": ("pyxdf", pyxdf.load_xdf),
    "CSV": ("polars alone", pl.read_csv),
    "Parquet": ("polars alone", pl.read_parquet),
    "EyeLink ASC": ("pymovements", pymovements.gaze.from_asc),
    "ioHub": ("h5py alone", with_h5py),
    "UTF-16": ("pandas alone", partial(pd.read_csv, sep="\t", encoding="utf-16")),
    "Workbook": ("pandas alone", partial(pd.read_excel, engine="calamine")),
    "BIDS": ("pandas alone", partial(pd.read_csv, sep="\t", header=None)),
    "WebGazer": ("json alone", lambda path: json.loads(path.read_bytes())),
    "EyeLink Data Viewer samples": ("pandas alone", partial(pd.read_csv, sep="\t", na_values=".")),
    "EyeLink Data Viewer fixations": ("pandas alone", partial(pd.read_csv, sep="\t", na_values=".")),
    "Tobii Studio fixations": ("pandas alone", partial(pd.read_csv, sep="\t", skiprows=2)),
    "Fixations as CSV": ("polars alone", pl.read_csv),
}


def read(path: Path, study: Study, count: int) -> None:
    workbook.sheet_of.cache_clear()
    items = open_recording(path, study.settings).items()
    found = sum(len(item.x_px) for item in items if isinstance(item, Samples | Fixations))
    if found < count:
        raise click.ClickException(f"Only {found:,} of the {count:,} rows of {path} were read.")


def each_format(folder: Path, study: Study, only: list[str]) -> None:
    table = Table(
        f"CPU ns a row, in a file of {COUNTS[1]:,}. The last ratio is of its time to that of a tenth of it",
        *("Format", "streamgaze", "Bare read", "Peer", "Its time", "Peer over ours", "Ten times the rows"),
        targets=True,
    )

    def row(name: str, paths: list[Path], study: Study) -> None:
        peer, theirs = PEERS.get(name, (None, None))
        ours = [partial(read, path, study, count) for path, count in zip(paths, COUNTS, strict=True)]
        others = [lambda: paths[1].read_bytes().splitlines(), *([partial(theirs, paths[1])] if theirs else [])]
        short_ns, long_ns, bare_ns, *peer_ns = (1e9 * taken_s / COUNTS[1] for taken_s in cpu_s(*ours, *others))
        beside = (peer_ns[0], peer_ns[0] / long_ns) if theirs else (None, None)
        table.row(name, long_ns, bare_ns, peer, *beside, long_ns / short_ns, at_most=ABOUT_TEN)

    for number, (name, write) in enumerate(WRITERS.items()):
        if only and not any(word.lower() in name.lower() for word in only):
            continue
        paths = [folder / f"{number}-{count}{ENDINGS.get(name, '.data')}" for count in COUNTS]
        for path, count in zip(paths, COUNTS, strict=True):
            write(path, count)
        row(name, paths, study.changed(files=FileSettings(units="pix")) if name == "ioHub" else study)
    row("Fixations as CSV", [Cohort(folder, count // 100).fixations_file for count in COUNTS], study)


def edf() -> None:
    """Nothing but a tracker writes EDF, so this takes the real recordings that come with the peer."""
    table = Table("EDF: CPU s in a process of its own, with start-up included", "File", "streamgaze", "eyelinkio")
    for path in sorted(Path(find_spec("eyelinkio").origin).parent.glob("tests/data/*.edf")):
        theirs = python("-c", "import sys, eyelinkio; eyelinkio.read_edf(sys.argv[1])", path)
        table.row(path.name, python("-c", READ, path).cpu_s, theirs.cpu_s)


def long_files(folder: Path, hours: list[float]) -> None:
    table = Table(
        f"Long recordings at {RATE_HZ} Hz, each in a process of its own, with start-up included",
        *("File", "Hours", "Read: s", "CPU s", "MB", "`analyze`: s", "CPU s", "MB"),
    )
    for name in ("Our XDF", "CSV"):
        for length in hours:
            WRITERS[name](path := folder / "long", round(3600 * length * RATE_HZ))
            analysed = streamgaze("analyze", path, "--study", STUDY, "--out", folder / "out")
            table.row(name, f"{length:g}", *python("-c", READ, path), *analysed)
            path.unlink()


@click.command(help=__doc__)
@click.option("--hours", multiple=True, type=float, default=[1], help="Of the long recordings; repeatable.")
@click.option("--only", multiple=True, help="Only the formats with this in their name; repeatable.")
def main(hours: list[float], only: list[str]) -> None:
    warnings.simplefilter("ignore")
    logging.getLogger("pyxdf").setLevel(logging.ERROR)
    with scratch() as folder:
        each_format(folder, Study.load(STUDY), only)
        if not only or "edf" in map(str.lower, only):
            edf()
        if not only:
            long_files(folder, hours)
