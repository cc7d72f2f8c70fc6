"""The mouse pointer as a tracker: `pip install ./examples/mouse_driver`, then `streamgaze drive mouse`."""

import time
import tkinter

import click

from streamgaze.errors import DeviceError
from streamgaze_drivers.runner import Link, driver


@driver
@click.option("--rate-hz", default=120.0, type=click.FloatRange(10, 1000))
def mouse(link: Link, rate_hz: float) -> None:
    """The mouse pointer, for piloting without a tracker."""
    try:
        desktop = tkinter.Tk()
    except tkinter.TclError as error:
        raise DeviceError(f"There is no desktop to read the pointer from: {error}.") from error
    desktop.withdraw()
    outlet = link.open(unit="normalized", rate_hz=rate_hz, model="mouse pointer")
    while True:
        x, y = desktop.winfo_pointerxy()
        outlet.push([x / desktop.winfo_screenwidth(), y / desktop.winfo_screenheight()])
        time.sleep(1 / rate_hz - time.monotonic() % (1 / rate_hz))
