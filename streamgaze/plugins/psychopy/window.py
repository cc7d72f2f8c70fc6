"""A client's trials and AOIs, tied to a window's flips."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from msgspec.structs import replace
from psychopy import layout, logging

from streamgaze.client import Aoi, Client
from streamgaze.client.client import Targets
from streamgaze.errors import InputError, ServiceError
from streamgaze.events import TrialResult, TrialStarted, Trigger, Validated
from streamgaze.plugins.psychopy.outlines import Placement, outline_pix
from streamgaze.plugins.psychopy.targets import target_shower
from streamgaze.record.variables import Value, as_variables

Stimuli = Iterable[Any] | Mapping[str, Any]
Variables = Mapping[str, object] | None

_SAME_SHAPE = 0.02


@dataclass(eq=False)
class Trial:
    """`start_s` is on the clock of the events. It and `result` are filled in as the client is polled."""

    name: str
    stimulus: object
    variables: dict[str, Value] = field(default_factory=dict)
    abandoned: bool = False
    start_s: float | None = None
    result: TrialResult | None = None


class WindowGaze:
    """Whatever is asked for here happens at the window's next flip, and bears that flip's time.

    Only making one, `result` and `validate` wait for the service. For everything else, use `client`.
    """

    def __init__(self, win: Any, client: Client) -> None:
        self.win, self.client, self.study = win, client, client.study()
        assert self.study.size_px, "a live service has a screen"
        self._size_px = width_px, height_px = self.study.size_px
        self._placement = Placement(win, self._size_px)
        width, height = self._placement.screen_pix
        if abs(width / height * height_px / width_px - 1) > _SAME_SHAPE:
            logging.warning(
                f"streamgaze: this screen has {width:g} x {height:g} px, and the study's {width_px:g} x {height_px:g}. "
                "AOIs are stretched to fit. Check the window's screen, and [screen] in the study file."
            )
        self._wanted: Trial | None = None  # from the next flip on
        self._running: Trial | None = None
        self._unfinished: list[Trial] = []
        self._started = 0
        self._stimuli: dict[str, Any] = {}
        self._outlines: dict[str, bytes] = {}  # as of the last flip
        self._sent: dict[str, Aoi] = {}
        self._flip_s: float | None = None  # on PsychoPy's clock
        self._awaits_flip = False
        self._to_confirm: set[str] = set()
        client.on(TrialStarted, self._trial_started)
        client.on(TrialResult, self._trial_finished)
        # A flip's callback can't ask for the next flip: PsychoPy 2024 would call it again at once, for ever.
        self._plain_flip, win.flip = win.flip, self._flip

    def start_trial(
        self, trial: object = None, stimulus: object = None, aois: Stimuli = (), variables: Variables = None
    ) -> Trial:
        """Start a trial, ending the running one. Unnamed trials are numbered."""
        self.set_aois(aois)
        self._started += 1
        self._wanted = Trial(str(self._started if trial in (None, "") else trial), stimulus, as_variables(variables))
        return self._wanted

    def set_aois(self, stimuli: Stimuli) -> None:
        """Make these stimuli, and no others, AOIs that follow them until the trial ends. A mapping renames them."""
        named = dict(stimuli) if isinstance(stimuli, Mapping) else _by_name(stimuli)
        for stimulus in named.values():
            outline_pix(stimulus)  # a refusal belongs here, not inside the flip
        self._placement, self._stimuli = Placement(self.win, self._size_px), named
        self._outlines = dict.fromkeys(self._outlines, b"")  # the window may have moved
        self._await_flip()

    def set_variables(self, variables: Variables) -> None:
        """Add to the trial's variables, or change them."""
        if self._wanted is None:
            raise InputError("No trial is running to take the variables. Pass them to start_trial or end_trial.")
        self._wanted.variables |= as_variables(variables)
        if self._wanted is self._running:
            self.client.set_variables(variables or {})

    def end_trial(self, variables: Variables = None, abandoned: bool = False) -> None:
        """End the trial, with further variables such as the answer. An `abandoned` trial doesn't count."""
        if self._wanted:
            self._wanted.variables |= as_variables(variables)
            self._wanted.abandoned = abandoned
        self._wanted, self._stimuli = None, {}
        self._await_flip()

    def result(self, trial: Trial, timeout_s: float = 5.0) -> TrialResult:
        """Wait for an ended trial's measures and scores, which take about 0.15 s. It polls the client."""
        if trial.result is None and (trial is self._running or trial not in self._unfinished):
            raise InputError(f"Trial {trial.name} hasn't run to its end. Call end_trial, and then flip the window.")
        until_s = perf_counter() + timeout_s
        while trial.result is None:
            if (left_s := until_s - perf_counter()) <= 0:
                raise ServiceError(f"No result came for trial {trial.name}. Check that the service is running.")
            self.client.poll(left_s)
        return trial.result

    def triggered(self, name: str) -> Trigger | None:
        """The trigger of this name, once, if it has just fired in the trial that is on the screen."""
        trigger = self.client.triggered(name)
        return trigger if self._wanted is self._running else None

    def confirm(self, name: str) -> None:
        """Say that the next flip shows what this trigger asked for."""
        self._to_confirm.add(name)
        self._await_flip()

    @property
    def position(self) -> tuple[float, float] | None:
        """Where gaze is now, in the window's units; None while it is lost."""
        gaze = self.client.position
        return self.in_units(gaze.x_px, gaze.y_px) if gaze else None

    def in_units(self, x_px: float, y_px: float) -> tuple[float, float]:
        """A position on the study's screen, such as a sample's, in the window's units."""
        x, y = getattr(layout.Position(self._placement.to_pix(x_px, y_px), "pix", self.win), self.win.units)
        return float(x), float(y)

    def validate(self, targets: Targets = 9, *, correct: bool = False) -> Validated:
        """Show targets between trials, with nothing else on the screen, and return the result. Escape stops it.

        The arguments are those of `Client.validate`.
        """
        self._placement = Placement(self.win, self._size_px)
        self.win.stashAutoDraw()
        try:
            self.win.flip()  # a trial may be waiting to end
            started = self.client.start_validation(targets, correct=correct)
            return self.client.show_targets(started, target_shower(self.win, self._placement, started.target_s))
        finally:
            self.win.retrieveAutoDraw()

    def _flip(self, *arguments: Any, **options: Any) -> Any:
        self._before_flip()
        return self._plain_flip(*arguments, **options)

    def _before_flip(self) -> None:
        if self._stimuli:
            self._await_flip()

    def _await_flip(self) -> None:
        if not self._awaits_flip:
            self._awaits_flip = True
            self.win.timeOnFlip(self, "_flip_s")
            self.win.callOnFlip(self._flipped)

    def _flipped(self) -> None:
        self._awaits_flip = False
        # Other callbacks may have run since the flip itself.
        since_s = float(logging.defaultClock.getTime()) - (self._flip_s or 0.0)
        at_s = perf_counter() - max(since_s, 0.0)
        while self._to_confirm:
            self.client.confirm(self._to_confirm.pop(), at_s=at_s)
        if self._wanted is not self._running:
            if trial := self._running:
                variables = self._final_variables(trial)
                self.client.end_trial(variables=variables, abandoned=trial.abandoned, at_s=at_s, wait=False)
            elif self._sent:  # what was shown between trials, such as a fixation cross, is no part of the next
                self.client.set_aois([replace(aoi, visible=False) for aoi in self._sent.values()], at_s=at_s)
            self._running, self._outlines, self._sent = self._wanted, {}, {}
            if trial := self._running:
                self._unfinished.append(trial)
                self.client.start_trial(trial.name, trial.stimulus, variables=trial.variables, at_s=at_s)
        if changed := self._changed_aois():
            self.client.set_aois(changed, at_s=at_s)

    def _final_variables(self, trial: Trial) -> dict[str, Value]:
        return trial.variables

    def _on_screen(self, stimulus: Any) -> bool:
        return True  # nothing tells whether a script has drawn it

    def _changed_aois(self) -> list[Aoi]:
        outlines = {name: outline_pix(s) for name, s in self._stimuli.items() if self._on_screen(s)}
        before, self._outlines = self._outlines, {name: outline.tobytes() for name, outline in outlines.items()}
        changed = []
        for name in before | self._outlines:
            if before.get(name) == self._outlines.get(name):
                continue
            if aoi := self._placement.aoi(name, outlines[name]) if name in outlines else None:
                self._sent[name] = aoi
                changed.append(aoi)
            elif name in self._sent:
                changed.append(replace(self._sent.pop(name), visible=False))
        return changed

    def _trial_started(self, event: TrialStarted) -> None:
        for trial in self._unfinished:
            if trial.start_s is None and (trial.name, self.client.id) == (event.trial, event.started_by):
                trial.start_s = event.time_s
                return

    def _trial_finished(self, result: TrialResult) -> None:
        for trial in self._unfinished:
            # Names may repeat, and results come in the order of their trials.
            if trial.start_s is not None and (trial.name, self.client.id) == (result.trial, result.started_by):
                trial.result = result
                self._unfinished.remove(trial)
                return


def _by_name(stimuli: Iterable[Any]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for stimulus in stimuli:
        name = getattr(stimulus, "name", None)
        if not name or name.startswith("unnamed ") or name in named:
            raise InputError(
                f"Each AOI needs a name of its own, and a {type(stimulus).__name__} has {name!r}. "
                "Give it name=..., or pass a dict of names and stimuli."
            )
        named[name] = stimulus
    return named
