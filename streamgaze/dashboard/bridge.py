"""A WebSocket as one more client of a service: its messages pass through unread."""

import asyncio
import struct
from typing import NamedTuple

import msgspec
import zmq
from aiohttp import WSMsgType, web

from streamgaze import protocol
from streamgaze.client.sockets import Spare, connect

_PROBE_EVERY_S = 1.0
_BEAT_S = 0.025
_MAX_UNSENT_BYTES = 1 << 16
_EVENTS, _NOW = int(zmq.EVENTS), int(zmq.NOBLOCK)
_WHOLE_TEXT = 0x80 | WSMsgType.TEXT


class Service(NamedTuple):
    address: str
    key: str | None

    @classmethod
    def parse(cls, text: str) -> "Service":
        """Read `ADDRESS` or `KEY@ADDRESS`, and refuse now what no page could connect to."""
        key, at, address = text.partition("@")
        service = cls(address, key) if at and "://" not in key else cls(text, None)
        connect(zmq.Context.instance(), *service).close()
        return service


async def bridge(page: web.WebSocketResponse, request: web.Request, service: Service) -> None:
    """A page that stops reading stops only its own socket, and the service treats it as any slow client."""
    if request.transport is None:
        return
    link = _Link(page, request.transport, service, "unhurried" in request.query)
    probing = asyncio.create_task(link.probe())
    try:
        async for message in page:
            if message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                frame = message.data.encode() if message.type is WSMsgType.TEXT else message.data
                while not link.offer(frame[: protocol.MAX_REQUEST_BYTES + 1]):  # enough for the service to refuse it
                    await asyncio.sleep(_BEAT_S)
    finally:
        probing.cancel()
        link.close()


class _Link:
    """One page's socket to the service.

    A message goes to the page from within the callback that finds it. A task that awaited it, and then aiohttp's
    `send_str`, would take further turns of the event loop, which cost more than the transport itself.

    An `unhurried` page is served on a beat of its own. Else its browser would wake with each event, just as the task
    does, and the two would compete for a core.
    """

    def __init__(
        self, page: web.WebSocketResponse, transport: asyncio.Transport, service: Service, unhurried: bool
    ) -> None:
        self._page, self._transport, self._unhurried = page, transport, unhurried
        self._loop = asyncio.get_running_loop()
        self._spare = Spare(*service)
        self._heard = False
        self._beat: asyncio.TimerHandle | None = None
        self._listen_to(connect(zmq.Context.instance(), *service))

    def offer(self, frame: bytes) -> bool:
        """Send it to the service, unless the queue is full."""
        try:
            self._socket.send(frame, _NOW)
        except zmq.Again:
            return False
        finally:
            self._pass_on()  # ZeroMQ signals a message only once, and a send may have used up the signal
        return True

    async def probe(self) -> None:
        """ZeroMQ reconnects unseen. A restarted service answers an empty message with its `Greeting`."""
        while True:
            self._heard = False
            await asyncio.sleep(_PROBE_EVERY_S)
            if self._heard:
                self._spare.close()
            elif answered := self._spare.instead_of(self._socket):
                self._hang_up()
                self._listen_to(answered)
            else:
                self.offer(b"")

    def close(self) -> None:
        self.offer(msgspec.json.encode(protocol.Bye()))
        if self._beat:
            self._beat.cancel()
        self._spare.close()
        self._hang_up()

    def _listen_to(self, socket: "zmq.Socket[bytes]") -> None:
        self._socket, socket.sndhwm = socket, 20
        if not self._unhurried:
            self._loop.add_reader(socket.fileno(), self._pass_on)
        self._pass_on()

    def _hang_up(self) -> None:
        self._loop.remove_reader(self._socket.fileno())
        self._socket.close(linger=100)

    def _pass_on(self) -> None:
        socket, transport, page = self._socket, self._transport, self._page
        try:
            while transport.get_write_buffer_size() < _MAX_UNSENT_BYTES and not (page.closed or transport.is_closing()):
                transport.write(_text_frame(socket.recv(_NOW)))
                self._heard = True
        except zmq.Again:
            is_behind = False
        else:
            is_behind = True
            socket.get(_EVENTS)  # clears ZeroMQ's signal, as a `recv` would have, or the loop would call again at once
        if (is_behind or self._unhurried) and self._beat is None:
            self._beat = self._loop.call_later(_BEAT_S, self._on_beat)

    def _on_beat(self) -> None:
        self._beat = None
        self._pass_on()


def _text_frame(text: bytes) -> bytes:
    """A server's frame, as in section 5.2 of RFC 6455: the length takes one of three forms."""
    if (size := len(text)) < 126:
        return struct.pack("!BB", _WHOLE_TEXT, size) + text
    if size < 1 << 16:
        return struct.pack("!BBH", _WHOLE_TEXT, 126, size) + text
    return struct.pack("!BBQ", _WHOLE_TEXT, 127, size) + text
