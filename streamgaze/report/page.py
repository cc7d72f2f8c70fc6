"""A report as one HTML file that needs nothing else. Every string given here is plain text, and is escaped."""

import base64
import math
import re
import zlib
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal

from jinja2 import Environment, PackageLoader, StrictUndefined
from msgspec import DecodeError, Struct, json
from msgspec.structs import replace

from streamgaze._util.output import written_whole
from streamgaze.report.figures import Picture
from streamgaze.report.plots import Panels

_WORD = re.compile(r"[^\W\d_]{3}|^[^\W\d_]|^[\U000f0000-\U000f00ff]$")
_CODE = re.compile(r"`([^`]+)`")
_SOURCE = '<template data-page="'


class Table(Struct, tag=True):
    """Numbers are formatted and set to the right. Rows past `most_rows` are counted, and not shown.

    With None, all rows are there, and a long table scrolls.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""
    most_rows: int | None = 40


class Fold(Struct, tag=True):
    """Blocks that open at a click on their title, which has the `summary` beside it."""

    title: str
    summary: str
    blocks: "Sequence[Block]"
    is_open: bool = False


Block = str | Table | Picture | Panels | Fold | None


class Section(Struct):
    """A block is a paragraph, a table, a picture or a fold. None is skipped, and so is a section with nothing in it."""

    title: str
    blocks: Sequence[Block]


class Page(Struct):
    """`finding` is the headline: one plain sentence. `details` follow it, then `facts` as large figures.

    The page ends with the `next_steps`. In those, as in any paragraph, text between backticks is set as code.

    Clusters can be renamed later, so a page's text has their `name_slots`, and `names` fills those in.
    """

    kind: str
    finding: str
    tone: Literal["good", "warning", "neutral"] = "neutral"
    details: Sequence[str] = ()
    facts: dict[str, Any] = {}
    sections: Sequence[Section] = ()
    names: Sequence[str] = ()
    next_steps: Sequence[str] = ()


def name_slots(count: int) -> list[str]:
    """Characters from Unicode's private plane, which stand for the first `count` of a page's `names`."""
    return [chr(0xF0000 + n) for n in range(count)]


def render(page: Page) -> str:
    """A page with names holds its own source, from which `rename_in_report` renders it again."""
    names = str.maketrans(dict(zip(name_slots(len(page.names)), page.names, strict=True)))
    source = base64.b64encode(zlib.compress(json.encode(page, enc_hook=lambda n: n.item()))).decode() if names else ""
    templates = Environment(
        loader=PackageLoader("streamgaze.report", "."),
        autoescape=True,
        finalize=lambda value: value.translate(names) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"shown": shown, "kind": lambda block: type(block).__name__, "cells": _cells}
    templates.filters["around_code"] = _CODE.split
    sections = [section for section in page.sections if any(section.blocks)]
    shared = _shared(block for section in sections for block in section.blocks)
    template = templates.get_template("page.html")
    return template.render(page=page, sections=sections, shared=shared, source=source, version=version("streamgaze"))


def write_page(page: Page, path: Path) -> None:
    with written_whole(path) as draft:
        draft.write_text(render(page), encoding="utf-8")


def rename_in_report(path: Path, old: list[str], new: list[str]) -> bool:
    """Whether `path` was the report of a model with the `old` labels, and now has the `new` ones."""
    try:
        source = path.read_text("utf-8").partition(_SOURCE)[2].partition('"')[0]
        page = json.decode(zlib.decompress(base64.b64decode(source)), type=Page)
    except (OSError, ValueError, zlib.error, DecodeError):
        return False
    if page.names == old:
        write_page(replace(page, names=new), path)
    return page.names == old


def shown(value: object) -> str:
    """A value as a reader wants it: about three digits, and a dash for what is missing."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if isinstance(value, Real):
        number = float(value)
        if not math.isfinite(number):
            return "–"
        return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.1f}" if abs(number) >= 10 else f"{number:.2f}"
    return "–" if value is None else str(value)


def percent(share: float | None) -> str:
    return "–" if share is None or math.isnan(share) else f"{share:.0%}"


def _cells(table: Table) -> tuple[list[list[str]], list[bool]]:
    """The rows as text, and whether each column has no words in it, other than a unit or the "to" of an interval."""
    rows = [[cell if type(cell) is str else shown(cell) for cell in row] for row in table.rows[: table.most_rows]]
    return rows, [not any(_WORD.search(row[n]) for row in rows if n < len(row)) for n in range(len(table.header))]


def _shared(blocks: Iterable[Block]) -> dict[str, str]:
    drawings: dict[str, str] = {}
    for block in blocks:
        if isinstance(block, Fold | Panels):
            drawings |= _shared(block.blocks) if isinstance(block, Fold) else block.shared
    return drawings
