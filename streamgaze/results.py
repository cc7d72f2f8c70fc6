"""What the public functions return: tables, a report, and perhaps a model."""

import html
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from streamgaze._util.output import refuse_overwrite
from streamgaze.errors import InputError, OutputError
from streamgaze.formats.tables import write_table
from streamgaze.models.base import Model
from streamgaze.models.file import FORMAT, kind_of, save_model
from streamgaze.settings.parsing import choices

if TYPE_CHECKING:
    from streamgaze.report.page import Page

REPORT, PATTERNS = "report.html", "patterns.json"
_REPORT_MARK = "· streamgaze</title>"
# Every release writes these, so they tell an earlier analysis or comparison from other files.
_TELLING_TABLES = ("fixations", "saccades", "trials", "aoi_measures", "transitions", "tests", "distances", "map")


@dataclass(kw_only=True, repr=False)
class Result:
    """`result["name"]` is one of the `tables`, as a polars frame. In a notebook, a result shows its report.

    `findings` say the result in words, `warnings` what was left out, and `failures` which files could not be read.
    """

    tables: dict[str, pl.DataFrame]
    draw: Callable[[], "Page"]
    findings: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    inputs: Sequence[Path] = ()

    def __getitem__(self, name: str) -> pl.DataFrame:
        if name not in self.tables:
            raise InputError(f"There is no table {name!r}. {choices(name, list(self.tables))}")
        return self.tables[name]

    def __repr__(self) -> str:
        return "\n".join([*self.findings, *self.warnings, *self.failures, f"Tables: {', '.join(self.tables)}."])

    @cached_property
    def report(self) -> "Page":
        return self.draw()

    def save(self, path: Path | str) -> None:
        """Write the tables and report.html to this folder. An earlier result is replaced, and nothing else is."""
        from streamgaze.report.page import write_page

        check_folder(Path(path), self.tables, self.inputs)
        for name, table in self.tables.items():
            write_table(table, Path(path, f"{name}.csv"))
        write_page(self.report, Path(path, REPORT))

    def _repr_html_(self) -> str:
        from streamgaze.report.page import render

        # A frame keeps the report's styles out of the notebook.
        return f'<iframe sandbox srcdoc="{html.escape(render(self.report))}" width="100%" height="800"></iframe>'


@dataclass(kw_only=True, repr=False)
class Training(Result):
    """A validated `model`, ready to score live."""

    model: Model
    check_replaces: Callable[[Path], None] | None = None  # raises if this model can't stand in for the one there

    def save(self, path: Path | str) -> None:
        """Write the model to this JSON file, and its report beside it. Only a model of its kind is replaced."""
        from streamgaze.report.page import write_page

        check_model_path(Path(path), kind=self.model.kind)
        if self.check_replaces:
            self.check_replaces(Path(path))
        save_model(self.model, path)
        write_page(self.report, report_path(Path(path)))


@dataclass(kw_only=True, repr=False)
class Comparison(Result):
    """`model` watches for the patterns that set the groups apart, and is saved as patterns.json."""

    model: Model

    def save(self, path: Path | str) -> None:
        check_folder(Path(path), self.tables, self.inputs, PATTERNS)
        if (other := kind_of(Path(path, PATTERNS))) not in (None, self.model.kind):
            raise OutputError(f"{Path(path, PATTERNS)} is a model of {other}. Move it, or give another folder.")
        super().save(path)
        save_model(self.model, Path(path, PATTERNS))


def report_path(model_path: Path) -> Path:
    """Beside the model, and never over it."""
    return model_path.with_suffix(".report.html" if model_path.suffix.lower() == ".html" else ".html")


def check_folder(folder: Path, tables: Iterable[str], inputs: Sequence[Path], *others: str) -> None:
    """An earlier result is known by its tables, which need be only those that the first release wrote."""
    paths = {name: folder / f"{name}.csv" for name in tables}
    optional = [paths.pop(name) for name in list(paths) if name not in _TELLING_TABLES]
    refuse_overwrite(list(paths.values()), [*optional, *(folder / name for name in (*others, REPORT))], inputs)


def check_model_path(out: Path | str | None, table: Path | str | None = None, kind: str | None = None) -> None:
    """An earlier model of the same `kind` and its report may be replaced, and nothing else may."""
    marks = {Path(out): FORMAT, report_path(Path(out)): _REPORT_MARK} if out else {}
    if table and (Path(table).exists() or Path(table).resolve() in map(Path.resolve, marks)):
        raise OutputError(f"--table would overwrite {table}. Give it a new name.")
    for path, mark in marks.items():
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as file:
                if mark.encode() not in file.read(1000):
                    raise OutputError(f"Training would overwrite {path}, which it didn't make. Give --out a new name.")
    if out and kind and (other := kind_of(Path(out))) not in (None, kind):
        raise OutputError(f"{out} is a model of {other}, and this one is of {kind}. Give --out a new name.")
