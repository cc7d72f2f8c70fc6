"""Each driver at its tracker's top rate: what it loses, and the delay that it adds.

    python benchmarks/drivers.py [--seconds 60] [DRIVER...]

The trackers are the tests' doubles. Delay runs from a double sending a sample to another process holding it from LSL.
The floor is a bare relay in the driver's place, which pushes a sample for each line and reads none of it.
"""

import argparse
import multiprocessing
import os
import socket
import sys
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))
os.environ.setdefault("LSLAPICFG", str(ROOT / "streamgaze/loopback.cfg"))

import numpy as np  # noqa: E402
import pylsl  # noqa: E402
from support.tracker_doubles import DOUBLES, SDKS, LineServer  # noqa: E402
from support.tracker_runs import HAS_TOBII, Run, driven, unique  # noqa: E402

from streamgaze_drivers.outlet import GazeOutlet  # noqa: E402

TOP_RATES_HZ = {"tobii": 1200, "eyelink": 2000, "gazepoint": 150, "pupil": 200, "eyetribe": 60}


class BareDevice(LineServer):
    waiting = 0

    def answer(self, line):
        self.ready.set()

    def send(self, time_s, left, right):
        self.waiting += 1
        if self.waiting == self.batch:
            self.write("\n" * (self.waiting - 1))
            self.waiting = 0


def relay(name, port):
    with GazeOutlet(name, unit="pixels") as outlet, socket.create_connection(("127.0.0.1", port)) as device:
        device.sendall(b"start\n")
        while packet := device.recv(65536):
            for _ in range(packet.count(b"\n")):
                outlet.push((1 + outlet.sent % 1000, outlet.sent // 1000))


def consume(name, pipe):
    """Send back when each sample came. A sample's position is its number."""
    run = Run(name).connect()
    pipe.send("open")
    arrivals_s = {}
    while values := run.inlet.pull_sample(1.5 if arrivals_s else 30)[0]:
        now_s = pylsl.local_clock()
        x_px, y_px, *_ = run.layout.point(values)
        if x_px > 0:
            arrivals_s[round(x_px - 1) + 1000 * round(y_px)] = now_s
    pipe.send(arrivals_s)


@contextmanager
def running(target, *arguments):
    process = multiprocessing.get_context("spawn").Process(target=target, args=arguments, daemon=True)
    process.start()
    try:
        yield
    finally:
        process.kill()


def delays_ms(device, name, seconds):
    """A delay for every sample sent; NaN for one that never came."""
    ours, theirs = multiprocessing.Pipe()
    with running(consume, name, theirs):
        if not (ours.poll(60) and ours.recv() and device.ready.wait(60)):
            sys.exit(f"{name} didn't start.")
        began_s, sent_s = pylsl.local_clock(), []
        for number in range(round(seconds * device.rate_hz / device.batch) * device.batch):
            time_s, point = began_s + number / device.rate_hz, (1 + number % 1000, number // 1000)
            time.sleep(max(0, time_s - pylsl.local_clock()))
            device.send(time_s, point, point)
            if (number + 1) % device.batch == 0:
                sent_s += [device.sent_s] * device.batch
        arrivals_s = ours.recv()
    return 1000 * np.array([arrivals_s.get(number, np.nan) - time_s for number, time_s in enumerate(sent_s)])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drivers", nargs="*", default=[*TOP_RATES_HZ])
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    os.environ["PYTHONPATH"] = str(SDKS)
    print("driver        Hz    sent  lost  median ms  floor ms  added ms  p99 ms")
    for driver in arguments.drivers:
        if driver == "tobii" and not HAS_TOBII:
            print("tobii      needs Tobii's SDK, on Python 3.10")
            continue
        rate_hz, name = TOP_RATES_HZ[driver], unique("bare")
        with DOUBLES[driver](rate_hz) as double, driven(driver, double.options) as run:
            delays = delays_ms(double, run.name, arguments.seconds)
        with BareDevice(rate_hz) as bare, running(relay, name, bare.port):
            bare.batch = double.batch
            floor = np.nanmedian(delays_ms(bare, name, arguments.seconds / 4))
        median, p99 = np.nanpercentile(delays, [50, 99])
        print(
            f"{driver:10} {rate_hz:5} {len(delays):7} {np.isnan(delays).sum():5} "
            f"{median:10.3f} {floor:9.3f} {median - floor:9.3f} {p99:7.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
