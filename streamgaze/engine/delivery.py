"""Whether a firing reaches the task, and whether the task then showed it."""

from collections import Counter
from hashlib import blake2b

from streamgaze.commands import Confirm
from streamgaze.data import TrialInfo
from streamgaze.events import Event, Noted, Trigger, TriggerShown, TriggerWithheld
from streamgaze.record.variables import ARM, comparable
from streamgaze.study import Study

Firing = Trigger | TriggerWithheld


class Delivery:
    """A draw follows from the session's seed and the firing's place in its trial, so no other firing can shift it.

    Where no seed was recorded, the participant and session stand in for one, or else `unnamed` does.
    """

    def __init__(self, study: Study, unnamed: str) -> None:
        self._seed: int | None = None
        self._rules, self._unnamed = study.settings.triggers, unnamed
        self._latest_trial: tuple[str | None, int] = None, 0
        self._counts: Counter[str] = Counter()  # of each rule's firings since the latest trial started
        self._unconfirmed: dict[str, tuple[Trigger, TrialInfo] | None] = {}  # each rule's latest delivered firing

    def start_session(self, seed: int | None) -> None:
        self._seed, self._unconfirmed = seed, {}
        self.start_trial(TrialInfo())

    def reseed(self, seed: int | None) -> None:
        self._seed = self._seed if seed is None else seed

    def start_trial(self, info: TrialInfo) -> None:
        self._latest_trial = info.trial, info.repeat
        self._counts.clear()

    def deliver(self, firing: Firing, info: TrialInfo, is_recorded: bool) -> Firing:
        """The firing as it goes out. One that `is_recorded` was decided when it was live."""
        firing = firing if is_recorded else self._decided(firing, info)
        if isinstance(firing, Trigger):
            self._unconfirmed[firing.name] = firing, info
        return firing

    def confirmed(self, command: Confirm, now: TrialInfo) -> tuple[Event, TrialInfo] | None:
        """The event, with the record of the trial in which the trigger fired. A repeated confirmation has none."""
        time_s, name = command.time_s, command.name
        if name in self._rules and name not in self._unconfirmed:
            return Noted(time_s, time_s, f"the task confirmed the trigger {name!r}, which it had not been sent"), now
        if not (latest := self._unconfirmed.get(name)):
            return None
        (firing, info), self._unconfirmed[name] = latest, None
        return TriggerShown(time_s, time_s, name, firing.trial, firing.time_s), info

    def _decided(self, firing: Firing, info: TrialInfo) -> Firing:
        rule, fields = self._rules[firing.name], (firing.name, firing.trial, firing.values)
        self._counts[firing.name] += 1
        if rule.arms and comparable(info.variables.get(ARM)) not in map(comparable, rule.arms):
            return TriggerWithheld(firing.time_s, firing.detected_s, *fields, "arm")
        if rule.chance < 1 and self._draw(firing.name, info) >= rule.chance:
            return TriggerWithheld(firing.time_s, firing.detected_s, *fields, "chance")
        return firing

    def _draw(self, name: str, info: TrialInfo) -> float:
        """Uniform from 0 up to 1, and the same on every machine."""
        seed = (info.participant or self._unnamed, info.session) if self._seed is None else self._seed
        place = ascii((seed, name, self._latest_trial, self._counts[name]))
        return int.from_bytes(blake2b(place.encode(), digest_size=6).digest(), "big") / 2**48
