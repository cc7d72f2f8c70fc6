"""What to replay, and the replay that needs no other process."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import count
from math import inf

from streamgaze.commands import EndTrial, MarkTrial, StartTrial
from streamgaze.engine import Engine
from streamgaze.errors import FileFormatError
from streamgaze.events import Event, TrialResult
from streamgaze.formats.recording import Item, Recording
from streamgaze.replay import timeline
from streamgaze.replay.faults import Faults
from streamgaze.replay.timeline import Timed
from streamgaze.study import Study


@dataclass(frozen=True)
class Plan:
    """The range counts from the start of the chosen trials, laid end to end. `rounds=None` loops without end."""

    participants: Collection[str] = ()
    trials: Collection[str] = ()
    start_s: float = 0.0
    end_s: float = inf
    rounds: int | None = 1
    faults: Faults = Faults()  # noqa: RUF009 (frozen)

    def timeline(self, recording: Recording) -> Iterator[Timed]:
        """With every fault but the clock jump, which `faults.jumped` adds."""
        if recording.kind != "samples":
            raise FileFormatError(
                f"{recording.path} holds {recording.kind}, and replay needs raw samples. Use analyze."
            )
        rounds = count() if self.rounds is None else range(self.rounds)
        return self.faults.damaged(timeline.repeated(self._round(recording) for _ in rounds))

    def events(self, recording: Recording, study: Study) -> Iterator[Event]:
        engine = Engine(study, unnamed=recording.participant)
        engine.set_pupil_unit(recording.pupil_unit)
        for item in self.timeline(recording):
            yield from engine.feed(self.faults.jumped(item))
        yield from engine.finish()

    def _round(self, recording: Recording) -> Iterator[Timed]:
        items = timeline.laid_end_to_end(timeline.chosen(_with_exclusions(recording), self.participants, self.trials))
        return timeline.between(items, self.start_s, self.end_s) if (self.start_s, self.end_s) != (0, inf) else items


def _with_exclusions(recording: Recording) -> Iterator[Item]:
    """An exclusion names a session, which a replay renames. So the trial is marked as it ends, after its triggers."""
    reasons = recording.exclusions()
    results = (event for event in (recording.sent() if reasons else ()) if isinstance(event, TrialResult))
    ends_s = {result.time_s for result in results if result.key[1:] in reasons}
    for item in recording.items():
        if isinstance(item, EndTrial | StartTrial) and item.time_s in ends_s:
            ends_s.remove(item.time_s)
            yield MarkTrial(item.time_s, "excluded")
        yield item
