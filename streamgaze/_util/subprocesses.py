"""Running a streamgaze command in a process that never outlives its parent."""

import _thread
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

COMPILING = "Compiling, which takes some seconds"  # a child that has said this is slow, and not stuck
_CHILD = "STREAMGAZE_CHILD"
_STOP_S = 10.0
# Unlike `-m`, this keeps a script in the working folder from shadowing a module.
_MAIN = (
    "import sys; sys.path[:] = filter(None, sys.path); from streamgaze.cli import main; main(prog_name='streamgaze')"
)


@contextmanager
def child(
    *arguments: object, python: str | None = None, output: IO[Any] | int | None = None, env: Mapping[str, str] = {}
) -> Iterator["subprocess.Popen[bytes]"]:
    """Start `streamgaze ARGUMENTS`, and stop it cleanly as the block ends.

    It stops when its standard input closes, which works on every system and also when this process is killed.
    """
    process = subprocess.Popen(
        [python or sys.executable, "-c", _MAIN, *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=None if output is None else subprocess.STDOUT,
        env={**os.environ, **env, _CHILD: "1", "PYTHONIOENCODING": "utf-8"},
        # Ctrl-C is for the parent, which then stops its children in order.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    try:
        yield process
    finally:
        stop(process)


def stop(process: "subprocess.Popen[bytes]", within_s: float = _STOP_S) -> None:
    """A process that may itself be a child must give its own children less time than the default."""
    if process.stdin:
        process.stdin.close()
    try:
        process.wait(within_s)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def follow_parent() -> None:
    """In a process that `child` started, turn the closing of standard input into a Ctrl-C."""
    if not os.environ.pop(_CHILD, None):
        return
    # On Windows, a read that is waiting on standard input itself would hang the loading of libraries.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job inherits it ignored

    def wait() -> None:
        os.read(pipe, 1)
        _thread.interrupt_main()
        time.sleep(_STOP_S)
        os._exit(1)  # stuck in native code, such as a tracker's SDK

    threading.Thread(target=wait, daemon=True).start()
