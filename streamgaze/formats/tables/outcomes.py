"""Tables with a row for each trial, such as PsychoPy's own log, whose other columns become variables."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from streamgaze.errors import FileFormatError
from streamgaze.formats import text
from streamgaze.formats.tables.blocks import Table, holds_plain_values
from streamgaze.formats.tables.trial_columns import value_in
from streamgaze.formats.text import Header
from streamgaze.record.variables import MAX_VARIABLES, Value

# The columns that say whose a row is, as patterns for `Header.find` in order of preference.
_KEYS = {
    "participant": ("participant", "participant (id|name|number|nr)", "subject (id|number|nr)?"),
    "session": ("session",),
    "trial": ("trial", "trial (id|name|number|nr)"),
    "stimulus": ("stimulus",),
}
_COUNTER = re.compile(r".+\.thisN")  # PsychoPy's count of a loop's rounds


@dataclass(eq=False)
class Outcome:
    keys: dict[str, str]
    values: dict[str, Value]


@dataclass
class Outcomes:
    """`keys` are those that the table has columns for. If it `counts_rounds`, each row is one round of a loop."""

    path: Path
    keys: list[str]
    rows: list[Outcome]
    counts_rounds: bool


def read_outcomes(source: text.Source) -> Outcomes:
    table = Table(source)
    header = _header_of(table)
    keys = _key_columns(table.path, header)
    others = {f"column {n}": n for n, key in enumerate(header.keys) if key and n not in keys.values()}
    if len(others) > MAX_VARIABLES:
        raise FileFormatError(f"{table.path} has over {MAX_VARIABLES:,} columns. Keep those that you need.")
    rows = table.whole(header, keys | others)
    names = {role: table.names(rows, role) for role in keys}
    titles = ["correct" if key == "correct" else name for name, key in zip(header.names, header.keys, strict=True)]
    values = {titles[n]: _values(table, rows, role, header.keys[n]) for role, n in others.items()}
    counters = [column for name, column in values.items() if _COUNTER.fullmatch(name)]
    outcomes = [
        Outcome(
            {role: name for role, column in names.items() if (name := column[row])},
            {name: column[row] for name, column in values.items() if column[row] is not None},
        )
        for row in range(len(rows))
        # PsychoPy also gives a row to each routine outside the loops, such as the instructions.
        if "trial" in keys or not counters or any(column[row] is not None for column in counters)
    ]
    return Outcomes(table.path, list(keys), outcomes, bool(counters))


def _header_of(table: Table) -> Header:
    """The first line that names a key and something else; a title above it may be one of those words."""
    for header in table.headers():
        has_key = any(header.find(*patterns) for patterns in _KEYS.values()) or _builders(header, "trial")
        if (has_key or any(map(_COUNTER.fullmatch, header.names))) and sum(map(bool, header.keys)) > 1:
            return header
    widest = max(table.headers(), key=lambda header: len(header.names), default=Header([]))
    raise FileFormatError(
        f"{table.path} has no column participant, trial or stimulus beside its outcomes. "
        f"Add those that say whose each row is. It has {text.shown(widest.names)}."
    )


def _key_columns(path: Path, header: Header) -> dict[str, int]:
    """What Builder's Gaze Trial component wrote is our own key, so it goes before the experiment's columns."""
    found = {role: header.only(path, *patterns) for role, patterns in _KEYS.items()}
    if len(trials := _builders(header, "trial")) == 1:
        found["trial"] = trials[0]
        found["session"] = next(iter(_builders(header, "session")), None)
    return {role: column for role, column in found.items() if column is not None}


def _builders(header: Header, key: str) -> list[int]:
    components = [name.removesuffix(".loss") for name in header.names if name.endswith(".loss")]
    return [header.names.index(f"{name}.{key}") for name in components if f"{name}.{key}" in header.names]


def _values(table: Table, rows: pl.DataFrame, role: str, key: str) -> list[Value]:
    cells = rows[role]
    if not holds_plain_values(cells):
        return [None] * len(cells)
    if key == "correct" and any(isinstance(value_in(cell, False), str) for cell in cells.unique()):  # yes and no
        with suppress(FileFormatError):
            return table.truths(rows, role).cast(pl.Int64).to_list()
    commas = cells.dtype == pl.String and cells.str.contains(r"^\s*[-+]?\d*,\d+\s*$").any()
    values = [value_in(cell, bool(commas)) for cell in cells]
    if commas and not any(isinstance(value, str) for value in values):
        text.check_decimal_commas(table.path, sorted(cell.strip() for cell in cells.drop_nulls() if cell.strip(" .")))
        return values
    return [value_in(cell, False) for cell in cells] if commas else values
