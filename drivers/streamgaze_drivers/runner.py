"""What every driver gets for free: a command, reconnection, a status line and a clean stop."""

import functools
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from streamgaze_drivers import MEMORY, NOTE_PREFIX, SUPERVISED
from streamgaze_drivers.outlet import GazeOutlet

_RETRY_S = (0.1, 0.5, 1.0, 2.0)


class Link:
    """A driver's tie to LSL and to the experimenter. It outlasts the connections to the device."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.kept: dict[str, Any] = {}  # whatever the driver wants to remember for its next connection
        self._memory = Path(os.environ[MEMORY]) if MEMORY in os.environ else None
        self.kept |= {path.stem: path.read_bytes() for path in (self._memory.glob("*.bin") if self._memory else ())}
        self.outlet: GazeOutlet | None = None
        self._description: dict[str, Any] = {}
        self._last_note = ""
        self.supervised = SUPERVISED in os.environ
        self._in_terminal = sys.stdout.isatty()

    def open(self, **description: Any) -> GazeOutlet:
        """The outlet, from the keywords of `GazeOutlet`. It stays up across reconnections while they stay the same."""
        if self.outlet is None or description != self._description:
            self.close()
            self.outlet, self._description = GazeOutlet(self.name, **description), description
        device = description.get("model") or description.get("manufacturer") or "gaze"
        if self._last_note or not self.supervised:  # the service announces a good start itself
            self.note(f"Streaming {device} as {self.name!r}.")
        return self.outlet

    def note(self, message: str) -> None:
        """Tell the experimenter, unless it is what they were told last."""
        if message != self._last_note:
            self._last_note = message
            # A note needs a line of its own, and pylink leaves its complaints without a line break.
            prefix = f"\n{NOTE_PREFIX}" if self.supervised else "\r\033[K" if self._in_terminal else ""
            click.echo(prefix + " ".join(message.split()))

    def keep(self, name: str, content: bytes) -> None:
        """Put this into `kept`, where it also is if the service has to start the driver again."""
        self.kept[name] = content
        if self._memory:
            (draft := self._memory / name).write_bytes(content)
            draft.replace(draft.with_suffix(".bin"))

    def path(self, given: str) -> Path:
        """The file that an option names: relative to the study file, if the option came from one."""
        return Path(os.environ.get(SUPERVISED, ""), Path(given).expanduser())

    def close(self) -> None:
        if self.outlet:
            self.outlet.close()

    def show_status(self) -> None:
        """Print the rate and validity for ever: in place in a terminal, and a line now and then in a log."""
        wait_s = 1.0
        while True:
            outlet, began_s = self.outlet, time.monotonic()
            sent, valid = (outlet.sent, outlet.valid) if outlet else (0, 0)
            time.sleep(wait_s)
            if outlet:
                sent, valid = outlet.sent - sent, outlet.valid - valid
                rate = f"{sent / (time.monotonic() - began_s):.0f} Hz, {min(valid / (sent or 1), 1):.0%} valid"
                line = f"{rate if sent else 'No samples'}; {outlet.sent} sent, {outlet.skipped} lost"
                click.echo(f"\r\033[K{line}" if self._in_terminal else line, nl=not self._in_terminal)
                wait_s = 1.0 if self._in_terminal else 10.0


def driver(stream: Callable[..., None]) -> click.Command:
    """Make a command of `stream(link, **options)`, which connects to a device and sends its samples.

    Options are declared with click. On an OSError (such as ConnectionError) the message is shown and `stream` is
    called again. A DeviceError, for what waiting won't cure, ends the command, as does returning.
    """

    @functools.wraps(stream)
    def run(name: str | None, **options: Any) -> None:
        link = Link(name or f"streamgaze-{click.get_current_context().info_name}")
        for stop in signal.SIGINT, signal.SIGTERM:
            signal.signal(stop, signal.default_int_handler)
        if not link.supervised:
            threading.Thread(target=link.show_status, daemon=True).start()
        try:
            _keep_connected(link, functools.partial(stream, link, **options))
        except KeyboardInterrupt:
            link.note("Stopped.")
        finally:
            link.close()

    name_option = click.option("--name", help="The stream's name on LSL.  [default: streamgaze-DRIVER]")
    return click.command()(name_option(run))


def _keep_connected(link: Link, stream: Callable[[], None]) -> None:
    failures = 0
    while True:
        began_s = time.monotonic()
        try:
            return stream()
        except OSError as error:
            link.note(f"{error} Trying again.")
        failures = 0 if time.monotonic() - began_s > 5 else failures
        time.sleep(_RETRY_S[min(failures, len(_RETRY_S) - 1)])
        failures += 1
