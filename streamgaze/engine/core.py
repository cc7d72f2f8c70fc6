"""Puts samples, commands and deadlines in order of time, and hands each to the part that it is for."""

from collections.abc import Callable, Iterable
from math import inf, isfinite
from typing import Any

from streamgaze import commands
from streamgaze.commands import Command, Marker
from streamgaze.data import Fixations, Samples, TrialData, TrialInfo
from streamgaze.detection.correction import Correction
from streamgaze.detection.detector import Woken
from streamgaze.engine.boundaries import Boundaries
from streamgaze.engine.delivery import Delivery, Firing
from streamgaze.engine.gaze_state import GazeState
from streamgaze.engine.inputs import fixation_rows
from streamgaze.engine.movements import absorb
from streamgaze.engine.outbox import Listener, Outbox
from streamgaze.engine.schedule import Schedule
from streamgaze.engine.sent_triggers import RecordedTriggers
from streamgaze.engine.trial import Trial
from streamgaze.engine.trials import Trials
from streamgaze.engine.triggers import Triggers
from streamgaze.engine.validation import Validations
from streamgaze.errors import InputError
from streamgaze.events import ClockJumped, Event, Fixation, Noted, ParticipantSet, Pursuit
from streamgaze.study import Study

# A trial closes this long after its end. A marker may be 100 ms late, so it closes on the same sample either way.
SETTLE_S = 0.12
_DOUBLED_WITHIN_S = 0.1


class EngineCore:
    """The parts of an `Engine`, and what happens to its inputs. `Engine` adds what users call."""

    def __init__(
        self,
        study: Study,
        on_trial: Callable[[TrialData], None] | None = None,
        on_event: Listener | None = None,
        unnamed: str = "",
    ) -> None:
        self.study = study
        rules = Triggers(study) if study.settings.triggers else None
        self._triggers: Triggers | RecordedTriggers | None = rules
        self._outbox = Outbox(on_event, rules.observers() if rules else {})
        self._trials = Trials(study, self._outbox.emit, on_trial)
        self._delivery = Delivery(study, unnamed)
        self._gaze = GazeState(study.settings)
        self._boundaries = None
        if rules and rules.boundaries:
            self._boundaries = Boundaries(rules, self._gaze, self._outbox, self._delivery)
        # It doesn't refer to the engine, which is thus freed as soon as it is dropped.
        self._validations = Validations(study.settings, self._gaze, self._trials.emit_now)
        self._schedule = Schedule()
        self._alarm_s = -inf  # a sample stamped earlier needs nothing but the detector
        self._chores_s = -inf  # and one stamped earlier than this needs only the rules besides
        self._now_s = -inf  # how far time has come, samples aside

    @property
    def info(self) -> TrialInfo:
        """The running trial's record; between trials, one with the participant alone."""
        return self._trials.running_info

    def next_due_s(self) -> float:
        """When a waiting command applies or a trial closes, which without samples takes an `Idle`."""
        return min(self._schedule.next_s, self._trials.earliest_end_s())

    def fixating(self) -> Fixation | None:
        """The fixation in progress, in the AOI that is there now; in a pursuit, its stay in the present AOI."""
        current = self._gaze.current()
        return current and self._trials.located(current, self._trial_time_s())

    # Gaze

    def _take_samples(self, samples: Samples) -> None:
        row, total = 0, len(samples)
        self._set_alarm()
        while True:
            events, row, is_due = self._gaze.push(samples, row, self._alarm_s)
            if events:
                self._absorb(events)
            if is_due:
                self._reach(float(samples.time_s[row]))
            elif row >= total:
                return

    def _take_fixations(self, table: Fixations) -> None:
        for onset_s, duration_s, x_px, y_px, aoi in fixation_rows(table):
            if onset_s is None or duration_s is None:
                if trial := self._untimed_trial():
                    trial.count_untimed(x_px, y_px, aoi)
                continue
            end_s = onset_s + duration_s
            if self.next_due_s() <= end_s:
                self._apply_until(end_s)
                self._close_until(onset_s, end_s)
            self._now_s = end_s
            self._trials.given_fixation(Fixation(onset_s, end_s, duration_s, x_px, y_px, None, aoi))
            if self._triggers:
                self._triggers.look_again()
            self._check_triggers(end_s, blind=False)

    def _untimed_trial(self) -> Trial | None:
        """The trial that a table's rows without times belong to. Its start has no later stamp to wait for."""
        if self._trials.running is None and self._schedule.next_s < inf:
            self._set_alarm()
            self._reach(self._schedule.next_s)
        if trial := self._trials.running:
            trial.fixations_given = True
        return trial

    def _absorb(self, events: list[Any]) -> None:
        """Take the events that the detector found in samples."""
        if self._boundaries and events and type(events[-1]) is Woken:
            self._boundaries.wake(events, self._absorb, self._trials)
            self._set_alarm()
        else:
            on_end = self._after_fixation if self._triggers else None
            absorb(events, self._gaze, self._trials, self._outbox, self._follow_news, on_end)

    def _absorb_quietly(self, events: list[Any]) -> None:
        """Take the events that a command drew from the detector, which fire nothing."""
        absorb(events, self._gaze, self._trials, self._outbox, self._follow_news, None)

    def _after_fixation(self, ended: Fixation | Pursuit) -> None:
        if self._triggers and (firings := self._triggers.after_fixation(ended, self._trials.running, self._gaze)):
            self._deliver(firings)

    def _follow_news(self, event: Event) -> None:
        if isinstance(event, ClockJumped):
            self._follow_jump(event)
        elif self._triggers:
            self._triggers.after_doubt(event.detected_s, self._trials.running, self._gaze)

    def _follow_jump(self, jump: ClockJumped) -> None:
        self._apply_until(inf)  # they were stamped on the old clock
        for trial in self._trials.open:
            trial.follow_jump(jump.from_s, jump.time_s)
        self._forget_times()

    def _forget_times(self) -> None:
        self._trials.forget_fixations()
        self._now_s = -inf
        self._gaze.pupil.forget_times()
        if self._boundaries:
            self._boundaries.look_again()
        if self._triggers:
            self._triggers.restart()
        self._set_alarm()

    # Time

    def _reached_s(self) -> float:
        return max(self._gaze.last_s, self._now_s)

    def _trial_time_s(self) -> float:
        trial = self._trials.running
        return max(self._reached_s() - trial.start_s, 0.0) if trial else 0.0

    def _set_alarm(self) -> None:
        self._chores_s = min(self._schedule.next_s, self._trials.earliest_end_s() + SETTLE_S, self._gaze.pupil.due_s)
        self._alarm_s = min(self._chores_s, self._triggers.due_s) if self._triggers else self._chores_s

    def _reach(self, now_s: float) -> None:
        """Do what is due before the sample stamped `now_s`."""
        if self._chores_s <= now_s:
            self._do_chores(now_s)
        if triggers := self._triggers:
            gaze = self._gaze
            if triggers.due_s <= now_s and (
                firings := triggers.check(now_s, self._trials.running, gaze, gaze.is_blind(now_s))
            ):
                self._deliver(firings)
            self._alarm_s = triggers.due_s if triggers.due_s < self._chores_s else self._chores_s

    def _do_chores(self, now_s: float) -> None:
        self._apply_until(now_s)
        pupil, trials = self._gaze.pupil, self._trials
        if pupil.due_s <= now_s and (size := pupil.reach(now_s, trials.open, trials.running)):
            self._outbox.emit(size, trials.running_info)
        while trials.earliest_end_s() + SETTLE_S <= now_s:
            self._close(trials.open[0], now_s)
        self._set_alarm()

    def _apply_until(self, time_s: float) -> None:
        for command in self._schedule.take_until(time_s):
            self._apply(command)
            if self._boundaries:
                self._boundaries.look_again()
            if self._triggers:
                self._triggers.look_again()

    def _close_until(self, time_s: float, detected_s: float) -> None:
        while self._trials.open and self._trials.earliest_end_s() <= time_s:
            self._close(self._trials.open[0], detected_s)

    # Commands

    def _submit(self, command: Command) -> None:
        if not isfinite(command.time_s):
            raise InputError(f"{type(command).__name__} has the time {command.time_s}. Give a finite time in seconds.")
        match command:
            case commands.Lag():
                self._gaze.lag = command
                if self._triggers:
                    self._triggers.look_again()
            case commands.Idle():
                self._idle(command.time_s)
            case commands.ClockMoved():
                self._schedule.shift(command.by_s)
                for trial in self._trials.open:
                    trial.shift(command.by_s)
                self._forget_times()
            case commands.SentTriggers():
                if not isinstance(self._triggers, RecordedTriggers):
                    self._triggers, self._boundaries = RecordedTriggers(), None
                    self._gaze.watch(None)
                self._triggers.add(command)
            case commands.History():
                info = self._trials.participant.info
                for event in self._trials.participant.scoring.take_history(command, info):
                    self._outbox.emit(event, info)
                if isinstance(self._triggers, Triggers):
                    self._triggers.take_history(command.firings)
                if command.correction:
                    self._gaze.restore(Correction(*command.correction))
                    if self._boundaries:
                        self._boundaries.look_again()
            case commands.EndSession():
                self._apply_until(command.time_s)
                self._schedule = Schedule()
                self._end_session(command.time_s)
            case commands.Finish():
                if isinstance(self._triggers, RecordedTriggers):  # a file that was cut may lack their samples
                    self._check_triggers(inf, blind=True)
                self._apply_until(inf)
                self._restart()
            case commands.ExcludeTrial():
                self._trials.exclude(command)
            case commands.ReplaceAois():
                study = self.study.changed(aois=command.aois)
                Triggers(study)  # refuses AOIs that a rule would miss
                self.study = study
                self._trials.use(study)
            case _:
                self._schedule.add(command)
                self._apply_until(self._reached_s())

    def _apply(self, command: Marker) -> None:
        time_s, trials = command.time_s, self._trials
        match command:
            case commands.StartTrial():
                self._start(command)
            case commands.EndTrial():
                trials.end_as_told(command)
            case commands.SetVariables():
                trials.set_variables(command)
            case commands.MarkTrial():
                trials.mark(command)
            case commands.SetParticipant():
                self._set_participant(command)
            case commands.SetAois() | commands.AwaitFixation():
                trials.set_aois(command)
            case commands.Respond():
                for event in trials.participant.scoring.respond(command, trials.running_info):
                    self._outbox.emit(event, trials.running_info)
            case commands.CheckDrift():
                self._absorb_quietly(self._gaze.check_drift(command))
            case commands.Confirm():
                if confirmed := self._delivery.confirmed(command, trials.running_info):
                    self._outbox.emit(*confirmed)
            case commands.Note():
                self._outbox.emit(Noted(time_s, time_s, command.text), trials.info)
            case commands.Cut():
                self._restart()
            case _ if isinstance(command, commands.ValidationCommand):
                self._validations.apply(command)

    def _start(self, command: commands.StartTrial) -> None:
        last, time_s = self._trials.running, command.time_s
        is_doubled = last and command.trial == last.info.trial and abs(time_s - last.start_s) < _DOUBLED_WITHIN_S
        if last and is_doubled and last.info.status != "abandoned":
            last.info.started_by = command.by
            last.senders.add(command.by)
            self._trials.set_variables(commands.SetVariables(last.start_s, command.variables))
            last.set_aois(commands.SetAois(last.start_s, command.aois))
            return
        self._validations.end(time_s)
        self._gaze.pupil.due_s = -inf
        trial = self._trials.start(command, self._gaze.totals_at(time_s), self._gaze.undecided_reason(time_s))
        self._delivery.start_trial(trial.info)
        if current := self.fixating():
            trial.enter(current.aoi, max(current.time_s, trial.start_s), time_s)

    def _set_participant(self, command: commands.SetParticipant) -> None:
        trials, time_s = self._trials, command.time_s
        named_late = trials.participant.info.participant is None and trials.running is not None
        if not command.new_session and (named_late or command.participant == trials.participant.info.participant):
            trials.name_session(command)
            self._delivery.reseed(command.seed)
            if command.session and command.participant is None:
                return  # only the session got its name
        else:
            # The service keeps a session's name if all that came before the participant was named is their set-up.
            was_set_up = trials.info.participant is None and command.session == trials.info.session
            self._end_session(time_s)
            trials.new_session(command)
            self._delivery.start_session(command.seed)
            self._gaze.new_participant(keeps_correction=was_set_up)
            if self._triggers:
                self._triggers.forget_participant()
        whose = command.participant, trials.info.session, trials.participant.info.variables, command.arm_is_random
        self._outbox.emit(ParticipantSet(time_s, time_s, *whose), trials.info)

    def _end_session(self, time_s: float) -> None:
        self._validations.end(time_s)
        self._trials.interrupt()
        self._trials.end(time_s)
        self._restart()

    def _idle(self, time_s: float) -> None:
        self._apply_until(time_s)
        self._absorb_quietly(self._gaze.interrupt(time_s))
        self._now_s = time_s
        self._close_until(time_s, time_s)
        self._check_triggers(time_s, blind=True)

    def _restart(self, interrupts: bool = True) -> None:
        now_s, trials = self._reached_s(), self._trials
        if interrupts:
            trials.interrupt()
        # First, because the detector forgets its past as it finishes.
        ends_s = [max(now_s, trial.start_s) if trial is trials.running else trial.end_s for trial in trials.open]
        qualities = [
            self._gaze.quality_of(t, end_s, max(now_s, end_s)) for t, end_s in zip(trials.open, ends_s, strict=True)
        ]
        for trial, end_s in zip(trials.open, ends_s, strict=True):
            trial.pupil = self._gaze.pupil.measures(trial, end_s)
        self._validations.end(now_s)
        self._absorb_quietly(self._gaze.finish())
        trials.end(max(now_s, trials.fixated_until_s))
        for trial, quality in zip(list(trials.open), qualities, strict=True):
            trials.close(trial, max(now_s, trial.end_s), quality)
        self._gaze.forget_problems()
        self._forget_times()

    def _close(self, trial: Trial, detected_s: float) -> None:
        if (current := self._gaze.current()) and trial.overlaps(current):
            trial.count(trial.part_of(current), detected_s, self._gaze.undecided_reason(detected_s))
        trial.pupil = self._gaze.pupil.measures(trial, trial.end_s)
        self._trials.close(trial, detected_s, self._gaze.quality_of(trial, trial.end_s, detected_s))

    def _check_triggers(self, now_s: float, blind: bool) -> None:
        if self._triggers:
            self._deliver(self._triggers.check(now_s, self._trials.running, self._gaze, blind))

    def _deliver(self, firings: Iterable[Firing]) -> None:
        for firing in firings:
            info, is_recorded = self._trials.running_info, isinstance(self._triggers, RecordedTriggers)
            self._outbox.emit(self._delivery.deliver(firing, info, is_recorded), info)
