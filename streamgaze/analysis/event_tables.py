"""Which rows of which table each event becomes. A column takes the event's field of the same name."""

from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl
from msgspec.structs import asdict

from streamgaze import events as ev
from streamgaze.data import TrialData, TrialInfo
from streamgaze.formats.text import key_of
from streamgaze.record.variables import Value
from streamgaze.study import Study

_TRIAL = "participant trial stimulus session status "
COLUMNS = {
    "fixations": _TRIAL + "onset_ms duration_ms x_px y_px aoi pupil",
    "saccades": _TRIAL + "onset_ms duration_ms amplitude_deg direction_deg peak_velocity_deg_s "
    "start_x_px start_y_px end_x_px end_y_px",
    "pursuits": _TRIAL + "onset_ms duration_ms start_x_px start_y_px end_x_px end_y_px velocity_deg_s",
    "followed": _TRIAL + "onset_ms duration_ms x_px y_px aoi",
    "blinks": _TRIAL + "onset_ms duration_ms",
    "trials": _TRIAL + "start_ms duration_ms fixations toggles toggle_rate_hz stationary_entropy_bits "
    "transition_entropy_bits coefficient_k samples loss rate_hz rms_deg sd_deg off_screen problem "
    "pupil_baseline pupil_mean pupil_change pupil_loss pupil_unit validation_deg validation_problem",
    "aoi_measures": _TRIAL
    + "aoi fixations visits revisits dwell_ms mean_duration_ms first_duration_ms time_to_first_ms pursuit_ms "
    "role group",
    "aoi_bins": _TRIAL + "aoi role group bin_start_ms bin_ms dwell_ms share gaze_ms",
    "transitions": _TRIAL + "from_aoi to_aoi count",
    "scores": _TRIAL + "model n_fixations time_ms label probability decided current in_use",
    "trial_scores": _TRIAL + "model n_fixations label probability decided undecided reasons",
    "participant_scores": "participant model n_trials label probability decided session trial",
    "estimates": _TRIAL + "model n_fixations time_ms value low high undecided",
    "trial_estimates": _TRIAL + "model n_fixations value low high undecided reasons",
    "participant_estimates": "participant model n_trials value low high undecided session trial",
    "coverage": _TRIAL + "model coverage n_places n_missed n_brief missed brief undecided",
    "strategy_changes": _TRIAL + "model n_fixations time_ms from_label to_label",
    "patterns": _TRIAL + "model time_ms pattern label",
    "learners": "participant n_responses measure value session",
    "triggers": _TRIAL + "trigger time_ms values withheld withheld_by chance shown shown_ms",
    "drift_checks": _TRIAL + "time_ms accuracy_deg corrected problem",
    "validations": _TRIAL + "time_ms source eye passed problem targets accuracy_deg worst_accuracy_deg rms_deg "
    "worst_rms_deg sd_deg worst_sd_deg loss worst_loss grade corrected corrected_accuracy_deg correction",
    "validation_targets": _TRIAL
    + "time_ms eye target x_px y_px error_x_px error_y_px accuracy_deg rms_deg sd_deg loss problem",
    "notes": _TRIAL + "time_ms text",
}
_TEXT = _TRIAL + "aoi from_aoi to_aoi problem model label from_label to_label undecided reasons pattern measure "
_TYPES: dict[str, Any] = {
    **dict.fromkeys(["role", "group", "pupil_unit", "source", "eye", "grade", "correction"], pl.String),
    "validation_problem": pl.String,
    **{"targets": pl.Int64, "target": pl.Int64, "passed": pl.Boolean},
    **dict.fromkeys((_TEXT + "trigger withheld_by values text").split(), pl.String),
    **dict.fromkeys(["fixations", "toggles", "samples", "visits", "revisits", "count"], pl.Int64),
    **dict.fromkeys(["n_fixations", "n_trials", "n_responses", "record"], pl.Int64),
    **dict.fromkeys(["missed", "brief"], pl.String),
    **dict.fromkeys(["n_places", "n_missed", "n_brief"], pl.Int64),
    **dict.fromkeys(["withheld", "shown", "decided", "in_use", "corrected"], pl.Boolean),
}
_PREFIX, _TAKEN = "variable_", set(map(key_of, COLUMNS["trials"].split()))
_BATCH_ROWS = 5_000  # Python's rows are ten times the size of a frame's
_TABLE_OF = {
    ev.Followed: "followed",
    ev.ParticipantScore: "participant_scores",
    ev.SkillEstimate: "estimates",
    ev.ParticipantSkill: "participant_estimates",
    ev.StrategyChanged: "strategy_changes",
    ev.PatternMatched: "patterns",
    ev.LearnerMeasured: "learners",
    ev.Trigger: "triggers",
    ev.TriggerWithheld: "triggers",
    ev.DriftChecked: "drift_checks",
    ev.Noted: "notes",
}
# The columns that a row brings itself, and the field that each takes. One in milliseconds takes the field in seconds.
_OWN = {table: [name for name in names.split() if name not in _TRIAL.split()] for table, names in COLUMNS.items()}
_FIELDS = {table: [name.replace("_ms", "_s") for name in names] for table, names in _OWN.items()}
# Events that are one row as they stand.
_PLAIN = {
    kind: (table, attrgetter("time_s", *_FIELDS[table][1:]))
    for kind, table in {
        ev.Fixation: "fixations",
        ev.Saccade: "saccades",
        ev.Pursuit: "pursuits",
        ev.Blink: "blinks",
    }.items()
}
Row = dict[str, Any]


class EventTables:
    """Gathers one file's rows. Each points to its trial's record, which is read last, when it is complete."""

    def __init__(self, study: Study, timed: bool) -> None:
        self._study, self._timed = study, timed
        self._records: dict[int, TrialInfo] = {}
        self._rows: dict[str, list[tuple[Any, ...]]] = {name: [] for name in COLUMNS}  # the record, then `_FIELDS`
        self._frames: dict[str, list[pl.DataFrame]] = {name: [] for name in COLUMNS}
        self._triggers: list[tuple[int, Row]] = []  # apart, since a confirmation changes its row

    def add(self, event: ev.Event, info: TrialInfo) -> None:
        record = id(info)
        self._records[record] = info
        if type(event) is ev.Score:
            self._add_score(event, record)
        elif plain := _PLAIN.get(type(event)):
            self._append(plain[0], (record, *plain[1](event)))
        else:
            for table, row in self._rows_of(event):
                if table == "triggers":
                    self._triggers.append((record, row))
                else:
                    self._add_row(table, record, row)

    def add_measures(self, trial: TrialData) -> None:
        """Add the AOI measures that the trial's own table gave, since no event carries them."""
        for aoi in trial.measures:
            revisits = None if aoi.visits is None else max(aoi.visits - 1, 0)
            self._add_row("aoi_measures", id(trial.info), aoi._asdict() | {"revisits": revisits})

    def keep(self, records: Collection[int]) -> None:
        """Leave out the rows of all records but those with these `id`s."""
        self._records = {key: info for key, info in self._records.items() if key in records}

    def frames(self, *others: "EventTables") -> dict[str, pl.DataFrame]:
        """Its rows and then the others'. Each has the `id` of its record as its `record`."""
        parts = self, *others
        infos = {key: info for part in parts for key, info in part._records.items()}
        records = pl.DataFrame(
            [(key, *_cells(info)) for key, info in infos.items()], _schema("record " + _TRIAL), orient="row"
        )
        queries = [
            pl.concat([frame for part in parts for frame in part._packed(table)] or [_frame(table, [])], rechunk=True)
            .lazy()
            .join(records.lazy(), "record", maintain_order="left")
            .with_columns((pl.col(name) * 1000).round(3) for name in _OWN[table] if name.endswith("_ms"))
            .select("record", *COLUMNS[table].split())
            for table in COLUMNS
        ]
        return dict(zip(COLUMNS, pl.collect_all(queries), strict=True))

    def _add_score(self, score: ev.Score, record: int) -> None:
        """Scores make most of all rows, so theirs are written out here, in the order of `COLUMNS`."""
        first = record, score.model, score.n_fixations, score.time_s if self._timed else None
        for label, probability in score.probabilities.items():
            now = (score.current[label], label == score.current_label) if score.current else (None, None)
            self._append("scores", (*first, label, probability, bool(score.label), *now))

    def _add_row(self, table: str, record: int, row: Row) -> None:
        self._append(table, (record, *map(row.get, _FIELDS[table])))

    def _append(self, table: str, row: tuple[Any, ...]) -> None:
        rows = self._rows[table]
        rows.append(row)
        if len(rows) >= _BATCH_ROWS:
            self._frames[table].append(_frame(table, rows))
            rows.clear()

    def _packed(self, table: str) -> list[pl.DataFrame]:
        rows = self._rows[table]
        if table == "triggers":
            rows = [(record, *map(row.get, _FIELDS[table])) for record, row in self._triggers]
        return [*self._frames[table], *([_frame(table, rows)] if rows else [])]

    def _rows_of(self, event: ev.Event) -> Iterator[tuple[str, Row]]:
        if isinstance(event, ev.TrialResult):
            yield from self._result(event)
        elif isinstance(event, ev.TriggerShown):
            sent = (row for _, row in reversed(self._triggers) if not row["withheld"])
            next(row for row in sent if row["trigger"] == event.name).update(shown=True, shown_s=event.time_s)
        elif isinstance(event, ev.Validated):
            yield from _validation(event)
        elif table := _TABLE_OF.get(type(event)):
            row = asdict(event)
            row["onset_s"] = event.time_s
            if not self._timed and isinstance(event, ev.SkillEstimate | ev.StrategyChanged | ev.PatternMatched):
                row["time_s"] = None
            if isinstance(event, ev.Trigger | ev.TriggerWithheld):
                row |= {"withheld": "reason" in row, "withheld_by": row.get("reason")}
                row["chance"] = self._study.settings.triggers[event.name].chance
                row |= {"trigger": event.name, "values": msgspec.json.encode(event.values).decode()}
            if isinstance(event, ev.ParticipantScore):
                yield from ((table, each) for each in _by_label(row))
            elif isinstance(event, ev.LearnerMeasured):
                yield from ((table, row | {"measure": name, "value": value}) for name, value in event.measures.items())
            else:
                yield table, row

    def _result(self, result: ev.TrialResult) -> Iterator[tuple[str, Row]]:
        span = {"start_s": result.start_s, "duration_s": result.time_s - result.start_s} if self._timed else {}
        scan = asdict(result.scan) if result.has_gaze else {"fixations": None if result.status == "complete" else 0}
        pupil = {f"pupil_{name}": value for name, value in asdict(result.pupil).items()} if result.pupil else {}
        yield "trials", pupil | scan | (asdict(result.quality) if result.quality else {}) | span
        unseen = asdict(ev.AoiMeasures(dwell_s=0.0 if self._timed else None)) if result.has_gaze else {}
        rows = dict.fromkeys(result.unseen, unseen) | {aoi: asdict(measured) for aoi, measured in result.aois.items()}
        in_order = [aoi.name for aoi in self._study.aois_of(result.stimulus) if aoi.name in rows]
        for aoi in dict.fromkeys([*in_order, *rows]):
            yield "aoi_measures", rows[aoi] | {"aoi": aoi}
        for from_aoi, row in result.scan.transitions.items():
            yield from (("transitions", {"from_aoi": from_aoi, "to_aoi": to, "count": n}) for to, n in row.items())
        reasons = {
            model: "; ".join(f"{reason.feature} (towards {reason.label})" for reason in own) or None
            for model, own in result.reasons.items()
        }
        for model, score in result.scores.items():
            yield from (("trial_scores", row) for row in _by_label(asdict(score) | {"reasons": reasons.get(model)}))
        for model, estimate in result.skills.items():
            yield "trial_estimates", asdict(estimate) | {"reasons": reasons.get(model)}
        for model, covered in result.coverage.items():
            cells: Row = {"model": model, "coverage": covered.share, "n_places": covered.n_places}
            for kind, places in {"missed": covered.missed, "brief": covered.brief}.items():
                cells[f"n_{kind}"] = None if covered.undecided else len(places)
                cells[kind] = "; ".join(place.name for place in places) or None
            yield "coverage", cells | {"undecided": covered.undecided}


def variable_columns(records: Sequence[TrialInfo], beside: Collection[str] = ()) -> list[pl.Series]:
    """A column for each variable. One whose name a column of ours has, or one `beside` it, gets a prefix."""
    taken = _TAKEN | set(map(key_of, beside))
    names = dict.fromkeys(name for info in records for name in info.variables)
    columns: dict[str, pl.Series] = {}
    for name in names:
        title = _PREFIX + name if key_of(name) in taken else name
        while title in columns or (title != name and title in names):
            title += "_"
        columns[title] = _column(title, [info.variables.get(name) for info in records])
    return list(columns.values())


def variable_name(column: str) -> str:
    """The name of the variable in a column of trials.csv."""
    return name if key_of(name := column.removeprefix(_PREFIX)) in _TAKEN else column


def _column(name: str, values: list[Value]) -> pl.Series:
    kinds = {type(value) for value in values if value is not None}
    if kinds == {bool}:
        return pl.Series(name, values, pl.Boolean)
    if kinds and str not in kinds and all(abs(value) < 2**53 for value in values if isinstance(value, int)):
        kind: Any = float if float in kinds else int
        return pl.Series(name, [None if value is None else kind(value) for value in values])
    texts = [
        str(value).lower() if isinstance(value, bool) else None if value is None else str(value) for value in values
    ]
    return pl.Series(name, texts, pl.String)


def _cells(info: TrialInfo) -> tuple[str | None, ...]:
    participant, session, trial = info.key
    return participant, trial, info.stimulus, session, info.status if trial else None


def _schema(columns: str) -> dict[str, Any]:
    return {name: _TYPES.get(name, pl.Float64) for name in columns.split()}


def _frame(table: str, rows: list[tuple[Any, ...]]) -> pl.DataFrame:
    """Its columns in milliseconds still hold seconds."""
    names = ["record", *_OWN[table]]
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return pl.DataFrame(
        [pl.Series(name, cells, _TYPES.get(name, pl.Float64)) for name, cells in zip(names, columns, strict=True)]
    )


def _validation(result: ev.Validated) -> Iterator[tuple[str, Row]]:
    """A row for each eye, or one if it measured none, and a row for each eye at each target."""
    whole = asdict(result) | {"targets": len({target.target for target in result.targets})}
    for row in [asdict(measures) | {"eye": eye} for eye, measures in result.eyes.items()] or [{}]:
        yield "validations", whole | row
    for target in result.targets:
        yield "validation_targets", asdict(target) | {"time_s": result.time_s}


def _by_label(score: Row) -> Iterator[Row]:
    for label, probability in score["probabilities"].items():
        yield score | {"label": label, "probability": probability, "decided": bool(score["label"])}
