"""The Tobii driver, through the real SDK's Python layer."""

import subprocess
import sys

import pylsl
import pytest
from support.tracker_doubles import TobiiDouble
from support.tracker_runs import HAS_TOBII, driven, needs_tobii, play, until

from streamgaze.live.supervisor import DriverProcess
from streamgaze.settings.source import Source

CENTRE = ((960, 540), (960, 540))


def drive_tobii(*options):
    command = [sys.executable, "-m", "streamgaze", "drive", "tobii", *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.skipif(HAS_TOBII, reason="the SDK is installed")
def test_without_the_sdk_it_prints_the_commands_that_get_it():
    result = drive_tobii()
    here, elsewhere = ["pip install tobii-research"], ["3.10 -m venv", 'pip install "streamgaze[tobii] @ ']
    assert result.returncode == 1
    assert all(words in result.stderr for words in (here if sys.version_info[:2] == (3, 10) else elsewhere))


@needs_tobii
def test_several_trackers_are_listed_and_one_must_be_chosen(monkeypatch):
    with TobiiDouble(120) as first, TobiiDouble(120) as second:
        monkeypatch.setenv("TOBII_DOUBLES", f"{first.port} {second.port}")
        for result in drive_tobii("--list").stdout, drive_tobii().stderr:
            assert f"TPS-{first.port}" in result and f"TPS-{second.port}" in result
        with driven("tobii", {"tracker": f"tps-{second.port}"}) as run:
            assert run.connect().description.text("acquisition/serial_number") == f"TPS-{second.port}"


@needs_tobii
@pytest.mark.parametrize(
    ("option", "value", "told"),
    [
        ("--rate-hz", "500", "Choose from 60, 120, 1200"),
        ("--calibration", __file__, "refused the calibration"),
        ("--calibration", "absent.bin", "Can't read the calibration"),
        ("--licence", "absent.bin", "Can't read the licence"),
        ("--license", __file__, "refused the licence (tampered)"),
    ],
)
def test_a_setting_that_cannot_work_is_explained(option, value, told):
    with TobiiDouble(120) as double:
        result = drive_tobii("--tracker", double.options["tracker"], option, value)
    assert result.returncode == 1 and told in result.stderr and "Traceback" not in result.stderr


@needs_tobii
@pytest.mark.parametrize(
    ("refusal", "told"), [("insufficient_license", "--licence"), ("not_supported", "doesn't offer gaze")]
)
def test_a_refusal_that_waiting_cannot_cure_is_named(refusal, told):
    with TobiiDouble(120) as double:
        double.refusal = refusal
        result = drive_tobii("--tracker", double.options["tracker"])
    assert result.returncode == 1 and told in result.stderr and "Streaming" not in result.stdout


@needs_tobii
def test_a_licence_unlocks_gaze_on_every_connection(tmp_path):
    (tmp_path / "key").write_bytes(b"good")
    with TobiiDouble(120) as double:
        double.refusal = "insufficient_license"
        with driven("tobii", {**double.options, "licence": "key"}, tmp_path):
            assert double.ready.wait(60)
            double.refusal = "insufficient_license"
            double.drop()
            assert double.ready.wait(60)


@needs_tobii
def test_too_many_subscribers_are_named_once_and_waited_out():
    with TobiiDouble(120) as double:
        double.refusal = "too_many_subscribers"
        with driven("tobii", double.options) as run:
            until(lambda: double.heard.count("subscribe_to 1") > 2)
            double.refusal = None
            run.noted("Streaming")
            assert len(run.notes) == 2 and "Too many programs" in run.notes[0]
            double.report_error("not_supported", "subscription_notification")  # gaze goes on without them
            run.noted("Its own words")
            run.connect()
            play(double, [CENTRE])
            assert run.pull(1).x_px == [960]


@needs_tobii
def test_a_task_that_sets_another_rate_keeps_it():
    with TobiiDouble(60) as double, driven("tobii", double.options) as run:
        assert run.connect().description.rate_hz == 60
        double.notify("gaze_output_frequency_changed", gaze_output_frequency=1200.0)
        run.noted("1200 Hz")
        play(double, [CENTRE])
        until(lambda: [i.nominal_srate() for i in pylsl.resolve_byprop("name", run.name, timeout=1)] == [1200])
        double.drop()
        assert double.ready.wait(60)
        assert sum("set_gaze_output_frequency" in line for line in double.heard) == 1


@needs_tobii
def test_rate_calibration_display_distance_and_overflow(tmp_path):
    (tmp_path / "saved.bin").write_bytes(b"calibration 1")
    with TobiiDouble(60) as double, driven("tobii", {**double.options, "calibration": "saved.bin"}, tmp_path) as run:
        run.connect()
        assert double.ready.wait(60)
        assert {"set_gaze_output_frequency 60.0", "calibration_apply b'calibration 1'"} <= {*double.heard}
        assert run.description.rate_hz == 60
        assert [run.description.text(f"streamgaze/{side}_mm") for side in ("width", "height")] == ["528.0", "297.0"]

        captured_s = play(double, [CENTRE] * 2)
        double.notify("stream_buffer_overflow", notification_source_stream="gaze")
        double.send(captured_s[-1] + 6 / 60, *CENTRE)
        samples = run.pull(3)
        assert samples.distance_mm == pytest.approx(600) and samples.pupil == pytest.approx(3.5)
        assert samples.time_s[:2] == pytest.approx(captured_s, abs=0.005)
        assert list(run.counter) == [1, 2, 8]
        run.noted("overflowed")

        double.heard.clear()
        double.notify("calibration_changed", calibration="calibration 2")
        until(lambda: "calibration_retrieve" in double.heard)
        double.notify("device_faults", faults="too hot")
        run.noted("too hot")
        double.drop()
        assert double.ready.wait(60)
        assert [line for line in double.heard if "apply" in line][-1] == "calibration_apply b'calibration 2'"


@needs_tobii
def test_a_driver_that_restarts_keeps_a_newer_calibration_than_its_file(tmp_path):
    (tmp_path / "saved.bin").write_bytes(b"calibration 1")
    with TobiiDouble(60) as double:
        source = Source(driver="tobii", driver_options={**double.options, "calibration": "saved.bin"})
        with DriverProcess(source, (notes := []).append, tmp_path) as driver:
            assert double.ready.wait(60)
            double.notify("calibration_changed", calibration="calibration 2")
            double.notify("device_faults", faults="too hot")
            until(lambda: any("too hot" in note for note in notes))
            double.heard.clear()
            driver._process.kill()
            assert until(lambda: [line for line in double.heard if "apply" in line]) == [
                "calibration_apply b'calibration 2'"
            ]
