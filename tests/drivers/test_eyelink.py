import ast
import importlib.metadata
import socket
from pathlib import Path

import numpy as np
import pytest
from support.tracker_doubles import SDKS, EyeLinkDouble
from support.tracker_runs import driven, play, until


def names_in(*paths):
    """Each class's public methods, and the constants, read without loading the SDK."""
    nodes = [node for path in paths for node in ast.parse(path.read_bytes()).body]
    classes = {
        node.name: {item.name for item in node.body if isinstance(item, ast.FunctionDef) and item.name[0] != "_"}
        for node in nodes
        if isinstance(node, ast.ClassDef)
    }
    assignments = [node for node in nodes if isinstance(node, ast.Assign)]
    return classes, {ast.unparse(node.targets[0]): ast.unparse(node.value) for node in assignments}


@pytest.mark.filterwarnings("ignore:.*invalid escape sequence")
def test_the_double_has_only_the_real_packages_names():
    try:
        real = Path(importlib.metadata.distribution("sr-research-pylink").locate_file("pylink"))
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("sr-research-pylink is not installed")
    real_classes, real_constants = names_in(*real.glob("*.py"))
    native = next(real.glob("pylink_c.*")).read_bytes()
    eyelink_py = (real / "eyelink.py").read_bytes()
    classes, constants = names_in(SDKS / "pylink.py")
    assert {item for item in constants.items() if item[0].isupper()} <= real_constants.items()
    assert b"setClockBase\0" in native and "self.open(trackeraddress,0,connect_mode)" in str(eyelink_py)
    inherited = classes.pop("EyeLinkListener") - real_classes["EyeLinkListener"]
    assert [name for name in inherited if f"{name}\0".encode() not in native] == []
    assert all(methods <= real_classes[name] for name, methods in classes.items())


def test_half_milliseconds_one_eye_overflow_and_a_host_that_goes_offline():
    with EyeLinkDouble(2000) as double, driven("eyelink", double.options) as run:
        run.connect()
        assert double.ready.wait(60)
        times_s = double.zero_s + 5000 + np.array([0, 1, 2, 3, 10]) / 2000
        for number, time_s in enumerate(times_s.tolist()):
            double.write({"type": 63 if number == 4 else 7})
            double.send(time_s, (1, 1), (1, 1))
        run.pull(5)
        assert run.raw[:, -3] == pytest.approx(times_s - double.zero_s, abs=1e-6, rel=0)
        assert list(run.counter) == [0, 1, 2, 3, 10]
        run.noted("overflowed")

        double.write({"type": 200, "time": 5000_100, "flags": 0x4500, "left": None, "right": [480, 270, 800]})
        sample = run.pull(1)
        assert np.isnan(sample.x_px[0]) and (sample.right_x_px[0], sample.right_pupil[0]) == (480, 800)

        double.ready.clear()
        double.write({"mode": 1})
        assert double.ready.wait(60)
    until(lambda: double.heard[-2:] == ["stopRecording", "close"])


@pytest.mark.parametrize("absent", [0.0, -32768.0])
def test_gaze_needs_no_pupil_size_and_a_link_without_gaze_is_named(absent):
    with EyeLinkDouble(500) as double, driven("eyelink", double.options) as run:
        run.connect()
        assert double.ready.wait(60)
        double.write({"type": 200, "time": 1, "flags": 0x8400, "left": [480, 270, absent], "right": None})
        double.write({"type": 200, "time": 3, "flags": 0x8500, "left": [480, 270, 0], "right": None})
        double.write({"type": 200, "time": 5, "flags": 0x8100, "left": [absent, absent, 900], "right": None})
        samples = run.pull(3)
        np.testing.assert_array_equal([samples.x_px, samples.pupil], [[480, np.nan, np.nan], [np.nan] * 3])
        run.noted("add GAZE")


@pytest.mark.parametrize(
    ("option", "before", "advice", "task", "calls"),
    [
        ("listen", "here", "connect_mode=3", "sharing", ["open 1 2", "dataSwitch 4", "close"]),
        ("broadcast", None, "Start the task", "elsewhere", ["broadcastOpen", "dataSwitch 4"]),
    ],
)
def test_beside_a_task_it_waits_sends_no_command_and_follows_the_coordinates(option, before, advice, task, calls):
    with EyeLinkDouble(500) as double:
        double.coords, double.task = "-960.0, 540.0, 959.0, -539.0", before
        with driven("eyelink", {**double.options, option: True}) as run:
            run.noted(advice)
            double.task = task
            run.connect()
            assert double.ready.wait(60)
            play(double, [((-480, 270), None)])
            sample = run.pull(1)
            assert (sample.x_px[0], sample.y_px[0]) == (480, 270)
        until(lambda: not double.ready.is_set())  # it has read to the connection's end
        assert list(dict.fromkeys(double.heard)) == calls

        if option == "broadcast":  # in the same test, since no other may use the port meanwhile
            with socket.socket(type=socket.SOCK_DGRAM) as tasks_link:
                tasks_link.bind(("127.0.0.1", 4000))
                double.heard.clear()
                with driven("eyelink", {**double.options, option: True}) as run:
                    assert "--listen" in run.noted("port 4000")
            assert double.heard == []


def test_a_link_of_its_own_is_never_taken_from_a_task():
    with EyeLinkDouble(500) as double:
        double.task = "here"
        with driven("eyelink", double.options) as run:
            assert "--listen" in run.noted("Trying again")
        assert set(double.heard) == {"open 1 0"}


def test_a_pylink_that_cannot_share_a_link_is_named(tmp_path, monkeypatch):
    (tmp_path / "pylink.py").write_text("class EyeLinkListener: pass")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with driven("eyelink", {"host": "127.0.0.1", "listen": True}) as run:
        run.noted("needs pylink 2.2")


def test_the_unrelated_package_called_pylink_is_named(tmp_path, monkeypatch):
    (tmp_path / "pylink.py").write_text("")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with driven("eyelink", {"host": "127.0.0.1"}) as run:
        assert "sr-research-pylink" in run.noted("another project's")


def test_a_host_name_is_refused_since_pylink_takes_only_addresses():
    with driven("eyelink", {"host": "localhost"}) as run:
        run.noted("Give an IP address")
