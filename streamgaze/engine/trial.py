"""One trial: which part of each fixation is its own, and what those parts add up to."""

from collections import deque
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import chain
from math import inf
from typing import NamedTuple

from msgspec.structs import asdict

from streamgaze.aoi.scan import Moments
from streamgaze.aoi.scene import Scene
from streamgaze.aoi.shapes import Place
from streamgaze.aoi.tally import Tally
from streamgaze.commands import SetAois
from streamgaze.data import MeasuredAoi, TrialFixation, TrialInfo
from streamgaze.detection.detector import PursuitLeg
from streamgaze.detection.quality import Totals
from streamgaze.engine.coverage import TrialCoverage
from streamgaze.engine.outbox import Listener
from streamgaze.engine.parts import Part, joined
from streamgaze.engine.scoring import Scoring, TrialScoring
from streamgaze.engine.task_aois import AoiCommand, RecentAois
from streamgaze.events import (
    AoiEntered,
    AoiExited,
    Fixation,
    Followed,
    PupilMeasures,
    Pursuit,
    Quality,
    ScanMeasures,
    Transition,
    TrialResult,
)
from streamgaze.feedback import Coverage
from streamgaze.record.keys import Repeats
from streamgaze.record.status import EXCLUDED_BECAUSE, WORDS, TrialStatus, why_left_out

_LEAST_OVERLAP_S = 1e-6  # less is rounding
_REVISABLE = 512  # how many of the latest fixations a late marker can still change
_LATE_START_S = 0.75  # for a first fixation; it leaves time for a blink
_OUTWEIGHED_TIMES = 3
_VISIT_PAUSE_S = 0.5  # a dwell is in progress across a saccade or a blink, not across a longer loss


@dataclass
class Participant:
    """What carries over from one trial to the next. `info` is the record of the time between trials."""

    info: TrialInfo
    scoring: Scoring
    to_deg: Callable[[float, float], tuple[float, float]]
    moments: Moments = field(default_factory=Moments)
    repeats: Repeats = field(default_factory=Repeats)


class Baseline(NamedTuple):
    """A trial's pupil baseline, and the detector's totals as it ends."""

    size: float | None
    seen_s: float
    total: float


@dataclass(slots=True)
class _Account:
    tally: Tally
    scoring: TrialScoring
    coverages: dict[str, TrialCoverage]

    def count(self, fixation: TrialFixation, place: Place | None) -> None:
        self.tally.add(fixation, place)
        for coverage in self.coverages.values():
            coverage.add(fixation)


class Trial:
    """Counts each fixation at once, and counts the latest again if a late marker changes their share."""

    def __init__(
        self, info: TrialInfo, start_s: float, participant: Participant, scene: Scene, emit: Listener, keep: bool
    ) -> None:
        self.info, self.participant, self.scene, self._emit = info, participant, scene, emit
        self.start_s, self.end_s = start_s, inf
        self.kept: list[TrialFixation] | None = [] if keep else None
        self.measures: list[MeasuredAoi] = []  # if a table gave those in place of fixations
        self.start_totals: Totals | None = None  # of the detector, if there is one
        self.baseline: Baseline | None = None
        self.pupil: PupilMeasures | None = None  # for its result
        self.fixations_given = False  # whether they came from a table, and not from the detector
        self.undecided_for_s = 0.0  # how long after its start nothing is decided, if that was not seen
        self.senders = {info.started_by}  # a task may send one start both as a marker and through a client
        self._recent_aois = RecentAois()
        self._marks: list[TrialStatus] = []
        self._size, self._variables = scene.size, info.variables  # as the models have them
        self._account = self._new_account()
        # Fixations too old to revise are also counted here, so that an endless trial needs no endless log.
        self._settled: _Account | None = None
        self._log: deque[Part] = deque()
        self._stay: Part | None = None  # that of a pursuit in progress, which is counted when it ends
        self.visiting: str | None = None
        self._visit_s = 0.0

    def overlaps(self, fixation: Fixation | Pursuit) -> bool:
        onset_s, end_s = fixation.time_s, fixation.time_s + fixation.duration_s
        return end_s - self.start_s > _LEAST_OVERLAP_S and self.end_s - onset_s > _LEAST_OVERLAP_S

    def mark(self, status: TrialStatus, lifted: bool = False) -> None:
        if lifted:
            self._marks = [mark for mark in self._marks if mark != status]
        elif status not in self._marks:
            self._marks.append(status)
        self.info.status = self._marks[0] if self._marks else "running"

    def exclude(self, reason: str) -> None:
        self._marks.insert(0, "excluded")
        self.info.variables = self.info.variables | {EXCLUDED_BECAUSE: reason}

    def undecided_reason(self, time_s: float) -> str | None:
        """Part of a trial can look like another strategy, so a late start must first be outweighed."""
        if self._marks:
            return WORDS[self._marks[0]]
        start_unseen = self.undecided_for_s > 0 and time_s - self.start_s < self.undecided_for_s
        return WORDS["resumed"] if start_unseen else None

    def part_of(self, fixation: Fixation, given_aoi: str | None = None) -> Part:
        """A moving AOI is taken where it was halfway through the part."""
        onset_s, duration_s = fixation.time_s - self.start_s, fixation.duration_s
        if onset_s < 0 or fixation.time_s + duration_s > self.end_s:
            end_s = min(onset_s + duration_s, self.end_s - self.start_s)
            onset_s = max(onset_s, 0.0)
            duration_s = end_s - onset_s
        # To the microsecond, or the last bits of a large stamp would decide ties with a model's thresholds.
        onset_s, duration_s = round(onset_s * 1e6) / 1e6, round(duration_s * 1e6) / 1e6
        x, y, aoi, role, place = self._located(fixation.x_px, fixation.y_px, given_aoi, onset_s + duration_s / 2)
        legs: list[Fixation] | None = [fixation] if type(fixation) is PursuitLeg else None
        counted = TrialFixation(onset_s, duration_s, x, y, aoi, role, legs is not None)
        return Part(fixation, given_aoi, onset_s, duration_s, counted, place, legs)

    def count(self, part: Part, detected_s: float, undecided_reason: str | None) -> None:
        """Count a finished fixation, or take a leg of a pursuit."""
        if self._stay:
            if self._stay.join(part):
                return
            self.end_stay(detected_s, undecided_reason)
        if part.legs:
            self._stay = part
            self.enter(part.counted.aoi, self.start_s + part.onset_s, detected_s)
        else:
            self._count_finished(part, detected_s, undecided_reason)

    def end_stay(self, detected_s: float, undecided_reason: str | None) -> None:
        if stay := self._stay:
            self._stay, fields = None, (stay.duration_s, stay.whole.x_px, stay.whole.y_px, stay.counted.aoi)
            self._emit(Followed(self.start_s + stay.onset_s, detected_s, *fields, self.info.trial), self.info)
            self._count_finished(stay, detected_s, undecided_reason)

    def count_untimed(self, x_px: float | None, y_px: float | None, given_aoi: str | None) -> None:
        """Count a fixation of a bare sequence. Its events bear the stamp of the trial's start."""
        x, y, aoi, role, place = self._located(x_px, y_px, given_aoi, 0.0)
        self._add(TrialFixation(None, None, x, y, aoi, role), place, self.start_s, 0.0, self.start_s, None)

    def take_measures(self, aois: list[MeasuredAoi]) -> None:
        self.measures = [aoi._replace(role=self.scene.stimulus.place(aoi.aoi).role) for aoi in aois]
        self._account.scoring.take_measures(self.measures)

    def enter(self, aoi: str | None, time_s: float, detected_s: float) -> None:
        if aoi == self.visiting:
            return
        if self.visiting is not None:
            self._emit(AoiExited(time_s, detected_s, self.visiting, self.info.trial, self._visit_s), self.info)
        if aoi is not None:
            self._emit(AoiEntered(time_s, detected_s, aoi, self.info.trial), self.info)
        self.visiting, self._visit_s = aoi, 0.0

    def end(self, time_s: float) -> None:
        self.end_s = max(time_s, self.start_s)
        self._revise_after(self.end_s)

    def set_aois(self, command: AoiCommand) -> None:
        self._recent_aois.add(trial_time_s := max(command.time_s - self.start_s, 0.0), command)
        if isinstance(command, SetAois):
            self.scene.set(trial_time_s, command.aois, command.replace)
            if (size := self.scene.size) is not self._size:
                self._size = size
                self._account.scoring.take_size(size)
            self._revise_after(command.time_s)

    def take_variables(self) -> None:
        """Score the trial again if a variable that a model depends on has changed."""
        before, self._variables = self._variables, self.info.variables
        if all(before.get(name) == self._variables.get(name) for name in self.participant.scoring.variables):
            return
        if not self._account.scoring.n_fixations:
            self._account.scoring.take_variables(self._variables)
        elif self._log:
            self.recount()

    def hand_over_aois(self, time_s: float) -> list[AoiCommand]:
        """Give up the commands that were meant for a trial which starts at `time_s`."""
        handed = self._recent_aois.just_before(time_s - self.start_s)
        for trial_time_s, command in handed:
            if isinstance(command, SetAois):
                self.scene.unset(trial_time_s)
                self._revise_after(self.start_s + trial_time_s)
        return [command for _, command in handed]

    def recount(self) -> None:
        self._account = deepcopy(self._settled) if self._settled else self._new_account()
        self._account.scoring.take_size(self._size)
        for part in self._log:
            self._add_quietly(self._account, part)

    def follow_jump(self, from_s: float, to_s: float) -> None:
        if to_s < (self._log[-1].whole.time_s if self._log else self.start_s):  # else it returns from a stray stamp
            self.shift(to_s - from_s)

    def shift(self, by_s: float) -> None:
        """Move with the clock. What came before can't be revised."""
        if self._stay:
            self.end_stay(self._stay.end_s, None)
        self.start_s += by_s
        self.end_s += by_s
        while self._log:
            self._settle(self._log.popleft())

    def result(
        self,
        time_s: float,
        detected_s: float,
        quality: Quality | None,
        reason: str | None,
        current: Fixation | None = None,
    ) -> TrialResult:
        """`reason` says why the gaze can't carry a decision just now, if it can't."""
        tally, scoring = self._account.tally, self._account.scoring
        reason = self._undecided(time_s, quality, reason)
        aois = tally.by_name(self._stay.counted, self._stay.place) if self._stay else tally.by_name()
        return TrialResult(
            time_s,
            detected_s,
            **asdict(self.info),
            start_s=self.start_s,
            aois=aois,
            unseen=[name for name in self.scene.names() if name not in aois and not self.measures],
            scan=self.scan(time_s, whole=True),
            quality=quality,
            pupil=self.pupil,
            scores=scoring.scores(time_s, detected_s, reason),
            skills=scoring.skills(time_s, detected_s, reason),
            reasons=scoring.reasons(),
            coverage={name: self.coverage(name, time_s, current, reason) for name in self._account.coverages},
        )

    def close(self, detected_s: float, quality: Quality | None) -> None:
        self.end_stay(detected_s, self._undecided(self.end_s, quality, None))
        self.enter(None, self.end_s, detected_s)
        self.info.status = self._final_status(quality)
        if not why_left_out(self.info):
            self._account.scoring.end()
        self._emit(self.result(self.end_s, detected_s, quality, None), self.info)
        scoring = self.participant.scoring
        if not why_left_out(self.info):
            scoring.pool(self._account.scoring, self.info.key[2] or "")
        for score in scoring.pooled_scores(self.info.participant, self.end_s, detected_s):
            self._emit(score, self.info)
        self.participant.moments += self._account.tally.scan.moments

    def scan(self, now_s: float, whole: bool) -> ScanMeasures:
        tally, elapsed_s = self._account.tally, max(now_s - self.start_s, 0.0)
        norm = self.participant.moments + tally.scan.moments
        return tally.scan.measures(elapsed_s, norm) if whole else tally.window(elapsed_s, norm)

    def dwell_s(self, target: str, current: Fixation | None, now_s: float, total: bool) -> float:
        """Time spent in an AOI, role or group, with the fixation or leg in progress: in all, or without leaving it."""
        dwell_s = 0.0
        if current is not None and self.overlaps(current):
            part = self.part_of(current)
            if part.place is not None and target in part.place:
                dwell_s, now_s = part.duration_s, current.time_s
            elif not total:
                return 0.0
        stay = [self._stay] if self._stay else []
        if total:
            dwell_s += sum(part.duration_s for part in stay if part.place and target in part.place)
            aois = self._account.tally.aois
            return dwell_s + sum(m.dwell_s for place, m in aois.items() if target in place and m.dwell_s is not None)
        for part in chain(stay, reversed(self._log)):
            pause_s = now_s - part.end_s
            if part.place is None or target not in part.place or pause_s > _VISIT_PAUSE_S:
                break
            dwell_s, now_s = dwell_s + part.duration_s, part.whole.time_s
        return dwell_s

    def most_dwell_s(self, target: str, now_s: float, total: bool) -> float:
        """The most that `dwell_s` could turn out to be, if all the gaze that is not yet counted lies in the target."""
        last = self._stay or (self._log[-1] if self._log else None)
        counted_s = last.end_s if last else self.start_s
        return self.dwell_s(target, None, counted_s, total) + now_s - counted_s

    def has_seen(self, target: str) -> bool:
        return any(target in place for place in self._account.tally.aois)

    def coverage(self, model: str, now_s: float, current: Fixation | None, reason: str | None) -> Coverage:
        """Of a reference model's places, with the fixation or leg in progress."""
        reason = self.undecided_reason(now_s) or reason or (WORDS["no_gaze"] if self.info.status == "no_gaze" else None)
        return self._account.coverages[model].result(
            self.scene, now_s - self.start_s, self._unfinished(current), reason
        )

    def overdue(self, model: str, now_s: float, after_s: float, current: Fixation | None) -> list[str] | None:
        """The names of a reference model's places that were due `after_s` ago, and are still unseen."""
        return self._account.coverages[model].overdue(
            self.scene, now_s - self.start_s, after_s, self._unfinished(current)
        )

    def _unfinished(self, current: Fixation | None) -> Iterator[TrialFixation]:
        if self._stay:
            yield self._stay.counted
        if current is not None and self.overlaps(current):
            yield self.part_of(current).counted

    def _count_finished(self, part: Part, detected_s: float, undecided_reason: str | None) -> None:
        if part.onset_s > _LATE_START_S and not (self.fixations_given or self._log or self._settled):
            self.undecided_for_s = max(self.undecided_for_s, _OUTWEIGHED_TIMES * part.onset_s)
        self._log.append(part)
        if len(self._log) > _REVISABLE:
            self._settle(self._log.popleft())
        self._add(part.counted, part.place, self.start_s + part.onset_s, part.duration_s, detected_s, undecided_reason)

    def _final_status(self, quality: Quality | None) -> TrialStatus:
        if self._marks:
            return self._marks[0]
        is_measured = any(value is not None for aoi in self.measures for value in aoi[2:])
        if not (self._account.tally.scan.fixations or is_measured or (quality and quality.rate_hz)):
            return "no_gaze"
        return "poor_data" if self._undecided(self.end_s, quality, None) else "complete"

    def _undecided(self, time_s: float, quality: Quality | None, reason: str | None) -> str | None:
        return self.undecided_reason(time_s) or reason or (quality.problem if quality else None)

    def _located(
        self, x_px: float | None, y_px: float | None, given_aoi: str | None, trial_time_s: float
    ) -> tuple[float | None, float | None, str | None, str | None, Place | None]:
        """The study's shapes decide the AOI where there are any. Otherwise the name that a table gave does."""
        place = None if given_aoi is None else self.scene.stimulus.place(given_aoi)
        x = y = None
        if x_px is not None and y_px is not None:
            x, y = self.participant.to_deg(x_px, y_px)
            if self.scene.has_shapes:
                place = self.scene.locate(x_px, y_px, trial_time_s)
        return (x, y, None, None, None) if place is None else (x, y, place.name, place.role, place)

    def _add(
        self,
        fixation: TrialFixation,
        place: Place | None,
        onset_s: float,
        duration_s: float,
        detected_s: float,
        reason: str | None,
    ) -> None:
        account, aoi, info = self._account, fixation.aoi, self.info
        if aoi != self.visiting:
            self.enter(aoi, onset_s, detected_s)
        self._visit_s += duration_s
        last_aoi = account.tally.scan.last_aoi
        if aoi is not None and last_aoi is not None and aoi != last_aoi:
            self._emit(Transition(onset_s, detected_s, last_aoi, aoi, info.trial), info)
        account.count(fixation, place)
        reason = self.undecided_reason(detected_s) or reason
        for event in account.scoring.add(fixation, onset_s + duration_s, detected_s, reason):
            self._emit(event, info)
        if self.kept is not None:
            self.kept.append(fixation)

    def _new_account(self) -> _Account:
        scoring = self.participant.scoring.begin_trial(self.info.trial, self.info.stimulus)
        scoring.take_size(self._size)
        scoring.take_variables(self._variables)
        references, shown = self.participant.scoring.references, self.scene.stimulus
        coverages = {name: TrialCoverage(m, self.info.stimulus, shown.geometry) for name, m in references.items()}
        return _Account(Tally(shown.settings.window_s), scoring, coverages)

    def _add_quietly(self, account: _Account, part: Part) -> None:
        end_s = self.start_s + part.onset_s + part.duration_s
        account.count(part.counted, part.place)
        account.scoring.add(part.counted, end_s, end_s, None)

    def _settle(self, part: Part) -> None:
        self._settled = self._settled or self._new_account()
        self._add_quietly(self._settled, part)
        self.scene.forget_before(part.onset_s)

    def _revise_after(self, time_s: float) -> None:
        """Place anew what ended after `time_s`. The part before that is taken along, as a stay may now continue it."""
        log, stay = self._log, self._stay
        last = stay or (log[-1] if log else None)
        if last is None or last.end_s <= time_s + _LEAST_OVERLAP_S:
            return
        old: list[Part] = []
        while log and not (old and old[0].end_s <= time_s + _LEAST_OVERLAP_S):
            old.insert(0, log.pop())
        wholes = [
            (whole, part.given_aoi) for part in (*old, *filter(None, [stay])) for whole in part.legs or [part.whole]
        ]
        new = joined(self.part_of(whole, given_aoi) for whole, given_aoi in wholes if self.overlaps(whole))
        self._stay = new.pop() if stay and new and new[-1].end_s > stay.whole.time_s + _LEAST_OVERLAP_S else None
        log += new
        if new != old:
            self.recount()
            if self.kept is not None:
                self.kept[len(self.kept) - len(old) :] = [part.counted for part in new]
