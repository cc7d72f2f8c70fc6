"""A plain table's further columns as variables: those that keep one value throughout each trial."""

import polars as pl

from streamgaze.formats import text
from streamgaze.formats.text import Header
from streamgaze.record.variables import MAX_NAME_CHARS, MAX_VARIABLES, Value, value_of

_NO_VARIABLES = ("", "pupil")  # a table of fixations from `analyze` has each one's pupil size


def candidates(header: Header, taken: set[int]) -> dict[str, int]:
    """The columns that have no role, by a role of their own."""
    spare = [n for n, key in enumerate(header.keys) if n not in taken and key not in _NO_VARIABLES]
    return {f"column {n}": n for n in spare[:MAX_VARIABLES] if len(header.names[n]) <= MAX_NAME_CHARS}


def steady(rows: pl.DataFrame, roles: list[str], keys: list[str]) -> list[str]:
    """Those that change only where a key does, in the table's first rows."""
    roles = [
        role for role in roles if not (rows.schema[role].is_nested() or rows.schema[role] in (pl.Binary, pl.Object))
    ]
    same_key = pl.all_horizontal(pl.int_range(pl.len()) > 0, *(pl.col(k).eq_missing(pl.col(k).shift()) for k in keys))
    if not roles or not rows.select(same_key.any()).item():
        return []
    changes = rows.select(
        (same_key & pl.col(role).ne_missing(pl.col(role).shift())).any().alias(role) for role in roles
    )
    return [role for role in roles if not changes[role].item()]


def value_in(cell: object, decimal_commas: bool) -> Value:
    words = "" if cell is None else str(cell)
    words = words[1:] if words.startswith("'") and text.as_text(words[1:]) == words else words
    number = value_of(words.replace(",", ".")) if decimal_commas else None
    return number if isinstance(number, float) else value_of(words)
