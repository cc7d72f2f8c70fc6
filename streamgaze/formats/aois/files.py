"""AOI files in any format, recognised by their content."""

import json
import re
import warnings
from collections.abc import Iterable
from pathlib import Path

from msgspec import ValidationError
from msgspec.structs import replace

from streamgaze.aoi.placement import picture_box
from streamgaze.errors import DataWarning, FileFormatError, StudyError
from streamgaze.formats import text
from streamgaze.formats.aois import other_tools
from streamgaze.formats.aois.other_tools import AoiFile
from streamgaze.formats.aois.own_table import aoi_header, read_aoi_table, write_aois
from streamgaze.formats.pictures import picture_size
from streamgaze.record.near_names import some
from streamgaze.record.stimuli import for_stimulus
from streamgaze.settings.aois import MAX_AOIS, Aoi
from streamgaze.settings.study import StudySettings

__all__ = ["holds_aois", "open_aois", "read_aoi_files", "read_aois", "write_aois"]

MAX_CHARS = 1 << 26  # labelme keeps the image in the file
_JSON_READERS = {"Aois": other_tools.read_tobii, "shapes": other_tools.read_labelme, "metadata": other_tools.read_via_3}
_NAMELESS = ("EyeLink IAS", "Tobii Pro Lab AOIs")  # formats that don't name their stimulus
_ON_PICTURES = ("VIA", "labelme")  # formats whose pixels are a picture's


def read_aois(path: Path) -> list[Aoi]:
    """A file's AOIs, in its own pixels. Shapes with no area are left out."""
    return open_aois(Path(path)).aois


def read_aoi_files(paths: Iterable[Path], settings: StudySettings, folder: Path = Path()) -> list[Aoi]:
    """A study's AOIs, in its screen's pixels. `folder` is where the paths of its pictures start.

    Of the files that don't name their stimulus, a single one holds for all stimuli, and several each for the
    stimulus that has the file's name.
    """
    files = [(path, open_aois(path)) for path in paths]
    several = sum(file.format in _NAMELESS for _, file in files) > 1
    return [
        replace(aoi, stimulus=path.stem) if several and file.format in _NAMELESS else aoi
        for path, file in files
        for aoi in _on_the_screen(path, file, settings, folder)
    ]


def holds_aois(lines: list[str]) -> bool:
    if _is_json(lines):
        return bool(re.search(r'"(Aois|shapes|regions|_via_settings|vid_list|fid_list)"\s*:', "".join(lines)))
    return _is_ias(lines) or aoi_header(lines) is not None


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
    return (
        any(other_tools.IAS_LINE.match(line.replace('"', "").strip()) for line in lines) and aoi_header(lines) is None
    )


def _on_the_screen(path: Path, file: AoiFile, settings: StudySettings, folder: Path) -> list[Aoi]:
    if settings.screen is None or not (file.image_px or file.format in _ON_PICTURES):
        return file.aois
    stimuli = dict.fromkeys(aoi.stimulus for aoi in file.aois)
    sizes = {name: file.image_px or _size_of(name, path, settings, folder) for name in stimuli}
    if unknown := [name or "its picture" for name, size in sizes.items() if size is None]:
        lacking = f"{path} doesn't give the size of {some(unknown)}"
        way_out = "Put the pictures beside it, or list them under [stimuli]."
        if settings.files.image_placement not in (None, "top left"):
            raise StudyError(f"{lacking}, which [files] image_placement needs. {way_out}")
        if settings.files.image_placement is None:
            message = f"{lacking}, so its AOIs are right only if they filled the screen, pixel for pixel. {way_out}"
            warnings.warn(message, DataWarning, stacklevel=2)
    return [_placed(aoi, size, path, settings) if (size := sizes[aoi.stimulus]) else aoi for aoi in file.aois]


def _size_of(stimulus: str | None, path: Path, settings: StudySettings, folder: Path) -> tuple[float, float] | None:
    """Of the picture that the AOI file names, beside it; or else of the study's picture of that stimulus."""
    listed = for_stimulus(settings.stimuli, stimulus)
    places = [*([path.parent / stimulus] if stimulus else []), *([folder / listed] if listed else [])]
    return next(filter(None, map(picture_size, places)), None)


def _placed(aoi: Aoi, image_px: tuple[float, float], path: Path, settings: StudySettings) -> Aoi:
    """From the pixels of the image that it was drawn on to those of the screen."""
    assert settings.screen is not None
    (width, height), (screen_width, screen_height) = image_px, settings.screen.size_px
    if (width, height) == (screen_width, screen_height):
        return aoi
    if (placement := settings.files.image_placement) is None:
        raise StudyError(
            f"The AOIs in {path} were drawn on an image of {width:g} x {height:g} px, and the screen has "
            f"{screen_width:g} x {screen_height:g}. Say in the study file how the image was shown:\n[files]\n"
            'image_placement = "fit"  # as large as fits; or "stretch"; or, at its own size, "centre" or "top left"'
        )
    box = picture_box(image_px, settings.screen.size_px, placement)
    left, top, across, down = box.left_px, box.top_px, box.width_px / width, box.height_px / height
    if aoi.points_px:
        return replace(aoi, points_px=tuple((left + x * across, top + y * down) for x, y in aoi.points_px))
    return replace(
        aoi,
        x_px=left + aoi.x_px * across,
        y_px=top + aoi.y_px * down,
        width_px=aoi.width_px * across,
        height_px=aoi.height_px * down,
    )
