"""The programs that mark a station's trials: whose the running trial is, and what happens when one of them goes."""

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING

from streamgaze import commands
from streamgaze.aoi.roles import completed
from streamgaze.commands import Command, MarkTrial
from streamgaze.data import TrialInfo
from streamgaze.errors import ServiceError
from streamgaze.live.command_order import CommandOrder
from streamgaze.record.status import EXPERIMENTER
from streamgaze.settings.parsing import choices

if TYPE_CHECKING:
    from streamgaze.live.station import Station

_MAX_TASKS = 2000
_LOST = "This task's trial was ended from elsewhere, such as by another task. Run one task at a time."
_UNCORRECTED = "The correction of gaze ends with the trials that had no participant. Validate again."


@dataclass
class _Task:
    """A client, or one run of a program that sends markers."""

    is_client: bool
    returned: bool = False  # it was there before the service restarted
    overruled: bool = False  # what it remembers from before the restart is out of date
    knows_participant: bool = False  # it has named the present one, or run trials for them
    has_run_trials: bool = False  # for the present participant
    unended: commands.StartTrial | None = None
    abandoned_s: float | None = None


class Tasks:
    def __init__(self, station: "Station") -> None:
        self._station = station
        self._tasks: dict[str, _Task] = {}
        self._marker_sender: str | None = None
        self._restored_by: str | None = None  # who told this run of the service the participant of the last run
        self._order = CommandOrder(station)
        self._aoi_names: set[str] = set()

    @property
    def has_restored_participant(self) -> bool:
        """Whether the participant is known only from a client that was there before the service restarted."""
        return self._restored_by is not None

    def client_joins(self, sender: str, returned: bool) -> None:
        task = self._add(sender, _Task(is_client=True, returned=returned))
        if task.abandoned_s is not None and self._runs_trial(sender, inf):  # only its connection had broken
            self._station.command(MarkTrial(task.abandoned_s, "abandoned", lifted=True))
            self._station.status("recovered", "The task is back, and its trial goes on.")
        task.abandoned_s = None

    def markers_come_from(self, sender: str) -> None:
        self._add(sender, _Task(is_client=False))
        self._marker_sender = sender
        self.review()

    def review(self) -> None:
        """Mark the running trial if its task has gone. It stays open, since the task may come back."""
        now_s, running = self._station.now_s(), self._station.engine.info_at(inf)
        task = self._tasks.get(sender := running.started_by or "")
        if task and task.abandoned_s is None and not self._is_there(sender) and self._runs_trial(sender, now_s):
            task.abandoned_s = now_s
            self._station.command(MarkTrial(now_s, "abandoned"))
            self._station.status("warning", "The task has gone without ending its trial, which won't count.")

    def obey(self, command: Command, sender: str, restoring: bool = False) -> str | None:
        """Give the engine a task's command, or refuse it. Returns who started the trial that runs at its time."""
        task = self._tasks.get(sender) or self._add(sender, _Task(is_client=True))
        if restoring and self._is_out_of_date(command, sender, task):
            return None
        self._order.place(command, sender, restoring)
        running = self._station.engine.info_at(command.time_s)
        match command:
            case commands.StartTrial():
                command.by = sender
                self._before_start(sender, task)
                task.unended = command
            case commands.EndTrial():
                command.by = sender
                self._before_end(sender, task, running)
            case commands.SetParticipant():
                self._named(sender, task, restoring)
                if running.participant is None and self._station.last_started and self._station.engine.correction:
                    self._station.status("warning", _UNCORRECTED)
                command = self._station.with_arm(command)
            case commands.Confirm() if command.name not in (names := self._station.engine.study.settings.triggers):
                raise ServiceError(f"The study has no trigger {command.name!r}. {choices(command.name, list(names))}")
            case commands.SetVariables() | MarkTrial() if self._has_lost_trial(sender, task, running):
                raise ServiceError(_LOST)
            case commands.SetVariables() if running.trial is None:
                raise ServiceError("No trial is running to take the variables. Send them with its start or its end.")
            case commands.ReplaceAois() if running.trial is not None:
                raise ServiceError("A trial is running. Change the study's AOIs once it has ended.")
            case commands.StartValidation() if running.trial is not None:
                raise ServiceError("A trial is running. End it before a validation.")
            case commands.ExcludeTrial() if not self._station.trials.has(command.session, command.trial):
                raise ServiceError(f"The running session has no finished trial {command.trial!r} to exclude.")
            case commands.AwaitFixation():
                self._check_aoi(command.aoi)
        self._station.command(command)
        if isinstance(command, commands.StartTrial | commands.SetAois):
            self._aoi_names.update(
                aoi.name for aoi in completed(command.aois, self._station.engine.study.settings.aois)
            )
        return running.started_by

    def _add(self, sender: str, task: _Task) -> _Task:
        task = self._tasks[sender] = self._tasks.pop(sender, task)
        if len(self._tasks) > _MAX_TASKS:
            del self._tasks[next(other for other in self._tasks if not self._is_there(other))]
        return task

    def _is_there(self, sender: str) -> bool:
        if sender in (EXPERIMENTER, self._marker_sender):
            return True
        return any(subscriber.client == sender for subscriber in self._station.channel.subscribers)

    def _runs_trial(self, sender: str, time_s: float) -> bool:
        return self._station.engine.info_at(time_s).started_by == sender

    def _is_out_of_date(self, command: Command, sender: str, task: _Task) -> bool:
        """What was set since the restart wins over any memory of the time before, and a task's over a page's."""
        now = self._station.engine.info_at(inf)
        if isinstance(command, commands.SetParticipant):
            outranks = self._restored_by == EXPERIMENTER and sender != EXPERIMENTER
            task.overruled = now.participant not in (None, command.participant) and not outranks
        elif isinstance(command, commands.StartTrial):
            task.overruled, task.unended = task.overruled or now.trial is not None, command
        return task.overruled

    def _named(self, sender: str, task: _Task, restoring: bool) -> None:
        if not restoring:
            self._restored_by = None
            for other in self._tasks.values():
                other.knows_participant = other.has_run_trials = False
        elif self._station.engine.info_at(inf).participant is None or self._restored_by == EXPERIMENTER:
            self._restored_by = sender
        task.knows_participant = True

    def _before_start(self, sender: str, task: _Task) -> None:
        if sender == EXPERIMENTER:
            return
        if not task.knows_participant and (name := self._station.engine.info_at(inf).participant):
            earlier = [other for other, state in self._tasks.items() if state.has_run_trials]
            if not any(map(self._is_there, earlier)) and (earlier or (self._restored_by and not task.returned)):
                self._station.status(
                    "warning",
                    f"A new task is starting trials under the participant {name!r}, whom an earlier one left. "
                    "If this is someone else, set the participant now.",
                )
        task.knows_participant = task.has_run_trials = True

    def _before_end(self, sender: str, task: _Task, running: TrialInfo) -> None:
        """A client ends its own trial. If it has none, it may end one that no other client is running."""
        lost, task.unended = self._has_lost_trial(sender, task, running), None
        if task.is_client and running.trial is None:
            raise ServiceError(f"No trial is running. {_LOST if lost else 'Call start_trial first.'}")
        if lost:
            raise ServiceError(_LOST)
        starter = running.started_by or ""
        if task.is_client and self._is_task_client(starter) and sender not in (starter, EXPERIMENTER):
            if self._is_there(starter):
                raise ServiceError("Another client started the running trial. End it there, or on the dashboard.")
            self.review()

    def _has_lost_trial(self, sender: str, task: _Task, running: TrialInfo) -> bool:
        """Whether a client takes the running trial for its own, and it isn't. It may have sent a marker as well."""
        if not (task.unended and self._is_task_client(sender)) or running.started_by == sender:
            return False
        return not (running.started_by == self._marker_sender and running.trial and running.trial == task.unended.trial)

    def _is_task_client(self, sender: str) -> bool:
        return sender != EXPERIMENTER and sender in self._tasks and self._tasks[sender].is_client

    def _check_aoi(self, name: str) -> None:
        own = self._station.engine.study.own_names
        if name not in own and name not in self._aoi_names:
            valid = choices(name, sorted(own | self._aoi_names))
            raise ServiceError(f"Neither the study nor the task has an AOI {name!r}. {valid}")
