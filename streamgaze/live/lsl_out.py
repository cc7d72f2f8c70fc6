"""Events and scores as LSL streams, for programs that speak nothing else. They carry no participant's identity."""

import socket
from math import nan

import msgspec

from streamgaze._util.lsl import pylsl
from streamgaze.events import (
    Event,
    Noted,
    ParticipantSet,
    Score,
    SkillEstimate,
    Status,
    TrialEvent,
    Trigger,
    TriggerWithheld,
)
from streamgaze.study import Study

# These hold names, free text or file names, or must not reach a task.
_PRIVATE = (ParticipantSet, Noted, Status, TriggerWithheld)
_NO_SCORES = ("patterns", "reference")
_OF_SKILL = ["value", "low", "high"]


class LslOut:
    """`NAME-events` has JSON, `NAME-triggers` a trigger's bare name, and `NAME-scores` a row of numbers."""

    def __init__(self, study: Study, name: str) -> None:
        self._events = _outlet(f"{name}-events", "Markers", ["event"], "string")
        self._triggers = _outlet(f"{name}-triggers", "Markers", ["trigger"], "string")
        self._labels = {key: model.labels for key, model in study.models.items() if model.kind not in _NO_SCORES}
        self._labels |= {key: _OF_SKILL for key, model in study.models.items() if model.kind == "skill"}
        channels = [f"{key}:{label}" for key, labels in self._labels.items() for label in (*labels, "decided")]
        self._row = dict.fromkeys(channels, nan)
        self._scores = _outlet(f"{name}-scores", "Scores", channels, "double64") if channels else None

    def send(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, _PRIVATE):
                continue
            if isinstance(event, Trigger):
                self._triggers.push_sample([event.name])
            elif isinstance(event, Score) and self._scores:
                self._row |= {f"{event.model}:{label}": value for label, value in event.probabilities.items()}
                self._row[f"{event.model}:decided"] = (
                    self._labels[event.model].index(event.label) + 1 if event.label else 0
                )
                self._scores.push_sample(list(self._row.values()))
            elif isinstance(event, SkillEstimate) and self._scores:
                self._row |= {f"{event.model}:{name}": getattr(event, name) for name in _OF_SKILL}
                self._row[f"{event.model}:decided"] = int(not event.undecided)
                self._scores.push_sample(list(self._row.values()))
            public = msgspec.structs.replace(event, participant=None) if hasattr(event, "participant") else event
            if isinstance(public, TrialEvent):  # a session's name or a variable may say who it is
                public = msgspec.structs.replace(public, session="", variables={})
            self._events.push_sample([msgspec.json.encode(public).decode()])


def _outlet(name: str, kind: str, labels: list[str], channel_format: str) -> pylsl.StreamOutlet:
    info = pylsl.StreamInfo(
        name, kind, len(labels), pylsl.IRREGULAR_RATE, channel_format, f"{socket.gethostname()}/{name}"
    )
    info.set_channel_labels(labels)
    return pylsl.StreamOutlet(info)
