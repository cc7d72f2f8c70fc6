"""A WebSocket as one more client of a service: its messages pass through unread."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

import msgspec
import zmq.asyncio
from aiohttp import WSMsgType, web

from streamgaze import protocol
from streamgaze.client.sockets import connect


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


async def bridge(page: web.WebSocketResponse, service: Service) -> None:
    """A page that stops reading stops only its own socket, and the service treats it as any slow client."""
    socket = connect(zmq.asyncio.Context.instance(), *service)
    socket.sndhwm = 20

    async def to_page() -> None:
        with suppress(ConnectionError):
            while True:
                await page.send_str((await socket.recv()).decode())

    sending = asyncio.create_task(to_page())
    try:
        async for message in page:
            if message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                frame = message.data.encode() if message.type is WSMsgType.TEXT else message.data
                await socket.send(frame[: protocol.MAX_REQUEST_BYTES + 1])  # enough for the service to refuse it
    finally:
        sending.cancel()
        with suppress(zmq.Again):
            zmq.Socket.shadow(socket.underlying).send(msgspec.json.encode(protocol.Bye()), zmq.NOBLOCK)
        socket.close(linger=100)
