"""An Excel workbook's table as tab-separated text, so that every reader of tables takes it."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from functools import lru_cache, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamgaze.errors import FileFormatError, NotARecordingError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
MAX_UNPACKED_BYTES = 1 << 29
MAX_CELLS = 20_000_000
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,10})"[^<>/]*>')


@lru_cache(2)
def sheet_of(path: Path, version: object) -> bytes:
    """The first visible sheet that has a table, in UTF-8. `version` differs once the file has changed."""
    from python_calamine import CalamineError

    try:
        with path.open("rb") as file:
            if file.read(4) == ZIP:
                _check_size(path)
        if not (sheets := sorted(_sheets(path), key=lambda sheet: sheet.width < 2)):  # notes have one column
            return b""
        table, *others = sheets
        for other in others:
            if _first_row(other) == _first_row(table):
                raise FileFormatError(
                    f"{path} starts alike on the sheets {table.name!r} and {other.name!r}, and only one is read. "
                    "Put all rows on one sheet, or save each as a file of its own."
                )
    except (CalamineError, zipfile.BadZipFile, RuntimeError, NotImplementedError) as error:
        raise FileFormatError(
            f"{path} is a damaged or locked workbook, or none at all. Save it again as .xlsx, with no password."
        ) from error
    text = io.StringIO()
    # A workbook has no whole numbers, and participant 7 must not become 7.0.
    cells = (
        [int(cell) if type(cell) is float and cell.is_integer() else cell for cell in row] for row in table.iter_rows()
    )
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(cells)
    return text.getvalue().encode()


def _sheets(path: Path) -> Iterator["CalamineSheet"]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with path.open("rb") as file:  # by its content, whatever its name
        book = CalamineWorkbook.from_filelike(file)
    for sheet in book.sheets_metadata:
        is_shown = sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        if is_shown and (cells := book.get_sheet_by_name(sheet.name)).height:
            yield cells


def _first_row(sheet: "CalamineSheet") -> list[Any]:
    return next((cells for row in sheet.iter_rows() if (cells := [cell for cell in row if cell != ""])), [])


def _check_size(path: Path) -> None:
    """The library holds every cell up to the last filled row and column, and ends the process if it can't."""
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        if not any(part.filename.lower().endswith("workbook.xml") for part in parts):
            raise NotARecordingError(
                path, "a zip archive or a document, and no .xlsx workbook", "Unpack it, or save it as .xlsx or CSV."
            )
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise FileFormatError(f"{path} would unpack to over {MAX_UNPACKED_BYTES >> 20} MB. Save it as CSV.")
        for part in (part for part in parts if part.filename.lower().endswith(".xml")):
            n_rows = n_columns = 0
            with archive.open(part) as xml:
                while chunk := xml.read(1 << 22):
                    if cells := _FILLED_CELL.findall(chunk + xml.readline(200)):
                        letters = max({column for column, _ in cells}, key=lambda column: (len(column), column))
                        n_columns = max(n_columns, reduce(lambda count, letter: 26 * count + letter - 64, letters, 0))
                        n_rows = max(n_rows, int(cells[-1][1]))
                    if n_rows * n_columns > MAX_CELLS:
                        raise FileFormatError(
                            f"{path} has a sheet of over {MAX_CELLS:,} cells, up to its last filled row and column. "
                            "Clear any stray cell far from the table, or save it as CSV."
                        )
