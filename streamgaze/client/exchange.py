"""Commands and questions to the service, and where its replies and events go."""

from math import inf
from typing import Any, TypeVar

import msgspec

from streamgaze.client.connection import Connection
from streamgaze.client.inbox import Inbox
from streamgaze.client.memory import Memory
from streamgaze.errors import ServiceError
from streamgaze.events import Event
from streamgaze.protocol import Do, Hello, Reply

E = TypeVar("E", bound=Event)

_BOUNDARIES = ("StartTrial", "EndTrial")


class Exchange:
    """Connects, and then keeps the `inbox` and the `memory` in step with what goes over the `link`."""

    def __init__(self, address: str, key: str | None, hello: Hello, inbox: Inbox, timeout_s: float) -> None:
        self.inbox, self.memory, self._timeout_s = inbox, Memory(hello.client), timeout_s
        listeners = self._received, self._acknowledged, self._restore, self.memory.follow_health
        self.link = link = Connection(address, key, hello, *listeners)
        try:
            if not link.wait_until(lambda: link.welcome, timeout_s):
                raise link.no_answer()
        except BaseException:
            link.close()
            raise

    def ask(self, what: str, kind: Any, **details: str | None) -> Any:
        """Put a question to the service, and wait for its answer, which is of the type `kind`."""
        request = self.link.send(what, None, **details)
        return msgspec.json.decode(self.link.reply_to(request, self._timeout_s).value, type=kind)

    def do(self, kind: str, at_s: float | None, **fields: object) -> int:
        """Send the command named `kind` without waiting, and return the request's number."""
        self.link.receive()
        request = self.link.send({"type": kind, **fields}, at_s)
        if kind in _BOUNDARIES:
            self.inbox.expect_boundary(starts=kind == "StartTrial")
        return request

    def outcome(self, request: int, kind: type[E]) -> E:
        """The event that a command causes. It bears the command's stamp, and the reply names a trial's starter."""
        outcomes = self.inbox.outcomes
        outcomes.clear()
        reply = self.link.reply_to(request, self._timeout_s)
        stamp_s, starter = reply.time_s or -inf, msgspec.json.decode(reply.value)

        def found() -> list[E]:
            later = [event for event in outcomes if isinstance(event, kind) and event.time_s >= stamp_s]
            return [event for event in later if getattr(event, "started_by", None) == starter]

        if not self.link.wait_until(found, self._timeout_s):
            raise ServiceError(f"No {kind.__name__} came within {self._timeout_s:g} s. It may still come as an event.")
        return found()[-1]

    def _received(self, events: list[Event], sent_local_s: float) -> None:
        self.inbox.add(events, sent_local_s)
        self.memory.follow(events)

    def _acknowledged(self, request: Do, reply: Reply) -> None:
        if request.id > 0:
            if request.command["type"] in _BOUNDARIES:
                self.inbox.boundary_at(reply.time_s)
            self.memory.acknowledged(request.command, reply)

    def _restore(self) -> list[dict[str, Any]]:
        self.inbox.restart_clock()
        self.inbox.forget_gaze_scores()
        return self.memory.commands()
