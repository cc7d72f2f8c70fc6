"""A table of each participant's skill, as a number."""

from typing import Any

import numpy as np
import polars as pl

from streamgaze.errors import FileFormatError
from streamgaze.formats import text
from streamgaze.formats.tables.blocks import Table
from streamgaze.record.near_names import some


def read_skills(source: Any, column: str | None = None) -> tuple[str, dict[str, float]]:
    """The column's name, and each participant's number in it. Those with an empty cell are left out.

    Without a `column`, it is the one that holds numbers.
    """
    table = Table(text.source_of(source, "labels"))
    path, header = table.path, table.header_with("participant", *filter(None, [column]))
    who = header.only(path, "participant")
    others = [n for n, key in enumerate(header.keys) if n != who and key and (not column or key == text.key_of(column))]
    columns = {"participant": who or 0} | {f"column {n}": n for n in others}
    rows = table.whole(header, columns)
    numeric = [role for role in list(columns)[1:] if column or _has_numbers(rows[role])]
    if len(numeric) != 1:
        names = [header.names[columns[role]] for role in numeric]
        raise FileFormatError(
            f"{path} has numbers in several columns: {some(names)}. Name the skill's with --column."
            if names
            else f"{path} has no column of numbers. Add one or, for groups, use `streamgaze train expertise`."
        )
    name = header.names[columns[numeric[0]]].strip()
    rows = rows.select("line", "participant", skill=numeric[0])
    values = table.numbers(rows, "skill")
    table.check_numbers()
    skills: dict[str, float] = {}
    for line, participant, value in zip(rows["line"], table.names(rows, "participant"), values.tolist(), strict=True):
        if np.isnan(value):
            continue
        if participant is None:
            raise FileFormatError(f"{path}, line {line}: the {name} {value:g} has no participant. Fill it in.")
        if skills.setdefault(participant, value) != value:
            raise FileFormatError(f"{path} gives {participant} both {skills[participant]:g} and {value:g}. Keep one.")
    if not skills:
        raise FileFormatError(f"{path} has no number under {name}. Give it a row for each participant.")
    return name, skills


def _has_numbers(cells: pl.Series) -> bool:
    """A slip in one cell must not hide the column, or another would be taken for it."""
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric()
    return bool(cells.str.contains(r"^[\s\"]*[-+−]?[.,]?\d").any())
