"""What a file was given besides samples, as the plain table of its kind."""

from typing import Any

import polars as pl

from streamgaze.workflows.exporting.parts import Part


def plain_table(part: Part) -> pl.DataFrame:
    """Its responses, or else its fixations, sequences or measures, each with the `id` of its trial's `record`."""
    if part.file.kind in ("samples", "responses"):
        answers = [(each.signal, each.response) for stretch in part.stretches for each in stretch.responses]
        return pl.DataFrame(answers, ["signal", "response"], orient="row")
    trials = {id(trial.info): trial for trial in part.file.trials}
    rows: list[dict[str, Any]] = []
    for span in (span for stretch in part.stretches for span in part.trials(stretch)):
        trial, own = trials[id(span.info)], list[dict[str, Any]]()
        if part.file.kind == "measures":
            own = [measured._asdict() | {"role": None} for measured in trial.measures]
        elif part.file.kind == "sequences":
            points = span.points_px or [(None, None)] * len(trial.looks)
            own = [{"x_px": x, "y_px": y, "aoi": look.aoi} for (x, y), look in zip(points, trial.looks, strict=True)]
        for fixation in span.fixations:
            times = {"onset_s": fixation.time_s - span.start_s, "duration_s": fixation.duration_s}
            own.append(times | {"x_px": fixation.x_px, "y_px": fixation.y_px, "aoi": fixation.aoi})
        rows += ({"record": id(span.info)} | row for row in own)
    table = pl.DataFrame(rows, infer_schema_length=None).fill_nan(None)
    return pl.DataFrame(
        (1000 * cells).round(3).alias(cells.name[:-1] + "ms") if cells.name.endswith("_s") else cells
        for cells in table
        if cells.count()
    )
