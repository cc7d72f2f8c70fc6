"""AOIs as other programs save them: EyeLink Data Viewer, Tobii Pro Lab, labelme and VIA.

A wrong value raises ValueError, TypeError or LookupError, and the caller names the file.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import PureWindowsPath
from typing import Any

from msgspec import convert

from streamgaze.settings.aois import Aoi

Fields = dict[str, Any]
_Step = tuple[list[float], Fields]  # its start and end in ms, and its shape
IAS_LINE = re.compile(
    r"(?i)((?:-?\d+(?:\.\d+)?\s+){0,2})(?:!V\s+)?(?:IAREA\s+)?(RECTANGLE|ELLIPSE|FREEHAND)\s+(\S+)\s+(.*)"
)
_SIDES = ("left", "top", "right", "bottom")
_NUMBER = r"\s*(-?\d+(?:\.\d+)?)"


@dataclass
class AoiFile:
    """`shapes` counts all in the file, `no_area` names those left out, and `image_px` is what they were drawn on."""

    format: str
    aois: list[Aoi] = field(default_factory=list)
    shapes: int = 0
    no_area: list[str] = field(default_factory=list)
    image_px: tuple[float, float] | None = None
    notes: set[str] = field(default_factory=set)
    _named: Counter[tuple[str | None, str]] = field(default_factory=Counter)

    def add(self, label: object, frames: Iterable[Fields | None], stimulus: str | None = None) -> None:
        """One shape, or its key frames. A label's second shape is named `label (2)`, and so on."""
        self.shapes += 1
        name = str(label).replace("\xa0", " ").strip("\0 \t\n") or f"area {self.shapes}"
        if not (with_area := list(filter(None, frames))):
            self.no_area.append(name)
            return
        self._named[stimulus, name] += 1
        name += f" ({count})" if (count := self._named[stimulus, name]) > 1 else ""
        self.aois += [convert({**frame, "name": name, "stimulus": stimulus}, Aoi) for frame in with_area]


def _box(left: float, top: float, right: float, bottom: float, shape: str = "rectangle") -> Fields | None:
    box = {"x_px": min(left, right), "y_px": min(top, bottom), "shape": shape}
    return (
        box | {"width_px": abs(right - left), "height_px": abs(bottom - top)}
        if left != right and top != bottom
        else None
    )


def _polygon(points: Iterable[Sequence[float]]) -> Fields | None:
    corners = [(float(x), float(y)) for x, y in points]
    off_line = (
        (x - corners[0][0]) * (next_y - corners[0][1]) != (y - corners[0][1]) * (next_x - corners[0][0])
        for (x, y), (next_x, next_y) in pairwise(corners)
    )
    return {"shape": "polygon", "points_px": corners} if any(off_line) else None


def _ellipse(x: float, y: float, across: float, down: float, turn: float = 0.0) -> Fields | None:
    """From its centre and radii. Ours can't be turned, so a turned one becomes a polygon."""
    if abs(math.sin(turn)) < 0.01:
        return _box(x - across, y - down, x + across, y + down, "ellipse")
    rim = (complex(across * math.cos(n * math.tau / 64), down * math.sin(n * math.tau / 64)) for n in range(64))
    return _polygon(
        (x + point.real, y + point.imag) for point in (p * complex(math.cos(turn), math.sin(turn)) for p in rim)
    )


def read_ias(content: str) -> AoiFile:
    """A line with two time offsets is one step of a moving area, whose steps share an id.

    The last line above the first shape may name the columns.
    """
    file, shapes = AoiFile("EyeLink IAS"), 0
    areas: dict[tuple[str, int], tuple[str, list[_Step]]] = {}
    header: list[str] = []
    for number, line in enumerate(map(str.strip, content.split("\n")), 1):
        line = re.sub(r'(?<!\S)"([^"\t]*)"(?=\t|$)', r"\1", line)
        found = IAS_LINE.fullmatch(line)
        if not line or line.startswith("#") or line.lower().split() == header:
            continue
        if not (found or shapes or re.search(r"(\s-?[\d.,]+){3}", line)):
            header = line.lower().split()
            continue
        if not found or not (parsed := _ias_shape(found[2].lower(), found[4], header)):
            raise ValueError(f"line {number}, {line[:60]!r}, is no RECTANGLE, ELLIPSE or FREEHAND with its points")
        (shape, label), times_ms = parsed, [0 - float(offset) for offset in found[1].split()]
        if (moves := len(times_ms) == 2) and not 0 <= times_ms[0] <= times_ms[1]:
            raise ValueError(f"line {number} needs its start and end as negative offsets in ms, as in -500 -999")
        steps = areas.setdefault((found[3], 0 if moves else number), (label or found[3], []))[1]
        steps += [(times_ms, shape)] if shape else []
        shapes += 1
    for (_, still), (label, steps) in areas.items():
        file.add(label, [shape for _, shape in steps] if still else _key_frames(steps))
    file.shapes = shapes
    return file


def _key_frames(steps: list[_Step]) -> Iterator[Fields]:
    """A step holds still from its first millisecond through its last, whereas our key frames glide."""
    steps = sorted(steps, key=lambda step: step[0])
    next_starts_ms = [*(times_ms[0] for times_ms, _ in steps[1:]), math.inf]
    for ((start_ms, end_ms), shape), next_ms in zip(steps, next_starts_ms, strict=False):
        last_ms = min(end_ms, next_ms - 1)
        yield from (shape | {"time_s": at_ms / 1000} for at_ms in sorted({start_ms, last_ms}) if last_ms >= start_ms)
        if last_ms + 1 < next_ms:
            yield shape | {"time_s": (last_ms + 1) / 1000, "visible": False}


def _ias_label(rest: str, header: list[str]) -> str:
    """What follows the points. Further columns are told from a label with spaces by tabs, or else by the header."""
    if "\t" in rest:
        return rest.removeprefix("\t").split("\t")[0].strip()
    further = next((len(header) - n for n, name in enumerate(header, 1) if re.search("label|name", name)), 0)
    return rest.strip().rsplit(maxsplit=further)[0] if rest.strip() else ""


def _ias_shape(kind: str, rest: str, header: list[str]) -> tuple[Fields | None, str] | None:
    if kind == "freehand":
        points, at, pair = [], 0, re.compile(rf"{_NUMBER}\s*,{_NUMBER}")
        while found := pair.match(rest, at):
            points.append((float(found[1]), float(found[2])))
            at = found.end()
        return (_polygon(points), _ias_label(rest[at:], header)) if points else None
    if not (found := re.fullmatch(r"\s+".join([_NUMBER[3:]] * 4) + r"(\s.*)?", rest)):
        return None
    sides = [side for name in header for side in _SIDES if name.strip('"').endswith(side)]
    edges = dict(zip(sides if sorted(sides) == sorted(_SIDES) else _SIDES, map(float, found.groups()[:4]), strict=True))
    return _box(edges["left"], edges["top"], edges["right"], edges["bottom"], kind), _ias_label(found[5] or "", header)


def read_tobii(document: Fields) -> AoiFile:
    media = document.get("Media") or {}
    file = AoiFile("Tobii Pro Lab AOIs", image_px=_size(media.get("Width"), media.get("Height")))
    for area in document["Aois"]:
        frames = []
        for frame in area["KeyFrames"]:
            if shape := _polygon((vertex["X"], vertex["Y"]) for vertex in frame["Vertices"]):
                time_s = frame["Seconds"] if "Seconds" in frame else frame["Timestamp"] / 1e6
                moves = len(area["KeyFrames"]) > 1 or time_s > 0
                frames.append(shape | {"time_s": time_s if moves else None, "visible": frame["IsActive"]})
        file.add(area["Name"], frames)
    return file


def read_labelme(document: Fields) -> AoiFile:
    file = AoiFile("labelme", image_px=_size(document.get("imageWidth"), document.get("imageHeight")))
    stimulus = PureWindowsPath(document.get("imagePath") or "").name or None
    for drawn in document["shapes"]:
        kind, points, shape = drawn.get("shape_type") or "polygon", drawn["points"], None
        if kind in ("rectangle", "mask") and points:
            xs, ys = zip(*points, strict=True)
            shape = _box(min(xs), min(ys), max(xs), max(ys))
            file.notes |= {"A mask is read as the rectangle around it."} if kind == "mask" else set()
        elif kind == "circle" and len(points) == 2:
            shape = _ellipse(*points[0], *[math.dist(*points)] * 2)
        elif kind in ("polygon", "oriented_rectangle", "rotation"):
            shape = _polygon(points)
        file.add(drawn.get("label") or "", [shape], stimulus)
    return file


def read_via(document: Fields) -> AoiFile:
    """Exports and projects of versions 1 and 2. A region is named by its first attribute that has a value."""
    file = AoiFile("VIA")
    for image in document.get("_via_img_metadata", document).values():
        regions = image["regions"].values() if isinstance(image["regions"], dict) else image["regions"]
        for region in filter(None, regions):
            shape = _via_shape(region["shape_attributes"])
            file.add(
                _via_label(region.get("region_attributes") or {}), [shape], PureWindowsPath(image["filename"]).name
            )
    return file


def read_via_3(document: Fields) -> AoiFile:
    file = AoiFile("VIA")
    for region in document["metadata"].values():
        if not region["xy"]:  # a span of time, or a label of the whole image
            continue
        if region.get("z"):
            raise ValueError("its regions each lie on one frame of a video, and a moving area needs an AOI table")
        values = {}
        for key, value in region["av"].items():  # with options, a value lists the ids of those chosen
            options = document["attribute"].get(key, {}).get("options")
            values[key] = " ".join(options.get(n, n) for n in str(value).split(",")) if options else value
        image = document["file"][str(document["view"][region["vid"]]["fid_list"][0])]["fname"]
        file.add(_via_label(values), [_via_3_shape(region["xy"])], PureWindowsPath(image).name)
    return file


def _via_3_shape(xy: list[float]) -> Fields | None:
    """The first number is the kind: 1, 5 and 6 are points and lines, and 8 and 9 are given by points on the rim."""
    xs, ys = xy[1::2], xy[2::2]
    match xy:
        case [2, x, y, width, height]:
            return _box(x, y, x + width, y + height)
        case [3, x, y, radius]:
            return _ellipse(x, y, radius, radius)
        case [4, x, y, across, down]:
            return _ellipse(x, y, across, down)
        case [7, *_]:
            return _polygon(zip(xs, ys, strict=True))
        case [8, *_]:
            return _box(min(xs), min(ys), max(xs), max(ys))
        case [1 | 5 | 6, *_]:
            return None
        case [9, *_] if _polygon(zip(xs, ys, strict=True)):
            first, second, third = map(complex, xs, ys)
            ratio = (third - first) / (second - first)
            radius_to_centre = (second - first) * ratio * (1 - ratio.conjugate()) / (2j * ratio.imag)
            centre, radius = first + radius_to_centre, abs(radius_to_centre)
            return _ellipse(centre.real, centre.imag, radius, radius)
    raise ValueError(f"{xy} is no shape that VIA draws")


def _via_shape(drawn: Fields) -> Fields | None:
    match drawn.get("name"):
        case "rect":
            return _box(drawn["x"], drawn["y"], drawn["x"] + drawn["width"], drawn["y"] + drawn["height"])
        case "circle":
            return _ellipse(drawn["cx"], drawn["cy"], drawn["r"], drawn["r"])
        case "ellipse":
            return _ellipse(drawn["cx"], drawn["cy"], drawn["rx"], drawn["ry"], drawn.get("theta", 0.0))
        case "polygon":
            return _polygon(zip(drawn["all_points_x"], drawn["all_points_y"], strict=True))
    return None


def _via_label(attributes: Fields) -> str:
    # Check boxes are saved as a table of those that are ticked.
    values = (" ".join(key for key in v if v[key]) if isinstance(v, dict) else str(v) for v in attributes.values())
    return next(filter(str.strip, values), "")


def _size(width: float | None, height: float | None) -> tuple[float, float] | None:
    return (float(width), float(height)) if width and height and 0 < width < 1e9 and 0 < height < 1e9 else None
