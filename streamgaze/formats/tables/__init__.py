"""Tables about participants and trials, and the tables that we write."""

import gzip
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from streamgaze._util.output import written_whole
from streamgaze.errors import FileFormatError
from streamgaze.formats import text
from streamgaze.formats.tables.blocks import Table

GZIP_LEVEL = 3  # higher ones take several times as long on gaze, and save little


def read_labels(source: Any) -> dict[str, str]:
    """Each participant's label, from a file or a table. Those with an empty label are left out."""
    table, roles = Table(text.source_of(source, "labels")), ("participant", "label")
    path, header = table.path, table.header_with(*roles)
    rows = table.whole(header, {role: column for role in roles if (column := header.only(path, role)) is not None})
    labels: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for line, participant, label in zip(rows["line"], *(table.names(rows, role) for role in roles), strict=True):
        if label is None:
            continue
        if participant is None:
            raise FileFormatError(f"{path}, line {line}: the label {label!r} has no participant. Fill it in.")
        if labels.setdefault(participant, label) != label:
            raise FileFormatError(f"{path} labels {participant} both {labels[participant]!r} and {label!r}. Keep one.")
        check_spelling(path, label, spellings)
    if not labels:
        raise FileFormatError(f"{path} labels nobody. Give it a row for each participant.")
    return labels


def check_spelling(path: Path, label: str, spellings: dict[str, str]) -> None:
    """Refuse a label that differs from an earlier one in letter case alone. `spellings` collects the labels so far."""
    if (other := spellings.setdefault(label.casefold(), label)) != label:
        raise FileFormatError(f"{path} has the labels {other!r} and {label!r}. Spell them alike, or name them apart.")


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Write CSV, or TSV or Parquet if the name ends so, gzipped if it ends in .gz; whole or not at all."""
    if path.suffix.lower() == ".parquet":
        with written_whole(path) as draft:
            frame.write_parquet(draft)
    else:
        write_text_table(frame.iter_slices(100_000) if len(frame) else [frame], path)


def write_text_table(blocks: Iterable[pl.DataFrame], path: Path) -> None:
    """The same for CSV or TSV, from blocks of rows that needn't all be in memory."""
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]]
    zipped, separator = suffixes[-1:] == [".gz"], "\t" if ".tsv" in suffixes else ","
    # Named, since archivers on Windows and macOS would unpack it under the draft's hidden name.
    with (
        written_whole(path) as draft,
        draft.open("wb") as raw,
        gzip.GzipFile(path.name, "wb", GZIP_LEVEL, raw) if zipped else raw as file,
    ):
        for number, rows in enumerate(blocks):
            file.write(as_text(rows).write_csv(include_header=not number, separator=separator).encode())


def as_text(frame: pl.DataFrame) -> pl.DataFrame:
    """With an apostrophe before each name or cell that a spreadsheet would run."""
    frame = frame.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    risks = frame.select(pl.col(pl.String).unique().str.contains(text.FORMULA).any())
    if risky := [risk.name for risk in risks if risk.item()]:
        frame = frame.with_columns(cs.by_name(risky).str.replace(text.FORMULA, "'$0"))
    return frame.rename(text.as_text)
