"""Reading the study file, with errors that name the key and what would be valid."""

import re
from difflib import get_close_matches
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from streamgaze.errors import StudyError
from streamgaze.settings.study import StudySettings

VERSION = 1
MAX_STUDY_BYTES = 4_000_000
MAX_NESTING = 24
# The TOML parser's time and memory grow with the square of a dotted key's length.
_ENDLESS_KEY = re.compile(r"""(?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){100}""")
_TWICE_HELP = "A section or key may stand only once: move these lines into the one that is there."
_TOML_HELP = "Put text in quotes, write decimals with a point, and write paths with / rather than \\."


def read_settings(path: Path) -> StudySettings:
    try:
        if path.stat().st_size > MAX_STUDY_BYTES:
            raise StudyError(f"{path} is over {MAX_STUDY_BYTES:,} bytes. Put long lists of AOIs in an AOI file.")
        content = path.read_text(encoding="utf-8-sig")
        if "\0" in content:
            raise StudyError(f"{path} holds zero bytes, so it is damaged or not UTF-8. Restore it, or save it again.")
        if _ENDLESS_KEY.search(content) or _nesting(data := msgspec.toml.decode(content)) > MAX_NESTING:
            raise RecursionError
    except OSError as error:
        raise StudyError(f"Can't read the study file {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise StudyError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from error
    except (msgspec.DecodeError, ValueError) as error:
        advice = _TWICE_HELP if "twice" in str(error) or "overwrite" in str(error) else _TOML_HELP
        raise StudyError(f"{path} is not valid TOML: {error}. {advice}") from error
    except RecursionError as error:
        raise StudyError(f"{path} nests values more than {MAX_NESTING} deep. Flatten them.") from error
    if (version := data.pop("version", VERSION)) not in (VERSION, str(VERSION)):
        raise StudyError(
            f"{path} has version = {version!r:.20}, and this release reads {VERSION}. Upgrade streamgaze. "
            "The key is the file format's version, not your study's."
        )
    try:
        return msgspec.convert(data, StudySettings, str_keys=True)
    except msgspec.ValidationError as error:
        raise StudyError(f"{path}: {fault(data, StudySettings, '') or error}") from error


def choices(wrong: str, valid: list[str]) -> str:
    """The end of a message about an unknown name: the likely one, and the valid ones."""
    close = get_close_matches(wrong[:200].lower(), valid, n=1)
    listed = ", ".join(valid[:30]) + (", ..." if len(valid) > 30 else "")
    return (f"Did you mean {close[0]}? " if close else "") + (f"Valid: {listed}." if valid else "There are none.")


def _nesting(value: Any) -> int:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + max(map(_nesting, children), default=0)


def fault(value: Any, expected: Any, key: str) -> str | None:
    """Describe the innermost wrong value. msgspec's own path leaves out the keys of mappings, and the valid names."""
    try:
        msgspec.convert(value, expected, str_keys=True)
        return None
    except msgspec.ValidationError as error:
        cause = str(error).split(" - at ")[0]
    bare = _bare(expected)
    children: list[tuple[Any, Any, str]] = []
    if isinstance(value, dict) and isinstance(bare, type) and issubclass(bare, msgspec.Struct):
        types = {field.encode_name: field.type for field in msgspec.structs.fields(bare)}
        if unknown := [name for name in value if name not in types]:
            return f"unknown key {f'{key}.{unknown[0]}'.lstrip('.'):.200}. {choices(unknown[0], list(types))}"
        children = [(child, types[name], f"{key}.{name}") for name, child in value.items()]
    elif isinstance(value, dict) and get_origin(bare) is dict:
        children = [(child, get_args(bare)[1], f"{key}.{name}") for name, child in value.items()]
    elif isinstance(value, list) and get_origin(bare) is list:
        children = [(child, get_args(bare)[0], f"{key}[{number}]") for number, child in enumerate(value, 1)]
    if inner := next(filter(None, (fault(*child) for child in children)), None):
        return inner
    if get_origin(bare) is Literal:
        return f"{key[1:]} can't be {value!r:.80}. {choices(str(value), list(get_args(bare)))}"
    shown = "" if isinstance(value, dict) else f" can't be {value!r:.80}"
    return f"{key[1:]}{shown}: {cause[0].lower()}{cause[1:]}.".replace(" | null", "").replace("`object`", "a table")


def _bare(expected: Any) -> Any:
    """The type without its constraints, and without None."""
    wrapped = get_origin(expected) in (Annotated, Union, UnionType)
    return _bare(get_args(expected)[0]) if wrapped else expected
