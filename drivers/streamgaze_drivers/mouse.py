"""The mouse pointer as a tracker, for writing and piloting a task without one."""

import time
from typing import Any

import click

from streamgaze._util.lsl import local_clock
from streamgaze.errors import DeviceError
from streamgaze_drivers.runner import Link, driver


@driver
@click.option("--rate-hz", default=120.0, type=click.FloatRange(10, 1000))
@click.option(
    "--region-px",
    help='The part of the desktop that stands for the screen: "LEFT TOP WIDTH HEIGHT".  [default: the main screen]',
)
def mouse(link: Link, rate_hz: float, region_px: str | None) -> None:
    """The mouse pointer, for trying a task without a tracker."""
    region = _region(region_px) if region_px else None
    desktop = _desktop()
    left, top, width, height = region or (0, 0, desktop.winfo_screenwidth(), desktop.winfo_screenheight())
    outlet = link.open(unit="normalized", rate_hz=rate_hz, model="mouse pointer")
    while True:
        x, y = desktop.winfo_pointerxy()
        outlet.push([(x - left) / width, (y - top) / height])
        time.sleep(1 / rate_hz - local_clock() % (1 / rate_hz))


def _region(text: str) -> tuple[int, int, int, int]:
    numbers = text.replace(",", " ").split()
    if len(numbers) == 4 and all(number.removeprefix("-").isdecimal() for number in numbers):
        left, top, width, height = map(int, numbers)
        if width > 0 and height > 0:
            return left, top, width, height
    raise click.UsageError(f'Can\'t read --region-px {text!r}. Give left, top, width and height, as "1920 0 1280 720".')


def _desktop() -> Any:
    try:
        import tkinter
    except ImportError as error:
        raise DeviceError(
            "The mouse driver needs Python's tkinter. Install it: python3-tk on Debian, python-tk with Homebrew."
        ) from error
    try:
        desktop = tkinter.Tk()
    except tkinter.TclError as error:
        raise DeviceError(f"There is no desktop to read the pointer from: {error}.") from error
    desktop.withdraw()
    return desktop
