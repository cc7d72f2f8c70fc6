"""Drivers from other packages, and the process that keeps a study's driver running."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import msgspec
import pylsl
import pytest
from support.tracker_runs import Run, driven, unique, until

from streamgaze.errors import DeviceError
from streamgaze.live.supervisor import DriverProcess
from streamgaze.settings.source import Source

EXAMPLE = Path(__file__).parents[2] / "examples/udp_driver"
FRAGILE = """
import signal, time, click
from streamgaze_drivers.runner import driver

@driver
@click.option("--log")
@click.option("--stuck", is_flag=True)
def fragile(link, log, stuck):
    with link.path(log).open("a") as runs:
        print("run", file=runs)
    if link.path(log).read_text().count("run") < 3:
        raise ZeroDivisionError("a bug in the driver")
    link.open(unit="pixels")
    if stuck:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        link.note("Running")
        while True:
            time.sleep(0.05)
    finally:
        link.path(log).write_text("stopped cleanly")
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Another package's entry points, as pip would leave them."""
    example = msgspec.toml.decode((EXAMPLE / "pyproject.toml").read_bytes())["project"]["entry-points"]
    points = {**example["streamgaze.drivers"], "fragile": "fragile:fragile", "broken": "no_such_module:driver"}
    (info := tmp_path / "others-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: others\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[streamgaze.drivers]\n" + "".join(f"{k} = {v}\n" for k, v in points.items())
    )
    (tmp_path / "fragile.py").write_text(FRAGILE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}{EXAMPLE}", prepend=os.pathsep)
    return tmp_path


@pytest.mark.windows
def test_a_driver_that_dies_is_restarted_with_the_reason_and_stopped_cleanly(installed):
    with driven("fragile", {"log": "runs.txt"}, installed) as run:
        run.connect()
        run.noted("Running")
    assert ["ZeroDivisionError: a bug in the driver" in note for note in run.notes] == [True, True, False]
    assert "in 0.2 s" in run.notes[0] and "in 1 s" in run.notes[1]
    assert (installed / "runs.txt").read_text() == "stopped cleanly"


@pytest.mark.parametrize("stuck", [False, True])
@pytest.mark.windows
def test_a_driver_does_not_outlive_a_killed_service(installed, stuck):
    (log := installed / "runs.txt").write_text("run run")
    name, options = unique("orphan"), {"log": str(log), "stuck": stuck}
    script = (
        "import time; from streamgaze.live.supervisor import *\n"
        f"source = Source(stream={name!r}, driver='fragile', driver_options={options})\n"
        "with DriverProcess(source, lambda note: print(note, flush=True)): time.sleep(100)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as service:
        first_note = service.stdout.readline()
        service.kill()
    assert b"Running" in first_note
    until(lambda: not pylsl.resolve_byprop("name", name, timeout=1))
    assert (log.read_text() == "stopped cleanly") != stuck


def test_a_wrong_option_is_reported_and_not_retried():
    with driven("simulated", {"rate": 60}) as run:
        assert "--rate-hz" in run.noted("refused the study's driver_options")


@pytest.mark.parametrize(
    ("source", "told"),
    [(Source(driver="tobi"), "Did you mean tobii"), (Source(driver="tobii", driver_python="no/python"), "no Python")],
)
def test_a_driver_that_cannot_start_is_refused_at_once(source, told):
    with pytest.raises(DeviceError, match=told), DriverProcess(source, print):
        pass


@pytest.mark.windows
def test_the_driver_runs_in_the_python_that_the_study_names(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    run, python = Run(""), "env/Scripts/python.exe" if os.name == "nt" else "env/bin/python"
    with DriverProcess(Source(driver="simulated", driver_python=python), run.notes.append, tmp_path):
        assert "No module named 'streamgaze'" in run.noted("restarts")


def test_a_broken_package_hides_no_other_driver(installed):
    listed = subprocess.run([sys.executable, "-m", "streamgaze", "drive", "--help"], capture_output=True, text=True)
    assert all(word in listed.stdout for word in ("tobii", "fragile", "Can't be loaded"))


def test_alone_a_driver_shows_its_rate_and_validity():
    name = unique("shown")
    command = [sys.executable, "-m", "streamgaze", "drive", "simulated", "--name", name]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as driver:
        try:
            run = Run(name).connect()
            owned = run.description.text("streamgaze/markers")
            markers = pylsl.StreamInlet(pylsl.resolve_byprop("source_id", owned, timeout=30)[0])
            assert markers.pull_sample(30)[0] == ["start_trial 1 matrix"]
            assert "% valid" in next(line for line in driver.stdout if " Hz" in line)
        finally:
            driver.terminate()


def test_the_example_of_another_packages_driver_sends_gaze(installed):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    with driven("udp", {"port": address[1]}) as run, socket.socket(type=socket.SOCK_DGRAM) as tracker:
        run.connect()
        for packet in b"1.00 480 270", b"blink", b"1.02 960 540":
            tracker.sendto(packet, address)
        assert list(run.pull(2).x_px) == [480, 960] and list(run.counter) == [0, 2]
