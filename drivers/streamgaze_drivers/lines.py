"""A TCP connection to a tracker's server that speaks in lines."""

import socket
from collections.abc import Iterator

from streamgaze._util.lsl import local_clock

_SILENCE_S = 3.0
_MAX_LINE_BYTES = 1 << 20


class Lines:
    """Every failure is a ConnectionError that names `server`."""

    def __init__(self, server: str, host: str, port: int) -> None:
        self._server = f"{server} at {host}:{port}"
        try:
            self._socket = socket.create_connection((host, port), _SILENCE_S)
        except OSError as error:
            raise ConnectionError(
                f"Can't reach {self._server} ({error.strerror or error}). Start it, or set --host and --port."
            ) from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, line: bytes) -> None:
        try:
            self._socket.sendall(line + b"\r\n")
        except OSError as error:
            raise self._lost(error.strerror or str(error)) from error

    def read(self, wake_s: float = _SILENCE_S) -> Iterator[tuple[bytes, float]]:
        """Whole lines, however packets were cut, with their time of arrival; an empty one after `wake_s` of none."""
        self._socket.settimeout(wake_s)
        rest, heard_s = b"", local_clock()
        while True:
            try:
                packet = self._socket.recv(65536)
            except TimeoutError:
                if local_clock() - heard_s >= _SILENCE_S:
                    raise self._lost(f"silent for {_SILENCE_S:g} s; is the tracker plugged in?") from None
                yield b"", local_clock()
                continue
            except OSError as error:
                raise self._lost(error.strerror or str(error)) from error
            if not packet:
                raise self._lost("it closed the connection")
            heard_s = local_clock()
            *lines, rest = (rest + packet).split(b"\n")
            if len(rest) > _MAX_LINE_BYTES:
                raise self._lost("it sends no lines; is another program on that port?")
            for line in lines:
                yield line, heard_s

    def close(self) -> None:
        self._socket.close()

    def _lost(self, why: str) -> ConnectionError:
        return ConnectionError(f"Lost {self._server} ({why}).")
