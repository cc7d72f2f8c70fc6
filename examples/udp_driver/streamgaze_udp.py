"""A driver from another package: `pip install ./examples/udp_driver`, then `streamgaze drive udp`.

Its tracker is any program on this machine that sends a UDP packet for each sample, with the text `TIME_S X_PX Y_PX`.
"""

import socket

import click
from pylsl import local_clock

from streamgaze_drivers.clocks import ArrivalClock
from streamgaze_drivers.runner import Link, driver


@driver
@click.option("--port", default=5005, type=click.IntRange(1, 65535))
def udp(link: Link, port: int) -> None:
    """Gaze that another program sends as text over UDP."""
    with socket.socket(type=socket.SOCK_DGRAM) as tracker:
        tracker.bind(("127.0.0.1", port))  # an OSError is shown, and this function is called again
        tracker.settimeout(1)  # on Windows, Ctrl-C can't end a wait that has no limit
        outlet, clock = link.open(unit="pixels", model="a UDP sender"), ArrivalClock()
        while True:
            try:
                time_s, x_px, y_px = map(float, tracker.recv(1024).split())
            except TimeoutError:
                continue
            except ValueError:
                link.note("A packet was not three numbers. It counts as lost.")
                outlet.skip(1)
            else:
                outlet.push([x_px, y_px], clock.stamp(time_s, local_clock()))
