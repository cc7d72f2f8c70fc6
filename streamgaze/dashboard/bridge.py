"""A WebSocket as one more client of a service: its messages pass through unread."""

import asyncio
from contextlib import suppress
from typing import NamedTuple, cast

import msgspec
import zmq.asyncio
from aiohttp import WSMsgType, web

from streamgaze import protocol
from streamgaze.client.sockets import connect

_PROBE_EVERY_S = 1.0
_UNHURRIED_S = 0.025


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


async def bridge(page: web.WebSocketResponse, service: Service, unhurried: bool) -> None:
    """A page that stops reading stops only its own socket, and the service treats it as any slow client.

    An `unhurried` page is served on a beat of its own. Else its browser would wake with each event, just as the task
    does, and the two would compete for a core.
    """
    socket = connect(zmq.asyncio.Context.instance(), *service)
    socket.sndhwm = 20
    heard = False

    async def offer(frame: bytes) -> None:
        """Send it, unless the queue is full."""
        with suppress(zmq.Again):
            await socket.send(frame, zmq.NOBLOCK)

    async def to_page() -> None:
        nonlocal heard
        with suppress(ConnectionError):
            while True:
                while unhurried and not cast(int, socket.get(zmq.EVENTS)) & zmq.POLLIN:
                    await asyncio.sleep(_UNHURRIED_S)
                frame, heard = await socket.recv(), True
                await page.send_str(frame.decode())

    async def probe() -> None:
        """ZeroMQ reconnects unseen. A restarted service answers an empty message with its `Greeting`."""
        nonlocal heard
        while True:
            heard = False
            await asyncio.sleep(_PROBE_EVERY_S)
            if not heard:
                await offer(b"")

    tasks = [asyncio.create_task(to_page()), asyncio.create_task(probe())]
    try:
        async for message in page:
            if message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                frame = message.data.encode() if message.type is WSMsgType.TEXT else message.data
                await socket.send(frame[: protocol.MAX_REQUEST_BYTES + 1])  # enough for the service to refuse it
    finally:
        for task in tasks:
            task.cancel()
        await offer(msgspec.json.encode(protocol.Bye()))
        socket.close(linger=100)
