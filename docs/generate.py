"""Write the reference pages that come from docstrings: python docs/generate.py

They are committed, so that they can be read in a clone too. A test fails when one is out of date.
"""

import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec import Struct
from msgspec import inspect as types

from streamgaze import commands, events, feedback, protocol
from streamgaze.record import validation
from streamgaze.settings.detector import DetectorSettings
from streamgaze.settings.study import StudySettings

_FOLDER = Path(__file__).parent
_NOTICE = "<!-- Made by docs/generate.py from docstrings. Edit those, and run it again. -->"
_PRESETS = ("adaptive", "tobii", "fixed")
_SENT_BY_TASKS = {*get_args(commands.Marker), commands.ReplaceAois, commands.ExcludeTrial} - {commands.Cut}


def pages() -> dict[Path, str]:
    parts = {"settings.md": _settings(), "events.md": _events(), "protocol.md": _protocol()}
    return {_FOLDER / name: _linked("\n\n".join([_NOTICE, *blocks])) + "\n" for name, blocks in parts.items()}


def _settings() -> Iterator[str]:
    yield "# Settings"
    yield "These are the keys of each section of the [study file](study-file.md)."
    for header, section in _sections(StudySettings, ""):
        text, meanings = _docstring(section)
        if missing := set(section.__struct_fields__) - {key for keys in meanings for key in keys}:
            raise ValueError(f"Describe {sorted(missing)} under Attributes in the docstring of {section.__name__}.")
        yield from (f"## `{header}`", text, _table(section, meanings))


def _sections(parent: type[Struct], prefix: str) -> Iterator[tuple[str, type[Struct]]]:
    """Each section's header in TOML, and its class. Stations repeat [source], and a condition is written inline."""
    for field in msgspec.structs.fields(parent):
        kinds = (field.type, *get_args(field.type))
        section = next((kind for kind in kinds if hasattr(kind, "__struct_fields__")), None)
        if section and field.name not in ("stations", "when"):
            path, container = prefix + field.name, getattr(field.type, "__origin__", None)
            yield {list: f"[[{path}]]", dict: f"[{path}.NAME]"}.get(container, f"[{path}]"), section
            yield from _sections(section, f"{path}.")


def _events() -> Iterator[str]:
    yield from ("# Events", inspect.getdoc(events) or "")
    yield from _classes("The events", get_args(protocol.AnyEvent), {"time_s", "detected_s"})
    parts = _defined(lambda kind: not issubclass(kind, events.Event), events, validation, feedback)
    yield from _classes("Their parts", parts)


def _protocol() -> Iterator[str]:
    requests, messages = get_args(protocol.Request), get_args(protocol.Message)
    yield from ("# The protocol", inspect.getdoc(protocol) or "")
    yield from _classes("From the client", requests)
    yield from _classes("Commands", _defined(lambda kind: kind in _SENT_BY_TASKS, commands), {"time_s", "by"})
    yield from _classes("From the service", messages, {"station", "clock_s"})
    yield from _classes("Their parts", _defined(lambda kind: kind not in (*requests, *messages), protocol))


def _defined(is_wanted: Callable[[type], bool], *modules: Any) -> list[type[Struct]]:
    """The public structs of these modules, in the order of their source."""
    public = [(module, kind) for module in modules for name, kind in vars(module).items() if name[0] != "_"]
    own = [kind for module, kind in public if getattr(kind, "__module__", None) == module.__name__]
    return [kind for kind in own if hasattr(kind, "__struct_fields__") and is_wanted(kind)]


def _classes(title: str, kinds: Iterable[type[Struct]], shared: Iterable[str] = ()) -> Iterator[str]:
    yield f"## {title}"
    for kind in kinds:
        text, meanings = _docstring(kind)
        yield from filter(None, (f"### {kind.__name__}", text))
        if meanings:
            yield _table(kind, meanings)
        elif fields := [field for field in _fields(kind).values() if field.name not in shared]:
            listed = (f"`{field.name}`" + (f" ({words})" if (words := _choices(field)) else "") for field in fields)
            yield f"Fields: {', '.join(listed)}."


def _docstring(kind: type) -> tuple[str, dict[tuple[str, ...], str]]:
    """Its text, and what its Attributes say of each key or group of keys."""
    text, _, attributes = inspect.cleandoc(kind.__doc__ or "").partition("\n\nAttributes:\n")
    entries = re.findall(r"^    ([\w, ]+): (.*(?:\n {8}.*)*)", attributes, re.MULTILINE)
    return text, {tuple(keys.split(", ")): " ".join(meaning.split()) for keys, meaning in entries}


def _table(kind: type[Struct], meanings: dict[tuple[str, ...], str]) -> str:
    by_preset = kind is DetectorSettings
    rows = [["Key", *(_PRESETS if by_preset else ["Default"]), "Meaning"]]
    rows.append(["---"] * len(rows[0]))
    for keys, meaning in meanings.items():
        field = _fields(kind)[keys[0]]
        if by_preset:
            defaults = [_value(DetectorSettings(preset).resolved().get(field.name, preset)) for preset in _PRESETS]
        else:
            defaults = ["required" if field.required else _value(field.default)]
        choices = f" One of {words}." if (words := _choices(field)) else ""
        rows.append([", ".join(f"`{key}`" for key in keys), *defaults, meaning + choices])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _fields(kind: type[Struct]) -> dict[str, types.Field]:
    return {field.name: field for field in types.type_info(kind).fields}


def _choices(field: types.Field) -> str:
    literals = [kind for kind in getattr(field.type, "types", [field.type]) if isinstance(kind, types.LiteralType)]
    return ", ".join(_value(value) for kind in literals for value in kind.values)


def _value(value: object) -> str:
    if value in (None, msgspec.NODEFAULT, (), ""):
        return ""
    return f"`{value:g}`" if isinstance(value, float) else f"`{json.dumps(value)}`"


def _linked(text: str) -> str:
    """A docstring names a page by its path. Here that becomes a link with the page's title."""

    def link(match: re.Match[str]) -> str:
        title = (_FOLDER / match[1]).read_text("utf-8").partition("# ")[2].partition("\n")[0]
        return f"[{title}]({match[1]})"

    return re.sub(r"docs/([\w-]+\.md)", link, text)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8", newline="\n")
