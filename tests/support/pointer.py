"""A virtual desktop of 800 x 600 px, and a hand on its mouse."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest


@contextmanager
def pointer(monkeypatch):
    """Yields a function that moves the pointer. Processes that start meanwhile get this desktop."""
    pytest.importorskip("tkinter")
    display_module = pytest.importorskip("Xlib.display")
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "800x600x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as desktop:
        try:
            monkeypatch.setenv("DISPLAY", name := f":{desktop.stdout.readline().strip()}")
            display = display_module.Display(name)

            def move(x, y):
                display.screen().root.warp_pointer(round(x), round(y))
                display.sync()

            yield move
            display.close()
        finally:
            desktop.terminate()
