"""One trial: which part of each fixation is its own, and the events and the result that follow."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from msgspec.structs import asdict

from streamgaze.aoi.scan import Moments
from streamgaze.aoi.scene import Scene
from streamgaze.commands import SetAois
from streamgaze.data import MeasuredAoi, TrialFixation, TrialInfo
from streamgaze.detection.detector import PursuitLeg
from streamgaze.detection.quality import Totals
from streamgaze.engine.ledger import Ledger
from streamgaze.engine.outbox import Listener
from streamgaze.engine.parts import LEAST_OVERLAP_S, Part
from streamgaze.engine.scoring import Scoring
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

_LATE_START_S = 0.75  # for a first fixation; it leaves time for a blink
_OUTWEIGHED_TIMES = 3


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


class Trial:
    """Counts each fixation at once, and counts the latest again if a late marker changes their share."""

    def __init__(
        self, info: TrialInfo, start_s: float, participant: Participant, scene: Scene, emit: Listener, keep: bool
    ) -> None:
        self.info, self.participant, self.scene, self._emit = info, participant, scene, emit
        self.start_s, self.end_s = start_s, inf
        self.ledger = Ledger(info, participant.scoring, scene, keep)
        self.measures: list[MeasuredAoi] = []  # if a table gave those in place of fixations
        self.start_totals: Totals | None = None  # of the detector, if there is one
        self.baseline: Baseline | None = None
        self.pupil: PupilMeasures | None = None  # for its result
        self.fixations_given = False  # whether they came from a table, and not from the detector
        self.undecided_for_s = 0.0  # how long after its start nothing is decided, if that was not seen
        self.senders = {info.started_by}  # a task may send one start both as a marker and through a client
        self._recent_aois = RecentAois()
        self._marks: list[TrialStatus] = []
        self.visiting: str | None = None
        self._visit_s = 0.0

    def overlaps(self, fixation: Fixation | Pursuit) -> bool:
        onset_s, end_s = fixation.time_s, fixation.time_s + fixation.duration_s
        return end_s - self.start_s > LEAST_OVERLAP_S and self.end_s - onset_s > LEAST_OVERLAP_S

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
        return WORDS["resumed"] if self.undecided_for_s and time_s - self.start_s < self.undecided_for_s else None

    def part_of(self, fixation: Fixation, given_aoi: str | None = None) -> Part:
        """A moving AOI is taken where it was halfway through the part.

        The study's shapes decide the AOI where there are any. Otherwise the name that a table gave does.
        """
        onset_s, duration_s = fixation.time_s - self.start_s, fixation.duration_s
        if onset_s < 0.0 or fixation.time_s + duration_s > self.end_s:
            end_s = min(onset_s + duration_s, self.end_s - self.start_s)
            onset_s = max(onset_s, 0.0)
            duration_s = end_s - onset_s
        # To the microsecond, or the last bits of a large stamp would decide ties with a model's thresholds.
        onset_s, duration_s = round(onset_s * 1e6) / 1e6, round(duration_s * 1e6) / 1e6
        scene, x_px, y_px = self.scene, fixation.x_px, fixation.y_px
        place = None if given_aoi is None else scene.stimulus.place(given_aoi)
        if x_px is None or y_px is None:
            x = y = None
        else:
            x, y = self.participant.to_deg(x_px, y_px)
            if scene.has_shapes:
                place = scene.locate(x_px, y_px, onset_s + duration_s / 2.0)
        counted = TrialFixation(onset_s, duration_s, x, y, place and place.name, place and place.role)
        part = Part(fixation, given_aoi, onset_s, duration_s, counted, place)
        if type(fixation) is PursuitLeg:
            counted.pursuit, part.legs = True, [fixation]
        return part

    def count(self, part: Part, detected_s: float, undecided_reason: str | None) -> None:
        """Count a finished fixation, or take a leg of a pursuit."""
        ledger = self.ledger
        if ledger.stay:
            if ledger.stay.join(part):
                return
            self.end_stay(detected_s, undecided_reason)
        if part.legs:
            ledger.stay = part
            self.enter(part.counted.aoi, self.start_s + part.onset_s, detected_s)
        else:
            self._add(part, detected_s, undecided_reason)

    def end_stay(self, detected_s: float, undecided_reason: str | None) -> None:
        if stay := self.ledger.stay:
            self.ledger.stay, fields = None, (stay.duration_s, stay.whole.x_px, stay.whole.y_px, stay.counted.aoi)
            self._emit(Followed(self.start_s + stay.onset_s, detected_s, *fields, self.info.trial), self.info)
            self._add(stay, detected_s, undecided_reason)

    def count_untimed(self, x_px: float | None, y_px: float | None, given_aoi: str | None) -> None:
        """Count a fixation of a bare sequence. Its events bear the stamp of the trial's start."""
        part = self.part_of(Fixation(self.start_s, self.start_s, 0.0, x_px, y_px), given_aoi)
        part.counted.onset_s = part.counted.duration_s = None
        self._add(part, self.start_s, None)

    def take_measures(self, aois: list[MeasuredAoi]) -> None:
        self.measures = [aoi._replace(role=self.scene.stimulus.place(aoi.aoi).role) for aoi in aois]
        self.ledger.account.scoring.take_measures(self.measures)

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
            self.ledger.take_size()
            self._revise_after(command.time_s)

    def hand_over_aois(self, time_s: float) -> list[AoiCommand]:
        """Give up the commands that were meant for a trial which starts at `time_s`."""
        handed = self._recent_aois.just_before(time_s - self.start_s)
        for trial_time_s, command in handed:
            if isinstance(command, SetAois):
                self.scene.unset(trial_time_s)
                self._revise_after(self.start_s + trial_time_s)
        return [command for _, command in handed]

    def follow_jump(self, from_s: float, to_s: float) -> None:
        log = self.ledger.log
        if to_s < (log[-1].whole.time_s if log else self.start_s):  # else it returns from a stray stamp
            self.shift(to_s - from_s)

    def shift(self, by_s: float) -> None:
        """Move with the clock. What came before can't be revised."""
        if stay := self.ledger.stay:
            self.end_stay(stay.end_s, None)
        self.start_s += by_s
        self.end_s += by_s
        self.ledger.settle()

    def result(
        self,
        time_s: float,
        detected_s: float,
        quality: Quality | None,
        reason: str | None,
        current: Fixation | None = None,
    ) -> TrialResult:
        """`reason` says why the gaze can't carry a decision just now, if it can't."""
        account, stay = self.ledger.account, self.ledger.stay
        tally, scoring = account.tally, account.scoring
        reason = self._undecided(time_s, quality, reason)
        aois = tally.by_name(stay.counted, stay.place) if stay else tally.by_name()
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
            coverage={name: self.coverage(name, time_s, current, reason) for name in account.coverages},
        )

    def close(self, detected_s: float, quality: Quality | None) -> None:
        self.end_stay(detected_s, self._undecided(self.end_s, quality, None))
        self.enter(None, self.end_s, detected_s)
        self.info.status = self._final_status(quality)
        account, scoring = self.ledger.account, self.participant.scoring
        if not why_left_out(self.info):
            account.scoring.end()
        self._emit(self.result(self.end_s, detected_s, quality, None), self.info)
        if not why_left_out(self.info):
            scoring.pool(account.scoring, self.info.key[2] or "")
        for score in scoring.pooled_scores(self.info.participant, self.end_s, detected_s):
            self._emit(score, self.info)
        self.participant.moments += account.tally.scan.moments

    def scan(self, now_s: float, whole: bool) -> ScanMeasures:
        tally, elapsed_s = self.ledger.account.tally, max(now_s - self.start_s, 0.0)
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
        if total:
            return self.ledger.total_dwell_s(target, dwell_s)
        return self.ledger.visit_dwell_s(target, dwell_s, now_s)

    def most_dwell_s(self, target: str, now_s: float, total: bool) -> float:
        """The most that `dwell_s` could turn out to be, if all the gaze that is not yet counted lies in the target."""
        last = self.ledger.latest
        counted_s = last.end_s if last else self.start_s
        return self.dwell_s(target, None, counted_s, total) + now_s - counted_s

    def has_seen(self, target: str) -> bool:
        return any(target in place for place in self.ledger.account.tally.aois)

    def coverage(self, model: str, now_s: float, current: Fixation | None, reason: str | None) -> Coverage:
        """Of a reference model's places, with the fixation or leg in progress."""
        reason = self.undecided_reason(now_s) or reason or (WORDS["no_gaze"] if self.info.status == "no_gaze" else None)
        coverage = self.ledger.account.coverages[model]
        return coverage.result(self.scene, now_s - self.start_s, self._unfinished(current), reason)

    def overdue(self, model: str, now_s: float, after_s: float, current: Fixation | None) -> list[str] | None:
        """The names of a reference model's places that were due `after_s` ago, and are still unseen."""
        coverage = self.ledger.account.coverages[model]
        return coverage.overdue(self.scene, now_s - self.start_s, after_s, self._unfinished(current))

    def _unfinished(self, current: Fixation | None) -> Iterator[TrialFixation]:
        if self.ledger.stay:
            yield self.ledger.stay.counted
        if current is not None and self.overlaps(current):
            yield self.part_of(current).counted

    def _final_status(self, quality: Quality | None) -> TrialStatus:
        if self._marks:
            return self._marks[0]
        is_measured = any(value is not None for aoi in self.measures for value in aoi[2:])
        if not (self.ledger.account.tally.scan.fixations or is_measured or (quality and quality.rate_hz)):
            return "no_gaze"
        return "poor_data" if self._undecided(self.end_s, quality, None) else "complete"

    def _undecided(self, time_s: float, quality: Quality | None, reason: str | None) -> str | None:
        return self.undecided_reason(time_s) or reason or (quality.problem if quality else None)

    def _add(self, part: Part, detected_s: float, reason: str | None) -> None:
        ledger, info, fixation = self.ledger, self.info, part.counted
        aoi, onset_s = fixation.aoi, self.start_s + part.onset_s
        if fixation.onset_s is not None:
            if not (ledger.log or ledger.settled) and part.onset_s > _LATE_START_S and not self.fixations_given:
                self.undecided_for_s = max(self.undecided_for_s, _OUTWEIGHED_TIMES * part.onset_s)
            ledger.note(part)
        if aoi != self.visiting:
            self.enter(aoi, onset_s, detected_s)
        if aoi is not None:
            self._visit_s += part.duration_s
            if (last_aoi := ledger.account.tally.last_aoi) is not None and aoi != last_aoi:
                self._emit(Transition(onset_s, detected_s, last_aoi, aoi, info.trial), info)
        reason = self.undecided_reason(detected_s) or reason
        for event in ledger.account.add(part, onset_s + part.duration_s, detected_s, reason):
            self._emit(event, info)
        if ledger.kept is not None:
            ledger.kept.append(fixation)

    def _revise_after(self, time_s: float) -> None:
        self.ledger.revise_after(time_s, lambda whole, aoi: self.part_of(whole, aoi) if self.overlaps(whole) else None)
