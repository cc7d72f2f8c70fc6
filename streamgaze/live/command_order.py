"""Commands from several programs don't arrive in the order of their stamps. None may act on the wrong person or trial.

The engine sorts those that still wait for their samples. This sees to the rest. One sender's own order is trusted.
"""

from math import inf
from typing import TYPE_CHECKING

from streamgaze import commands
from streamgaze.commands import Command, SetParticipant, StartTrial
from streamgaze.errors import ServiceError
from streamgaze.protocol import MAX_COMMAND_AGE_S

if TYPE_CHECKING:
    from streamgaze.live.station import Station

_DOUBLED_WITHIN_S = 0.1  # a task may send each start both through its client and as a marker


class CommandOrder:
    def __init__(self, station: "Station") -> None:
        self._station = station
        self._named_s, self._named_by = -inf, ""  # the latest naming of a participant, by its own stamp
        self._restored_start: StartTrial | None = None

    def place(self, command: Command, sender: str, restoring: bool) -> None:
        """Move the command's stamp if it has to be moved, or refuse the command.

        What a client is `restoring` from before a restart came before all that others did while there was no service.
        """
        if restoring:
            if isinstance(command, SetParticipant):
                command.time_s -= MAX_COMMAND_AGE_S
            elif isinstance(command, StartTrial):
                self._restored_start = command
            return
        time_s, restored = command.time_s, self._restored_start
        if restored and time_s < restored.time_s and restored in self._station.engine.waiting():
            command.time_s = restored.time_s
            if isinstance(command, StartTrial):
                command.resumed = True
        if isinstance(command, SetParticipant):
            self._place_participant(command, time_s, sender)
        elif not isinstance(command, commands.SetAois | commands.AwaitFixation):  # these may be for the next trial
            self._refuse_if_overtaken(command, sender)

    def _place_participant(self, command: SetParticipant, stamp_s: float, sender: str) -> None:
        station = self._station
        if not (stamp_s < self._named_s <= station.now_s() and sender != self._named_by):
            self._named_s, self._named_by = stamp_s, sender
        elif not any(isinstance(c, SetParticipant) and c.time_s > command.time_s for c in station.engine.waiting()):
            raise ServiceError("A participant's name came late, after another had been set. It is not used.")

    def _refuse_if_overtaken(self, command: Command, sender: str) -> None:
        station, time_s = self._station, command.time_s
        now_s, started = station.now_s(), station.last_started  # a time after now is from before a jump of the clock
        if time_s < station.session_start_s <= now_s and sender != self._named_by:
            raise ServiceError(
                f"{type(command).__name__} came late, after the participant had changed. It is not used."
            )
        if not (started and time_s < started.time_s <= now_s and sender != started.started_by):
            return
        if isinstance(command, StartTrial):
            is_overtaken = command.trial != started.trial or started.time_s - time_s >= _DOUBLED_WITHIN_S
        else:
            is_overtaken = isinstance(command, commands.EndTrial | commands.SetVariables | commands.MarkTrial)
        if is_overtaken:
            raise ServiceError(f"{type(command).__name__} came late, after another task's trial began. It is not used.")
