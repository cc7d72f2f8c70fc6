"""One contract for all five drivers, each in its own process against a double of its tracker."""

import socket

import numpy as np
import pylsl
import pytest
from support.tracker_doubles import DOUBLES
from support.tracker_runs import driven, needs_tobii, play, until

EVERY = [pytest.param(name, marks=[needs_tobii] * (name == "tobii")) for name in DOUBLES]
NETWORK = ["gazepoint", "pupil", "eyetribe"]
STEPS = [((100 + 10 * n, 270), (100 + 10 * n, 270)) for n in range(12)]


def assert_steps_arrive(double, run):
    began_s = pylsl.local_clock()
    play(double, STEPS)
    samples = run.pull(len(STEPS))
    assert samples.x_px == pytest.approx([left[0] for left, _ in STEPS], abs=0.02)
    assert samples.y_px == pytest.approx(270, abs=0.02)
    assert np.all(np.diff(samples.time_s) >= 0)
    assert began_s - 0.5 < samples.time_s[0] and samples.time_s[-1] < pylsl.local_clock() + 0.5
    assert np.all(np.diff(run.counter) == 1)


def settle(double, run):
    """Wait for the driver, and read up to a known sample."""
    assert double.ready.wait(60)
    play(double, [((7, 7), (7, 7))])
    until(lambda: abs(run.pull(1).x_px[0] - 7) < 0.1)


@pytest.mark.parametrize("name", EVERY)
@pytest.mark.windows
def test_a_driver_waits_for_its_tracker_sends_raw_gaze_and_reconnects(name):
    with DOUBLES[name](120) as absent:
        pass
    with driven(name, absent.options) as run:
        assert any(hint in run.noted("Trying again") for hint in ("--host", "Check the"))
        with DOUBLES[name](120, absent.port) as double:
            settle(double, run.connect())
            stream = run.description
            assert (stream.type, stream.channel_format) == ("Gaze", "double64")
            assert stream.source_id.startswith(f"{socket.gethostname()}/{run.name}")
            assert stream.text("acquisition/manufacturer")
            assert all(channel.label and channel.type and channel.unit for channel in stream.channels)
            assert_steps_arrive(double, run)

            blink = [(None, None)] * 3
            play(double, [((768, 540), (1152, 540)), (None, (1152, 540)), *blink, STEPS[0]])
            eyes = run.pull(6)[:3]
            if name == "pupil":  # Pupil Capture has combined the eyes already
                np.testing.assert_allclose(eyes.x_px, [960, 1152, np.nan])
            else:
                np.testing.assert_allclose([eyes.x_px, eyes.right_x_px], [[768, np.nan, np.nan], [1152, 1152, np.nan]])
                assert (list(eyes.pupil > 0), list(eyes.right_pupil > 0)) == ([True, False, False], [True, True, False])

            # The tracker's own intervals are kept, however the samples arrive.
            captured_s = pylsl.local_clock() + np.arange(1, 9) / 100
            until(lambda: pylsl.local_clock() > captured_s[-1] + 0.3)
            for time_s in captured_s.tolist():
                double.send(time_s, (5, 5), (5, 5))
            assert np.median(np.diff(run.pull(8).time_s)) == pytest.approx(0.01, abs=0.001)

            last_count, run_id = run.counter[-1], run.raw[-1, run.layout.run_id]
            double.drop()
            settle(double, run)
            assert_steps_arrive(double, run)
            assert run.counter[0] > last_count and run.raw[0, run.layout.run_id] == run_id
            assert sum("Streaming" in note for note in run.notes) == 2


@pytest.mark.parametrize("name", NETWORK)
def test_split_packets_malformed_records_and_a_clock_reset_cost_no_good_sample(name):
    with DOUBLES[name](120) as double, driven(name, double.options) as run:
        settle(double, run.connect())
        double.split = True
        assert_steps_arrive(double, run)

        last_count = run.counter[-1]
        double.send_malformed()
        assert_steps_arrive(double, run)
        run.noted("can't be read")
        assert run.counter[0] - last_count == (1 if name == "pupil" else 4)  # an unreadable batch has no known size

        double.reset_clock()
        assert_steps_arrive(double, run)
        assert not any("again" in note or "restarts" in note for note in run.notes)
