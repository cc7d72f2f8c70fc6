"""The script that the Windows step runs under, with a real Wine server."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

WITH_WINE = Path(__file__).parents[2] / ".ci/with-wine"

# What Wine leaves after a crash: a process in a group of its own, without its main thread, that holds the output open.
LINGER = """
import ctypes, os, threading, time
os.setsid()
threading.Thread(target=time.sleep, args=(120,)).start()
ctypes.CDLL(None).pthread_exit(None)
"""
CRASH = """
"$0" -c "$1" &
until grep -q zombie /proc/$!/status; do sleep 0.05; done
wineserver --kill=9
sleep 120
"""


@pytest.fixture
def with_wine(tmp_path):
    if not shutil.which("wineserver") or subprocess.run(["unshare", "--net", "true"], check=False).returncode:
        pytest.skip("needs Wine, and the right to make a network namespace")

    def run(script, limit_s=0):
        done = subprocess.run(
            [WITH_WINE, "bash", "-c", f"echo started\n{script}", sys.executable, LINGER],
            env={**os.environ, "WINEPREFIX": str(tmp_path), "TMPDIR": str(tmp_path), "LIMIT_S": str(limit_s)},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=90,
            check=False,
        )
        return done.returncode, done.stdout.count("started")

    return run


@pytest.mark.parametrize("status", [0, 1])
def test_a_command_that_passes_or_fails_is_run_once(with_wine, status):
    assert with_wine(f"exit {status}") == (status, 1)


def test_a_command_is_run_again_after_the_server_has_died(with_wine):
    assert with_wine(f"[ -e crashed ] && exit\ntouch crashed\n{CRASH}") == (0, 2)


def test_a_server_that_always_dies_is_a_failure(with_wine):
    assert with_wine(CRASH) == (75, 3)


def test_a_command_that_hangs_is_ended_and_not_run_again(with_wine):
    assert with_wine("sleep 120", limit_s=2) == (124, 1)
