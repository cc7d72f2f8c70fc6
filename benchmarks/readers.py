"""Speed and memory of reading simulated recordings: readers.py [--hours 1 10] [--scratch FOLDER]

Each long file is read, then analysed, in a process of its own. Ten hours need 2 GB of scratch space. Unix only.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RATE_HZ, ASC_SAMPLES = 1200, 93_000
STUDY = "[screen]\nsize_px = [1920, 1080]\nsize_mm = [528, 297]\ndistance_mm = 600\n"
STREAM = (
    "<info><name>Simulated</name><type>Gaze</type><channel_count>2</channel_count>"
    f"<nominal_srate>{RATE_HZ}</nominal_srate><channel_format>double64</channel_format></info>"
)


def trials(seconds, rate_hz):
    """Simulated trials on one clock, as (name, time_s, x_px, y_px); twenty are made, and then repeated."""
    import itertools

    from streamgaze_drivers.simulator import Solver

    made, start_s = [Solver(seed).trial(1).gaze(rate_hz) for seed in range(20)], 0.0
    for number, gaze in enumerate(itertools.cycle(made), 1):
        if start_s >= seconds:
            return
        kept = start_s + gaze.time_s < seconds
        yield str(number), start_s + gaze.time_s[kept], gaze.x_px[kept], gaze.y_px[kept]
        start_s += gaze.time_s[-1] + 1 / rate_hz


def write_csv(path, hours):
    import polars as pl

    with open(path, "wb") as file:
        for name, time_s, x, y in trials(3600 * float(hours), RATE_HZ):
            columns = {"participant": "p1", "trial": name, "time_ms": 1000 * time_s, "x_px": x, "y_px": y}
            pl.DataFrame(columns).fill_nan(None).write_csv(file, include_header=name == "1", float_precision=3)


def write_xdf(path, hours):
    import numpy as np

    from streamgaze.commands import Finish, StartTrial
    from streamgaze.formats.session import SessionWriter
    from streamgaze.formats.streams.description import StreamDescription
    from streamgaze.formats.streams.layout import Eye, Layout
    from streamgaze.study import Study

    with SessionWriter(path, Study.load(Path(path).with_name("study.toml")).to_json(), "") as writer:
        writer.begin_stream(StreamDescription.from_xml(STREAM), Layout("simulated", Eye(0, 1)))
        for name, time_s, x, y in trials(3600 * float(hours), RATE_HZ):
            writer.command(StartTrial(time_s[0], name))
            raw, step = np.c_[x, y], RATE_HZ // 20  # as the service flushes
            for first in range(0, len(raw), step):
                writer.samples(time_s[first : first + step], raw[first : first + step])
                writer.flush()
        writer.command(Finish(time_s[-1]))


def write_asc(path):
    with open(path, "w") as file:
        file.write("** CONVERTED FROM simulated.edf\nMSG\t0 DISPLAY_COORDS 0 0 1919 1079\n")
        for name, time_s, xs, ys in trials(ASC_SAMPLES / 1000, 1000):
            stamps = (1000 * time_s).round().astype(int) + 1000
            file.write(f"MSG\t{stamps[0]} TRIALID {name}\nMSG\t{stamps[0]} RECCFG CR 1000 2 1 L\n")
            file.write(f"START\t{stamps[0]} \tLEFT\tSAMPLES\tEVENTS\nSAMPLES\tGAZE\tLEFT\tRATE\t1000.00\n")
            for stamp, x, y in zip(stamps, xs, ys, strict=True):
                file.write(f"{stamp}\t{x:7.1f}\t{y:7.1f}\t  900.0\t...\n".replace("nan", "  ."))
            file.write(f"END\t{stamps[-1]} \tSAMPLES\tEVENTS\tRES\t  36.39\t  36.07\n")


def read(path):
    from streamgaze.formats.recording import open_recording
    from streamgaze.gaze import Samples

    return sum(len(item) for item in open_recording(path).items() if isinstance(item, Samples))


def measured(*arguments):
    """Seconds on the clock and of CPU, and peak MB, of a Python process. This one stays small meanwhile."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    peak_mb = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return f"{time.perf_counter() - began:8.1f}{used.ru_utime + used.ru_stime:8.1f}{peak_mb:6.0f}"


def compare_asc(path):
    import warnings

    import pymovements

    def best_s(work):
        times = []
        for _ in range(5):
            began = time.process_time()
            work()
            times.append(time.process_time() - began)
        return min(times)

    warnings.simplefilter("ignore")
    write_asc(path)
    ours, theirs = best_s(lambda: read(path)), best_s(lambda: pymovements.gaze.from_asc(path))
    print(f"ASC, {read(path):,} samples: {ours:.3f} s of CPU, pymovements {theirs:.3f} s: {theirs / ours:.1f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, nargs="*", default=[1, 10])
    parser.add_argument("--scratch", type=Path)
    parser.add_argument("--step", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        return globals()[options.step[0]](*options.step[1:])
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        study = Path(scratch) / "study.toml"
        study.write_text(STUDY)
        print(f"{RATE_HZ} Hz     read: s   CPU s    MB   analyze: s   CPU s    MB")
        for kind in ("xdf", "csv"):
            for hours in options.hours:
                path = study.with_name(f"long.{kind}")
                measured(__file__, "--step", f"write_{kind}", path, hours)
                out = study.with_name(f"out-{kind}-{hours}")
                analysed = measured("-m", "streamgaze", "analyze", path, "--study", study, "--out", out)
                print(f"{kind} {hours:4g} h {measured(__file__, '--step', 'read', path)}     {analysed}", flush=True)
                path.unlink()
        compare_asc(study.with_name("short.asc"))


if __name__ == "__main__":
    main()
