"""Simulated gaze, written in each format that streamgaze reads. Each writer takes a path and a number of samples."""

import json
import re
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import polars as pl
import xlsxwriter
from support import exports, xdf_files

from benchmarks._inputs import STUDY, solver_trials
from streamgaze import Study, export
from streamgaze.commands import Finish, StartTrial
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.formats.streams.layout import Eye, Layout
from streamgaze.formats.xdf.session_writer import SessionWriter

RATE_HZ = 1200
_STREAM = xdf_files.stream_xml("Simulated", "Gaze", "xy", rate_hz=RATE_HZ)
_CHUNK = RATE_HZ // 20  # as the service flushes
# What stands for the time and the position in the last sample of each of the tests' exports.
_FIELDS = {
    r"\b1020(?=0*\b)": "{ms}",
    r"\b1\.020*\b": "{s:.2f}",
    r"\b960\b": "{x}",
    r"\b540\b": "{y}",
    r"\b0\.50*\b": "{share:.4f}",
}


def _whole(count: int, rate_hz: float) -> np.ndarray:
    return np.concatenate(list(solver_trials(count / rate_hz, rate_hz)), axis=1)


def our_xdf(path: Path, count: int) -> None:
    with SessionWriter(path, Study.load(STUDY).to_json(), "") as writer:
        writer.begin_stream(StreamDescription.from_xml(_STREAM), Layout("simulated", Eye(0, 1)))
        for trial in solver_trials(count / RATE_HZ, RATE_HZ):
            writer.command(StartTrial(float(trial[0, 0])))
            for rows in np.split(trial.T, range(_CHUNK, trial.shape[1], _CHUNK)):
                writer.samples(rows[:, 0], rows[:, 1:])
                writer.flush()
        writer.command(Finish(float(trial[0, -1])))


def labrecorder_xdf(path: Path, count: int) -> None:
    chunks = np.array_split(_whole(count, RATE_HZ).T, 2 * count // RATE_HZ)
    xdf_files.write_xdf(path, xdf_files.header(1, _STREAM), *(xdf_files.samples(1, rows.tolist()) for rows in chunks))


def _frames(count: int):
    for name, (time_s, x_px, y_px) in enumerate(solver_trials(count / RATE_HZ, RATE_HZ), 1):
        columns = {"participant": "p1", "trial": name, "time_ms": 1000 * time_s, "x_px": x_px, "y_px": y_px}
        yield pl.DataFrame(columns).fill_nan(None)


def csv(path: Path, count: int) -> None:
    with path.open("wb") as file:
        for frame in _frames(count):
            frame.write_csv(file, include_header=frame["trial"][0] == 1, float_precision=3)


def parquet(path: Path, count: int) -> None:
    pl.concat(_frames(count)).write_parquet(path)


def utf_16(path: Path, count: int) -> None:
    path.write_text(pl.concat(_frames(count)).write_csv(separator="\t", float_precision=3), "utf-16")


def workbook(path: Path, count: int) -> None:
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet, rows = book.add_worksheet(), pl.concat(_frames(count)).with_columns(pl.col(pl.Float64).round(3))
        for number, cells in enumerate([rows.columns, *rows.iter_rows()]):
            sheet.write_row(number, 0, cells)


def bids(path: Path, count: int) -> None:
    """`path` is the file of gaze, and its folder becomes the data set."""
    export(pl.concat(_frames(count)), STUDY, out=path.parents[2])


def webgazer(path: Path, count: int) -> None:
    records = [
        {
            "trial_type": "image",
            "trial_index": n,
            "webgazer_data": rows.select(t="time_ms", x="x_px", y="y_px").to_dicts(),
        }
        for n, rows in enumerate(frame.with_columns(pl.col(pl.Float64).round()) for frame in _frames(count))
    ]
    path.write_text(json.dumps(records))


def asc(path: Path, count: int) -> None:
    with path.open("w") as file:
        file.write("** CONVERTED FROM simulated.edf\nMSG\t0 DISPLAY_COORDS 0 0 1919 1079\n")
        for name, (time_s, xs, ys) in enumerate(solver_trials(count / 1000, 1000), 1):
            stamps = (1000 * time_s).round().astype(int) + 1000
            file.write(f"MSG\t{stamps[0]} TRIALID {name}\nMSG\t{stamps[0]} RECCFG CR 1000 2 1 L\n")
            file.write(f"START\t{stamps[0]} \tLEFT\tSAMPLES\tEVENTS\nSAMPLES\tGAZE\tLEFT\tRATE\t1000.00\n")
            for stamp, x, y in zip(stamps.tolist(), xs.tolist(), ys.tolist(), strict=True):
                file.write(f"{stamp}\t{x:7.1f}\t{y:7.1f}\t  900.0\t...\n".replace("nan", "  ."))
            file.write(f"END\t{stamps[-1]} \tSAMPLES\tEVENTS\tRES\t  36.39\t  36.07\n")


def iohub(path: Path, count: int) -> None:
    columns = [
        np.ones(count, "u1"),
        *_whole(count, RATE_HZ),
        np.full(count, 3.0),
        np.full(count, 77, "u1"),
        np.zeros(count, "u1"),
    ]
    with h5py.File(path, "w") as file:
        rows = np.rec.fromarrays(
            columns, names="session_id,time,gaze_x,gaze_y,pupil_measure1,pupil_measure1_type,status"
        )
        file["data_collection/events/eyetracker/MonocularEyeSampleEvent"] = rows


def _export(name: str, path: Path, count: int) -> None:
    """The tests' three samples in this vendor's format, with the last going on at 100 Hz."""
    lines = exports.SAMPLES[name].replace("|", "\t").splitlines(keepends=True)
    last = max(n for n, line in enumerate(lines) if re.search(r"\b(960|0\.50*)\b", line))
    form = lines[last].replace("{", "{{").replace("}", "}}")
    for pattern, field in _FIELDS.items():
        form = re.sub(pattern, field, form)
    points = np.nan_to_num(_whole(count - 2, 100)[1:]).astype(int).T.tolist()
    with path.open("w") as file:
        file.writelines(lines[:last])
        for ms, (x, y) in zip(range(1020, 10**12, 10), points, strict=False):
            file.write(form.format(ms=ms, s=ms / 1000, x=x, y=y, share=x / 1920))


def _fixation_export(name: str, path: Path, count: int) -> None:
    """The tests' two fixations in this vendor's format, with the second coming again and again."""
    *lines, last = exports.FIXATIONS[name].replace("|", "\t").splitlines(keepends=True)
    form = re.sub(r"^2\b", "{number}", last).replace("1300", "{ms}")
    path.write_text("".join([*lines, *(form.format(number=n + 2, ms=1300 + 300 * n) for n in range(count - 1))]))


_VENDORS = (
    *("Tobii Pro Lab", "Tobii Studio 3", "Tobii SDK log with pairs", "SMI text", "SMI BeGaze", "Gazepoint"),
    *("Pupil Core, on a surface", "Pupil Cloud, on a surface", "EyeTribe log", "EyeTribe JSON log"),
    "EyeLink Data Viewer samples",
)
WRITERS = {
    "Our XDF": our_xdf,
    "LabRecorder's XDF": labrecorder_xdf,
    "CSV": csv,
    "Parquet": parquet,
    "EyeLink ASC": asc,
    "ioHub": iohub,
    "UTF-16": utf_16,
    "Workbook": workbook,
    "BIDS": bids,
    "WebGazer": webgazer,
    **{name: partial(_export, name) for name in _VENDORS},
    **{name: partial(_fixation_export, name) for name in ("EyeLink Data Viewer fixations", "Tobii Studio fixations")},
}
