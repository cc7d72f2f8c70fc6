"""What a job was given as its data, as a list of files and tables. A folder stands for the recordings in it."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from streamgaze._util.words import first_few
from streamgaze.errors import DataWarning, InputError, NotARecordingError, StreamgazeError
from streamgaze.formats.bids import layout
from streamgaze.formats.recording import open_recording
from streamgaze.formats.text import Source, source_of
from streamgaze.study import Study

_TABLES = (".csv", ".tsv", ".parquet", ".xlsx", ".xls")
_MAYBE_GAZE = (*_TABLES, ".txt", ".json", ".jsonl", ".gz")
_ENDINGS = {*_MAYBE_GAZE, ".xdf", ".xdfz", ".asc", ".edf", ".gazedata", ".hdf5", ".h5"}
_LARGEST_OTHER_WORKBOOK_BYTES = 1 << 20  # a larger one is taken for gaze, so that it isn't read twice


def as_study(study: Study | Path | str | None) -> Study:
    return study if isinstance(study, Study) else Study.load(study) if study else Study()


def sources_of(data: Any, study: Study, others: Iterable[Any] = ()) -> list[Source]:
    """`others` are the job's other inputs, such as its labels. They and the study's AOI files are no recordings."""
    if not (given := _listed(data, "table")):
        raise InputError("No data was given. Name at least one file, folder or table.")
    skipped = {
        path.resolve() for path in files_among([*others, *(study.folder / f for f in study.settings.aois.files)])
    }
    return _once(
        layout.eyes_of(source)[0] if isinstance(source, Path) and layout.is_gaze_file(source) else source
        for each in given
        for source in (_recordings(each, skipped, study) if isinstance(each, Path) and each.is_dir() else [each])
    )


def outcome_sources(outcomes: Any) -> list[Source]:
    """A folder stands for the tables in it, such as PsychoPy's folder of data."""
    sources: list[Source] = []
    for each in [] if outcomes is None else _listed(outcomes, "outcomes"):
        if isinstance(each, Path) and each.is_dir():
            found = sorted(p for p in each.iterdir() if p.suffix.lower() in _TABLES and p.name[0] not in ".~")
            if not found:
                raise InputError(f"{each} holds no table of outcomes. Name the files, or the folder that they are in.")
            sources += found
        else:
            sources.append(each)
    return _once(sources)


def _listed(data: Any, name: str) -> list[Source]:
    is_one = isinstance(data, str) or hasattr(data, "columns") or not isinstance(data, Iterable)
    return [source_of(data, name)] if is_one else [source_of(each, f"{name}_{n}") for n, each in enumerate(data, 1)]


def _once(sources: Iterable[Source]) -> list[Source]:
    """A file may be named both by itself and through its folder."""
    distinct: dict[object, Source] = {}
    for source in sources:
        distinct.setdefault(os.path.realpath(source) if isinstance(source, Path) else id(source), source)
    return list(distinct.values())


def files_among(things: Iterable[Any]) -> list[Path]:
    return [Path(thing) for thing in things if isinstance(thing, str | os.PathLike) and os.path.isfile(thing)]


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, DataWarning, stacklevel=4)


def _recordings(folder: Path, skipped: set[Path], study: Study) -> list[Path]:
    """What is left out is named, since a file that is silently missed would be lost data."""
    found = layout.recordings_in(folder) or sorted(
        path for path in folder.iterdir() if not (path.name.startswith((".", "~$")) or layout.is_companion(path))
    )
    taken = [p for p in found if p.is_file() and p.suffix.lower() in _ENDINGS and p.resolve() not in skipped]
    if folder / "aoi_measures.csv" in taken:  # an analysis, whose tables repeat its input, and can pass for sequences
        from streamgaze.analysis.event_tables import COLUMNS

        tables = {folder / f"{name}.csv" for name in (*COLUMNS, "effects")}
        taken = [path for path in taken if path not in tables] or [p for p in taken if p.name == "fixations.csv"]
    taken = [path for path in taken if _may_be_recording(path, study)]
    if left := [path.name for path in sorted({*found} - {*taken})]:
        warn([f"Not taken as recordings from {folder}: {first_few(left)}."])
    if not taken:
        raise InputError(f"{folder} holds no recording. Name the files, or the folders that they are in.")
    return taken


def _may_be_recording(path: Path, study: Study) -> bool:
    """Labels, AOIs and notes are not. A recording that is damaged is, so that the job reports it."""
    ending = path.suffix.lower()
    is_large_workbook = ending in (".xlsx", ".xls") and path.stat().st_size > _LARGEST_OTHER_WORKBOOK_BYTES
    if ending in _MAYBE_GAZE and not is_large_workbook:
        try:
            open_recording(path, study.settings)
        except StreamgazeError as error:
            return not isinstance(error, NotARecordingError)
    return True
