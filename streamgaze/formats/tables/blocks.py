"""A table in a text file, in a Parquet file or in memory, read in blocks of rows."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import polars as pl

from streamgaze.data import Floats
from streamgaze.errors import FileFormatError
from streamgaze.formats import text
from streamgaze.formats.text import Header

PARQUET_ROWS = 1 << 18
SURPLUS = "the cell"  # the first beyond a row's last column
_TRUTH = dict.fromkeys(("1", "true", "yes", "y", "valid"), True)
_TRUTH |= dict.fromkeys(("0", "false", "no", "n", "invalid"), False)
_STDERR_LOCK = threading.Lock()


class OddRowsError(FileFormatError):
    """Some rows of a block can't be read. A reader of gaze may leave out a few, by their `lines`."""

    lines: list[int]
    role: str


class Table:
    """Blocks have a column for each role asked for, and `line`. Cells of a text file stay text until asked for.

    A machine's export is not `hand_made`: its rows may be ragged, and its commas never group thousands.
    """

    def __init__(self, source: text.Source, encoding: str | None = None, decimal_comma: bool = False) -> None:
        self.path = path = text.path_of(source)
        self._encoding, self._decimal_comma = encoding, decimal_comma
        self._frame = source.frame if isinstance(source, text.InMemory) else None
        self._parquet = self._frame is not None or text.first_bytes(path).startswith(text.PARQUET)
        self._marked: set[str] = set()
        self.hand_made = True
        self.keeps_long_rows = False  # if so, the caller must `refuse_long_rows`
        self.torn_line: int | None = None  # the last, if the file ends within what is read of it
        self.lines = [] if self._parquet else text.first_lines(path, encoding)

    def headers(self) -> Iterator[Header]:
        if self._parquet:
            with self._parsing(), _hushed():
                return iter([Header(self._scan().collect_schema().names())])
        return text.headers(self.lines)

    def header_with(self, *names: str) -> Header:
        for header in self.headers():
            if all(text.key_of(name) in header.keys for name in names):
                return header
        raise text.lacking(self.path, self.headers(), names)

    def blocks(self, header: Header, columns: dict[str, int]) -> Iterator[pl.DataFrame]:
        with self._parsing():
            yield from (self._parquet_blocks if self._parquet else self._text_blocks)(header, columns)

    def whole(self, header: Header, columns: dict[str, int]) -> pl.DataFrame:
        """All the `filled` rows at once, for a small table such as one of labels."""
        blocks = [self.filled(rows, header, columns) for rows in self.blocks(header, columns)]
        if not sum(map(len, blocks)):
            raise FileFormatError(f"{self.path} has a header but no rows. Export it again.")
        return pl.concat(blocks)

    def filled(self, rows: pl.DataFrame, header: Header, columns: dict[str, int]) -> pl.DataFrame:
        """Without what people leave around the data: empty rows, the header again, a row of totals."""
        words = [role for role in columns if rows.schema[role] == pl.String]
        if len(words) < len(columns):
            return rows
        first = min(columns, key=columns.__getitem__)
        if (
            not rows[first].fill_null("").str.contains(r"(?i)^\W*(total)?\W*$").any()
            and not (rows[first] == header.names[columns[first]]).any()
        ):
            return rows
        cells = {role: pl.col(role).str.strip_chars(' \t"`').fill_null("") for role in words}
        empty = pl.all_horizontal(cell == "" for cell in cells.values())
        again = pl.all_horizontal(cell == header.names[columns[role]] for role, cell in cells.items())
        total = cells[first].str.to_lowercase() == "total" if first == "participant" else pl.lit(False)
        return rows.filter(~(empty | again | total))

    def numbers(self, rows: pl.DataFrame, role: str, lenient: bool = False) -> Floats:
        """A column with NaN for what is missing or as good as infinite. If `lenient`, words are missing too."""
        cells = rows[role]
        with self._parsing():
            if not (cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Boolean, pl.Null)):
                raise FileFormatError(f"{self.path}: {role} holds {cells.dtype}. Save it as plain numbers.")
            values = cells.cast(pl.Float64, strict=False)
        if cells.dtype == pl.String:
            if values.null_count() > cells.null_count():
                cells = cells.str.strip_chars(' \t"\xa0')
                values = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
                if not lenient and (unread := values.is_null() & cells.is_not_null()).any():
                    words = unread & ~_is_missing(cells)
                    self.refuse(rows, words, role, "is not a plain number. Correct it, or leave the cell empty")
            if self.hand_made and not self._decimal_comma:
                self._note_marks(cells, values)
        numbers = values.to_numpy(writable=True)
        numbers[np.abs(numbers) > 1e30] = np.nan
        return numbers

    def check_numbers(self) -> None:
        """Once all columns of a block are read, since one may settle what a comma in another means."""
        text.check_decimal_commas(self.path, sorted(self._marked))

    def truths(self, rows: pl.DataFrame, role: str) -> pl.Series:
        cells = rows[role].cast(pl.String).str.strip_chars().str.to_lowercase().str.replace(r"[.,]0+$", "")
        values = cells.replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
        unknown = values.is_null() & ~_is_missing(cells)
        self.refuse(rows, unknown, role, "is neither yes nor no. Use 1 and 0, true and false, or yes and no")
        return values

    def names(self, rows: pl.DataFrame, role: str) -> list[str | None]:
        cells = rows[role].cast(pl.String)
        if role in ("trial", "session"):  # pandas writes 1.0 in a column with an empty cell
            cells = cells.str.replace(r"^\s*(\d+)[.,]0\s*$", "$1")
        if self._parquet:  # whose apostrophes are the names' own
            cells = cells.str.replace(text.FORMULA, "'$0")
        elif not self.hand_made:
            cells = cells.str.replace(r'^"(.*)"$', "$1")
        names = {cell: text.name_in(self.path, cell) for cell in cells.unique()}
        if role != "participant":  # whose initials may well be NA
            names = {cell: None if name in text.NO_NAME else name for cell, name in names.items()}
        return [names[cell] for cell in cells.to_list()]

    def refuse(self, rows: pl.DataFrame, wrong: pl.Series | np.ndarray, role: str, problem: str) -> None:
        """Raise for the first row that is `wrong`, if any."""
        if wrong.any():
            odd = rows.filter(pl.Series(wrong))
            line, cell = odd.select("line", role).row(0)
            value = "" if cell is None else f" {str(cell)[:60]!r}"
            error = OddRowsError(f"{self.path}, {'row' if self._parquet else 'line'} {line}: {role}{value} {problem}.")
            error.lines, error.role = odd["line"].to_list(), role
            raise error

    def refuse_long_rows(self, rows: pl.DataFrame) -> None:
        if SURPLUS in rows.columns:
            problem = "lies beyond the last column. Put quotes around cells that hold the separator"
            self.refuse(rows, rows[SURPLUS].str.strip_chars() != "", SURPLUS, problem)

    def _texts(self, header: Header, quoted: bool) -> Iterator[str]:
        return text.blocks(self.path, self._encoding, header.line, quoted)

    def _note_marks(self, cells: pl.Series, values: pl.Series) -> None:
        """Keep one example each of a point, a decimal comma and a comma that may group thousands."""
        if not any("." in cell for cell in self._marked):
            self._marked.update(cells.filter(cells.str.contains(".", literal=True) & values.is_not_null()).head(1))
        if len(commas := cells.filter(cells.str.contains(",", literal=True) & values.is_not_null())):
            grouped = commas.str.contains(text.GROUPED)
            self._marked.update([*commas.filter(grouped).head(1), *commas.filter(~grouped).head(1)])

    def _text_blocks(self, header: Header, columns: dict[str, int]) -> Iterator[pl.DataFrame]:
        # A spare column catches rows that are too long, as when decimal commas split numbers in two.
        spare = len(header.names)
        wanted = sorted({*columns.values(), spare})
        names = header.separator.join(map(str, range(spare + 1))) + "\n"
        quoted = self.hand_made or header.separator != "\t" or '"' in self.lines[header.line - 1]
        spaced = f'{header.separator} "'
        line = header.line + 1
        for block in self._texts(header, quoted):
            if quoted and '"' in block and header.separator + " " in self.lines[header.line - 1]:
                block = block.replace(spaced, spaced.replace(" ", ""))
            rows = pl.read_csv(
                (names + block).encode(),
                separator=header.separator,
                quote_char='"' if quoted else None,
                columns=wanted,
                infer_schema=False,
                truncate_ragged_lines=True,
            ).with_row_index("line", line)
            if quoted and len(rows) < block.count("\n"):
                self._check_quotes(block, header, line)
            line += block.count("\n")
            if last := block[block.rfind("\n") + 1 :].strip():
                cells = last.count(header.separator) + 1
                torn = last.endswith("\0") or cells < min(spare, max(columns.values()) + 2)
                self.torn_line = rows["line"][-1] if torn and len(rows) else None
            surplus = {SURPLUS: spare} if self.hand_made else {}
            rows = rows.select("line", **{role: str(column) for role, column in (columns | surplus).items()})
            if not self.keeps_long_rows:
                self.refuse_long_rows(rows)
            yield rows

    def _check_quotes(self, block: str, header: Header, line: int) -> None:
        """A cell may hold a line break, but one that holds a whole row comes from a stray quote."""
        for cell in re.finditer(r'"[^"]*"?', block):
            more_lines = cell[0].partition("\n")[2]
            if header.separator in more_lines and cell[0].count(header.separator) >= len(header.names) - 1:
                line += block.count("\n", 0, cell.start())
                raise FileFormatError(f"{self.path}, line {line} has an unclosed quote. Remove it, or quote the cell.")

    def _parquet_blocks(self, header: Header, columns: dict[str, int]) -> Iterator[pl.DataFrame]:
        table = self._scan().select(**{role: pl.nth(column) for role, column in columns.items()})
        with _hushed():
            count = self._scan().select(pl.len()).collect().item()
        if self._frame is None:
            text.check_expansion(self.path, count, self.path.stat().st_size)  # a row is a byte at the least
        for first in range(0, count, PARQUET_ROWS):
            with _hushed():
                rows = table.slice(first, PARQUET_ROWS).collect()
            yield rows.with_row_index("line", first + 1)

    def _scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.path, glob=False) if self._frame is None else self._frame.lazy()

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            panicked = isinstance(error, pl.exceptions.PanicException)
            cause = "its parts don't fit together" if panicked else str(error).split("\n")[0][:200]
            way_out = "Export it again" if self._parquet else "Look for an unclosed quote"
            raise FileFormatError(f"{self.path} is damaged: {cause}. {way_out}.") from error


def holds_plain_values(cells: pl.Series) -> bool:
    """A Parquet file or a table in memory may also have lists, bytes or objects in a column."""
    return not (cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object))


def _is_missing(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().is_in(text.MISSING) | cells.str.contains(text.NO_NUMBER)


@contextmanager
def _hushed() -> Iterator[None]:
    """Some damage to a Parquet file makes polars print Rust's panic before it raises, and no setting stops that."""
    with _STDERR_LOCK, open(os.devnull, "wb") as nowhere, ExitStack() as undo:
        with suppress(OSError):  # pythonw has no standard error
            undo.callback(os.close, stderr := os.dup(2))
            undo.callback(os.dup2, stderr, 2)
            os.dup2(nowhere.fileno(), 2)
        yield
