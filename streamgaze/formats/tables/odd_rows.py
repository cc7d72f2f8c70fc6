"""A few damaged rows are left out and counted. More than a few mean that the table is being misread."""

import re

import polars as pl

from streamgaze.formats.tables.blocks import OddRowsError

_FEWEST_ROWS = 10  # in a smaller table, one row is no exception
_ALWAYS, _SHARE = 2, 0.02
_LONGEST_RUN = 3
_THOUSANDS = r"^\W*\d{1,3}([.,' \u00a0\u202f]\d{3})+([.,]\d+)?\W*$"
_LETTER = re.compile(r"[A-Zb-mo-z][^\n]*")  # any but those of "nan"
_STAMP = re.compile(r"-?\d+(\.\d{0,3})?")


class OddRows:
    def __init__(self) -> None:
        self.lines: set[int] = set()

    def without(self, rows: pl.DataFrame, error: OddRowsError) -> pl.DataFrame:
        """The other rows of the block. Raises the error itself if these are no isolated damage."""
        self.lines.update(lines := error.lines)
        is_odd, n_lines = pl.col("line").is_in(lines), rows["line"][-1]
        in_a_run = any(last - first == _LONGEST_RUN for first, last in zip(lines, lines[_LONGEST_RUN:], strict=False))
        if (
            n_lines < _FEWEST_ROWS
            or len(self.lines) > max(_ALWAYS, _SHARE * n_lines)
            or (in_a_run and error.role != "time")  # rows without a time are remarks
            # Leaving these out would leave out one side of the screen.
            or rows.filter(is_odd)[error.role].cast(pl.String).str.contains(_THOUSANDS).any()
        ):
            raise error
        return rows.filter(~is_odd)

    def mended(self, block: str, first_line: int, width: int) -> str:
        """Where a logger wrote a message into a sample's row, keep the message, at that sample's time."""
        parts, done, line = [], 0, first_line
        for found in _LETTER.finditer(block):
            start = block.rfind("\n", 0, found.start()) + 1
            *numbers, message = block[start : found.end()].split("\t")
            is_whole = len(numbers) == 1 and numbers[0].count(".") < 2
            if is_whole or "\t" in found[0] or _STAMP.fullmatch(message.partition("e")[0]) or start < done:
                continue
            if stamp := numbers and _STAMP.match(numbers[0]):
                line += block.count("\n", done, start)
                parts += [block[done:start], f"{stamp[0]}\t{message}\n"]
                line, done = line + 1, found.end() + 1
                self.lines.add(line)
                rest = block[done : block.find("\n", done)]
                done += len(rest) if rest.count("\t") < width - 1 and not _LETTER.search(rest) else 0
        return "".join([*parts, block[done:]])

    def note(self) -> str:
        first = ", ".join(map(str, sorted(self.lines)[:5])) + (", ..." if len(self.lines) > 5 else "")
        if len(self.lines) == 1:
            return f"1 row can't be read, and is left out: line {first}."
        return f"{len(self.lines):,} rows can't be read, and are left out: lines {first}."
