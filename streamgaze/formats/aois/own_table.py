"""Our table of AOIs, which holds every field of `Aoi`."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import ValidationError, convert

from streamgaze._util.output import written_whole
from streamgaze.errors import FileFormatError
from streamgaze.formats import text
from streamgaze.formats.text import Header
from streamgaze.settings.aois import Aoi

_BASIC = {"stimulus": "stimulus", "name": "name", "x": "x_px", "y": "y_px", "width": "width_px", "height": "height_px"}
_FIELDS = _BASIC | {"points": "points_px"} | {name: name for name in Aoi.__struct_fields__ if not name.endswith("_px")}
_NUMBERS = ("x", "y", "width", "height", "rows", "columns", "time_s")


def aoi_header(lines: list[str]) -> Header | None:
    for header in text.headers(lines):
        box = all(header.find(f"{name} (px)?") for name in ("x", "y", "width", "height"))
        if header.find("name") and (box or header.find("points (px)?")):
            return header
    return None


def read_aoi_table(path: Path, content: str) -> tuple[list[Aoi], list[str]]:
    """The AOIs, and the names of those that have no area."""
    lines = content.split("\n", text.MAX_HEADER_LINE)
    if (header := aoi_header(lines)) is None:
        raise text.lacking(path, text.headers(lines), list(_BASIC)[1:])
    columns = {name: header.only(path, f"{text.key_of(name)} (px)?") for name in _FIELDS}
    body = io.StringIO("\n".join(lines[header.line :]))
    reader = csv.reader(body, delimiter=header.separator, skipinitialspace=True, strict=False)
    rows = {}
    with text.reading(path):
        for cells in reader:
            line = header.line + reader.line_num
            if "".join(cells[len(header.names) :]).strip():
                raise FileFormatError(
                    f"{path}, line {line} has more cells than the header. Quote cells that hold the separator."
                )
            named = {
                name: text.name_in(path, cells[n]) for name, n in columns.items() if n is not None and n < len(cells)
            }
            if any(cell and cell.strip("`") for cell in named.values()) and [c.strip() for c in cells] != header.names:
                rows[line] = {
                    name: cell for name, cell in named.items() if cell and (name == "name" or cell not in text.NO_NAME)
                }
    text.check_decimal_commas(path, (row[name] for row in rows.values() for name in _NUMBERS if name in row))
    aois, no_area = [], []
    for line, row in rows.items():
        try:
            if "points" not in row and 0 in (_number(side, row.get(side, "1")) for side in ("width", "height")):
                no_area.append(row.get("name", f"line {line}"))
            else:
                aois.append(_aoi(row))
        except (ValueError, ValidationError) as error:
            raise FileFormatError(f"{path}, line {line}: {error}. Correct the row, or remove it.") from None
    return aois, no_area


def _aoi(row: dict[str, str]) -> Aoi:
    given: dict[str, Any] = dict(row)
    for name in ("name", *(() if "points" in row else ("x", "y", "width", "height"))):
        if name not in row:
            raise ValueError(f"{name} is empty")
    given |= {name: _number(name, row[name]) for name in _NUMBERS if name in row}
    if "points" in row:
        numbers = [_number("points", cell) for cell in re.findall(r"[^\s;,()\[\]]+", row["points"])]
        if len(numbers) % 2 or re.search(r"\d,\d+ \d+,\d+;", row["points"]):
            raise ValueError('points needs pairs with decimal points, as in "10 20.5; 30 20.5; 20 40"')
        given["points"] = list(zip(numbers[::2], numbers[1::2], strict=True))
    given["shape"] = row.get("shape", "polygon" if "points" in row else "rectangle").lower()
    given["visible"] = row.get("visible", "true").lower()
    return convert({_FIELDS[name]: value for name, value in given.items()}, Aoi, strict=False)


def _number(name: str, cell: str) -> float:
    if not re.fullmatch(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?", cell):
        raise ValueError(f"{name} {cell[:60]!r} is not a plain number")
    return float(cell.replace(",", "."))


def write_aois(path: Path, aois: Iterable[Aoi]) -> None:
    """Write the six basic columns, and those others that some AOI needs."""
    aois, plain = list(aois), Aoi("plain", width_px=1, height_px=1)
    used = [
        name
        for name, field in _FIELDS.items()
        if name in _BASIC or any(getattr(aoi, field) != getattr(plain, field) for aoi in aois)
    ]
    with written_whole(Path(path)) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(used)
        writer.writerows([_cell(getattr(aoi, _FIELDS[name])) for name in used] for aoi in aois)


def _cell(value: object) -> str:
    if isinstance(value, tuple):
        return text.as_text("; ".join(f"{_cell(x)} {_cell(y)}" for x, y in value))
    if isinstance(value, str):
        return text.as_text(value)
    return "" if value is None else str(value).lower().removesuffix(".0")
