"""A client's ZeroMQ socket, and a spare one for when its connection has died unseen."""

import os
from typing import TypeVar

import zmq
from zmq.utils import z85

from streamgaze.errors import ServiceError
from streamgaze.protocol import KEY_VARIABLE

S = TypeVar("S", bound=zmq.Socket)


def connect(context: "zmq.Context[S]", address: str, key: str | None) -> S:
    """It opens with an empty probe, which the service answers with its `Greeting`."""
    socket = context.socket(zmq.DEALER)
    socket.linger, socket.probe_router = 0, 1
    try:
        if key := key or os.environ.get(KEY_VARIABLE):
            socket.curve_serverkey = z85.encode(bytes.fromhex(key)).ljust(40)
            socket.curve_publickey, socket.curve_secretkey = zmq.curve_keypair()
    except (ValueError, zmq.ZMQError) as error:
        socket.close()
        raise ServiceError("That is not a key. Pass the 64 characters that `streamgaze run` printed.") from error
    try:
        socket.connect(address)
    except zmq.ZMQError as error:
        socket.close()
        raise ServiceError(f"{address!r} is not an address. Write it like tcp://127.0.0.1:5590.") from error
    return socket


class Spare:
    """A second connection, which is tried while the first is silent.

    ZeroMQ reconnects only once the system says that a connection has closed. That word may never come, as when a
    killed service's socket is kept open or a router drops the connection. Silence alone is no reason to hang up,
    though: a service that was only held up must still find its commands, in order, on the first connection.
    """

    def __init__(self, address: str, key: str | None) -> None:
        self._address, self._key = address, key
        self._socket: zmq.Socket[bytes] | None = None

    def instead_of(self, silent: "zmq.Socket[bytes]") -> "zmq.Socket[bytes] | None":
        """The spare, with its `Greeting` unread, if it alone was answered since the last call. Else it tries anew."""
        if self._socket and self._socket.poll(0) and not silent.poll(0):
            answered, self._socket = self._socket, None
            return answered
        self.close()
        self._socket = connect(zmq.Context.instance(), self._address, self._key)
        return None

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None
