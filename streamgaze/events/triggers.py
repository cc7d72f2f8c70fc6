"""A rule's firing, and what became of it."""

from typing import Literal

from streamgaze.events.base import Event


class Trigger(Event):
    """A rule of the study fired. `values` holds what its conditions saw."""

    name: str
    trial: str | None
    values: dict[str, float | str | None]


class TriggerWithheld(Event):
    """A rule fired, and its `chance` or its `arm` kept that from the task. Only the experimenter's clients get this."""

    name: str
    trial: str | None
    values: dict[str, float | str | None]
    reason: Literal["chance", "arm"]


class TriggerShown(Event):
    """The task has confirmed that it acted on the trigger that fired at `fired_s`."""

    name: str
    trial: str | None
    fired_s: float


class TriggerExpired(Event):
    """Stands in for a `Trigger` that the client read too late to act on."""

    name: str
    trial: str | None
