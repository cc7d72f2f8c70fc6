"""A validation, the pupil and a boundary through the real service, and the same again from its recording."""

import math

import pylsl
import pytest
from pytest import approx
from support.followers import QUICK_TARGETS, Follower

import streamgaze as sg
from streamgaze._util.subprocesses import stop
from streamgaze.errors import DataWarning, ServiceError
from streamgaze.events import TrialResult, Trigger, Validated, ValidationStarted


def test_one_call_validates_and_the_recording_and_tables_have_it(rig):
    gaze = rig.start(QUICK_TARGETS, trigger_lasts_s=math.inf)
    with Follower(rig.outlet, error_px=(30, 0)) as eyes:
        with pytest.raises(ServiceError, match="1, 5, 9 or 13"):
            gaze.validate(eyes.look_at, 7)
        result = gaze.validate(eyes.look_at, 5, correct=True)
        assert [target.error_x_px for target in result.targets] == approx([30] * 5)
        assert result.corrected and result.correction == "the offset was corrected"
        assert gaze.validate(eyes.look_at, [(400, 300)]).accuracy_deg < 0.01
        assert gaze.validate(lambda *_: False).problem == "it was stopped after 0 of 9 targets"
        with pytest.raises(ZeroDivisionError):
            gaze.validate(lambda *_: 1 / 0)
        rig.connect().start_validation(1)
        started = rig.until(ValidationStarted, lambda event: event.targets_px == [(960, 540)])
        assert gaze.show_targets(started, eyes.look_at).accuracy_deg < 0.01
        gaze.start_trial()
        with pytest.raises(ServiceError, match="A trial is running"):
            gaze.validate(eyes.look_at)
        rig.wait(lambda: (progress := gaze.progress()) and progress.so_far.time_s - progress.so_far.start_s > 0.3)
        gaze.end_trial()
    rig.settle()
    (recording,) = rig.recordings()
    assert next(event for event in sg.open_recording(recording).sent() if isinstance(event, Validated)) == result
    tables = sg.analyze(recording)
    assert tables["validations"]["targets"].to_list() == [5, 1, 0, 0, 1] and len(tables["validation_targets"]) == 7


@pytest.mark.not_on_wine
def test_a_correction_and_a_failed_validation_outlast_naming_the_participant_and_a_restart(rig):
    gaze = rig.start(QUICK_TARGETS)

    def off_deg():
        since_s = gaze.health.time_s
        rig.wait(lambda: gaze.health.time_s > since_s + 0.7)
        return gaze.check_drift(960, 540, duration_s=0.2).accuracy_deg

    with Follower(rig.outlet, error_px=(60, 0)) as eyes:
        assert not gaze.validate(eyes.look_at, 1, correct=True).passed
        gaze.set_participant("Ada")
        assert off_deg() == approx(0, abs=0.01)
        stop(rig.service)
        rig.start_service()
        rig.status("returned", "correction")
        assert off_deg() == approx(0, abs=0.01)
        assert gaze.health.accuracy_problem.startswith("Validation failed")
        gaze.start_trial()
        off_deg()
        gaze.end_trial()
        gaze.set_participant("Grace")
        assert off_deg() == approx(1.57, abs=0.02)
        gaze.set_participant("ada")
        rig.status("warning", "'Ada'")
    stop(rig.service)
    with pytest.warns(DataWarning, match="validation or drift check had failed before 1 of 1"):
        assert sg.analyze(rig.recordings()[1])["fixations"].drop_nulls("trial")["x_px"].to_list() == approx(
            [960], abs=0.01
        )


def test_the_pupil_and_a_boundary_reach_the_task_and_its_recording(rig):
    rig.write_study(
        '[triggers.wide]\nwhen = { pupil = "change", above = 0.3 }\n[triggers.crossed]\nwhen = { sample_in = "a" }'
    )
    rig.start_service()
    outlet = rig.open_outlet(channels=("x", "y", "pupil"))
    rig.client = gaze = rig.connect(trigger_lasts_s=math.inf)
    rig.status("connected")
    assert gaze.pupil is None
    with Follower(outlet, pupil=3.0) as eyes:
        rig.wait(lambda: gaze.pupil)
        gaze.start_trial()
        rig.wait(lambda: gaze.pupil and gaze.pupil.change == approx(0))
        eyes.pupil, before_s = 3.5, pylsl.local_clock()
        assert rig.until(Trigger).values == {"pupil change": approx(0.5)}
        eyes.look_at(300, 300)
        crossed = rig.until(Trigger)
        assert crossed.name == "crossed" and crossed.time_s > before_s
        rig.wait(lambda: gaze.pupil and (gaze.pupil.size, gaze.pupil.unit) == (approx(3.5), "mm"))
        gaze.end_trial(wait=False)
        pupil = rig.until(TrialResult).pupil
        assert pupil.baseline == approx(3) and 0.1 < pupil.change < 0.51 and pupil.unit == "mm"
    rig.settle()
