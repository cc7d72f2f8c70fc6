"""What a participant does at a virtual display: look at it, click and type."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np


@contextmanager
def running(script, *arguments, env):
    """A task in its own process. Its errors go to the test's output."""
    process = subprocess.Popen([sys.executable, script, *arguments], env=os.environ | env, stdout=subprocess.PIPE)
    try:
        yield process
    finally:
        process.kill()
        process.communicate()


@contextmanager
def _display(desktop):
    from Xlib.display import Display

    display = Display(desktop["DISPLAY"])
    try:
        yield display
    finally:
        display.close()


def screenshot(desktop):
    """(rows, columns, RGB) of the whole screen."""
    from Xlib import X

    with _display(desktop) as display:
        screen = display.screen()
        width, height = screen.width_in_pixels, screen.height_in_pixels
        image = screen.root.get_image(0, 0, width, height, X.ZPixmap, 0xFFFFFFFF)
    return np.frombuffer(image.data, np.uint8).reshape(height, width, 4)[..., 2::-1].astype(int)


@contextmanager
def mouse_down(desktop, x, y):
    from Xlib import X
    from Xlib.ext.xtest import fake_input

    with _display(desktop) as display:
        fake_input(display, X.MotionNotify, x=x, y=y)
        fake_input(display, X.ButtonPress, 1)
        display.sync()
        try:
            yield
        finally:
            fake_input(display, X.ButtonRelease, 1)
            display.sync()


def press(desktop, key):
    from Xlib import XK, X
    from Xlib.ext.xtest import fake_input

    with _display(desktop) as display:
        for action in X.KeyPress, X.KeyRelease:
            fake_input(display, action, display.keysym_to_keycode(XK.string_to_keysym(key)))
        display.sync()


def next_event(client, kind, task=None, timeout_s=90):
    """Poll until an event of this kind comes. Those that came with it are dropped."""
    until_s = time.monotonic() + timeout_s
    while time.monotonic() < until_s:
        if found := [event for event in client.poll(0.1) if isinstance(event, kind)]:
            return found[0]
        assert task is None or task.poll() is None, "The task ended early."
    raise AssertionError(f"No {kind.__name__} came.")
