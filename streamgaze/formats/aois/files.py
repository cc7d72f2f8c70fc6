"""AOI files in any format, recognised by their content."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import ValidationError
from msgspec.structs import replace

from streamgaze.errors import FileFormatError, StudyError
from streamgaze.formats import text
from streamgaze.formats.aois import other_tools
from streamgaze.formats.aois.other_tools import AoiFile
from streamgaze.formats.aois.own_table import aoi_header, read_aoi_table, write_aois
from streamgaze.settings.aois import MAX_AOIS, Aoi
from streamgaze.settings.study import StudySettings

__all__ = ["holds_aois", "open_aois", "read_aoi_files", "read_aois", "write_aois"]

MAX_CHARS = 1 << 26  # labelme keeps the image in the file
_JSON_READERS = {"Aois": other_tools.read_tobii, "shapes": other_tools.read_labelme, "metadata": other_tools.read_via_3}
_NAMELESS = ("EyeLink IAS", "Tobii Pro Lab AOIs")  # formats that don't name their stimulus


def read_aois(path: Path) -> list[Aoi]:
    """In the file's own pixels. Shapes with no area are left out."""
    return open_aois(Path(path)).aois


def read_aoi_files(paths: Iterable[Path], settings: StudySettings) -> list[Aoi]:
    """A study's AOIs, in its screen's pixels.

    Of the files that don't name their stimulus, a single one holds for all stimuli, and several each for the
    stimulus that has the file's name.
    """
    files = [(path, open_aois(path)) for path in paths]
    several = sum(file.format in _NAMELESS for _, file in files) > 1
    return [
        replace(aoi, stimulus=path.stem) if several and file.format in _NAMELESS else aoi
        for path, file in files
        for aoi in _placed(path, file, settings)
    ]


def holds_aois(lines: list[str]) -> bool:
    return _is_json(lines) or _is_ias(lines) or aoi_header(lines) is not None


def open_aois(path: Path) -> AoiFile:
    lines, content = text.first_lines(path), text.whole(path, MAX_CHARS)
    if not _is_json(lines) and sum(1 for _ in re.finditer(r"\w.*", content)) > MAX_AOIS + text.MAX_HEADER_LINE:
        raise FileFormatError(f"{path} has over {MAX_AOIS:,} AOIs. Split it among several studies.")
    try:
        if _is_json(lines):
            document = json.loads(content)
            if key := next((key for key in _JSON_READERS if key in document), None):
                return _JSON_READERS[key](document)
            if '"regions"' in content:
                return other_tools.read_via(document)
            raise FileFormatError(f"{path} is JSON, but not from Tobii Pro Lab, labelme or VIA. Give an AOI table.")
        if _is_ias(lines):
            return other_tools.read_ias(content)
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        ValidationError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise FileFormatError(f"Can't read the AOIs in {path}: {cause}. Correct it, or export it again.") from error
    aois, no_area = read_aoi_table(path, content)
    shapes = sum(aoi.time_s is None for aoi in aois) + len({(a.stimulus, a.name) for a in aois if a.time_s is not None})
    return AoiFile("AOI table", aois, shapes + len(no_area), no_area)


def _is_json(lines: list[str]) -> bool:
    return "".join(lines[:20]).lstrip().startswith("{")


def _is_ias(lines: list[str]) -> bool:
    return any(other_tools.IAS_LINE.match(line.strip()) for line in lines) and aoi_header(lines) is None


def _placed(path: Path, file: AoiFile, settings: StudySettings) -> list[Aoi]:
    """From the pixels of the image that they were drawn on to those of the screen."""
    if not (file.image_px and settings.screen) or file.image_px == tuple(settings.screen.size_px):
        return file.aois
    (width, height), (screen_width, screen_height) = file.image_px, settings.screen.size_px
    if (placement := settings.files.image_placement) is None:
        raise StudyError(
            f"The AOIs in {path} were drawn on an image of {width:g} x {height:g} px, and the screen has "
            f"{screen_width:g} x {screen_height:g}. Say in the study file how the image was shown:\n[files]\n"
            'image_placement = "fit"  # as large as fits; or "stretch"; or, at its own size, "centre" or "top left"'
        )
    across, down = (screen_width / width, screen_height / height) if placement in ("fit", "stretch") else (1.0, 1.0)
    if placement == "fit":
        across = down = min(across, down)
    left, top = (
        (0, 0)
        if placement == "top left"
        else ((screen_width - across * width) / 2, (screen_height - down * height) / 2)
    )
    return [
        replace(aoi, points_px=tuple((left + x * across, top + y * down) for x, y in aoi.points_px))
        if aoi.points_px
        else replace(
            aoi,
            x_px=left + aoi.x_px * across,
            y_px=top + aoi.y_px * down,
            width_px=aoi.width_px * across,
            height_px=aoi.height_px * down,
        )
        for aoi in file.aois
    ]
