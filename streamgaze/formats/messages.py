"""Trials as an experiment's messages mark them."""

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import PureWindowsPath
from typing import NamedTuple

from streamgaze.commands import Command, EndTrial, SetVariables, StartTrial
from streamgaze.formats.marked_trials import with_unfinished_marked, with_variables
from streamgaze.record.variables import trailing_variables, variable_in
from streamgaze.settings.reading import FileSettings

# The conventions of EyeLink Data Viewer, of OpenSesame and our own markers, and of ioHub's examples.
TRIAL_STARTS = (r"^TRIALID\b\s*(.*)", r"(?i)^start_trial\b\s*(\S*)\s*(?P<stimulus>.*)", r"(?i)^trial_?start\b\s*(\d*)")
TRIAL_END = r"(?i)^(trial_result|stop_trial|end_trial|trial_?end)\b"
IMAGE = re.compile(r"^!V IMGLOAD \w+ (.+?\.\w{3,4})(?:\s|$)")
# As PyGaze logs them; the other readers use the same words for their stretches of recording.
RECORDING_START, RECORDING_END = "start_recording", "stop_recording"
_WITH_PAIRS = re.compile(r"(?i)(start_trial|end_trial|set_variables)\s")


class Message(NamedTuple):
    time_s: float
    text: str


def trials_in(
    messages: list[Message], files: FileSettings, own_start: str | None = None, own_end: str | None = None
) -> list[Command]:
    """StartTrial and EndTrial by the study's patterns, else the usual ones, the format's own, or each recording."""
    if files.trial_start:
        return _marked(messages, files.trial_start, files.trial_end, files.stimulus)
    for start in filter(None, (*TRIAL_STARTS, own_start, f"^{RECORDING_START}$")):
        if any(re.search(start, message.text) for message in messages):
            end = f"^{RECORDING_END}$" if RECORDING_START in start else (start == own_start and own_end) or TRIAL_END
            return _marked(_within_recordings(messages, start), start, files.trial_end or end, files.stimulus)
    return []


def _marked(messages: Iterable[Message], start: str, end: str | None, stimulus: str | None) -> list[Command]:
    commands: list[Command] = []
    trials: list[StartTrial] = []
    between: list[list[str]] = [[]]  # stimuli named before the first trial, and after each
    running = False
    for time_s, text in messages:
        variables = variable_in(text)
        if _WITH_PAIRS.match(text):
            words, variables = trailing_variables(text)
            text = words if start in TRIAL_STARTS else text  # a study's own pattern may read the pairs
        if found := re.search(start, text):
            own = (found.groupdict().get("stimulus") or "").strip()
            trials.append(StartTrial(time_s, _captured(found, "trial"), own or None))
            commands.append(trials[-1])
            between.append([])
            running = True
        elif end and running and (found := re.search(end, text)) and _ends(found, trials[-1]):
            running = False
            commands.append(EndTrial(time_s))
            trials[-1].stimulus = trials[-1].stimulus or next(iter(between[-1]), None)
            between[-1] = []
        if variables:
            commands.append(SetVariables(time_s, variables))
        if name := _stimulus_in(text, stimulus):
            between[-1].append(name)
    # Some experiments name a stimulus as they prepare it, and others after the trial, as EyeLink's variables do.
    ahead = between[0] and not between[-1]
    for trial, (before, after) in zip(trials, pairwise(between), strict=True):
        trial.stimulus = trial.stimulus or next(iter(before[::-1] if ahead else after), None)
    return with_unfinished_marked(with_variables(commands)) if trials else []


def _ends(found: re.Match[str], trial: StartTrial) -> bool:
    """Whether the message ends this trial. One stimulus's end may be logged after the next one's start."""
    return (found.groupdict().get("stimulus") or "").strip() in ("", trial.stimulus)


def _stimulus_in(text: str, pattern: str | None) -> str | None:
    if pattern:
        return (_captured(found, "stimulus") or found[0]) if (found := re.search(pattern, text)) else None
    return PureWindowsPath(found[1]).name if (found := IMAGE.match(text)) else None


def _captured(found: re.Match[str], name: str) -> str | None:
    """The group of that name, else the first unnamed group that took part."""
    unnamed = (found[n] for n in range(1, found.re.groups + 1) if n not in found.re.groupindex.values())
    return (found.groupdict().get(name) or next(filter(None, unnamed), "")).strip() or None


def _within_recordings(messages: list[Message], start: str) -> list[Message]:
    """Move what is said while the tracker rests to the edge of its recording, so that a trial isn't mostly rest."""
    if not any(message.text == RECORDING_START for message in messages):
        return messages
    moved: list[Message] = []
    resting: list[str] | None = []
    stopped_s = None
    for time_s, text in messages:
        if text == RECORDING_START:
            if stopped_s is not None and any(re.search(start, said) for said in resting or ()):
                moved.append(Message(stopped_s, "end_trial"))  # in case the last trial was given no end
            moved += [Message(time_s, said) for said in [*(resting or ()), text]]
            resting = None
        elif resting is None:
            moved.append(Message(time_s, text))
            if text == RECORDING_END:
                resting, stopped_s = [], time_s
        elif stopped_s is not None and not resting and not re.search(start, text):
            moved.append(Message(stopped_s, text))
        else:
            resting.append(text)
    return [*moved, Message(stopped_s, "end_trial")] if stopped_s is not None and resting is not None else moved
