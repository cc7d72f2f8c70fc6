"""From AOIs as users give them to plain shapes, each with its role and group."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from msgspec.structs import replace

from streamgaze.settings.aois import Aoi, AoiSettings


def role_of(name: str, settings: AoiSettings) -> str:
    return _first_match(name, settings.roles) or name


def group_of(name: str, settings: AoiSettings) -> str | None:
    return _first_match(name, settings.groups)


def completed(aois: Iterable[Aoi], settings: AoiSettings) -> Iterator[Aoi]:
    """Split grids into cells, and fill in the roles and groups that the AOIs don't state themselves."""
    for aoi in aois:
        for cell in _cells(aoi):
            role, group = cell.role or role_of(cell.name, settings), cell.group or group_of(cell.name, settings)
            yield replace(cell, role=role, group=group)


def _first_match(name: str, patterns: dict[str, list[str]]) -> str | None:
    return next(
        (key for key, listed in patterns.items() if any(p == name or fnmatchcase(name, p) for p in listed)), None
    )


def _cells(aoi: Aoi) -> Iterator[Aoi]:
    if aoi.shape != "grid":
        yield aoi
        return
    width_px, height_px = aoi.width_px / aoi.columns, aoi.height_px / aoi.rows
    cell = replace(aoi, shape="rectangle", rows=1, columns=1, width_px=width_px, height_px=height_px)
    for row in range(aoi.rows):
        for column in range(aoi.columns):
            x_px, y_px = aoi.x_px + column * width_px, aoi.y_px + row * height_px
            yield replace(cell, name=f"{aoi.name}_{row + 1}_{column + 1}", x_px=x_px, y_px=y_px)
