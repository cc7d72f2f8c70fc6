"""The study's driver and the dashboard, each kept running in a process of its own."""

import io
import shutil
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryDirectory

from streamgaze._util.subprocesses import child, stop
from streamgaze._util.threads import in_background
from streamgaze.errors import DeviceError
from streamgaze.settings.parsing import choices
from streamgaze.settings.source import Source
from streamgaze_drivers import ENTRY_POINTS, MEMORY, NOTE_PREFIX, OWNER, SUPERVISED

_BACK_OFF_S = (0.2, 1.0, 2.0, 5.0, 15.0)
_HEALTHY_S = 30.0
_DRIVER_STOP_S, _DASHBOARD_STOP_S = 5.0, 2.0  # one that is frozen is then killed, before the service itself would be
_USAGE_ERROR = 2


def dashboard_process(
    *options: object, env: Mapping[str, str], log: Callable[[str], None]
) -> AbstractContextManager[None]:
    """Web tasks reach the service through it, so it is started again if it dies."""

    def supervise(stopping: threading.Event) -> None:
        while not stopping.is_set():
            began_s = time.monotonic()
            with child("dashboard", *options, env=env) as process:
                while process.poll() is None:
                    if stopping.wait(0.2):
                        return stop(process, _DASHBOARD_STOP_S)
            if process.returncode > 0 and time.monotonic() - began_s < _HEALTHY_S:
                return log("The dashboard did not start. The service goes on without it.")
            log("The dashboard stopped, and restarts.")

    return in_background(supervise)


class DriverProcess:
    """Runs `source.driver`, if there is one, inside a `with` block. `report` is called from another thread.

    Relative paths count from `folder`. The driver puts `owner` in its stream's description.
    """

    def __init__(
        self,
        source: Source,
        report: Callable[[str], None],
        folder: Path | None = None,
        owner: str = "",
        env: Mapping[str, str] = {},
    ) -> None:
        self._source, self._report, self._folder = source, report, (folder or Path()).absolute()
        self._env = {**env, SUPERVISED: str(self._folder), OWNER: owner}
        self._stopping = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None
        self._thread: threading.Thread | None = None

    def __enter__(self) -> "DriverProcess":
        if self._source.driver:
            self._thread = threading.Thread(
                target=self._supervise, args=[self._arguments(), self._python()], daemon=True
            )
            self._memory = TemporaryDirectory(prefix="streamgaze-", ignore_cleanup_errors=True)
            self._env[MEMORY] = self._memory.name
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        if self._process:
            stop(self._process, _DRIVER_STOP_S)
        if self._thread:
            self._thread.join(1)
            self._memory.cleanup()

    def _python(self) -> str | None:
        if given := self._source.driver_python:
            if python := shutil.which(str(self._folder / Path(given).expanduser())) or shutil.which(given):
                return python
            raise DeviceError(f"There is no Python at {given!r}. Correct driver_python in the study file.")
        if (driver := str(self._source.driver)) not in (names := sorted(entry_points(group=ENTRY_POINTS).names)):
            raise DeviceError(f"There is no driver {driver!r}. {choices(driver, names)}")
        return None

    def _arguments(self) -> list[str]:
        source = self._source
        if "name" in source.driver_options:
            raise DeviceError('Name the driver\'s stream with stream = "...", not in driver_options.')
        options = {**source.driver_options, "name": source.stream_name}
        flags = [
            f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}")
            for key, value in options.items()
            if value is not False
        ]
        return ["drive", str(source.driver), *flags]

    def _supervise(self, arguments: list[str], python: str | None) -> None:
        name, failures = f"The {self._source.driver} driver", 0
        while True:
            began_s = time.monotonic()
            try:
                code, last_words = self._run(arguments, python)
            except OSError as error:
                return self._report(f"{name} can't be started: {error}. Check driver_python.")
            if self._stopping.is_set():
                return None
            if code == 0:
                return self._report(f"{name} has finished.")
            if code == _USAGE_ERROR:
                return self._report(f"{name} refused the study's driver_options. {last_words}")
            failures = 0 if time.monotonic() - began_s > _HEALTHY_S else failures
            wait_s = _BACK_OFF_S[min(failures, len(_BACK_OFF_S) - 1)]
            how = f"was killed by signal {-code}" if code < 0 else f"stopped with code {code}"
            self._report(f"{name} {how}, and restarts in {wait_s:g} s. {last_words}".strip())
            failures += 1
            if self._stopping.wait(wait_s):
                return None

    def _run(self, arguments: list[str], python: str | None) -> tuple[int, str]:
        """Run the driver once; return its exit code and its last error message."""
        tail: deque[str] = deque(maxlen=20)
        with child(*arguments, python=python, output=subprocess.PIPE, env=self._env) as process:
            self._process = process
            assert process.stdout
            with io.TextIOWrapper(process.stdout, "utf-8", "replace") as lines:
                for line in () if self._stopping.is_set() else lines:
                    if not line.startswith(NOTE_PREFIX):
                        tail.append(line)
                    elif not self._stopping.is_set():
                        self._report(line.removeprefix(NOTE_PREFIX).strip())
        # Our own message, whole; or else the last line of a traceback.
        errors = [number for number, line in enumerate(tail) if line.startswith("Error: ")]
        message = "".join(list(tail)[errors[0] if errors else -1 :]) if process.returncode > 0 else ""
        return process.returncode, message.removeprefix("Error: ").strip()
