"""The trials that are running or about to close, and the hand-over of fixations among them."""

from collections import Counter, deque
from collections.abc import Callable, Mapping
from itertools import takewhile
from math import inf

from msgspec.structs import asdict, replace

from streamgaze.aoi.scene import Scene, StimulusAois
from streamgaze.commands import EndTrial, ExcludeTrial, MarkTrial, SetAois, SetParticipant, SetVariables, StartTrial
from streamgaze.data import Shown, TrialData, TrialInfo
from streamgaze.detection.detector import PursuitLeg
from streamgaze.detection.geometry import Geometry
from streamgaze.detection.quality import Totals
from streamgaze.engine.outbox import Listener
from streamgaze.engine.scoring import Scoring
from streamgaze.engine.task_aois import AoiCommand, NextAois
from streamgaze.engine.trial import Participant, Trial
from streamgaze.events import Event, Fixation, FixationStarted, Noted, Pursuit, Quality, TrialExcluded, TrialStarted
from streamgaze.record.status import EXPERIMENTER
from streamgaze.record.variables import ARM, MAX_VARIABLES, Value
from streamgaze.settings.aois import Aoi
from streamgaze.study import Study

RECENT_FIXATIONS = 128  # or legs of a pursuit
FinalAois = dict[tuple[str | None, str, str | None], list[Aoi]]  # by `TrialInfo.key`


class Trials:
    """A trial stays in `open` for a moment after its end, for the fixation that runs across it."""

    def __init__(self, study: Study, emit: Listener, on_trial: Callable[[TrialData], None] | None) -> None:
        self.open: list[Trial] = []
        self.running: Trial | None = None
        self.excluded: Mapping[tuple[str, str | None], str] = {}  # reasons by session and trial, if known in advance
        self.final_aois: FinalAois | None = None
        self._emit, self._on_trial = emit, on_trial
        self._closed: Trial | None = None
        self._started = 0
        self._recent: deque[Fixation] = deque(maxlen=RECENT_FIXATIONS)
        self._followed: tuple[str | None, float] | None = None  # the AOI of a pursuit's last leg, and since when
        screen = study.settings.screen
        self._geometry = Geometry(screen) if screen else None
        self.use(study)
        self._sessions: Counter[str | None] = Counter()
        self.new_session(SetParticipant(0.0))

    def use(self, study: Study) -> None:
        self._study = study
        self._stimuli: dict[str | None, StimulusAois] = {}
        self._between, self._next_aois = Scene(self._aois_of(None)), NextAois()

    def new_session(self, command: SetParticipant) -> None:
        scoring = Scoring(self._study.models, self._study.settings.decisions)
        info = TrialInfo(command.participant, session=command.session or self._next_session(command.participant))
        info.variables = dict(command.variables)
        self.participant = Participant(info, scoring, self._geometry.to_deg if self._geometry else _as_given)
        self._started, self._session_is_named = 0, bool(command.session)

    def name_session(self, command: SetParticipant) -> None:
        """Give the present session the names that it lacks, in the trials that are still open too."""
        name, info = command.participant, self.participant.info
        session = info.session
        if command.session and not (self._session_is_named or self._started):
            session, self._session_is_named = command.session, True
        elif name != info.participant and not self._session_is_named:
            session = self._next_session(name)
        self.participant.info = TrialInfo(name, session=session, variables=info.variables | command.variables)
        for trial in self.open:
            trial.info.participant, trial.info.session = name, session
        if self.running and command.variables:
            self._add_variables(self.running, command.variables, command.time_s)

    @property
    def info(self) -> TrialInfo:
        """The record of the latest open trial, or of the time between trials."""
        return self.open[-1].info if self.open else self.participant.info

    @property
    def running_info(self) -> TrialInfo:
        return self.running.info if self.running else self.participant.info

    @property
    def scene(self) -> Scene:
        return self.running.scene if self.running else self._between

    def emit_now(self, event: Event) -> None:
        self._emit(event, self.running_info)

    def start(self, command: StartTrial, totals: Totals | None, undecided_reason: str | None) -> Trial:
        resumed = command.resumed
        if (last := self.running) and (resumed or command.by not in last.senders):
            last.mark("interrupted" if command.by == EXPERIMENTER else "abandoned")
            # A task that was restarted names the running trial again, and the participant is in the middle of it.
            resumed = resumed or command.trial == last.info.trial
        for early in last.hand_over_aois(command.time_s) if last else ():
            self._next_aois.take(early)
        self.end(command.time_s)
        self._started += 1
        name, stimulus = command.trial or str(self._started), command.stimulus or None
        if command.stimulus is None and len(self._study.stimuli) == 1:
            (stimulus,) = self._study.stimuli
        scene = self._next_aois.scene(self._aois_of(stimulus), command.aois)
        scene.key_frames_after_s = command.key_frames_after_s
        self._between, self._next_aois = Scene(self._between.stimulus), NextAois()
        info = replace(self.participant.info, trial=name, stimulus=stimulus, status="running", started_by=command.by)
        info.repeat, info.variables = self.participant.repeats.next(name), self._merged(info, command.variables)
        trial = self.running = Trial(info, command.time_s, self.participant, scene, self._emit, bool(self._on_trial))
        trial.start_totals, trial.fixations_given = totals, totals is None
        if resumed:
            trial.mark("resumed")
        self.open.append(trial)
        self._emit(TrialStarted(command.time_s, command.time_s, **asdict(info)), info)
        trial.ledger.take_variables(info.variables)  # an analysis gives a trial its outcomes as it starts
        # A late marker finds some of its fixations already finished.
        finished = [*takewhile(lambda f: f.time_s + f.duration_s > command.time_s, reversed(self._recent))]
        for fixation in reversed(finished):
            if trial.overlaps(fixation):
                trial.count(trial.part_of(fixation), max(fixation.detected_s, command.time_s), undecided_reason)
        if self._followed is None:  # no pursuit is in progress
            trial.end_stay(command.time_s, undecided_reason)
        return trial

    def end(self, time_s: float) -> None:
        if self.running:
            self.running.end(time_s)
            self.running = None

    def end_as_told(self, command: EndTrial) -> None:
        if self.running is None:
            self._note(command.time_s, "end_trial came while no trial was running")
            return
        if command.by == EXPERIMENTER and self.running.info.started_by != EXPERIMENTER:
            self.running.mark("interrupted")
        self._add_variables(self.running, command.variables, command.time_s)
        self.end(command.time_s)

    def interrupt(self) -> None:
        """The running trial is about to end, and not because its task said so."""
        if self.running:
            self.running.mark("interrupted")

    def mark(self, command: MarkTrial) -> None:
        if trial := self._open_at(command.time_s):
            trial.mark(command.status, command.lifted)

    def exclude(self, command: ExcludeTrial) -> None:
        """The trial's result has been sent, so only the pooled scores can still change."""
        time_s, participant = command.time_s, self.participant
        info = participant.info
        self._emit(TrialExcluded(time_s, time_s, command.session, command.trial, command.reason), info)
        if command.session == info.session:
            participant.scoring.leave_out(command.trial, command.reason is not None)
            self._follow_pools(participant)
            for score in participant.scoring.pooled_scores(info.participant, time_s, time_s):
                self._emit(score, info)

    def set_variables(self, command: SetVariables) -> None:
        """Between trials they could belong to the last or to the next, so they go to neither."""
        if trial := self._open_at(command.time_s):
            self._add_variables(trial, command.variables, command.time_s)
        else:
            self._note(command.time_s, f"variables came while no trial was running: {command.variables}")

    def close(self, trial: Trial, detected_s: float, quality: Quality | None) -> None:
        if self.excluded and (reason := self.excluded.get(trial.info.key[1:])):
            trial.exclude(reason)
        trial.close(detected_s, quality)
        self.open.remove(trial)
        self._closed = trial
        self._follow_pools(trial.participant)
        duration_s = max(trial.end_s - trial.start_s, 0.0)
        if self.final_aois is not None:
            self.final_aois[trial.info.key] = trial.scene.aois_at(duration_s)
        if self._on_trial and (kept := trial.ledger.kept) is not None:
            detector = None if trial.fixations_given else self._study.settings.detector
            size = trial.scene.size
            shown = Shown(
                self._study.settings.screen, duration_s, trial.scene.aois_at(duration_s), trial.scene.places()
            )
            self._on_trial(
                TrialData(trial.info, kept, detector, self._geometry is not None, None, size, shown, trial.measures)
            )

    def set_aois(self, command: AoiCommand) -> None:
        if self.running:
            self.running.set_aois(command)
            return
        self._next_aois.take(command)
        if isinstance(command, SetAois):
            self._between.set(0.0, command.aois, command.replace)
            self._between.forget_before(0.0)

    def forget_fixations(self) -> None:
        """The clock starts again, so earlier times say nothing about later trials."""
        self._recent.clear()
        self._closed = None

    def fixation_started(self, event: FixationStarted) -> None:
        """Emit it with its AOI and trial."""
        if (trial := self.running) is None:
            place = self._between.locate(event.x_px, event.y_px, 0.0) if self._between.has_shapes else None
            info = self.participant.info
        else:
            trial_time_s = event.detected_s - trial.start_s
            place = trial.scene.locate(event.x_px, event.y_px, trial_time_s if trial_time_s > 0.0 else 0.0)
            info = trial.info
        event.aoi, event.trial = place and place.name, info.trial
        self._emit(event, info)
        if trial is not None and event.aoi != trial.visiting:
            trial.enter(event.aoi, max(event.time_s, trial.start_s), event.detected_s)

    def fixation_ended(self, event: Fixation, undecided_reason: str | None) -> None:
        """Emit it with the AOI and name of the latest trial that it overlaps, then count it in each that it does."""
        parts, info = [], self.participant.info
        for trial in self.open:
            if trial.overlaps(event):
                part, info = trial.part_of(event, event.aoi), trial.info
                parts.append((trial, part))
        if parts:
            event.aoi = part.counted.aoi
        elif self._closed and self._closed.overlaps(event):
            info, event.aoi = self._closed.info, self._closed.part_of(event, event.aoi).counted.aoi
        elif self._between.has_shapes and event.x_px is not None and event.y_px is not None:
            place = self._between.locate(event.x_px, event.y_px, 0.0)
            event.aoi = place and place.name
        event.trial = info.trial
        self._emit(event, info)
        for trial, part in parts:
            trial.count(part, event.detected_s, undecided_reason)
        self._recent.append(event)

    def leg_ended(self, leg: PursuitLeg, undecided_reason: str | None) -> None:
        """Count a leg of a pursuit in each trial that it overlaps. It is no event of its own."""
        for trial in self.open:
            if trial.overlaps(leg):
                trial.count(trial.part_of(leg), leg.detected_s, undecided_reason)
        self._followed = self._stay_with(leg)
        self._recent.append(leg)

    def pursuit_ended(self, event: Pursuit, undecided_reason: str | None) -> None:
        """Emit it with the name of the latest trial that it overlaps."""
        for trial in self.open:
            trial.end_stay(event.detected_s, undecided_reason)
        known = [trial.info for trial in (self._closed, *self.open) if trial and trial.overlaps(event)]
        info = known[-1] if known else self.participant.info
        event.trial, self._followed = info.trial, None
        self._emit(event, info)

    def located(self, current: Fixation, trial_time_s: float) -> Fixation:
        """The fixation in progress with its AOI, or for a leg the stay that it continues."""
        if isinstance(current, PursuitLeg):
            aoi, since_s = self._stay_with(current)
            duration_s = current.time_s + current.duration_s - since_s
            return Fixation(since_s, current.detected_s, duration_s, current.x_px, current.y_px, aoi=aoi)
        current.aoi = self._aoi_at(current, trial_time_s)
        return current

    def are_idle(self) -> bool:
        """Whether there is no trial, running or closed, and no AOI that an event could get."""
        return not (self.open or self._between.has_shapes or self._followed or self._closed)

    def remember(self, fixations: list[Fixation]) -> None:
        self._recent += fixations

    def given_fixation(self, event: Fixation) -> None:
        """Take a fixation from a table."""
        for trial in self.open:
            trial.fixations_given = True
        self.fixation_ended(event, None)

    @property
    def fixated_until_s(self) -> float:
        return self._recent[-1].time_s + self._recent[-1].duration_s if self._recent else -inf

    def earliest_end_s(self) -> float:
        earliest_s = inf
        for trial in self.open:
            if trial.end_s < earliest_s:
                earliest_s = trial.end_s
        return earliest_s

    def _follow_pools(self, participant: Participant) -> None:
        if participant.scoring.reads_earlier_trials:
            for later in self.open:
                later.ledger.recount()

    def _aoi_at(self, gaze: Fixation, trial_time_s: float) -> str | None:
        assert gaze.x_px is not None and gaze.y_px is not None
        place = self.scene.locate(gaze.x_px, gaze.y_px, trial_time_s)
        return place and place.name

    def _stay_with(self, leg: PursuitLeg) -> tuple[str | None, float]:
        """The leg's AOI, and since when the pursuit has been there."""
        middle_s = leg.time_s + leg.duration_s / 2
        aoi = self._aoi_at(leg, max(middle_s - self.running.start_s, 0.0) if self.running else 0.0)
        return self._followed if self._followed and self._followed[0] == aoi else (aoi, leg.time_s)

    def _next_session(self, participant: str | None) -> str:
        self._sessions[participant] += 1
        return str(self._sessions[participant])

    def _open_at(self, time_s: float) -> Trial | None:
        return next((t for t in reversed(self.open) if t.start_s <= time_s <= t.end_s), self.running)

    def _add_variables(self, trial: Trial, variables: dict[str, Value], time_s: float) -> None:
        if len(merged := self._merged(trial.info, variables)) > MAX_VARIABLES:
            self._note(time_s, f"a trial takes {MAX_VARIABLES:,} variables, and these were too many: {variables}")
        else:
            trial.info.variables = merged  # a new dict, since events that were sent hold the old one
            trial.ledger.take_variables(merged)

    def _merged(self, info: TrialInfo, variables: dict[str, Value]) -> dict[str, Value]:
        """A trial may change any of its participant's variables for itself, except their arm."""
        arm = self.participant.info.variables.get(ARM)
        return info.variables | variables | ({} if arm is None else {ARM: arm})

    def _note(self, time_s: float, text: str) -> None:
        self._emit(Noted(time_s, time_s, text), self.info)

    def _aois_of(self, stimulus: str | None) -> StimulusAois:
        known = self._study.known_stimulus(stimulus)
        if known not in self._stimuli:
            self._stimuli[known] = StimulusAois(self._study.aois_of(known), self._study.settings.aois, self._geometry)
        return self._stimuli[known]


def _as_given(x: float, y: float) -> tuple[float, float]:
    return x, y
