"""What the parts of a trial's fixations add up to, and counting them again when a late marker changes them."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from itertools import chain

from streamgaze.aoi.scene import Scene
from streamgaze.aoi.tally import Tally
from streamgaze.data import TrialFixation, TrialInfo
from streamgaze.engine.coverage import TrialCoverage
from streamgaze.engine.parts import LEAST_OVERLAP_S, Part, joined
from streamgaze.engine.scoring import Scoring, TrialScoring
from streamgaze.events import Event, Fixation
from streamgaze.record.variables import Value

_REVISABLE = 512  # how many of the latest fixations a late marker can still change
_VISIT_PAUSE_S = 0.5  # a dwell is in progress across a saccade or a blink, not across a longer loss


@dataclass(slots=True)
class Account:
    tally: Tally
    scoring: TrialScoring
    coverages: dict[str, TrialCoverage]

    def add(self, part: Part, end_s: float = 0.0, detected_s: float = 0.0, reason: str | None = None) -> list[Event]:
        """Count a part, and return what the models say now."""
        self.tally.add(part.counted, part.place)
        if self.coverages:
            for coverage in self.coverages.values():
                coverage.add(part.counted)
        return self.scoring.add(part.counted, end_s, detected_s, reason)


class Ledger:
    """A trial's `account`, and a log of the latest parts in it.

    `stay` is that of a pursuit in progress, which is counted when it ends. `kept` has all that was counted, if wanted.
    """

    def __init__(self, info: TrialInfo, scoring: Scoring, scene: Scene, keep: bool) -> None:
        self._info, self._scoring, self._scene = info, scoring, scene
        self._size, self._variables = scene.size, info.variables  # as the models have them
        self.account = self._new_account()
        self.stay: Part | None = None
        self.kept: list[TrialFixation] | None = [] if keep else None
        self.log: deque[Part] = deque()
        # Parts too old to revise are also counted here, so that an endless trial needs no endless log.
        self.settled: Account | None = None

    def note(self, part: Part) -> None:
        """Log a part that is about to be added to the account."""
        self.log.append(part)
        if len(self.log) > _REVISABLE:
            self._settle_oldest()

    def settle(self) -> None:
        """Nothing so far can be revised any more."""
        while self.log:
            self._settle_oldest()

    def take_size(self) -> None:
        """The scene's AOIs have changed."""
        if (size := self._scene.size) is not self._size:
            self._size = size
            self.account.scoring.take_size(size)

    def take_variables(self, variables: dict[str, Value]) -> None:
        """Score the trial again if a variable that a model depends on has changed."""
        before, self._variables = self._variables, variables
        if not _differ(before, variables, self._scoring.variables):
            return
        if not self.account.scoring.n_fixations:
            self.account.scoring.take_variables(variables)
        elif self.log:
            self.recount()

    def recount(self) -> None:
        self.account = deepcopy(self.settled) if self.settled else self._new_account()
        self.account.scoring.take_size(self._size)
        for part in self.log:
            self.account.add(part)

    def revise_after(self, time_s: float, part_of: Callable[[Fixation, str | None], Part | None]) -> None:
        """Place anew what ended after `time_s`. The part before that is taken along, as a stay may now continue it."""
        log, stay, last = self.log, self.stay, self.latest
        if last is None or last.end_s <= time_s + LEAST_OVERLAP_S:
            return
        old: list[Part] = []
        while log and not (old and old[0].end_s <= time_s + LEAST_OVERLAP_S):
            old.insert(0, log.pop())
        wholes = [
            (whole, part.given_aoi) for part in (*old, *filter(None, [stay])) for whole in part.legs or [part.whole]
        ]
        new = joined(filter(None, (part_of(whole, given_aoi) for whole, given_aoi in wholes)))
        self.stay = new.pop() if stay and new and new[-1].end_s > stay.whole.time_s + LEAST_OVERLAP_S else None
        log += new
        if new != old:
            self.recount()
            if self.kept is not None:
                self.kept[len(self.kept) - len(old) :] = [part.counted for part in new]

    @property
    def latest(self) -> Part | None:
        return self.stay or (self.log[-1] if self.log else None)

    def total_dwell_s(self, target: str, dwell_s: float) -> float:
        """Add to `dwell_s` all the time spent in an AOI, role or group."""
        if self.stay and self.stay.place and target in self.stay.place:
            dwell_s += self.stay.duration_s
        aois = self.account.tally.aois
        return dwell_s + sum(m.dwell_s for place, m in aois.items() if target in place and m.dwell_s is not None)

    def visit_dwell_s(self, target: str, dwell_s: float, until_s: float) -> float:
        """Add to `dwell_s` the time spent in it without leaving, up to `until_s`."""
        for part in chain([self.stay] if self.stay else (), reversed(self.log)):
            if part.place is None or target not in part.place or until_s - part.end_s > _VISIT_PAUSE_S:
                break
            dwell_s, until_s = dwell_s + part.duration_s, part.whole.time_s
        return dwell_s

    def _new_account(self) -> Account:
        info, shown = self._info, self._scene.stimulus
        scoring = self._scoring.begin_trial(info.trial, info.stimulus)
        scoring.take_size(self._size)
        scoring.take_variables(self._variables)
        references = self._scoring.references.items()
        coverages = {name: TrialCoverage(model, info.stimulus, shown.geometry) for name, model in references}
        return Account(Tally(shown.settings.window_s), scoring, coverages)

    def _settle_oldest(self) -> None:
        part = self.log.popleft()
        self.settled = self.settled or self._new_account()
        self.settled.add(part)
        self._scene.forget_before(part.onset_s)


def _differ(before: Mapping[str, Value], after: Mapping[str, Value], names: Iterable[str]) -> bool:
    return before is not after and any(before.get(name) != after.get(name) for name in names)
