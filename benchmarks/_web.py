"""A web task's connection, through the dashboard's server, with Python in the browser's place."""

import select
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from urllib.parse import urlsplit

import msgspec
from support.dashboard_runs import dashboard

from benchmarks._inputs import STUDY
from streamgaze import protocol

_TEXT, _MASKED, _TWO_BYTES, _EIGHT_BYTES = 0x81, 0x80, 126, 127


class WebSocket:
    """It reads the frames (RFC 6455) from a blocking socket, as the relay's listener does its own.

    A client library would add an event loop or a thread of Python's to the delay, and no browser has either.
    """

    def __init__(self, connection: socket.socket, host: str, path: str) -> None:
        self._connection, self._unread, self._ids = connection, b"", count(1)
        self._decode = msgspec.json.Decoder(protocol.Message).decode
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        upgrade = f"Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Key: {'A' * 22}=="
        connection.sendall(
            f"GET {path} HTTP/1.1\r\nHost: {host}\r\n{upgrade}\r\nSec-WebSocket-Version: 13\r\n\r\n".encode()
        )
        answer = b""
        while not answer.endswith(b"\r\n\r\n"):
            answer += self._read(1)

    def send(self, request: protocol.Request) -> None:
        text = msgspec.json.encode(request)
        self._connection.sendall(struct.pack("!BBHI", _TEXT, _MASKED | _TWO_BYTES, len(text), 0) + text)

    def do(self, kind: str, **fields: object) -> None:
        self.send(protocol.Do(next(self._ids), {"type": kind, **fields}))

    def has_message(self, timeout_s: float) -> bool:
        return bool(self._unread or select.select([self._connection], [], [], timeout_s)[0])

    def receive(self) -> protocol.Message:
        _, size = self._read(2)
        if size >= _TWO_BYTES:
            size = int.from_bytes(self._read(8 if size == _EIGHT_BYTES else 2), "big")
        return self._decode(self._read(size))

    def _read(self, size: int) -> bytes:
        while len(self._unread) < size:
            if not (more := self._connection.recv(1 << 16)):
                raise ConnectionError("The dashboard's server has closed the WebSocket.")
            self._unread += more
        taken, self._unread = self._unread[:size], self._unread[size:]
        return taken


@contextmanager
def web_socket(address: str) -> Iterator[WebSocket]:
    with dashboard("--address", address, "--study", STUDY) as site:
        url = urlsplit(site.socket_url)
        with socket.create_connection((url.hostname, url.port)) as connection:
            page = WebSocket(connection, url.netloc, url.path)
            page.receive()  # the greeting, once the service has started
            page.send(protocol.Hello(protocol.VERSION))
            yield page
