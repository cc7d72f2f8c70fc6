"""Gaze and what a file says about it, put in the order that the engine takes."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from itertools import chain, count, groupby, pairwise
from typing import NamedTuple, get_args

import numpy as np
from msgspec.structs import replace

from streamgaze.commands import Command, EndTrial, Finish, MarkTrial, SetParticipant, StartTrial
from streamgaze.data import Fixations, Floats, Measures, Samples
from streamgaze.errors import StudyError
from streamgaze.formats.divisions import recurring_message
from streamgaze.formats.messages import Message, trials_in
from streamgaze.formats.recording import Item, Recording
from streamgaze.formats.vendors.eyelink_areas import time_moving_areas
from streamgaze.formats.vendors.eyelink_validations import validations_in
from streamgaze.record.status import TrialStatus
from streamgaze.record.variables import Value

MAX_TIME_S = 1e11
_LONGEST_WAIT_S = 3600.0  # from a trial's start to its first gaze
_STATUSES = set(get_args(TrialStatus)) - {"running"}


class Key(NamedTuple):
    """Whose rows these are. `section` changes where a file is known to start its clock again."""

    participant: str | None = None
    trial: str | None = None
    stimulus: str | None = None
    section: object = None
    session: str | None = None


class Piece(NamedTuple):
    key: Key
    data: Samples | Fixations | Message
    variables: Mapping[str, Value] = {}


class _Run(NamedTuple):
    """One participant's pieces on one running clock."""

    number: int
    participant: str | None


Plan = dict[int, list[Command]]


def plan_trials(
    recording: Recording, pieces: Iterable[Piece], own_start: str | None = None, own_end: str | None = None
) -> Plan:
    """Each run's trials, from its messages. A pass of its own, as a trial's stimulus may be named after its gaze."""
    files, plan, validations = recording.settings.files, {}, {}
    for run, group in _runs(pieces, recording.restart_s):
        messages = [piece.data for piece in group if isinstance(piece.data, Message)]
        if trials := trials_in(messages, files, own_start, own_end):
            plan[run.number] = trials
            time_moving_areas(trials, messages, recording.settings.aois.files)
        validations[run.number] = validations_in((message.time_s, message.text) for message in messages)
        recording.names_trials |= any(isinstance(c, StartTrial) and bool(c.trial or files.trial_start) for c in trials)
        recording.recurring = recording.recurring or recurring_message(messages)
    if files.trial_start and not plan:
        raise no_trials(recording)
    if not plan and any(validations.values()):
        recording.notes.add("Its validations are left out, since no message marks a trial or a recording.")
    return {number: [*validations[number], *trials] for number, trials in plan.items()}


def no_trials(recording: Recording) -> StudyError:
    pattern = recording.settings.files.trial_start
    return StudyError(f"No message in {recording.path} matches [files] trial_start, {pattern!r}. Correct or remove it.")


def in_order(
    recording: Recording, pieces: Iterable[Piece], plan: Plan | None = None, keyed: bool = False, from_0: bool = False
) -> Iterator[Item]:
    """Trials come from the plan if there is one, else from the keys. If `keyed`, rows with none lie between trials.

    `from_0` says that fixations' onsets are known to count from their trial's start.
    """
    participant, session, zero_within_s = None, None, {}
    apart: list[str] = []
    if recording.kind == "fixations" and not (plan or from_0):
        zero_within_s = _zero_within_s(pieces := list(pieces))
    numbers: dict[object, Iterator[int]] = defaultdict(lambda: count(1))
    for run, group in _runs(pieces, recording.restart_s):
        gaze: Iterator[Piece] = (piece for piece in group if not isinstance(piece.data, Message))
        if (first := next(gaze, None)) is None:
            continue
        gaze, name = chain([first], gaze), run.participant or recording.participant
        if plan:
            items = merged((p.data for p in gaze if not isinstance(p.data, Message)), plan.get(run.number, []), apart)
        elif isinstance(first.data, Samples):
            items = _keyed_samples(gaze, keyed)
        else:
            items = _keyed_fixations(gaze, keyed, zero_within_s.get(run.participant, np.inf))
        for item in items:
            if (name, first.key.session) != (participant, session):
                time_s = _first_s(item) if isinstance(item, Samples | Fixations | Measures) else item.time_s
                yield SetParticipant(time_s, name, first.key.session, new_session=name == participant)
                participant, session = name, first.key.session
            if isinstance(item, StartTrial):
                number = next(numbers[name, session])
                item = replace(item, trial=item.trial or str(number))
            yield item
    if plan and len(apart) == len(plan):
        raise StudyError(f"{recording.path}: {apart[0]} Stamp the messages with the gaze's clock.")
    if participant is None:
        yield from (SetParticipant(0.0, recording.participant), StartTrial(0.0, "1"), EndTrial(0.0), Finish(0.0))


def with_cut_marked(items: Iterable[Item], is_cut: Callable[[], bool]) -> Iterator[Item]:
    """Interrupt the trial that ends with the gaze, if by then the file has turned out to be cut short."""
    held: list[Item] = []
    for item in items:
        if isinstance(item, Samples | Fixations | StartTrial):
            yield from held
            held = []
        if held or isinstance(item, EndTrial):
            held.append(item)
        else:
            yield item
    if held and isinstance(held[0], EndTrial) and is_cut():
        yield MarkTrial(held[0].time_s, "interrupted")
    yield from held


def trial_start(time_s: float, trial: str | None, stimulus: str | None, given: Mapping[str, Value]) -> list[Command]:
    """A table from `analyze` or `export` also says which of its trials don't count."""
    variables = dict(given)
    status = variables.pop("status") if variables.get("status") in _STATUSES else "complete"
    start = StartTrial(time_s, trial, stimulus, variables=variables)
    return [start] if status == "complete" else [start, MarkTrial(time_s, status)]  # type: ignore[arg-type]


def _start(time_s: float, piece: Piece) -> list[Command]:
    return trial_start(time_s, piece.key.trial, piece.key.stimulus, piece.variables)


def _runs(pieces: Iterable[Piece], restart_s: float) -> Iterator[tuple[_Run, Iterator[Piece]]]:
    for run, group in groupby(_numbered(pieces, restart_s), lambda pair: pair[0]):
        yield run, (piece for _, piece in group)


def _numbered(pieces: Iterable[Piece], restart_s: float) -> Iterator[tuple[_Run, Piece]]:
    number, last, last_s = 0, None, -np.inf
    early: list[Piece] = []  # messages from before the last gaze: written late, or the first of a new clock
    for piece in pieces:
        key, data, _ = piece
        if last and (key.participant, key.section, key.session) != (last.participant, last.section, last.session):
            yield from ((_Run(number, last.participant), message) for message in early)
            number, last, last_s, early = number + 1, None, -np.inf, []
        last = last or key
        if isinstance(data, Message) and (early or data.time_s < last_s - restart_s):
            early.append(piece)
        elif isinstance(data, Message) or (times := _times(data)) is None:
            yield _Run(number, key.participant), piece
        else:
            number += bool(times[0] < last_s - (restart_s if key == last else 0))
            yield from ((_Run(number, key.participant), message) for message in early)
            back = np.flatnonzero(times[1:] < times[:-1] - restart_s) + 1
            for start, end in pairwise([0, *back, len(times)]):
                number += bool(start)
                yield (
                    _Run(number, key.participant),
                    piece._replace(data=rows_of(data, start, end)) if len(back) else piece,
                )
            last, last_s, early = key, times[-1], []
    yield from ((_Run(number, message.key.participant), message) for message in early)


def _keyed_samples(pieces: Iterable[Piece], keyed: bool) -> Iterator[Item]:
    in_trial, end_s, late = False, 0.0, dict[str, Value]()
    for key, group in groupby(pieces, lambda piece: piece.key):
        opening = next(group)
        if in_trial:
            yield EndTrial(min(end_s, _first_s(opening.data)), late)
        late = {}
        gaze = (piece.data for piece in _noting(late, opening, group) if isinstance(piece.data, Samples))
        first = next(gaze)
        if in_trial := bool(key.trial or key.stimulus or not keyed):
            yield from _start(_first_s(first), opening)
        end = _End()
        yield from map(end.after, chain([first], gaze))
        end_s = end.time_s
    if in_trial:
        yield EndTrial(end_s, late)
    yield Finish(end_s)


def _noting(late: dict[str, Value], opening: Piece, rest: Iterable[Piece]) -> Iterator[Piece]:
    """A trial's pieces. `late` gets the variables that only a later one has, such as an answer on the last row."""
    yield opening
    for piece in rest:
        late |= {name: v for name, v in piece.variables.items() if name not in opening.variables and name not in late}
        yield piece


def _zero_within_s(pieces: list[Piece]) -> dict[str | None, float]:
    """For each participant, how late a trial's first onset may be, and still count from the trial's start.

    That is never so on a clock that runs on through most of their trials. With one trial, only a low onset tells.
    """
    restarts: dict[str | None, list[bool]] = defaultdict(list)
    last, last_s = None, 0.0
    for key, data, _ in pieces:
        if isinstance(data, Fixations) and data.onset_s is not None:
            own = restarts[key.participant]
            if last and key != last and (key.participant, key.session) == (last.participant, last.session):
                own.append(bool(data.onset_s[0] <= last_s))
            last, last_s = key, data.onset_s[-1]
    return {person: 60.0 * (2 * sum(own) >= len(own)) if own else 10.0 for person, own in restarts.items()}


def _keyed_fixations(pieces: Iterable[Piece], keyed: bool, zero_within_s: float) -> Iterator[Item]:
    for key, group in groupby(pieces, lambda piece: piece.key):
        opening, late = next(group), dict[str, Value]()
        gaze = (piece.data for piece in _noting(late, opening, group) if isinstance(piece.data, Fixations))
        first, end = next(gaze), _End()
        start_s = _first_s(first)
        if in_trial := bool(key.trial or key.stimulus or not keyed):
            yield from _start(0.0 if 0 <= start_s < zero_within_s else start_s, opening)
        yield from map(end.after, chain([first], gaze))
        if in_trial:
            yield EndTrial(end.time_s, late)
        yield Finish(end.time_s)


def merged(
    blocks: Iterable[Samples | Fixations], commands: list[Command], apart: list[str] | None = None
) -> Iterator[Item]:
    """Gaze on one clock, with each command ahead of the gaze from its time on, and then the ending.

    If the trials turn out to be on another clock, a sentence that says so is added to `apart`.
    """
    waiting, end = deque(sorted(commands, key=lambda command: command.time_s)), _End()
    marks = [command for command in waiting if isinstance(command, StartTrial | EndTrial)]
    first_s, last_s = np.inf, waiting[-1].time_s if waiting else -np.inf
    for gaze in blocks:
        times = _times(end.after(gaze))
        assert times is not None
        reached, start, first_s = np.maximum.accumulate(times), 0, min(first_s, times[0])
        while waiting and waiting[0].time_s <= reached[-1]:
            cut = int(np.searchsorted(reached, waiting[0].time_s))
            if cut > start:
                yield rows_of(gaze, start, cut)
            yield waiting.popleft()
            start = cut
        yield rows_of(gaze, start, len(times))
    if apart is not None and marks and are_apart(marks, first_s, end.time_s):
        apart.append(
            f"Its trials are marked from {marks[0].time_s:,.1f} to {marks[-1].time_s:,.1f} s, and its gaze runs from "
            f"{first_s:,.1f} to {end.time_s:,.1f} s, so the two are on different clocks."
        )
    yield from waiting
    end_s = max(end.time_s, last_s)
    if marks and isinstance(marks[-1], StartTrial):
        yield EndTrial(end_s)
    yield Finish(end_s)


def are_apart(marks: Sequence[Command], first_s: float, last_s: float) -> bool:
    """Whether these starts and ends of trials, in order, miss all of the gaze."""
    wait_s = _LONGEST_WAIT_S if len(marks) == 1 else 0.0  # a lone start may come well before the tracker does
    return marks[0].time_s > last_s or marks[-1].time_s < first_s - wait_s


class _End:
    """When the gaze so far ends: one interval after the last sample, or with the last fixation."""

    def __init__(self) -> None:
        self.time_s = 0.0
        self._recent_s: Floats = np.empty(0)

    def after(self, gaze: Samples | Fixations) -> Samples | Fixations:
        if isinstance(gaze, Samples):
            self._recent_s = recent = np.concatenate([self._recent_s, gaze.time_s[-9:]])[-9:]
            steps = np.diff(recent)
            self.time_s = float(recent.max() + (np.median(steps[steps > 0]) if (steps > 0).any() else 1e-3))
        elif gaze.onset_s is not None and gaze.duration_s is not None:
            self.time_s = float((gaze.onset_s + gaze.duration_s).max())
        return gaze


def _times(gaze: Samples | Fixations) -> Floats | None:
    return gaze.time_s if isinstance(gaze, Samples) else gaze.onset_s


def _first_s(data: Samples | Fixations | Measures | Message) -> float:
    times = None if isinstance(data, Measures | Message) else _times(data)
    return 0.0 if times is None else float(times[0])


def rows_of(gaze: Samples | Fixations, start: int, end: int) -> Samples | Fixations:
    columns = ((field.name, getattr(gaze, field.name)) for field in fields(gaze))
    return type(gaze)(**{name: column[start:end] for name, column in columns if column is not None})
