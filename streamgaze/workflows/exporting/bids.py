"""A BIDS data set with a run for each session in each file. No date, clock time, file name or note goes into it.

The left or only eye is `eye1`, and the right `eye2`. `participants.tsv` has each label's `original_id`, since a label
has only letters and digits. Where a file's clock started again, the next part follows after one second. A variable
whose name BIDS or streamgaze uses gets the prefix `variable_`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from math import inf
from pathlib import Path

import numpy as np
import polars as pl

from streamgaze._util.words import counted
from streamgaze.analysis.event_tables import variable_columns
from streamgaze.analysis.gathering import Gathered
from streamgaze.data import TrialInfo
from streamgaze.errors import FileFormatError
from streamgaze.formats.bids.layout import DESCRIPTION, Sidecar
from streamgaze.formats.bids.writer import RESERVED, RunWriter, labels_of, write_description
from streamgaze.formats.streams.description import AREA
from streamgaze.workflows.exporting.anonymous import DATE, without_personal_details
from streamgaze.workflows.exporting.parts import Part
from streamgaze.workflows.exporting.plain import plain_table

_PAUSE_S = 1.0  # between stretches whose clocks overlap
_CORRECTED = "Nothing is smoothed. Corrections from the session's drift checks and validations, if any, are applied."


def write_bids(whole: Gathered, parts: list[Part], out: Path, scratch: Path, task: str, keep: Collection[str]) -> str:
    if not parts:
        raise FileFormatError("\n".join(whole.failures) or "The files have neither gaze nor trials. Give others.")
    records = [trial.info for trial in whole.trials]
    shared, warnings = without_personal_details(records, keep)
    whole.warnings += warnings
    trials = _trial_table(records, shared)
    ids = _ids(parts)
    labels, draft = labels_of(ids.values()), scratch / "bids"
    # A session's own name may be a date, or come from that of a file.
    sessions: dict[str, dict[str, int]] = defaultdict(dict)
    for part in parts:
        sessions[part.participant].setdefault(part.session, len(sessions[part.participant]) + 1)
    has_sessions = any(len(own) > 1 for own in sessions.values())
    has_runs, runs = len(parts) > sum(map(len, sessions.values())), Counter[tuple[str, str]]()
    for part in parts:
        runs[part.participant, part.session] += 1
        entities = {"sub": labels[ids[part.participant]]}
        entities |= {"ses": str(sessions[part.participant][part.session])} if has_sessions else {}
        entities |= {"task": task} | ({"run": str(runs[part.participant, part.session])} if has_runs else {})
        writer = RunWriter(draft, entities, part.file.study.settings.screen)
        if part.file.kind in ("samples", "fixations") and any(s.blocks or s.trials for s in part.stretches):
            _write_timed(writer, part, trials)
        if len(rows := plain_table(part)):
            rows = _with_trials(rows, trials) if "record" in rows.columns else rows
            rows = pl.DataFrame(cells for cells in rows if cells.count())  # without other people's variables
            person = pl.lit(ids[part.participant]).alias("participant")
            session = [pl.lit(entities["ses"]).alias("session")] if has_sessions else []
            writer.write_table("beh", rows.select(person, *session, pl.all()))
    write_description(draft, task, {label: person for person, label in labels.items()})
    out.mkdir(parents=True, exist_ok=True)
    for path in sorted(draft.iterdir(), key=lambda path: path.name == DESCRIPTION):  # which marks it as whole
        path.rename(out / path.name)
    return f"The data set has {counted(len(ids), 'participant')} and {counted(len(records), 'trial')}."


def _ids(parts: list[Part]) -> dict[str, str]:
    """Someone whom no file names goes by a file's name, which may be the time of their visit."""
    ids = {part.participant: part.participant for part in parts}
    dated = (part.participant for part in parts if part.participant == part.file.unnamed)
    free = (name for number in range(1, 2 * len(ids) + 1) if (name := f"unnamed{number}") not in ids)
    return ids | {person: next(free) for person in dict.fromkeys(dated) if re.search(DATE, person)}


def _trial_table(records: list[TrialInfo], shared: list[TrialInfo]) -> pl.DataFrame:
    rows = [(id(record), info.key[2], info.stimulus, info.status) for record, info in zip(records, shared, strict=True)]
    schema = {"record": pl.Int64, **dict.fromkeys(["trial", "stimulus", "status"], pl.String)}
    return pl.DataFrame(rows, schema, orient="row").hstack(variable_columns(shared, RESERVED))


def _with_trials(rows: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    return rows.join(trials, "record", maintain_order="left").drop("record")


def _origins_s(part: Part) -> list[float]:
    """What to take from each stretch's stamps, so that the run starts at 0 and its time never goes back."""
    origins_s, end_s = list[float](), -inf
    continued = {id(span.before) for stretch in part.stretches for span in stretch.trials.values()}
    for stretch in part.stretches:
        spans = stretch.trials.values()
        first_s = min([stretch.first_s, *(span.start_s for span in spans if span.before is None)])
        if not origins_s:
            origins_s.append(first_s)
        else:
            origins_s.append(origins_s[-1] if first_s - origins_s[-1] >= end_s else first_s - end_s - _PAUSE_S)
        end_s = max([stretch.last_s, *(span.end_s for span in spans if id(span) not in continued)]) - origins_s[-1]
    return origins_s


def _write_timed(writer: RunWriter, part: Part, trials: pl.DataFrame) -> None:
    part = replace(part, stretches=[stretch for stretch in part.stretches if stretch.blocks or stretch.trials])
    origins_s = _origins_s(part)
    spans: dict[int, tuple[float, float]] = {}
    movements = []
    for stretch, origin_s in zip(part.stretches, origins_s, strict=True):
        for span in part.trials(stretch):
            spans[id(span.info)] = spans.get(id(span.info), [span.start_s - origin_s])[0], span.end_s - origin_s
        for kind, events in stretch.movements.items():
            movements += [(round(event.time_s - origin_s, 6), round(event.duration_s, 6), kind) for event in events]
    rows = [(key, round(start, 6), round(round(end, 6) - round(start, 6), 6)) for key, (start, end) in spans.items()]
    timed = pl.DataFrame(rows, {"record": pl.Int64, "onset": pl.Float64, "duration": pl.Float64}, orient="row")
    writer.write_table("events", _with_trials(timed, trials))
    if not part.columns:
        return
    more: Sidecar = {"RawDataFilters": _CORRECTED} if part.file.is_ours else {}
    if unit := part.timeline.pupil_unit:
        measure = "area" if unit.endswith(AREA) else "diameter"
        more["pupil_size"] = {"Description": f"The pupil's {measure}.", "Units": unit.removesuffix(AREA)}
    for number, (eye, names) in enumerate(_eyes(part).items(), 1):
        writer.write_gaze(number, eye, _gaze(part, origins_s, names), more)
    if movements:
        writer.write_movements(pl.DataFrame(sorted(movements), ["onset", "duration", "trial_type"], orient="row"))


def _eyes(part: Part) -> dict[str, dict[str, str]]:
    """For each eye's file, the standard's columns with the fields of `Sample` that they take."""
    filled, eyes = part.columns, {}
    if {"left_x_px", "right_x_px"} <= filled:
        prefixes = {"left": "left_", "right": "right_"}
    else:
        prefixes = {"right": "right_"} if "right_x_px" in filled else {part.timeline.eye or "cyclopean": "left_"}
    for eye, prefix in prefixes.items():
        optional = {"pupil_size": f"{prefix}pupil" if len(prefixes) > 1 else "pupil", "eye_distance": "distance_mm"}
        eyes[eye] = {"x_coordinate": f"{prefix}x_px", "y_coordinate": f"{prefix}y_px"}
        eyes[eye] |= {name: own for name, own in optional.items() if own in filled}
    return eyes


def _gaze(part: Part, origins_s: list[float], names: dict[str, str]) -> Iterator[pl.DataFrame]:
    for stretch, origin_s in zip(part.stretches, origins_s, strict=True):
        for block in part.timeline.samples(stretch):
            lost = np.full(len(block["time_s"]), np.nan)
            columns = {"timestamp": block["time_s"] - origin_s} | {n: block.get(own, lost) for n, own in names.items()}
            yield pl.DataFrame({name: column.round(6) for name, column in columns.items()}, nan_to_null=True)
