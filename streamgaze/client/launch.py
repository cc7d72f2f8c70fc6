"""A service of the script's own."""

import socket
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from time import monotonic, sleep
from typing import Any

from streamgaze._util.subprocesses import COMPILING, child
from streamgaze.client.client import Client
from streamgaze.errors import ServiceError

LISTENING = "Listening on"
_START_S = 120.0  # unless it is compiling, which on a slow machine with a virus scanner can take any time


def free_address() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def serve(
    study: str | PathLike[str],
    *,
    address: str | None = None,
    record: str | PathLike[str] | bool = True,
    dashboard: bool = False,
    python: str | None = None,
    env: Mapping[str, str] = {},
    **client_options: Any,
) -> Iterator[Client]:
    """Start `streamgaze run`, yield a client of it, and stop it as the block ends or the script dies.

    Args:
        study: The study file.
        address: Where the service listens. By default it takes a random free port, so a plain `Client()` in another
            script won't find it. Give "tcp://127.0.0.1:5590" if others are to join.
        record: True records to the study's folder of recordings, False records nothing, and a path names one file.
        dashboard: Also serve the dashboard.
        python: The interpreter of another environment, to run the service in.
        env: Further environment variables for the service.
        **client_options: Passed on to `Client`.
    """
    address = address or free_address()
    options = ["--dashboard"] * dashboard + (
        [] if record is True else ["--record", record] if record else ["--no-record"]
    )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, open(Path(folder, "log"), "ab") as log:
        said = partial(Path(log.name).read_text, "utf-8", "replace")
        with child(
            "run", "--study", study, "--address", address, *options, python=python, output=log, env=env
        ) as service:
            until_s = monotonic() + _START_S
            while LISTENING not in said():
                if service.poll() is not None or (monotonic() > until_s and COMPILING not in said()):
                    raise ServiceError(f"The service did not start. {said().strip()}")
                sleep(0.02)
            client_options.setdefault("history", True)
            with Client(address, **client_options) as client:
                yield client
        if service.returncode:
            cause = said().partition("\nError: ")[2].strip() or f"Its exit code was {service.returncode}."
            warnings.warn(f"The service did not stop cleanly. {cause}", stacklevel=3)
