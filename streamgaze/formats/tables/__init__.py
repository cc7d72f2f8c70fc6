"""Tables about participants and trials, and the tables that we write."""

import gzip
from pathlib import Path
from typing import Any

import polars as pl

from streamgaze._util.output import written_whole
from streamgaze.errors import FileFormatError
from streamgaze.formats import text
from streamgaze.formats.tables.blocks import Table

_IDS = ("participant", "trial", "stimulus")


def read_labels(source: Any) -> dict[str, str]:
    """Each participant's label, from a file or a table. Those with an empty label are left out."""
    table, rows = _read(text.source_of(source, "labels"), ("participant", "label"))
    path = table.path
    labels: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for line, participant, label in zip(
        rows["line"], *(table.names(rows, role) for role in ("participant", "label")), strict=True
    ):
        if label is None or label in ("NA", "#N/A", "n/a", "N/A", "NaN"):
            continue
        if participant is None:
            raise FileFormatError(f"{path}, line {line}: the label {label!r} has no participant. Fill it in.")
        if labels.setdefault(participant, label) != label:
            raise FileFormatError(f"{path} labels {participant} both {labels[participant]!r} and {label!r}. Keep one.")
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            raise FileFormatError(
                f"{path} has the labels {other!r} and {label!r}. Spell them alike, or name them apart."
            )
    if not labels:
        raise FileFormatError(f"{path} labels nobody. Give it a row for each participant.")
    return labels


def read_outcomes(source: Any) -> pl.DataFrame:
    """Whichever of participant, trial and stimulus it has, as text; `correct` as 1.0 or 0.0; and other measures.

    A measure is Float64 if all its cells are numbers or empty, and text otherwise.
    """
    table, rows = _read(text.source_of(source, "outcomes"), ("correct",), everything=True)
    columns = []
    for name in rows.columns[1:]:
        if name == "correct":
            columns.append(table.truths(rows, name).cast(pl.Float64))
            continue
        try:
            numbers = None if name in _IDS else pl.Series(name, table.numbers(rows, name), nan_to_null=True)
        except FileFormatError:
            numbers = None
        columns.append(pl.Series(name, table.names(rows, name), pl.String) if numbers is None else numbers)
    table.check_numbers()
    return pl.DataFrame(columns).rename(str.strip)


def _read(source: text.Source, needed: tuple[str, ...], everything: bool = False) -> tuple[Table, pl.DataFrame]:
    table, path = Table(source), text.path_of(source)
    header = table.header_with(*needed)
    names = {key: key if key in (*needed, *_IDS) else name for name, key in zip(header.names, header.keys, strict=True)}
    names["line"] = "line "  # the rows' own numbers have that name
    found = {names[key]: header.only(path, key) for key in (header.keys if everything else needed) if key}
    columns = {name: column for name, column in found.items() if column is not None}
    blocks = [table.filled(rows, header, columns) for rows in table.blocks(header, columns)]
    if not blocks:
        raise FileFormatError(f"{path} has a header but no rows. Export it again.")
    return table, pl.concat(blocks)


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Write CSV, or TSV or Parquet if the name ends so, gzipped if it ends in .gz; whole or not at all."""
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]]
    with written_whole(path) as draft:
        if suffixes[-1:] == [".parquet"]:
            frame.write_parquet(draft)
            return
        frame = frame.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
        frame = frame.with_columns(pl.col(pl.String).str.replace(text.FORMULA, "'$0")).rename(text.as_text)
        zipped = suffixes[-1:] == [".gz"]
        # Named, since archivers on Windows and macOS would unpack it under the draft's hidden name.
        with draft.open("wb") as raw, gzip.GzipFile(path.name, "wb", fileobj=raw) if zipped else raw as file:
            for number, rows in enumerate(frame.iter_slices(100_000) if len(frame) else [frame]):
                file.write(
                    rows.write_csv(include_header=not number, separator="\t" if ".tsv" in suffixes else ",").encode()
                )
