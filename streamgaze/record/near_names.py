"""Names that a spreadsheet or a hurried typist may have changed, such as 01 to 1."""

import re
from collections.abc import Iterable

from streamgaze._util.words import first_few


def plain(name: str) -> str:
    """Without letter case, punctuation, zeros in front of a number, or the .0 of a number that became a float."""
    words = re.findall(r"[0-9]+|[^\W0-9_]+", re.sub(r"(?<=\d)[.,]0+$", "", name.casefold()))
    return " ".join(word.lstrip("0") or "0" if word.isdigit() else word for word in words)


def twins(ours: Iterable[str], theirs: Iterable[str]) -> list[tuple[str, str]]:
    """The pairs that are surely meant to be one name."""
    spelt = {plain(name): name for name in sorted(theirs)}
    return [(name, spelt[plain(name)]) for name in sorted(ours) if plain(name) in spelt]


def near_matches(ours: Iterable[str], theirs: Iterable[str]) -> str:
    """A sentence on the names that have the same numbers, such as p7 and 7; empty if there are none."""
    numbered = {numbers: name for name in sorted(theirs) if (numbers := _numbers(name))}
    pairs = [f"{name!r} and {numbered[_numbers(name)]!r}" for name in ours if _numbers(name) in numbered]
    return f" Near matches: {some(pairs, 3)}." if pairs else ""


def some(names: Iterable[str], most: int = 6) -> str:
    return first_few(sorted(names), most)


def _numbers(name: str) -> tuple[str, ...]:
    return tuple(word for word in plain(name).split() if word.isdigit())
