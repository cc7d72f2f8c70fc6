"""Metrics as Markdown tables, a row at a time, with a verdict where there is a target."""

import math

ABOUT_TEN = 12  # how many times as long ten times the input may take


class Table:
    missed = False  # in any table of this process

    def __init__(self, title: str, *header: str, targets: bool = False) -> None:
        self._targets = targets
        header += ("Target", "Verdict") * targets
        print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)

    def row(self, *cells: object, at_least: float | None = None, at_most: float | None = None) -> None:
        """A target is for the last cell."""
        judged = ("", "") * self._targets
        if at_least or at_most:
            met = cells[-1] >= at_least if at_least else cells[-1] <= at_most
            Table.missed |= not met
            judged = f"at least {at_least:g}" if at_least else f"at most {at_most:g}", "met" if met else "MISSED"
        print(f"| {' | '.join(map(_shown, (*cells, *judged)))} |", flush=True)


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:,.0f}" if abs(cell) >= 99.95 else f"{cell:#.3g}"
    return f"{cell:,}" if isinstance(cell, int) else "" if cell is None else str(cell)
