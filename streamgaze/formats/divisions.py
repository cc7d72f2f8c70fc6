"""Telling the user when a file that looks divided into trials is read as one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from streamgaze._util.words import counted
from streamgaze.commands import SetParticipant, StartTrial
from streamgaze.data import Samples
from streamgaze.formats.messages import RECORDING_END, RECORDING_START, Message

if TYPE_CHECKING:
    from streamgaze.formats.recording import Item, Recording

_PAUSE_S = 1.0
_SHORTEST_TRIAL_S = 0.5
# What trackers and their software log by themselves.
_ROUTINE = re.compile(
    rf"(?i)^(!|0$|var |{RECORDING_START}|{RECORDING_END}|recording ?(start|end)|validate|drift|error)"
    r"|calibrat|mouse|key(board|press)|sync ?port"
)
_OF_A_TRIAL = re.compile(r"(?i)trial|onset|start|stim|show")


def recurring_message(messages: Iterable[Message]) -> str | None:
    """The sign of trials in messages that none of the known conventions fits, with the way out."""
    alike: dict[str, list[Message]] = defaultdict(list)
    for message in messages:
        if (words := message.text.split()) and not _ROUTINE.search(message.text):
            word = _OF_A_TRIAL.search(message.text)
            alike[word[0].lower() if word else re.sub(r"\d+", "0", words[0])].append(message)
    for kind in sorted(alike, key=lambda kind: not _OF_A_TRIAL.match(kind)):
        if (group := alike[kind])[-1].time_s - group[0].time_s >= _SHORTEST_TRIAL_S:
            return (
                f"it has {len(group):,} messages like {group[0].text[:60]!r}. If messages start the trials, give "
                "their pattern as [files] trial_start"
            )
    return None


def with_one_trial_noted(recording: "Recording", items: Iterable["Item"]) -> Iterator["Item"]:
    """Pass the items on. If they turn out to be one trial a person, note any sign that there are more."""
    n_trials = n_turns = n_pauses = 0
    last_s = np.inf
    for item in items:
        if isinstance(item, Samples):
            if n_trials <= n_turns and len(item):
                n_pauses += int((item.time_s > np.r_[last_s, item.time_s[:-1]] + _PAUSE_S).sum())
                last_s = item.time_s[-1]
        elif isinstance(item, StartTrial):
            n_trials, last_s = n_trials + 1, np.inf
        elif isinstance(item, SetParticipant):
            n_turns, last_s = n_turns + 1, np.inf
        yield item
    if not 0 < n_trials <= n_turns or recording.names_trials:
        return
    paused = (
        f"its samples pause {counted(n_pauses, 'time')} for over {_PAUSE_S:g} s. If the pauses part "
        "trials, add a column trial, or give the pattern of their first messages as [files] trial_start"
    )
    if sign := recording.sign_of_trials() or (n_pauses and paused):
        recording.notes.add(f"It is read as one trial{' a participant' * (n_turns > 1)}, but {sign}.")
