"""What a client has received and the task hasn't read, with triggers kept only while they are fresh."""

from collections import deque
from collections.abc import Callable
from math import inf
from time import perf_counter
from typing import Any

from streamgaze.events import (
    ClockJumped,
    DriftChecked,
    Event,
    Missed,
    ParticipantScore,
    ParticipantSet,
    ParticipantSkill,
    Quality,
    Score,
    SkillEstimate,
    Status,
    TrialResult,
    TrialStarted,
    Trigger,
    TriggerExpired,
    TriggerWithheld,
    Validated,
    ValidationStarted,
)

MAX_UNREAD_EVENTS = 200_000


class Inbox:
    def __init__(self, trigger_lasts_s: float, experimenter: bool = False) -> None:
        self.events: list[Event] = []
        self.scores: dict[str, Score] = {}
        self.skills: dict[str, SkillEstimate] = {}
        self.pooled_scores: dict[str, ParticipantScore] = {}
        self.pooled_skills: dict[str, ParticipantSkill] = {}
        self.quality: Quality | None = None
        self.outcomes: deque[Event] = deque(maxlen=16)  # a call may be waiting for one
        self.validations: deque[Validated] = deque(maxlen=16)
        self._trigger_lasts_s, self._is_experimenter = trigger_lasts_s, experimenter
        self._unpolled: dict[int, tuple[Trigger, float]] = {}  # by id(), with when each fired
        self._unclaimed: dict[str, tuple[Trigger, float]] = {}
        self._boundary_s = -inf  # the latest start or end of a trial
        self._boundaries_on_the_way = 0
        self._session: str | None = None
        # By kind, so that the many events that change nothing here reach the task without a row of tests.
        self._notes: dict[type[Event], Callable[[Any], None]] = {
            Score: self._note_score,
            SkillEstimate: self._note_skill,
            ParticipantScore: lambda score: self.pooled_scores.update({score.model: score}),
            ParticipantSkill: lambda skill: self.pooled_skills.update({skill.model: skill}),
            Quality: self._note_quality,
            Status: self._note_status,
            TriggerWithheld: self._hide_from_task,
            ParticipantSet: self._note_participant,
            TrialStarted: self._note_start,
            TrialResult: self._note_result,
            DriftChecked: self.outcomes.append,
            ValidationStarted: self.outcomes.append,
            Validated: self.validations.append,
            ClockJumped: lambda _: self.restart_clock(),
        }

    def add(self, events: list[Event], sent_local_s: float) -> None:
        self.events += events
        for event in events:
            if note := self._notes.get(type(event)):
                note(event)
            elif type(event) is Trigger:
                self._unpolled[id(event)] = self._unclaimed[event.name] = event, sent_local_s
        if len(self.events) > MAX_UNREAD_EVENTS:
            self._drop_older_half()

    def take(self) -> list[Event]:
        events, self.events = self.events, []
        if self._unpolled:
            stale = {key: fired for key, (fired, at_s) in self._unpolled.items() if not self._is_fresh(fired, at_s)}
            events = [_expired(stale[id(event)]) if id(event) in stale else event for event in events]
            self._unpolled = {}
        return events

    def take_trigger(self, name: str) -> Trigger | None:
        held = self._unclaimed.pop(name, None)
        return held[0] if held and self._is_fresh(*held) else None

    def result_of(self, started: ValidationStarted) -> Validated | None:
        return next((result for result in reversed(self.validations) if result.start_s == started.time_s), None)

    def expect_boundary(self, starts: bool) -> None:
        """The task has started or ended a trial, and the service hasn't said with which stamp."""
        self._boundaries_on_the_way += 1
        if starts:
            self.forget_gaze_scores()

    def boundary_at(self, time_s: float | None) -> None:
        self._boundaries_on_the_way -= 1
        if time_s is not None:
            self._pass_boundary(time_s)

    def restart_clock(self) -> None:
        """The clock of the events starts again. The trial goes on, and keeps its scores."""
        self._boundary_s = -inf
        self.outcomes.clear()
        self._pass_boundary(-inf)

    def _pass_boundary(self, time_s: float) -> None:
        """Whatever has fired so far was decided without this marker, even if its stamp is later."""
        self._boundary_s, self._unclaimed = max(self._boundary_s, time_s), {}
        self._unpolled = {key: (fired, -inf) for key, (fired, _) in self._unpolled.items()}

    def forget_gaze_scores(self) -> None:
        self.scores = {model: score for model, score in self.scores.items() if score.basis == "responses"}
        self.skills = {}

    def _note_score(self, score: Score) -> None:
        if score.time_s > self._boundary_s or score.basis == "responses":
            self.scores[score.model] = score

    def _note_skill(self, estimate: SkillEstimate) -> None:
        if estimate.time_s > self._boundary_s:
            self.skills[estimate.model] = estimate

    def _note_quality(self, quality: Quality) -> None:
        self.quality = quality

    def _note_status(self, status: Status) -> None:
        if status.state == "stalled":
            self.quality = None
        elif status.state == "restarted":
            self.restart_clock()

    def _hide_from_task(self, withheld: TriggerWithheld) -> None:
        if not self._is_experimenter:
            self.events = [other for other in self.events if other is not withheld]

    def _note_participant(self, change: ParticipantSet) -> None:
        if change.session != self._session:
            self._session, self.scores, self.skills = change.session, {}, {}

    def _note_start(self, started: TrialStarted) -> None:
        self._session = started.session
        self._pass_boundary(started.time_s)
        self.forget_gaze_scores()

    def _note_result(self, result: TrialResult) -> None:
        self.outcomes.append(result)
        self._boundary_s = max(self._boundary_s, result.time_s)

    def _is_fresh(self, trigger: Trigger, fired_local_s: float) -> bool:
        if self._trigger_lasts_s == inf:
            return True
        in_its_trial = not self._boundaries_on_the_way and trigger.time_s >= self._boundary_s
        return in_its_trial and perf_counter() - fired_local_s <= self._trigger_lasts_s

    def _drop_older_half(self) -> None:
        dropped, kept = self.events[: MAX_UNREAD_EVENTS // 2], self.events[MAX_UNREAD_EVENTS // 2 :]
        count = sum(event.count or 0 if isinstance(event, Missed) else 1 for event in dropped)
        message = f"{count} events were dropped unread. Call poll more often; the recording has them all."
        self.events = [Missed(dropped[0].time_s, kept[0].detected_s, count, message), *kept]


def _expired(trigger: Trigger) -> TriggerExpired:
    return TriggerExpired(trigger.time_s, trigger.detected_s, trigger.name, trigger.trial)
