"""The part of an analysis's page that shows how much of the experts' places the participants covered."""

import polars as pl

from streamgaze.report.page import Section, Table, percent


def coverage_sections(coverage: pl.DataFrame) -> list[Section]:
    sections = []
    for (model,), own in coverage.partition_by("model", as_dict=True).items():
        means = pl.col("coverage", "n_missed", "n_brief").mean()
        people = own.group_by("participant", maintain_order=True).agg(pl.count("coverage").alias("n"), pl.len(), means)
        rows = [[name, f"{n} of {total}", percent(share), *rest] for name, n, total, share, *rest in people.rows()]
        header = ["Participant", "Trials judged", "Coverage", "Places missed", "Seen only briefly"]
        caption = "Means over each participant's trials. coverage.csv names the places, or why a trial was not judged."
        sections.append(Section(f"The experts' places: {model}", [Table(header, rows, caption)]))
    return sections
