"""Which channels hold gaze, and in what units: from the study, a known producer's profile, or the metadata."""

from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec

from streamgaze.errors import StreamError
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.settings.base import Section
from streamgaze.settings.parsing import choices
from streamgaze.settings.source import Channels, Source

_CHANNEL_KEYS = (
    *("x", "y", "valid", "pupil", "right_x", "right_y", "right_valid", "right_pupil"),
    *("distance_mm", "counter", "run_id"),
    *(f"{side}eye_{axis}_mm" for side in ("", "right_") for axis in "xyz"),
)


class Profile(Section, frozen=True):
    """A known producer. `caution` is what its users should know."""

    producer: str
    channels: Channels
    stream: str = "*"
    count: int | None = None
    caution: str | None = None

    def fits(self, stream: StreamDescription) -> bool:
        return (
            fnmatchcase(stream.name.lower(), self.stream.lower())
            and self.count in (None, len(stream.channels))
            and None not in _numbers(self.channels_of(stream), stream).values()
        )

    def channels_of(self, stream: StreamDescription) -> Channels:
        """Less the pupils and eye positions that this stream lacks, which producers make optional."""
        numbers = _numbers(self.channels, stream)
        absent = {key: None for key in numbers if numbers[key] is None and ("pupil" in key or "eye_" in key)}
        return msgspec.structs.replace(self.channels, **absent)


@cache
def profiles() -> dict[str, Profile]:
    return msgspec.toml.decode((files(__package__) / "profiles.toml").read_bytes(), type=dict[str, Profile])


def mapping_for(stream: StreamDescription, source: Source) -> tuple[str, Channels]:
    """The name of the profile (or "study", "streamgaze" or "metadata"), and its channels."""
    if stream.channel_format == "string":
        raise StreamError(f"The stream {stream.name!r} carries text, not gaze. Name a gaze stream in [source].")
    if stream.desc.find("streamgaze") is not None:  # such as a replay, in a study that maps its real tracker
        return "streamgaze", _from_metadata(stream, ours=True)
    if source.channels:
        return "study", source.channels
    if source.profile:
        if source.profile not in profiles():
            raise StreamError(f"There is no profile {source.profile!r}. {choices(source.profile, [*profiles()])}")
        return source.profile, profiles()[source.profile].channels_of(stream)
    for name, profile in profiles().items():
        if profile.fits(stream):
            return name, profile.channels_of(stream)
    return "metadata", _from_metadata(stream, ours=False)


def channel_numbers(channels: Channels, stream: StreamDescription) -> dict[str, int]:
    """The number of each channel that the mapping names, by its key."""
    numbers = {}
    for key, number in _numbers(channels, stream).items():
        if number is None:
            raise StreamError(
                f"The stream {stream.name!r} has no single channel {getattr(channels, key)!r} to read {key} from. "
                f"Its channels are {_listed(stream)}. Set it in [source.channels]."
            )
        numbers[key] = number
    return numbers


def _numbers(channels: Channels, stream: StreamDescription) -> dict[str, int | None]:
    names = [(channel.label.lower(), f"{channel.eye} {channel.label}".lower()) for channel in stream.channels]

    def number(name: int | str) -> int | None:
        if isinstance(name, int):
            return name if name < len(names) else None
        found = [number for number, both in enumerate(names) if name.lower() in both]
        return found[0] if len(found) == 1 else None

    return {key: number(name) for key in _CHANNEL_KEYS if (name := getattr(channels, key)) is not None}


def _from_metadata(stream: StreamDescription, ours: bool) -> Channels:
    """Read the XDF gaze convention. It fixes no origin, so from a stranger only pixels are taken as they are."""

    def find(kinds: tuple[str, ...], *eyes: str) -> int | None:
        for eye in eyes:
            if found := [n for n, c in enumerate(stream.channels) if c.type.lower() in kinds and c.eye.lower() == eye]:
                return found[0] if len(found) == 1 else None
        return None

    either = ("both", "", "left", "right")
    two_eyes = None not in [find((kind,), eye) for kind in ("screenx", "screeny") for eye in ("left", "right")]
    keys: dict[str, Any] = {}
    for prefix, eyes in {"": ("left", "both", ""), "right_": ("right",)}.items() if two_eyes else [("", either)]:
        keys[f"{prefix}x"], keys[f"{prefix}y"] = find(("screenx",), *eyes), find(("screeny",), *eyes)
        keys[f"{prefix}pupil"] = find(("diameter", "area"), *eyes)
        keys[f"{prefix}valid"] = None if ours else find(("confidence",), *eyes)
    if keys["x"] is None or keys["y"] is None:
        raise _unclear(stream, "which channels hold gaze", {"x": 0, "y": 1})
    units = {stream.channels[keys[axis]].unit.lower() for axis in "xy"}
    in_pixels = units <= {"pixels", "pixel", "px"}
    if ours:
        for key, kind in ("distance_mm", "distance"), ("counter", "counter"), ("run_id", "runid"):
            keys[key] = find((kind,), *either)
        for axis in "xyz":
            keys[f"eye_{axis}_mm"] = find((f"position{axis}",), "left", "both")
            keys[f"right_eye_{axis}_mm"] = find((f"position{axis}",), "right")
        keys["scene_camera"] = stream.text("streamgaze/scene_camera") == "true"
    elif not in_pixels:
        raise _unclear(stream, f"where its coordinates (unit: {', '.join(units) or 'none'}) count from", keys)
    elif "pupil" in stream.text("acquisition/manufacturer").lower():
        raise _unclear(stream, "whether its pixels are a screen's or a scene camera's", keys | {"scene_camera": True})
    if keys.get("right_valid") is None and two_eyes:
        keys["right_valid"] = None if ours else find(("confidence",), "both", "")
    return Channels(**keys, units="pixels" if in_pixels else "normalized", origin="top left")


def _unclear(stream: StreamDescription, what: str, keys: dict[str, Any]) -> StreamError:
    keys = {**keys, "scene_camera": keys.get("scene_camera", False)}
    lines = "".join(f"{key} = {str(value).lower()}\n" for key, value in keys.items() if value is not None)
    return StreamError(
        f"The stream {stream.name!r} doesn't say {what}. Its channels are {_listed(stream)}. "
        f"Add these lines to the study file, and correct them to fit:\n\n[source.channels]\n{lines.rstrip()}"
        "  # true for glasses\n"
        'units = "normalized"  # 0 to 1 across the screen; or "pixels"\n'
        'origin = "top left"   # or "bottom left", or "centre"\n\n'
        'If a known producer sends it under another name, profile = "..." in [source] is enough.'
    )


def _listed(stream: StreamDescription) -> str:
    shown = [f"{number} {channel.label}".strip() for number, channel in enumerate(stream.channels[:64])]
    return ", ".join(shown) + (", ..." if len(stream.channels) > 64 else "")
