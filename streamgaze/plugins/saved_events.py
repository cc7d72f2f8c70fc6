"""Events kept in a file, a line each, and how a later run differs from them."""

import difflib
from collections.abc import Iterable
from math import isclose
from pathlib import Path
from typing import Any

import msgspec

from streamgaze import events as ev
from streamgaze._util.output import written_whole

# What a task acts on. Add others, such as Score, to hold them too.
DEFAULT_KINDS: tuple[type[ev.Event], ...] = (
    ev.TrialStarted,
    ev.Fixation,
    ev.Pursuit,
    ev.StrategyChanged,
    ev.Trigger,
    ev.TrialResult,
)
# These depend on the transport or on the replay's aliases, not on the gaze.
_LEFT_OUT = {"detected_s", "lag_s", "participant", "session", "variables", "started_by"}
_TIMES = {"time_s", "start_s"}
_DIGITS, _TOLERANCE = 4, 2e-4
_SHOWN = 12


class _Fields(dict[str, Any]):
    """The fields of an event or of a part of one, as opposed to a mapping by AOI or label."""


def save_events(events: Iterable[ev.Event], path: Path, kinds: tuple[type[ev.Event], ...] = DEFAULT_KINDS) -> None:
    with written_whole(path) as draft:
        draft.write_bytes(msgspec.json.Encoder().encode_lines(_comparable(events, kinds)))


def difference(events: Iterable[ev.Event], path: Path, kinds: tuple[type[ev.Event], ...] = DEFAULT_KINDS) -> str | None:
    """What was added, is missing or has changed since the file was saved; None if nothing."""
    saved, found = msgspec.json.Decoder().decode_lines(path.read_bytes()), _comparable(events, kinds)
    lines: list[str] = []
    for kind in dict.fromkeys(event["type"] for event in (*saved, *found)):
        lines += _differences(*([event for event in side if event["type"] == kind] for side in (saved, found)))
    if not lines:
        return None
    lines.sort(key=lambda line: float(line.split()[0]))
    more = [f"... and {len(lines) - _SHOWN} more"] if len(lines) > _SHOWN else []
    return "\n".join([f"{len(lines)} differences from {path.name}:", *lines[:_SHOWN], *more])


def _differences(saved: list[Any], found: list[Any]) -> Iterable[str]:
    saved_s, found_s = ([round(event["time_s"], 2) for event in side] for side in (saved, found))
    for _, i, i_end, j, j_end in difflib.SequenceMatcher(None, saved_s, found_s, autojunk=False).get_opcodes():
        if i_end - i == j_end - j:
            for old, new in zip(saved[i:i_end], found[j:j_end], strict=True):
                if "status" not in old and new.get("status") in ("abandoned", "interrupted"):
                    old.pop("scores", None)  # it was saved when a trial that was cut short still got a label
                if changes := list(_changes(old, new, "")):
                    yield _line(old, "changed: " + "; ".join(changes[:4]))
        else:
            yield from (_line(old, f"is missing: {_brief(old)}") for old in saved[i:i_end])
            yield from (_line(new, f"is new: {_brief(new)}") for new in found[j:j_end])


def _changes(old: Any, new: Any, key: str) -> Iterable[str]:
    if isinstance(old, list) and isinstance(new, list):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        # A field that a later release added is no change.
        for name in old if isinstance(new, _Fields) else old | new:
            yield from _changes(old.get(name), new.get(name), f"{key}.{name}")
    elif old != new and not (
        isinstance(old, float) and isinstance(new, float) and isclose(old, new, abs_tol=_TOLERANCE)
    ):
        yield f"{key[1:]} was {old!r:.60}, is {new!r:.60}"


def _line(event: dict[str, Any], what: str) -> str:
    return f"{event['time_s']:9.3f} s  {event['type']} {what}"


def _brief(event: dict[str, Any]) -> str:
    plain = (f"{key}={value}" for key, value in event.items() if not isinstance(value, dict | list))
    return ", ".join(list(plain)[2:])


def _comparable(events: Iterable[ev.Event], kinds: tuple[type[ev.Event], ...]) -> list[Any]:
    """Times count from the first trial's start, so that a replay over LSL compares with one in process."""
    events = list(events)
    firsts = [event for event in events if isinstance(event, ev.TrialStarted)] or events
    origin_s = firsts[0].time_s if firsts else 0.0

    def plain(value: Any, key: str = "") -> Any:
        if isinstance(value, msgspec.Struct):
            tag = {"type": type(value).__name__} if isinstance(value, ev.Event) else {}
            fields = (name for name in value.__struct_fields__ if name not in _LEFT_OUT)
            return _Fields(tag | {name: plain(getattr(value, name), name) for name in fields})
        if isinstance(value, dict):
            return {name: plain(inner) for name, inner in value.items()}
        if isinstance(value, list | tuple):
            return [plain(inner) for inner in value]
        return round(value - origin_s * (key in _TIMES), _DIGITS) if isinstance(value, float) else value

    return [plain(event) for event in events if isinstance(event, kinds)]
