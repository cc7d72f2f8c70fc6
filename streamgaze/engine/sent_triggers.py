"""The triggers of a recording, in place of the study's rules: a better detector must not change what really fired."""

from collections import deque
from math import inf, nextafter

from msgspec import convert

from streamgaze.commands import SentTriggers
from streamgaze.events import Fixation, Pursuit, Trigger, TriggerWithheld


class RecordedTriggers:
    """It answers as `Triggers` does, so each comes at the place among the events where it came live."""

    def __init__(self) -> None:
        self._waiting: deque[Trigger | TriggerWithheld] = deque()

    @property
    def due_s(self) -> float:
        return self._waiting[0].time_s if self._waiting else inf

    def add(self, command: SentTriggers) -> None:
        self._waiting += convert(command.triggers, list[Trigger | TriggerWithheld])

    def check(self, now_s: float, *_: object) -> list[Trigger | TriggerWithheld]:
        fired = []
        while self._waiting and self._waiting[0].time_s <= now_s:
            fired.append(self._waiting.popleft())
        return fired

    def after_fixation(self, ended: Fixation | Pursuit, *_: object) -> list[Trigger | TriggerWithheld]:
        return self.check(nextafter(ended.detected_s, inf))

    def restart(self, *_: object) -> None:
        """They depend on nothing else that happens."""

    forget_participant = look_again = after_doubt = restart
