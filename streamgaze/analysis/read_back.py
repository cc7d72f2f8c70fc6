"""The fixations.csv of an analysis as input. What it doesn't say of its trials is in the trials.csv beside it."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from streamgaze.analysis.event_tables import COLUMNS, variable_name
from streamgaze.commands import EndTrial, Finish, MarkTrial, SetParticipant, StartTrial
from streamgaze.data import GazeQuality
from streamgaze.errors import FileFormatError
from streamgaze.formats.ordering import trial_start
from streamgaze.formats.recording import Item
from streamgaze.formats.tables.outcomes import Outcome, read_outcomes
from streamgaze.record.variables import Value

_OWN_COLUMNS = set(COLUMNS["trials"].split())

_Key = tuple[str | None, str | None, str | None]  # participant, session and trial


class EarlierTrials:
    """Empty unless `path` is the fixations.csv of an analysis."""

    def __init__(self, path: Path, notes: set[str]) -> None:
        self._rows: dict[_Key, Outcome] = {}
        beside = Path(path.with_name("trials.csv"))
        if path.name != "fixations.csv" or not (beside.is_file() and beside.with_name("aoi_measures.csv").is_file()):
            return
        try:
            rows = read_outcomes(beside).rows
        except FileFormatError as error:
            notes.add(f"The trials' variables are left out. {error}")
            return
        self._rows = {(r.keys.get("participant"), r.keys.get("session"), r.keys.get("trial")): r for r in rows}
        if (followed := beside.with_name("followed.csv")).is_file() and followed.read_bytes().count(b"\n") > 1:
            notes.add("It lacks the pursuit in followed.csv, which counts as dwell live. Use the samples to have it.")

    def restored(self, items: Iterable[Item]) -> Iterable[Item]:
        """With each trial's own start, end and variables, and with the trials that had no fixation."""
        return self._restored(items) if self._rows else items

    def quality(self, key: _Key) -> GazeQuality | None:
        measures = [self._values(key).get(name) for name in GazeQuality._fields]
        is_known = "loss" in self._values(key) and not any(isinstance(measure, str) for measure in measures)
        return GazeQuality(*measures) if is_known else None  # type: ignore[arg-type]

    def accuracy(self, key: _Key) -> tuple[float | None, str | None] | None:
        error_deg, problem = map(self._values(key).get, ("validation_deg", "validation_problem"))
        found = None if isinstance(error_deg, str) else error_deg, None if problem is None else str(problem)
        return None if found == (None, None) else found

    def _restored(self, items: Iterable[Item]) -> Iterator[Item]:
        place = {key: number for number, key in enumerate(self._rows)}
        empty: dict[tuple[str | None, str | None], deque[_Key]] = defaultdict(deque)
        for key, row in self._rows.items():
            if row.values.get("fixations") == 0 and self._span_s(key):
                empty[key[:2]].append(key)
        whose: tuple[str | None, str | None] = None, None
        span_s = None
        for item in items:
            if isinstance(item, SetParticipant):
                yield from self._without_fixations(empty.pop(whose, ()))
                whose = item.participant, item.session
                yield from (item, Finish(0.0))  # applies it, since the trial that follows may now start earlier
                continue
            if isinstance(item, StartTrial):
                span_s = self._span_s(key := (*whose, item.trial))
                while span_s and empty[whose] and place[empty[whose][0]] <= place[key]:
                    yield from self._without_fixations({empty[whose].popleft()} - {key})
                start_s = span_s[0] if span_s else item.time_s
                item = replace(item, time_s=start_s, variables=self._variables(key) | item.variables)
            elif isinstance(item, MarkTrial | EndTrial) and span_s:
                item = replace(item, time_s=span_s[0] if isinstance(item, MarkTrial) else span_s[1])
            yield item
        yield from self._without_fixations(empty.pop(whose, ()))
        for (participant, session), keys in empty.items():
            if keys:
                yield from (SetParticipant(0.0, participant, session, new_session=True), Finish(0.0))
                yield from self._without_fixations(keys)

    def _without_fixations(self, keys: Iterable[_Key]) -> Iterator[Item]:
        for key in keys:
            start_s, end_s = self._span_s(key) or (0.0, 0.0)
            given = self._variables(key) | {"status": self._values(key).get("status", "no_gaze")}
            yield from trial_start(start_s, key[2], self._rows[key].keys.get("stimulus"), given)
            yield from (EndTrial(end_s), Finish(end_s))

    def _values(self, key: _Key) -> dict[str, Value]:
        return self._rows[key].values if key in self._rows else {}

    def _variables(self, key: _Key) -> dict[str, Value]:
        return {variable_name(name): value for name, value in self._values(key).items() if name not in _OWN_COLUMNS}

    def _span_s(self, key: _Key) -> tuple[float, float] | None:
        start_ms, duration_ms = map(self._values(key).get, ("start_ms", "duration_ms"))
        if isinstance(start_ms, int | float) and isinstance(duration_ms, int | float):
            return start_ms / 1000, (start_ms + duration_ms) / 1000
        return None
