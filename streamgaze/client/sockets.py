"""A client's ZeroMQ socket."""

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
