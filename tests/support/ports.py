"""Addresses for services that tests start side by side.

A port that the system calls free can go to another worker in the seconds before its service binds it, or while that
restarts. These lie above LSL's ports and below those that the system hands out, and each worker has its own.
"""

import os
import random
import socket
from contextlib import suppress
from itertools import count

_FIRST_PORT, _PER_WORKER, _WORKERS = 20_000, 750, 16
_worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % _WORKERS
_numbers = count(random.randrange(_PER_WORKER))  # so that two runs on one machine don't keep in step


def workers_own_address():
    for _ in range(_PER_WORKER):
        port = _FIRST_PORT + _worker * _PER_WORKER + next(_numbers) % _PER_WORKER
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return f"tcp://127.0.0.1:{port}"
    raise AssertionError("All of this worker's ports are taken.")
