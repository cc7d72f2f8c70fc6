"""Recordings in forms that other programs read."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from streamgaze._util.output import output_errors
from streamgaze.analysis.gathering import gather
from streamgaze.analysis.sources import as_study, warn
from streamgaze.arguments import Data, StudyLike, checked
from streamgaze.errors import InputError, OutputError
from streamgaze.workflows.exporting.bids import write_bids
from streamgaze.workflows.exporting.parts import parts_of
from streamgaze.workflows.exporting.samples import write_samples

_TABLES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")
_OTHER_FILES = (".xlsx", ".xls", ".txt", ".json", ".gz", ".zip", ".xdf", ".asc", ".edf", ".mat", ".h5", ".feather")


@dataclass
class Export:
    """`findings` say what was written, `warnings` what was left out, and `failures` which files were."""

    path: Path
    findings: list[str]
    warnings: list[str]
    failures: list[str]


@checked
def export(
    paths: Data,
    study: StudyLike = None,
    *,
    out: Data,
    outcomes: Data = None,
    task: str = "gaze",
    keep: Sequence[str] = (),
) -> Export:
    """Write recordings as a BIDS data set, or as one table with the trial, AOI and event of each sample.

    Args:
        paths: A file, a folder, a polars or pandas table, or a list of those.
        study: A study, or its file. A recording of streamgaze's own brings one along.
        out: A new or empty folder for BIDS, or a new .csv, .tsv or .parquet file for the table.
        outcomes: Tables with a row for each trial. Their columns become variables, which BIDS has in its events.
        task: The task's name in BIDS, in letters and digits.
        keep: Variables to write to BIDS though they may be personal, as any may that never changes within a session.

    Example:
        >>> import polars as pl, streamgaze as sg
        >>> done = sg.export("constructive.xdf", out="samples.parquet")
        >>> pl.read_parquet(done.path)["event"].mode().item()
        'fixation'
        >>> [path.name for path in sg.export("constructive.xdf", out="bids").path.glob("participants.tsv")]
        ['participants.tsv']
    """
    out = Path(out)
    is_table = out.name.lower().endswith(_TABLES)
    if not (task.isascii() and task.isalnum()):
        raise InputError(f"BIDS takes only letters and digits as a task's name, and {task!r:.60} has others.")
    with output_errors(out):
        _check_place(out, is_table)
        # On the output's disk, since the temporary folder may be too small for the samples.
        nearest = next(folder for folder in (out, *out.absolute().parents) if folder.is_dir())
        with (
            tempfile.TemporaryDirectory(prefix=".export-", dir=nearest, ignore_cleanup_errors=True) as name,
            Path(name, "gaze").open("w+b") as store,
        ):
            whole = gather(paths, as_study(study), outcomes, store=store)
            parts, scratch = parts_of(whole), Path(name)
            if is_table:
                finding = write_samples(whole, parts, out, scratch)
            else:
                finding = write_bids(whole, parts, out, scratch, task, [keep] if isinstance(keep, str) else keep)
    warn([*whole.warnings, *whole.failures])
    return Export(out, [finding], whole.warnings, whole.failures)


def _check_place(out: Path, is_table: bool) -> None:
    if out.is_file() or (out.is_dir() and (is_table or any(out.iterdir()))):
        raise OutputError(f"{out} exists, and an export never writes over or among other files. Give --out a new name.")
    if not is_table and out.name.lower().endswith(_OTHER_FILES):
        raise OutputError(f"Can't write {out}. Give --out a folder for BIDS, or a .csv, .tsv or .parquet file.")
