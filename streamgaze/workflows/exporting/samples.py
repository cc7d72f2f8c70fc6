"""One table of all samples, each with its trial, AOI and event."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from streamgaze._util.output import written_whole
from streamgaze.analysis.gathering import Gathered
from streamgaze.errors import FileFormatError
from streamgaze.formats.tables import write_text_table
from streamgaze.workflows.exporting.parts import Part

_KEY = dict.fromkeys(["participant", "trial", "stimulus", "session", "status"], pl.String)
# Each group is written if any file has a value in its last column.
_OPTIONAL = (
    ("left_x_px", "left_y_px", "right_x_px", "right_y_px"),
    ("pupil",),
    ("left_pupil", "right_pupil"),
    ("distance_mm",),
)


def write_samples(whole: Gathered, parts: list[Part], out: Path, scratch: Path) -> str:
    lacking = [
        f"{file.path} has {file.kind} and no samples. Export it as BIDS, or use the tables of streamgaze analyze."
        for file in whole.files
        if file.kind != "samples"
    ]
    if not (parts := [part for part in parts if part.columns]):
        raise FileFormatError("\n".join([*lacking, *whole.failures]) or "The files have no samples. Give others.")
    whole.failures += lacking
    filled = {name for part in parts for name in part.columns}
    columns = ["x_px", "y_px", *(name for group in _OPTIONAL if group[-1] in filled for name in group)]
    lengths: list[int] = []

    def blocks() -> Iterator[pl.DataFrame]:
        for rows in (rows for part in parts for rows in _rows(part, columns)):
            lengths.append(len(rows))
            yield rows

    if out.suffix.lower() == ".parquet":
        for number, rows in enumerate(blocks()):
            rows.write_parquet(scratch / f"{number}.parquet", compression="lz4", statistics=False)
        with written_whole(out) as draft, draft.open("wb") as file:
            pl.scan_parquet([scratch / f"{n}.parquet" for n in range(len(lengths))], glob=False).sink_parquet(file)
    else:
        write_text_table(blocks(), out)
    return f"The table has {sum(lengths):,} samples."


def _rows(part: Part, columns: list[str]) -> Iterator[pl.DataFrame]:
    trials = {id(trial.info): trial for trial in part.file.trials}
    for stretch in part.stretches:
        infos = [span.info for span in stretch.trials.values()]
        cells = [(info.participant, info.key[2], info.stimulus, info.session, info.status) for info in infos]
        keys = pl.DataFrame([*cells, (part.participant, None, None, part.session, None)], _KEY, orient="row")
        is_kept = np.array([*(id(info) in part.file.records for info in infos), True])
        for block, places, labels in part.timeline.labelled(stretch, trials):
            numbers = {"time_ms": (1000 * block["time_s"]).round(3)}
            numbers |= {name: block.get(name, np.full(len(places), np.nan)).round(6) for name in columns}
            rows = keys.select(pl.all().gather(places)).hstack(pl.DataFrame(numbers, nan_to_null=True)).hstack(labels)
            yield rows.filter(is_kept[places])
