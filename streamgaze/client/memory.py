"""What a client has to tell a restarted service: the participant, whoever set them, and its own trial and AOIs."""

from math import inf
from typing import Any

from streamgaze.events import Event, TrialResult
from streamgaze.protocol import Health, Reply

Command = dict[str, Any]

_JUST_BEFORE_S = 0.3  # AOIs set this shortly before a start belong to the trial that starts


class Memory:
    def __init__(self, client: str) -> None:
        self._client = client
        self.participant: str | None = None
        self._variables: dict[str, Any] = {}  # those that this client gave the participant
        self._start: Command | None = None
        self._aois: Command | None = None
        self._latest_aois: Command | None = None
        self._start_s = self._latest_aois_s = -inf
        self._ended = False
        self._service_knows_participant = False

    def commands(self) -> list[Command]:
        self._ended = self._service_knows_participant = False
        own = {"variables": self._variables} if self._variables else {}
        named = {"type": "SetParticipant", "participant": self.participant, **own} if self.participant else None
        return [each for each in (named, self._start and self._start | {"resumed": True}, self._aois) if each]

    def acknowledged(self, command: Command, reply: Reply) -> None:
        kind, time_s = command["type"], reply.time_s or 0.0
        if kind == "EndTrial":
            self._forget_trial()
        elif reply.error:
            return
        elif kind == "SetParticipant":
            self._become(command["participant"])
            self._variables = self._variables | command.get("variables", {})
        elif kind == "StartTrial":
            if self._start:
                self._aois = self._latest_aois if time_s - self._latest_aois_s < _JUST_BEFORE_S else None
            self._start, self._start_s, self._ended, self._latest_aois = command, time_s, False, None
        elif kind == "SetVariables" and self._start:
            self._start = self._start | {"variables": self._start["variables"] | command["variables"]}
        elif kind == "SetAois":
            self._latest_aois, self._latest_aois_s = command, time_s
            if self._aois and not command["replace"]:
                moved = {aoi.name for aoi in command["aois"]}
                others = [aoi for aoi in self._aois["aois"] if aoi.name not in moved]
                command = self._aois | {"aois": others + command["aois"]}
            self._aois = command

    def follow(self, events: list[Event]) -> None:
        for event in events:
            if type(event) is TrialResult and event.started_by == self._client and event.time_s > self._start_s:
                self._ended = self._start is not None

    def follow_health(self, health: Health) -> None:
        """A trial that ended while the service went on is over. One that ended as it stopped is taken up again."""
        if self._ended and health.state != "stopped":
            self._forget_trial()
        # The health has a change of participant at once. Its event may wait for late gaze, and be outdated by then.
        # A service that has just restarted names nobody only because it is yet to be told.
        if health.participant or self._service_knows_participant:
            self._become(health.participant)

    def _become(self, participant: str | None) -> None:
        self._service_knows_participant = True
        if self._start and self.participant not in (None, participant):
            self._forget_trial()
        if participant != self.participant:
            self.participant, self._variables = participant, {}

    def _forget_trial(self) -> None:
        self._start = self._aois = self._latest_aois = None
        self._ended = False
