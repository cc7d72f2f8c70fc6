"""A plain table's further columns as variables: those that keep one value throughout each trial."""

import polars as pl

from streamgaze.formats import text
from streamgaze.formats.tables.blocks import holds_plain_values
from streamgaze.formats.text import Header
from streamgaze.record.variables import MAX_NAME_CHARS, MAX_VARIABLES, Value, value_of

_NO_VARIABLES = ("", "pupil")  # a table of fixations from `analyze` has each one's pupil size


def candidates(header: Header, taken: set[int]) -> dict[str, int]:
    """The columns that have no role, by a role of their own."""
    spare = [n for n, key in enumerate(header.keys) if n not in taken and key not in _NO_VARIABLES]
    return {f"column {n}": n for n in spare[:MAX_VARIABLES] if len(header.names[n]) <= MAX_NAME_CHARS}


def steady(rows: pl.DataFrame, roles: list[str], keys: list[str]) -> list[str]:
    """Those with at most one value for each run of a key. Empty cells, letter case and spaces make no difference."""
    roles = [role for role in roles if holds_plain_values(rows[role])]
    trial = pl.struct(keys).rle_id() if keys else pl.lit(0)
    counts = rows.group_by(trial.alias("run")).agg(pl.len(), *(_words(role).drop_nulls().n_unique() for role in roles))
    return [role for role in roles if (counts["len"] > 1).any() and (counts[role] <= 1).all()]


def unsteady(rows: pl.DataFrame, roles: list[str], keys: list[str]) -> set[str]:
    """Those that are not `steady`. It is quick where cells change only with the key, as nearly all do."""
    same_key = pl.all_horizontal(pl.lit(True), *(pl.col(key).eq_missing(pl.col(key).shift()) for key in keys))
    filled = [pl.col(role).forward_fill() for role in roles]
    changes = rows.select(((cells != cells.shift()) & same_key).any() for cells in filled)
    suspects = [column.name for column in changes if column.item()]
    return set(suspects).difference(steady(rows, suspects, keys)) if suspects else set()


def first_filled(cells: pl.Series) -> object:
    """Some programs fill in a trial's answer on only one of its rows."""
    return next((cell for cell in cells.drop_nulls() if value_of(str(cell)) is not None), None)


def _words(role: str) -> pl.Expr:
    words = pl.col(role).cast(pl.String).str.strip_chars().str.to_lowercase()
    return pl.when(~words.is_in(text.MISSING)).then(words).alias(role)


def value_in(cell: object, decimal_commas: bool) -> Value:
    words = "" if cell is None else str(cell).replace("\xa0", " ").strip("\0")
    words = words[1:-1] if len(words) > 1 and words.count('"') == 2 and words[0] == words[-1] == '"' else words
    words = words[1:] if words.startswith("'") and text.as_text(words[1:]) == words else words
    number = value_of(words.replace(",", ".")) if decimal_commas else None
    return number if isinstance(number, float) else value_of(words)
