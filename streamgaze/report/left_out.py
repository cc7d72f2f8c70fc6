"""What a report says of the data that it doesn't rest on."""

import polars as pl
from msgspec.structs import replace

from streamgaze.report.page import Page, Section, Table

_MOST_NOTES = 5


def first_notes(notes: list[str]) -> list[str]:
    more = [f"The command printed {len(notes) - _MOST_NOTES:,} more such notes."] if len(notes) > _MOST_NOTES else []
    return [*notes[:_MOST_NOTES], *more]


def with_left_out(page: Page, notes: list[str], trials: pl.DataFrame) -> Page:
    rows = trials.select("participant", "session", "trial", "reason").rows()
    table = Table(["Participant", "Session", "Trial", "Why"], rows, most_rows=None) if rows else None
    sections = [*page.sections, Section("Trials that were left out", [table])]
    return replace(page, details=[*page.details, *first_notes(notes)], sections=sections)
