"""The command, with someone at the keyboard and a tracker's double behind the study's driver."""

import os
import socket
import subprocess
import sys
import threading

import pylsl
import pytest
from support.scripted import SCREEN_TOML
from support.tracker_doubles import GazepointDouble
from support.tracker_runs import unique

from streamgaze.doctor.measures import CORNERS


def doctor(folder, *options, env=None):
    command = [sys.executable, "-m", "streamgaze", "doctor", "--listen-s", "1.5", *map(str, options)]
    env = os.environ | {"PYTHONIOENCODING": "utf-8"} | (env or {})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, cwd=folder, env=env, encoding="utf-8", **pipes)


def report_in(folder):
    [file] = folder.glob("streamgaze-doctor-*.txt")
    text = file.read_text("utf-8")
    return text, {line[8:].partition(":")[0]: line[:8].strip() for line in text.splitlines()[2:]}


def test_a_sound_tracker_passes_and_the_report_names_nobody(tmp_path):
    point, done, name = [960, 540], threading.Event(), unique("Anna")
    with GazepointDouble(60) as double:
        source = f'[source]\nstream = "{name}"\ndriver = "gazepoint"\ndriver_options = {{ port = {double.port} }}\n'
        (tmp_path / "study.toml").write_text(SCREEN_TOML + source)

        def track():
            while not done.wait(1 / 60):
                if double.ready.is_set():
                    double.send(pylsl.local_clock(), point, point)

        threading.Thread(target=track, daemon=True).start()
        with doctor(tmp_path, "--study", tmp_path / "study.toml", "--wait-s", 90) as process:
            said = ""
            for line in process.stdout:
                said += line
                for corner, (x, y) in CORNERS.items():
                    if f"screen's {corner} corner" in line:
                        point[:] = 20 + 1880 * x, 20 + 1040 * y
                        print(file=process.stdin, flush=True)
        done.set()
    text, verdicts = report_in(tmp_path)
    assert process.returncode == 0, said
    assert {verdicts[topic] for topic in ("LSL", "ZeroMQ", "Detector", "Stream", "Tracking", "Units", "Corners")} == {
        "ok"
    }
    assert {"Rate", "Gaps", "Clock offset", "Clock drift"} <= verdicts.keys()
    assert "GP3HD" in text and "bottom right (0.99, 0.98)" in text and name in said
    assert "Anna" not in text and tmp_path.name not in text and socket.gethostname() not in text.split()


@pytest.mark.not_on_wine
def test_without_a_stream_it_gives_the_causes_and_still_reports(tmp_path):
    (tmp_path / "study.toml").write_text(f'[source]\nstream = "{unique("Anna")}"\n')
    process = doctor(tmp_path, "--study", "study.toml", "--wait-s", 1)
    assert "firewall" in process.communicate()[0] and process.returncode == 1
    text, verdicts = report_in(tmp_path)
    assert verdicts["Stream"] == "problem" and "Anna" not in text


@pytest.mark.not_on_wine
def test_a_broken_liblsl_is_explained_with_its_path_kept_out_of_the_report(tmp_path):
    (library := tmp_path / "annas-lsl.so").write_text("not a library")
    process = doctor(tmp_path, env={"PYLSL_LIB": str(library)})
    said = process.communicate()[0]
    text, verdicts = report_in(tmp_path)
    assert process.returncode == 1 and "can't be loaded" in said and "Traceback" not in said
    assert (verdicts["LSL"], verdicts["Detector"]) == ("problem", "ok") and "annas" not in text


def test_the_report_overwrites_nothing(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "would overwrite" in doctor(tmp_path, "--out", "notes.txt").communicate()[0]
    assert (tmp_path / "notes.txt").read_text() == "mine"
