"""A trial's variables: its condition, its answer, and whatever else the task knows of it."""

import re
from collections.abc import Mapping
from math import isfinite
from typing import Annotated, Any

from msgspec import Meta

from streamgaze.errors import InputError

MAX_VARIABLES = 1000
MAX_NAME_CHARS = 200
ARM = "arm"  # the participant's variable that says which triggers they get

Value = bool | int | float | str | None
_Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_CHARS)]
Variables = Annotated[dict[_Name, Value], Meta(max_length=MAX_VARIABLES)]

# Digits with a zero in front are a name, such as 007, and so are more of them than a float keeps.
_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]{0,14})")
_DECIMAL = re.compile(r"[-+]?((0|[1-9][0-9]{0,14})?\.[0-9]+|[0-9](?=[eE]))([eE][-+]?[0-9][0-9]?)?")
_PAIR = re.compile(rf'(?<!\S)([^\W\d][\w.]{{0,{MAX_NAME_CHARS - 1}}})=(?:"([^"]*)"(?!\S)|(\S*))')
_MESSAGE = re.compile(rf"(?:!V\s+TRIAL_VAR|var)\s+(\S{{1,{MAX_NAME_CHARS}}})(?:\s(.*))?$", re.DOTALL)
_SPELT: dict[str, Value] = {"true": True, "false": False} | dict.fromkeys(["", ".", "na", "n/a", "#n/a", "nan", "null"])


def as_variables(given: Mapping[Any, Any] | None) -> dict[str, Value]:
    """Plain values from what a task has at hand. A list or any other object becomes its text."""
    if given is None:
        return {}
    if not hasattr(given, "items"):
        raise InputError(f'Give the variables as a dict, such as {{"condition": "hard"}}, not {given!r:.100}.')
    variables = {str(name): _plain(value) for name, value in given.items()}
    if len(variables) > MAX_VARIABLES or not all(0 < len(name) <= MAX_NAME_CHARS for name in variables):
        raise InputError(f"A trial takes {MAX_VARIABLES:,} variables, each named in 1 to {MAX_NAME_CHARS} characters.")
    return variables


def value_of(text: str) -> Value:
    """What a marker, a message or a cell of a table spells."""
    text = text.strip()
    if _WHOLE.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) else _SPELT.get(text.lower(), text)


def _plain(value: Any) -> Value:
    value = value.tolist() if hasattr(value, "tolist") else value  # numpy's numbers
    if isinstance(value, float):
        return float(value) if isfinite(value) else None
    if value is None or isinstance(value, bool):
        return value
    return int(value) if isinstance(value, int) and abs(value) < 2**53 else str(value)


def comparable(value: Value) -> Value:
    """Equal for 1, "1" and true, and for "Hard" and "hard": programs differ in how they write one value."""
    value = value_of(value) if isinstance(value, str) else value
    return value.casefold() if isinstance(value, str) else value


def trailing_variables(text: str) -> tuple[str, dict[str, Value]]:
    """Split `7 matrix level=hard word="ice cream"` into the words in front and the variables."""
    pairs = list(_PAIR.finditer(text))[-MAX_VARIABLES:]
    first, start = len(pairs), len(text.rstrip())
    while first and not text[pairs[first - 1].end() : start].strip():
        first -= 1
        start = pairs[first].start()
    return text[:start].strip(), {pair[1]: value_of(pair[2] or pair[3] or "") for pair in pairs[first:]}


def variable_in(message: str) -> dict[str, Value]:
    """The variable that EyeLink's `!V TRIAL_VAR NAME VALUE` or OpenSesame's `var NAME VALUE` gives, if any."""
    found = _MESSAGE.match(message)
    return {found[1]: value_of(found[2] or "")} if found else {}
