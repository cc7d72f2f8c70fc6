"""A BIDS recording's trials, from the task's events.tsv, and the tracker's messages, from its physioevents."""

from dataclasses import dataclass, field
from itertools import groupby
from math import isnan
from pathlib import Path

import numpy as np
import polars as pl

from streamgaze.commands import Command, EndTrial
from streamgaze.errors import FileFormatError
from streamgaze.formats import text
from streamgaze.formats.bids import layout
from streamgaze.formats.messages import Message
from streamgaze.formats.ordering import MAX_TIME_S, trial_start
from streamgaze.formats.tables import trial_columns
from streamgaze.formats.tables.blocks import Table
from streamgaze.formats.tables.dialect import IDS

_ROUNDING_S = 0.002
_EYE_EVENTS = ("fixation", "saccade", "blink")


@dataclass
class Trials:
    """On the events' own clock. `messages` has each event's type, for a study that picks trials by a pattern."""

    commands: list[Command] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    notes: set[str] = field(default_factory=set)


def trials_of(gaze: Path) -> Trials:
    """Each row is a trial, unless it lies within the one before. With a column for the trial, its rows are one."""
    trials = Trials()
    if not (found := layout.applying(gaze, "events", ".tsv")):
        return trials
    table = Table(found[-1])
    header = table.header_with("onset", "duration")
    roles = {"onset": ("onset",), "duration": ("duration",), "trial": IDS["trial"]}
    roles |= {"stimulus": ("stimulus", "stim file", *IDS["stimulus"])}
    columns = {role: n for role, names in roles.items() if (n := header.only(table.path, *names)) is not None}
    spare = trial_columns.candidates(header, set(columns.values()))
    if not (blocks := [table.filled(rows, header, columns) for rows in table.blocks(header, columns | spare)]):
        return trials
    rows = pl.concat(blocks)
    onsets_s, durations_s = table.numbers(rows, "onset"), table.numbers(rows, "duration")
    table.check_numbers()
    names, stimuli = (
        table.names(rows, role) if role in columns else [None] * len(rows) for role in ("trial", "stimulus")
    )
    cells = {header.names[n]: rows[role].to_list() for role, n in spare.items()}
    kinds = [text.name_in(table.path, cell) for cell in cells.get("trial_type", [None] * len(rows))]
    timed = [row for row in np.argsort(onsets_s, kind="stable").tolist() if abs(onsets_s[row]) < MAX_TIME_S]
    timed = [row for row in timed if kinds[row] not in _EYE_EVENTS or any(names)] if "saccade" in kinds else timed
    trials.messages = [Message(onsets_s[row], " ".join(filter(None, (kinds[row], stimuli[row])))) for row in timed]

    # Where some events last, those that don't are moments such as key presses.
    lasting = [row for row in timed if names[row]] or [row for row in timed if durations_s[row] > 0] or timed
    end_s, n_within = -np.inf, len(timed) - len(lasting)
    for _, group in groupby(lasting, lambda row: names[row] or row):
        own = list(group)
        start_s = float(onsets_s[own[0]])
        if start_s < end_s - _ROUNDING_S and not names[own[0]]:
            n_within += len(own)
            continue
        if trials.commands and isinstance(trials.commands[-1], EndTrial):
            trials.commands[-1].time_s = min(trials.commands[-1].time_s, start_s)
        values = {name: [trial_columns.value_in(column[row], False) for row in own] for name, column in cells.items()}
        variables = {name: next((v for v in given if v is not None), None) for name, given in values.items()}
        stimulus = next((stimuli[row] for row in own if stimuli[row]), None)
        known = {name: value for name, value in variables.items() if value is not None}
        trials.commands += trial_start(start_s, names[own[0]], stimulus, known)
        end_s = min(max(float(onsets_s[row] + np.nan_to_num(durations_s[row])) for row in own), MAX_TIME_S)
        trials.commands += [EndTrial(end_s)] if end_s > start_s else []
    if n_within:
        trials.notes.add(
            f"Events of {table.path.name} that start no trial: {n_within:,}. To choose those that do, give their "
            "trial_type as [files] trial_start."
        )
    return trials


def messages_of(log: Path, per_second: float, first_s: float, rate_hz: float | None) -> list[Message]:
    """On the clock of the gaze's stamps, which have `per_second` units a second and start at `first_s`."""
    sidecar = layout.sidecar_of(log)
    if not isinstance(names := sidecar.get("Columns"), list):
        raise FileFormatError(f"No JSON sidecar names the Columns of {log}. Keep the sidecars beside it.")
    if "onset" not in names or "message" not in names:
        return []
    with text.reading(log), text.open_bytes(log) as file:
        if not file.read(1):
            return []
    table, messages = Table(log), []
    table.hand_made = False
    header = text.Header(list(map(str, names)), "\t")
    counts_rows = sidecar.get("OnsetSource") == "n/a" and rate_hz
    for rows in table.blocks(header, {role: names.index(role) for role in ("onset", "message")}):
        onsets = table.numbers(rows, "onset", lenient=True)
        times_s = first_s + onsets / rate_hz if counts_rows and rate_hz else onsets / per_second
        said = zip(times_s.tolist(), rows["message"].fill_null("n/a").str.strip_chars(' "'), strict=True)
        messages += [Message(time_s, words) for time_s, words in said if words != "n/a" and not isnan(time_s)]
    return messages
