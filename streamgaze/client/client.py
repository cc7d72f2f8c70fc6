"""The task's side of the live service."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from time import perf_counter
from typing import Any, TypeVar

from streamgaze import DEFAULT_ADDRESS, protocol
from streamgaze.client.exchange import Exchange
from streamgaze.client.inbox import Inbox
from streamgaze.errors import InputError, ServiceError
from streamgaze.events import (
    DriftChecked,
    Event,
    ParticipantScore,
    ParticipantSkill,
    Progress,
    PupilSize,
    Quality,
    Score,
    SkillEstimate,
    TrialResult,
    Trigger,
    Validated,
    ValidationStarted,
)
from streamgaze.feedback import ExpertFixation, ExpertPlace
from streamgaze.protocol import Gaze, Health, Sample, StudySummary
from streamgaze.record.variables import as_variables
from streamgaze.settings.aois import Aoi
from streamgaze.settings.parsing import choices

E = TypeVar("E", bound=Event)

Targets = int | Iterable[Sequence[float]]

_GAZE_LASTS_S = 0.25
_PUPIL_LASTS_S = 0.75  # through a blink


class Client:
    """A connection to one station of `streamgaze run`, for use from one thread.

    Only connecting, closing, and the calls that return an answer wait, each for at most `timeout_s`. Other commands
    return at once and are sent again until the service acknowledges them; a refusal comes as a `Status` event.
    A command's `at_s` says when something happened, on `time.perf_counter`, if that was not now.

    Args:
        address: The service's ZeroMQ address.
        station: Which station to follow, if the service has several.
        key: The key that the service printed, if it listens beyond this machine.
        timeout_s: How long a call may wait for the service, in seconds.
        history: Start from the oldest event that the service has kept, and not from now.
        gaze_hz: How many times a second `position` is updated.
        samples: Have every sample sent as it comes, for `samples()`.
        trigger_lasts_s: A trigger that is not read within this many seconds expires, as does one whose trial ends.
        experimenter: This is no task. It learns of withheld firings, and may end any trial.

    Example:
        >>> import streamgaze as sg
        >>> with sg.Client() as gaze:
        ...     gaze.start_trial(trial="7", stimulus="matrix")
        ...     gaze.end_trial().trial
        '7'
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        station: str | None = None,
        key: str | None = None,
        timeout_s: float = 5.0,
        history: bool = False,
        gaze_hz: float = 60.0,
        samples: bool = False,
        trigger_lasts_s: float = 1.0,
        experimenter: bool = False,
    ) -> None:
        self._timeout_s, self._wants_samples = timeout_s, bool(samples)
        self._callbacks: list[tuple[type[Event], Callable[[Any], object]]] = []
        self._known_aois: set[str] = set()
        self._last_wait = 0
        self.id = os.urandom(8).hex()  # the `started_by` of this client's trials
        hello = protocol.Hello(protocol.VERSION, self.id, station, since=0 if history else None, gaze_hz=gaze_hz)
        hello.samples, hello.experimenter = self._wants_samples, experimenter
        self._exchange = exchange = Exchange(address, key, hello, Inbox(trigger_lasts_s, experimenter), timeout_s)
        self._link, self._inbox, self._memory = exchange.link, exchange.inbox, exchange.memory
        self._closed = False

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Wait for the last commands to arrive, warn of any that don't, and disconnect."""
        if self._closed:
            return
        link, self._closed = self._link, True
        if not link.wait_until(lambda: not link.pending, self._timeout_s):
            warnings.warn(f"{len(link.pending)} commands never reached the service at {link.address}.", stacklevel=2)
        link.close()

    # Events

    def poll(self, timeout_s: float = 0.0) -> list[Event]:
        """The events since the last poll, as soon as there is any. Callbacks run here."""
        inbox, link = self._inbox, self._link
        if timeout_s > 0 and not inbox.events:
            until_s = perf_counter() + timeout_s
            while not inbox.events and timeout_s > 0:
                link.receive(timeout_s)
                timeout_s = until_s - perf_counter()
        else:
            link.receive()
        events = inbox.take()
        if self._callbacks:
            for event in events:
                for kind, callback in self._callbacks:
                    if isinstance(event, kind):
                        callback(event)
        return events

    def on(self, kind: type[E], callback: Callable[[E], object]) -> None:
        """Have `poll` call `callback` with each event of this class."""
        self._callbacks.append((kind, callback))

    def triggered(self, name: str) -> Trigger | None:
        """The trigger of this name, once, if it has just fired. It needs no `poll`. An unknown name raises."""
        self._link.receive()
        if (welcome := self._link.welcome) and welcome.triggers is not None and name not in welcome.triggers:
            raise InputError(f"The study has no trigger {name!r}. {choices(str(name), welcome.triggers)}")
        return self._inbox.take_trigger(name)

    def samples(self, timeout_s: float = 0.0) -> list[Sample]:
        """Every sample since the last call, oldest first, as soon as there is any. It needs `samples=True`."""
        if not self._wants_samples:
            raise InputError("This client gets no samples. Make it with Client(samples=True).")
        link, until_s = self._link, perf_counter() + timeout_s
        link.receive(0.0 if link.unread.samples else timeout_s)
        while not link.unread.samples and (timeout_s := until_s - perf_counter()) > 0:
            link.receive(timeout_s)
        return link.unread.take()

    @property
    def missed_samples(self) -> int:
        """How many samples this client has lost for good, by falling behind or to a broken connection."""
        return self._link.unread.missed

    # The latest

    @property
    def position(self) -> Gaze | None:
        """Where gaze is now; None if no usable sample is younger than a quarter of a second."""
        link = self._link
        link.receive()
        return link.gaze if link.gaze and perf_counter() - link.local_s(link.gaze.clock_s) < _GAZE_LASTS_S else None

    @property
    def aoi(self) -> str | None:
        """The AOI that is being fixated."""
        position = self.position
        return position.aoi if position else None

    @property
    def pupil(self) -> PupilSize | None:
        """The pupil's size and its change from the trial's baseline. It holds its last value through a blink."""
        link = self._link
        link.receive()
        is_fresh = link.gaze and perf_counter() - link.local_s(link.gaze.clock_s) < _PUPIL_LASTS_S
        return link.gaze.pupil if link.gaze and is_fresh else None

    @property
    def scores(self) -> dict[str, Score]:
        """Each model's latest score in this trial."""
        self._link.receive()
        return dict(self._inbox.scores)

    @property
    def skills(self) -> dict[str, SkillEstimate]:
        """Each skill model's latest estimate in this trial."""
        self._link.receive()
        return dict(self._inbox.skills)

    @property
    def pooled_scores(self) -> dict[str, ParticipantScore]:
        """Each model's score over the present participant's finished trials, those of earlier sessions too."""
        self._link.receive()
        present = self._memory.participant
        return {model: score for model, score in self._inbox.pooled_scores.items() if score.participant == present}

    @property
    def pooled_skills(self) -> dict[str, ParticipantSkill]:
        """Each skill model's estimate over the present participant's finished trials."""
        self._link.receive()
        present = self._memory.participant
        return {model: skill for model, skill in self._inbox.pooled_skills.items() if skill.participant == present}

    @property
    def quality(self) -> Quality | None:
        """The latest measures of the data's quality; None while no samples arrive."""
        return self._inbox.quality if self.connected else None

    @property
    def health(self) -> Health:
        """The service's latest heartbeat, with the state of the tracker and of the recording."""
        self._link.receive()
        assert self._link.health
        return self._link.health

    @property
    def connected(self) -> bool:
        """Whether the service has been heard within the last second."""
        self._link.receive()
        return self._link.connected

    @property
    def stations(self) -> list[str]:
        assert self._link.welcome
        return self._link.welcome.stations

    # Commands

    def start_trial(
        self,
        trial: object = None,
        stimulus: object = None,
        *,
        variables: Mapping[str, object] | None = None,
        aois: Iterable[Aoi] = (),
        at_s: float | None = None,
    ) -> None:
        """Start a trial, ending the running one.

        Args:
            trial: Its name. Unnamed trials are numbered.
            stimulus: What it shows, by the name that the study's AOIs use.
            variables: Its condition and the like, as numbers, text or truth values by name.
            aois: Its own AOIs, beside the study's.
            at_s: When it started, on `time.perf_counter`, if not now.
        """
        names = {"trial": _text(trial), "stimulus": _text(stimulus)}
        self._exchange.do("StartTrial", at_s, **names, variables=as_variables(variables), aois=list(aois))

    def set_variables(self, variables: Mapping[str, object], *, at_s: float | None = None) -> None:
        """Add to the running trial's variables, or change them."""
        self._exchange.do("SetVariables", at_s, variables=as_variables(variables))

    def end_trial(
        self,
        *,
        variables: Mapping[str, object] | None = None,
        abandoned: bool = False,
        at_s: float | None = None,
        wait: bool = True,
    ) -> TrialResult | None:
        """End the trial and wait for its result, about 0.15 s. With `wait=False` it comes as an event only.

        It raises, and ends nothing, if something else has ended this client's trial or another client's is running.

        Args:
            variables: Further variables, such as the answer.
            abandoned: The task gives the trial up, so it doesn't count.
            at_s: When it ended, on `time.perf_counter`, if not now.
        """
        if abandoned:
            self._exchange.do("MarkTrial", at_s, status="abandoned")
        request = self._exchange.do("EndTrial", at_s, variables=as_variables(variables))
        return self._exchange.outcome(request, TrialResult) if wait else None

    def set_participant(
        self, participant: object, *, variables: Mapping[str, object] | None = None, seed: int | None = None
    ) -> None:
        """Start this participant's session, unless it is running.

        Args:
            participant: Their name or number.
            variables: What each of their trials starts with, such as their `arm`.
            seed: Repeats the draws of the triggers' chances, for a test. Without it each session has its own.
        """
        given = {"variables": as_variables(variables), "seed": seed}
        own = {name: value for name, value in given.items() if value not in ({}, None)}
        self._exchange.do("SetParticipant", None, participant=_text(participant), **own)

    def confirm(self, name: str, *, at_s: float | None = None) -> None:
        """Say that the participant has been shown what this trigger's latest firing asked for."""
        self._exchange.do("Confirm", at_s, name=str(name))

    def set_aois(self, aois: Iterable[Aoi], *, replace: bool = False, at_s: float | None = None) -> None:
        """Add or move AOIs by name until the trial ends; between trials, for the next. `replace` drops the others."""
        self._exchange.do("SetAois", at_s, aois=list(aois), replace=replace)

    def respond(self, signal: bool, response: bool, *, at_s: float | None = None) -> None:
        """Report a yes/no answer: whether the right one was yes, and whether the participant's was."""
        self._exchange.do("Respond", at_s, signal=_truth("signal", signal), response=_truth("response", response))

    def note(self, text: str, *, at_s: float | None = None) -> None:
        """Keep this text in the recording, with its time."""
        self._exchange.do("Note", at_s, text=str(text))

    def check_drift(
        self, x_px: float, y_px: float, *, duration_s: float = 0.5, correct: bool = False, wait: bool = True
    ) -> DriftChecked | None:
        """Say that this point was looked at for the last `duration_s`. `correct` also removes a small drift."""
        request = self._exchange.do(
            "CheckDrift", None, x_px=x_px, y_px=y_px, duration_s=duration_s, correct=bool(correct)
        )
        return self._exchange.outcome(request, DriftChecked) if wait else None

    # Validation

    def validate(
        self, show: Callable[[float, float], object], targets: Targets = 9, *, correct: bool = False
    ) -> Validated:
        """Measure accuracy, precision and loss at some targets, between trials.

        Args:
            show: Gets each target's `x_px` and `y_px`, and puts it on the screen. False from it stops the validation.
            targets: 1, 5, 9 or 13, or their positions in pixels.
            correct: Correct gain and offset from now on, if that helps at targets left out of the fit.
        """
        return self.show_targets(self.start_validation(targets, correct=correct), show)

    def start_validation(self, targets: Targets = 9, *, correct: bool = False) -> ValidationStarted:
        """Start a validation whose targets any client may show."""
        given = [[float(px) for px in target] for target in targets] if isinstance(targets, Iterable) else int(targets)
        request = self._exchange.do("StartValidation", None, targets=given, correct=bool(correct))
        return self._exchange.outcome(request, ValidationStarted)

    def show_targets(self, started: ValidationStarted, show: Callable[[float, float], object]) -> Validated:
        """Take a validation through its targets, as `validate` does. Another client may stop it."""
        link, result = self._link, lambda: self._inbox.result_of(started)
        try:
            for x_px, y_px in started.targets_px:
                until_s = perf_counter() + started.target_s
                if show(x_px, y_px) is False or link.wait_until(result, max(until_s - perf_counter(), 0.0)):
                    break
                self._exchange.do("MeasureTarget", None, x_px=x_px, y_px=y_px)
        finally:
            if not result():
                self._exchange.do("EndValidation", None)
        link.wait_until(result, self._timeout_s)
        if (validated := result()) is None:
            raise ServiceError(f"No Validated came within {self._timeout_s:g} s. It may still come as an event.")
        return validated

    # Calls that wait

    def sync(self) -> None:
        """Wait until the service has acknowledged every command so far."""
        if not self._link.wait_until(lambda: not self._link.pending, self._timeout_s):
            raise self._link.no_answer()

    def wait_for_fixation(self, aoi: str, timeout_s: float, duration_s: float = 0.1) -> Gaze | None:
        """Wait until a fixation in `aoi` has lasted `duration_s`; None if `timeout_s` passes first.

        An unknown name raises. If a trial starts next, a fixation cross that was awaited here takes none of its dwell.
        """
        link, do, until_s = self._link, self._exchange.do, perf_counter() + timeout_s
        link.receive()
        if aoi not in self._known_aois and link.answer_to(do("AwaitFixation", None, aoi=str(aoi)), timeout_s):
            self._known_aois.add(aoi)
        link.gaze = None  # it may be from before the AOIs were set

        def reached() -> bool:
            position = None if any(number != self._last_wait for number in link.pending) else self.position
            return position is not None and position.aoi == aoi and (position.fixation_s or 0.0) >= duration_s

        gaze = link.gaze if link.wait_until(reached, until_s - perf_counter()) else None
        self._last_wait = do("AwaitFixation", None, aoi=str(aoi))  # its end tells whether a trial comes next
        return gaze

    def progress(self) -> Progress | None:
        """The running trial's measures, scores and reasons so far."""
        return self._exchange.ask("progress", Progress | None)

    def aois(self) -> list[Aoi]:
        """The AOIs as they stand now."""
        return self._exchange.ask("aois", list[Aoi])

    def study(self) -> StudySummary:
        """The study in brief: its screen, AOIs, models and triggers."""
        return self._exchange.ask("study", StudySummary)

    def missed_places(self, model: str | None = None) -> list[ExpertPlace]:
        """The places that most experts would have examined by now, and this trainee has not, with their shapes.

        There are none while the gaze can't be trusted. The study's only reference `model` needs no name.
        """
        return self._exchange.ask("missed_places", list[ExpertPlace], model=model)

    def expert_scanpath(self, stimulus: object = None, model: str | None = None) -> list[ExpertFixation]:
        """A typical expert's fixations on a stimulus, by default the running trial's."""
        return self._exchange.ask("expert_scanpath", list[ExpertFixation], model=model, stimulus=_text(stimulus))


def _text(name: object) -> str | None:
    return None if name is None else str(name)


def _truth(name: str, value: object) -> bool:
    if value not in (0, 1):
        raise ServiceError(f"{name} must be True or False, not {value!r}.")
    return bool(value)
