"""The link to one station: no event missed in silence, and no command lost or done twice."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import ceil, inf
from time import perf_counter
from typing import Any

import msgspec
import zmq

from streamgaze import protocol
from streamgaze.client.samples import UnreadSamples
from streamgaze.client.sockets import Spare, connect
from streamgaze.errors import ServiceError
from streamgaze.events import Event, Missed, Status
from streamgaze.protocol import Ask, Do, Events, Gaze, Greeting, Health, Hello, Reply, SampleBlock, Welcome

SILENT_AFTER_S = 4 * protocol.HEALTH_EVERY_S
_OLDEST_STAMP_S = 0.9 * protocol.MAX_COMMAND_AGE_S
_FRESH_S = 0.001
_MAX_PENDING = 100_000
_EVENTS, _READABLE = int(zmq.EVENTS), int(zmq.POLLIN)


def _plain(value: Any) -> Any:
    """Tasks compute with numpy, whose numbers and arrays JSON doesn't know."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{value!r} is not a number or a text")


class Connection:
    """Works only inside its own calls, with no thread. Times named `local_s` are on `time.perf_counter`."""

    def __init__(
        self,
        address: str,
        key: str | None,
        hello: Hello,
        on_events: Callable[[list[Event], float], None],
        on_reply: Callable[[Do, Reply], None],
        on_restart: Callable[[], list[dict[str, Any]]],
        on_health: Callable[[Health], None] = lambda _: None,
    ) -> None:
        self.address = address
        self.welcome: Welcome | None = None
        self.health: Health | None = None
        self.gaze: Gaze | None = None
        self.unread = UnreadSamples(partial(self._emit, Status, "warning"))
        self.connected = False
        self.pending: dict[int, tuple[Do | Ask, float, float]] = {}  # with when it was sent, and its stamp
        self._hello, self._on_health = (
            msgspec.structs.replace(hello, client=hello.client or os.urandom(8).hex()),
            on_health,
        )
        self._on_events, self._on_reply, self._on_restart = on_events, on_reply, on_restart
        self._decode = msgspec.json.Decoder(protocol.Message).decode
        self._welcomed = False
        self._next_event = self._last_id = self._timeout_ms = 0
        self._awaited: dict[int, Reply | None] = {}
        self._offset_s = 0.0  # the service's clock less ours; on one machine they are the same clock
        self._heard_local_s = self._probed_local_s = -inf
        self._hello_local_s = inf  # when the Hello that is on its way was sent
        self._socket: zmq.Socket[bytes] = connect(zmq.Context.instance(), address, key)
        self._socket.rcvtimeo = 0
        self._spare = Spare(address, key)

    def local_s(self, clock_s: float) -> float:
        return clock_s - self._offset_s

    def receive(self, timeout_s: float = 0.0) -> None:
        """Take in all that has come, having waited up to `timeout_s` for the first of it."""
        socket = self._socket
        if socket.closed:
            raise ServiceError("This client is closed. Use it inside its `with` block.")
        if timeout_s > 0:
            timeout_ms = ceil(1000 * min(timeout_s, protocol.HEALTH_EVERY_S))
            if timeout_ms != self._timeout_ms:
                socket.rcvtimeo = self._timeout_ms = timeout_ms
            try:
                frame = socket.recv()
            except zmq.Again:
                pass
            else:
                if self._take(frame) < _FRESH_S:  # little can be queued behind it, and looking would delay it
                    return
        while socket.get(_EVENTS) & _READABLE:  # type: ignore[operator]
            self._take(socket.recv())
        if (now_s := perf_counter()) - self._heard_local_s > SILENT_AFTER_S:
            self._silent(now_s)

    def wait_until(self, done: Callable[[], object], timeout_s: float) -> bool:
        until_s = perf_counter() + timeout_s
        self.receive()
        while not done():
            if (left_s := until_s - perf_counter()) <= 0:
                return False
            self.receive(left_s)
        return True

    def send(self, body: dict[str, Any] | str, at_local_s: float | None = None, **details: Any) -> int:
        """Send a command or a question now, or as soon as the service is back. Returns its id."""
        if len(self.pending) >= _MAX_PENDING:
            raise self.no_answer()
        self._last_id += 1
        request = Do(self._last_id, body) if isinstance(body, dict) else Ask(self._last_id, body, **details)  # type: ignore[arg-type]
        try:
            size = len(msgspec.json.encode(request, enc_hook=_plain))
        except (TypeError, UnicodeError) as error:
            raise ServiceError(f"The command can't be sent: {error}.") from error
        if size > protocol.MAX_REQUEST_BYTES - 100:
            raise ServiceError(f"A command may take {protocol.MAX_REQUEST_BYTES:,} bytes, not {size:,}. Split it.")
        self.pending[request.id] = request, inf, perf_counter() if at_local_s is None else at_local_s
        self._flush()
        return request.id

    def reply_to(self, request_id: int, timeout_s: float) -> Reply:
        if (reply := self.answer_to(request_id, timeout_s)) is None:
            raise self.no_answer()
        return reply

    def answer_to(self, request_id: int, timeout_s: float) -> Reply | None:
        """The reply, if it comes in time. A refusal raises."""
        self._awaited[request_id] = None
        try:
            self.wait_until(lambda: self._awaited[request_id], timeout_s)
        finally:
            reply = self._awaited.pop(request_id)
        if reply and reply.error:
            raise ServiceError(reply.error)
        return reply

    def no_answer(self) -> ServiceError:
        return ServiceError(
            f"No streamgaze service answers at {self.address}. Start one with `streamgaze run --study STUDY`. "
            "If one is running, check the address, and pass its key only if it printed one."
        )

    def close(self) -> None:
        self._put(protocol.Bye())
        self._spare.close()
        self._socket.close(linger=100 if self.connected else 0)

    def _silent(self, now_s: float) -> None:
        """ZeroMQ reconnects unseen, so keep probing: a service that doesn't know this connection answers."""
        if self.connected:
            self.connected = False
            self._emit(Status, "error", f"The service at {self.address} is silent. Commands wait for its return.")
        if self.welcome and now_s - self._probed_local_s > SILENT_AFTER_S:
            self._probed_local_s, self._hello_local_s = now_s, inf
            if answered := self._spare.instead_of(self._socket):
                self._socket.close()
                self._socket, answered.rcvtimeo = answered, self._timeout_ms
            else:
                with suppress(zmq.Again):
                    self._socket.send(b"", zmq.NOBLOCK)

    def _put(self, request: protocol.Request) -> bool:
        try:
            self._socket.send(msgspec.json.encode(request, enc_hook=_plain), zmq.NOBLOCK)
        except zmq.Again:
            return False
        return True

    def _flush(self) -> None:
        """Send, in order, what this connection hasn't carried yet."""
        unsent = []
        for entry in reversed(self.pending.values()):
            if entry[1] < inf or not self._welcomed:
                break
            unsent.append(entry)
        for request, _, at_local_s in reversed(unsent):
            if isinstance(request, Do):
                request.clock_s = at_local_s + self._offset_s
            sent_local_s = perf_counter()
            if not self._put(request):
                return
            self.pending[request.id] = request, sent_local_s, at_local_s

    def _take(self, frame: bytes) -> float:
        """Act on a message, and return its age in seconds."""
        try:
            message = self._decode(frame)
        except msgspec.DecodeError:
            return inf  # if it held events, the gap in their numbers will say so
        now_s = self._heard_local_s = perf_counter()
        if message.clock_s - now_s > self._offset_s:
            self._offset_s = message.clock_s - now_s
        if type(message) is SampleBlock:  # `isinstance` is slow to say no of a Struct
            self.unread.add(message)
        elif type(message) is Events:
            if message.first != self._next_event:
                self._missed(message.first)
            self._next_event = message.first + len(message.events)
            self._on_events(message.events, message.clock_s - self._offset_s)
        elif type(message) is Gaze:
            self.gaze = message
        elif isinstance(message, Health):
            self.health = message
            self._on_health(message)
            self._spare.close()
            self._flush()
            if not self.connected and message.state != "stopped":
                self._emit(Status, "recovered", "The service answers again.")
            self.connected = message.state != "stopped"
        elif isinstance(message, Reply):
            self._replied(message)
        elif isinstance(message, Greeting):
            self._greeted(now_s)
        elif isinstance(message, Welcome):
            self._welcome(message)
        return now_s + self._offset_s - message.clock_s

    def _greeted(self, now_s: float) -> None:
        if self._hello_local_s == inf:  # each probe that was queued brings a greeting, and one Hello is enough
            self._welcomed, self._hello_local_s = False, now_s
            known = {"run": self.welcome.run, "since": self._next_event} if self.welcome else {}
            self._put(msgspec.structs.replace(self._hello, **known))

    def _welcome(self, welcome: Welcome) -> None:
        earlier, self.welcome, self.health = self.welcome, welcome, welcome.health
        if self._hello_local_s < inf:
            self._offset_s, self._hello_local_s = min(self._offset_s, welcome.clock_s - self._hello_local_s), inf
        waiting, now_s = list(self.pending.values()), perf_counter()
        if earlier and earlier.run != welcome.run:
            self._emit(Missed, None, "The service restarted. Gaze from while it was down was not seen.")
            self.unread.restart()
            # Negative ids come before every pending one, and still rise, which is how the service spots repeats.
            restored, waiting = self._on_restart(), [entry for entry in waiting if entry[0].id > 0]
            first_s = min((at_s for _, _, at_s in waiting), default=now_s)
            waiting[:0] = [(Do(number, body), inf, first_s) for number, body in enumerate(restored, -len(restored))]
        elif earlier and welcome.first != self._next_event:
            self._missed(welcome.first)
        elif not earlier:
            self._on_health(welcome.health)
        self.pending = {request.id: (request, inf, max(at_s, now_s - _OLDEST_STAMP_S)) for request, _, at_s in waiting}
        self._next_event, self._welcomed, self.connected = welcome.first, True, True
        self._flush()

    def _replied(self, reply: Reply) -> None:
        if reply.id is None:
            if self.welcome is None:
                raise ServiceError(reply.error)
            self._emit(Status, "error", reply.error or "")
        elif self._welcomed and reply.id in self.pending:
            request, sent_local_s, _ = self.pending.pop(reply.id)
            self._offset_s = min(self._offset_s, reply.clock_s - sent_local_s)
            if isinstance(request, Do):
                self._on_reply(request, reply)
            if reply.id in self._awaited:
                self._awaited[reply.id] = reply
            elif reply.error:
                self._emit(Status, "error", reply.error)

    def _missed(self, first: int) -> None:
        count = first - self._next_event
        self._emit(Missed, count, f"{count} events were missed. Poll more often; the recording has them all.")

    def _emit(self, kind: Any, *fields: object) -> None:
        time_s = self.health.time_s if self.health else 0.0
        self._on_events([kind(time_s, time_s, *fields)], perf_counter())
