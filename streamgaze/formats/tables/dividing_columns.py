"""Columns that seem to name trials or participants, under names that we don't know."""

import re
from typing import TYPE_CHECKING

import polars as pl

from streamgaze.formats import text
from streamgaze.formats.tables.blocks import holds_plain_values

if TYPE_CHECKING:
    from streamgaze.formats.tables.dialect_table import DialectTable

_NAMES = {
    "trial": r".*(trial|durchgang|essai|ensayo).*|(block|item|image|picture|page|scene|task|cond|sentence|runn?)\w*",
    "participant": r"(participant|subj|person|observer|user|child|proband|versuchsperson|suje|patient|student)\w*"
    r"|(sub|vpn?|ppn?|name|id|code|reader) (id|nr|code)?",
}
_MOST_COLUMNS = 30
_FEWEST_ROWS = {"samples": 50, "fixations": 4, "sequences": 4, "responses": 4}  # on average, with one value


def dividing_column(table: "DialectTable", role: str) -> str | None:
    """The name of a column without a role whose values come in long runs, with the way out.

    In a plain table, a column of any name seems to name trials if none of its values comes back.
    """
    header, taken = table.header, set(table.columns.values())
    spare = [n for n, key in enumerate(header.keys) if key and n not in taken]
    named = [n for n in spare if re.fullmatch(_NAMES[role].replace(" ", ""), header.keys[n])]
    others = [n for n in spare if n not in named] if table.hand_made and role == "trial" else []
    if not (columns := {str(n): n for n in [*named, *others][:_MOST_COLUMNS]}):
        return None
    runs: dict[str, list[str]] = {name: [] for name in columns}
    n_rows, fewest = 0, _FEWEST_ROWS[table.dialect.kind]
    for rows in table.blocks(header, columns):
        n_rows += len(rows)
        for name, values in list(runs.items()):
            if holds_plain_values(rows[name]):
                cells = rows[name].cast(pl.String).drop_nulls()
                cells = cells.filter(cells.ne_missing(cells.shift())).str.strip_chars()
                if len(values) + len(cells) > 100 + n_rows / fewest:
                    del runs[name]
                    continue
                for cell in cells:
                    is_value = cell.lower() not in text.MISSING and cell != header.names[columns[name]]
                    values += [cell] if is_value and values[-1:] != [cell] else []
        if not runs:
            return None
    for name, values in runs.items():
        title, count = header.names[columns[name]][:60], len(set(values))
        counts_events = re.search("fix|sacc|blink|frame|event", header.keys[columns[name]])
        is_likely = columns[name] in named or (count == len(values) and not counts_events)
        if is_likely and count > 1 and n_rows >= fewest * len(values):
            return (
                f"its column {title!r} has {count:,} values. If that names the {role}s, call it {role}, or add to the "
                f'study file [files.columns] {role} = "{title}"'
            )
    return None
