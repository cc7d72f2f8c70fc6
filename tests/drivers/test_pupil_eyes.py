"""Pupil Core's gaze is lost only when neither eye has any: through the driver, the LSL relay, and files."""

import time
from math import inf

import numpy as np
import pylsl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import xdf_files
from support.lsl_rig import Rig
from support.pupil_matcher import POINTS, STAY_S, Gaze, session
from support.tracker_doubles import PupilDouble
from support.tracker_producers import PRODUCERS
from support.tracker_runs import SCREEN, driven

from streamgaze import Engine, Study
from streamgaze.analysis.running import events_of
from streamgaze.commands import StartTrial
from streamgaze.events import Fixation, TrialResult
from streamgaze.formats.streams.interleaved import InterleavedEyes
from streamgaze.settings.study import StudySettings

RELAY = next(producer for producer in PRODUCERS if producer.profile == "pupil-capture")
CAMERA = "[screen]\nsize_px = [1920, 1080]\nfield_of_view_deg = [60, 36]\n"
POOR = {
    "right eye": lambda eye, time_s: eye == 0,
    "left eye": lambda eye, time_s: eye == 1,
    "each in turn": lambda eye, time_s: int(time_s / 0.4) % 3 == eye,
    "flickering": lambda eye, time_s: eye == 1 and time_s % 0.05 < 0.015,
}


def relay_row(gaze):
    return [gaze.confidence, *RELAY.row((gaze.x_px, gaze.y_px), None)[1:]]


def assert_all_found(events, points=POINTS):
    found = [(e.x_px, e.y_px) for e in events if isinstance(e, Fixation) and e.x_px > 200]
    assert np.shape(found) == np.shape(points) and np.allclose(found, points, atol=2)
    assert all(e.status == "complete" and e.quality.loss < 0.05 for e in events if isinstance(e, TrialResult))


def in_real_time(gaze):
    began_s = pylsl.local_clock()
    for sample in gaze:
        time.sleep(max(began_s + sample.time_s - pylsl.local_clock(), 0))
        yield sample._replace(time_s=began_s + sample.time_s)


def test_the_driver_sends_the_good_eye_when_the_other_is_poor():
    gaze = session(POOR["left eye"], points=POINTS[:8])
    with PupilDouble(240) as double, driven("pupil", double.options) as run:
        run.connect()
        assert double.ready.wait(60)
        for time_s, x_px, y_px, confidence in in_real_time(gaze):
            double.send_on_surface(time_s, (x_px / 1920, 1 - y_px / 1080), confidence)
        double.flush()
        samples = run.pull(len(merged(gaze)))
    engine = Engine(Study(StudySettings(SCREEN)))
    events = engine.feed(StartTrial(samples.time_s[0], "1")) + engine.feed(samples) + engine.finish()
    assert_all_found(events, POINTS[:8])
    assert engine.discarded == 0 and np.isfinite(samples.x_px).all()


def test_the_service_reads_the_good_eye_from_pupils_relay(tmp_path):
    with Rig(tmp_path) as rig:
        rig.study.write_text(f'{CAMERA}[source]\nstream = "{rig.name}"\n[service]\nlate_s = 0\nstall_s = 60\n')
        rig.start_service()
        outlet = pylsl.StreamOutlet(RELAY.info(rig.name))
        rig.client = rig.connect()
        rig.status("connected")
        for sample in in_real_time(session(POOR["right eye"], points=POINTS[:8])):
            outlet.push_sample(relay_row(sample), sample.time_s)
        rig.until(Fixation, lambda fixation: np.allclose((fixation.x_px, fixation.y_px), POINTS[7], atol=2))
        assert rig.settle().lost_samples == 0
    assert_all_found(rig.events, POINTS[:8])


@pytest.mark.parametrize(("rate_hz", "phase"), [(120, 0.02), (120, 0.3), (200, 0.5)])
@pytest.mark.parametrize("poor", POOR)
@pytest.mark.parametrize("kind", ["xdf", "csv", "sorted csv"])
def test_files_give_every_fixation_whichever_eye_is_poor(tmp_path, kind, poor, rate_hz, phase):
    gaze = session(POOR[poor], rate_hz, phase=phase)
    if kind == "xdf":
        rows = [(5 + sample.time_s, *relay_row(sample)) for sample in gaze]
        chunks = xdf_files.header(1, RELAY.info().as_xml()), xdf_files.samples(1, rows, "d")
        file = xdf_files.write_xdf(tmp_path / "relay.xdf", *chunks)
    else:
        rows = [[sample.time_s, *relay_row(sample)[:3]] for sample in (gaze if kind == "csv" else sorted(gaze))]
        file = tmp_path / "gaze_positions.csv"
        np.savetxt(file, rows, "%.6f", ",", header="gaze_timestamp,confidence,norm_pos_x,norm_pos_y", comments="")
    (tmp_path / "study.toml").write_text(CAMERA)
    assert_all_found(list(events_of(file, Study.load(tmp_path / "study.toml"))))


def merged(gaze, eyes=None):
    eyes = eyes or InterleavedEyes(gaze_channels=(1, 2, 3))
    return [Gaze(at_s, *values[1:]) for s in gaze for values, at_s in eyes.take([*s], s.time_s, s.confidence >= 0.6)]


spans = st.lists(st.tuples(st.sampled_from([{0}, {1}, {0, 1}]), st.floats(0, 1), st.floats(0, 0.4)), max_size=6)


@given(spans, st.sampled_from([120, 200]))
def test_all_good_gaze_comes_out_in_order_and_a_loss_only_where_both_eyes_were_poor(spans, rate_hz):
    def is_poor(eye, time_s):
        return any(eye in eyes and start_s <= time_s < start_s + length_s for eyes, start_s, length_s in spans)

    gaze = session(is_poor, rate_hz, POINTS[:7])
    out = merged(gaze)
    assert out == sorted(out, key=lambda sample: sample.time_s)
    assert {sample for sample in gaze if sample.confidence > 0.6} <= {*out}
    for lost in (sample for sample in out if sample.confidence < 0.6 and sample.time_s > 1 / rate_hz):
        around_s = lost.time_s + np.linspace(-2, 2, 41) / rate_hz
        assert all(any(is_poor(eye, time_s) for time_s in around_s) for eye in (0, 1))


def test_slow_cameras_are_followed_and_a_one_eyed_headsets_single_losses_count():
    slow = merged(session(POOR["left eye"], rate_hz=30))
    assert sum(sample.confidence < 0.6 for sample in slow) == 1  # until their rate is known
    one_eyed = [Gaze(n / 120, 0, 0, 0.2 if n % 5 == 3 else 0.9) for n in range(50)]
    assert merged(one_eyed) == one_eyed


def test_a_blink_is_told_while_it_lasts_and_a_new_clock_is_followed():
    eyes, blink = InterleavedEyes((1, 2, 3)), session(lambda eye, time_s: time_s > STAY_S, points=POINTS[:2])
    out = merged(blink, eyes)
    assert out[-1].confidence < 0.6 and blink[-1].time_s - out[-1].time_s < 0.15
    on_new_clock = [Gaze(-100, 1, 1, 0.9), Gaze(inf, 1, 1, 0.1), Gaze(-99.9, 2, 2, 0.9)]
    assert merged(on_new_clock, eyes)[-3:] == on_new_clock
