"""The finished trials as the experimenter's page lists and opens them, kept from an engine's events."""

from collections import deque
from dataclasses import dataclass, field

from msgspec.structs import replace

from streamgaze import events as ev
from streamgaze.engine.engine import Engine
from streamgaze.protocol import TrialDetail, TrialSummary
from streamgaze.settings.aois import Aoi

Key = tuple[str | None, str, str]
_DRAWN = {
    ev.Fixation,
    ev.Followed,
    ev.Score,
    ev.SkillEstimate,
    ev.StrategyChanged,
    ev.PatternMatched,
    ev.Trigger,
    ev.ClockJumped,
}


@dataclass(eq=False)
class _Entry:
    started: ev.TrialStarted
    events: list[ev.Event] | None = field(default_factory=list)  # None once they have made room for later ones
    aois: list[Aoi] | None = None
    result: ev.TrialResult | None = None
    fired: int = 0


class TrialLog:
    """Every trial keeps its result. Only the latest `max_events` are kept to draw them from."""

    def __init__(self, engine: Engine, max_events: int) -> None:
        self._final_aois, self._room = engine.keep_final_aois(), max_events
        self._finished: dict[Key, _Entry] = {}
        self._exclusions: dict[tuple[str, str], str | None] = {}
        self._open: list[_Entry] = []
        # The trials that have finished during the fixation in progress, or None if there is no such fixation. Times
        # can't tell which trials it runs across, since the clock may have started again.
        self._crossed: list[_Entry] | None = None
        self._with_events: deque[_Entry] = deque()

    def take(self, event: ev.Event) -> None:
        if type(event) in _DRAWN:
            for entry in self._open:
                self._add(entry, event)
            if type(event) is ev.Fixation:
                for entry in self._crossed or ():
                    self._add(entry, event)
                self._crossed = None
        elif type(event) is ev.FixationStarted:
            self._crossed = []
        elif type(event) is ev.TrialStarted:
            self._open.append(entry := _Entry(event))
            self._with_events.append(entry)
        elif type(event) is ev.TrialResult and self._open:
            entry = self._finished[event.key] = self._open.pop(0)
            entry.result, entry.aois = event, self._final_aois.pop(event.key, None)
            if self._crossed is not None:
                self._crossed.append(entry)
        elif type(event) is ev.TrialExcluded:
            self._exclusions[event.session, event.trial] = event.reason

    def has(self, session: str, trial: str) -> bool:
        return any(key[1:] == (session, trial) for key in self._finished)

    def summaries(self) -> list[TrialSummary]:
        return [
            TrialSummary(_slim(entry.result), entry.fired, self._exclusions.get(key[1:]))
            for key, entry in self._finished.items()
            if entry.result
        ]

    def aois(self, key: Key) -> list[Aoi] | None:
        return entry.aois if (entry := self._finished.get(key)) else None

    def detail(self, key: Key) -> TrialDetail | None:
        if not (entry := self._finished.get(key)) or not entry.result:
            return None
        if entry.events is None:
            return TrialDetail([entry.started, entry.result], entry.aois, is_whole=False)
        return TrialDetail([entry.started, *entry.events, entry.result], entry.aois)

    def _add(self, entry: _Entry, event: ev.Event) -> None:
        if type(event) is ev.Trigger and event.trial == entry.started.trial and entry is self._open[-1]:
            entry.fired += 1
        if entry.events is None:
            return
        entry.events.append(event)
        self._room -= 1
        while self._room < 0:
            oldest = self._with_events.popleft()
            self._room += len(oldest.events or ())
            oldest.events = None


def _slim(result: ev.TrialResult) -> ev.TrialResult:
    """A list of trials needs nothing that grows with the number of AOIs."""
    return replace(result, aois={}, unseen=[], reasons={}, scan=replace(result.scan, transitions={}))
