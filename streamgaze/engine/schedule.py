"""Commands that came before the samples of their time."""

from bisect import insort
from collections.abc import Iterator
from itertools import takewhile
from math import inf
from operator import attrgetter

from msgspec.structs import replace

from streamgaze.commands import Cut, EndTrial, Marker, SetParticipant, StartTrial
from streamgaze.data import TrialInfo
from streamgaze.errors import InputError

MAX_WAITING_COMMANDS = 100_000


class Schedule:
    """In order of time, and of arrival within one time."""

    def __init__(self) -> None:
        self._waiting: list[Marker] = []

    def __iter__(self) -> Iterator[Marker]:
        return iter(self._waiting)

    @property
    def next_s(self) -> float:
        return self._waiting[0].time_s if self._waiting else inf

    def add(self, command: Marker) -> None:
        if len(self._waiting) >= MAX_WAITING_COMMANDS:
            raise InputError(f"{MAX_WAITING_COMMANDS:,} commands are waiting for samples. Check their clock.")
        insort(self._waiting, command, key=attrgetter("time_s"))

    def shift(self, by_s: float) -> None:
        self._waiting = [replace(command, time_s=command.time_s + by_s) for command in self._waiting]

    def take_until(self, time_s: float) -> Iterator[Marker]:
        while self._waiting and self._waiting[0].time_s <= time_s:
            yield self._waiting.pop(0)

    def foreseen(self, info: TrialInfo, time_s: float) -> TrialInfo:
        """The participant, trial and sender after the commands up to `time_s`. An unnamed trial has no number yet."""
        for command in takewhile(lambda command: command.time_s <= time_s, self._waiting):
            if isinstance(command, SetParticipant):
                goes_on = info.participant in (None, command.participant) and not command.new_session
                info = replace(info if goes_on else TrialInfo(), participant=command.participant)
            elif isinstance(command, StartTrial):
                info = TrialInfo(info.participant, command.trial or "", started_by=command.by)
            elif isinstance(command, EndTrial | Cut):
                info = TrialInfo(info.participant)
        return info
