"""Validations, on a simulated tracker whose errors are known."""

import numpy as np
import pytest
from pytest import approx
from support.detector_gaze import GEOMETRY, PX_PER_DEG
from support.scripted import only, study

from streamgaze import Engine
from streamgaze.commands import EndValidation, Finish, Idle, MeasureTarget, SetParticipant, StartTrial, StartValidation
from streamgaze.data import Samples
from streamgaze.events import Fixation, Noted, TargetMeasured, Validated, ValidationStarted

CENTRE = np.array([960.0, 540.0])


class Lab:
    """`tracker` turns the (n, 2) points that are looked at into the columns of one eye or two."""

    def __init__(self, tracker=lambda at: at, rate_hz=250, chunk=10_000, **sections):
        self.engine, self.events, self.now_s = Engine(study(**sections)), [], 0.0
        self.tracker, self.rate_hz, self.chunk = tracker, rate_hz, chunk
        self.look(CENTRE, 0.2)

    def look(self, point, for_s):
        count = round(for_s * self.rate_hz)
        times_s = self.now_s + np.arange(count) / self.rate_hz
        samples = Samples(times_s, *self.tracker(np.tile(point, (count, 1)).astype(float)).T.copy())
        for first in range(0, count, self.chunk):
            self.events += self.engine.feed(samples[first : first + self.chunk])
        self.now_s += for_s

    def do(self, kind, *fields):
        self.events += self.engine.feed(kind(self.now_s, *fields))

    def validate(self, targets=9, correct=False, shown=None, looks_at=lambda number, target: target):
        self.do(StartValidation, targets, correct)
        self.look(CENTRE, 0.02)
        self.started = only(self.events, ValidationStarted)[-1]
        for number, target in enumerate(self.started.targets_px[:shown], 1):
            self.look(CENTRE, 0.4)  # the eyes are slow to follow
            self.look(looks_at(number, target), self.started.target_s - 0.4)
            self.do(MeasureTarget, *target)
        if shown is None:
            self.do(EndValidation)
            self.look(CENTRE, 0.02)
            return only(self.events, Validated)[-1]


def noisy(sd_deg):
    random = np.random.default_rng(0)
    return lambda at: at + PX_PER_DEG * random.normal(0, sd_deg, at.shape)


def wrong_gain(at):
    return CENTRE + 1.07 * (at - CENTRE)


@pytest.mark.parametrize("count", [1, 5, 9, 13])
def test_a_good_tracker_passes_at_each_number_of_targets(count):
    result = (lab := Lab(noisy(0.02))).validate(count)
    assert len(set(lab.started.targets_px)) == len(result.targets) == len(only(lab.events, TargetMeasured)) == count
    assert np.mean(lab.started.targets_px, axis=0) == approx(CENTRE)
    assert result.passed and result.problem is None and result.worst_accuracy_deg < 0.02
    assert list(result.eyes) == ["combined"] and result.eyes["combined"].worst_loss == 0


@pytest.mark.parametrize("rate_hz", [60, 1000])
def test_each_eye_gets_its_own_accuracy_precision_and_loss(rate_hz):
    left, right = noisy(0.1), noisy(0.01)

    def tracker(at):
        eyes = np.hstack([left(at + PX_PER_DEG * np.array([0.6, 0])), right(at - PX_PER_DEG * np.array([0.2, 0]))])
        eyes[-round(0.2 * rate_hz) :, 2:] = np.nan
        return eyes

    result = Lab(tracker, rate_hz).validate(1)
    both, left, right = (result.eyes[eye] for eye in ("combined", "left", "right"))
    assert (left.accuracy_deg, right.accuracy_deg, both.accuracy_deg) == approx((0.6, 0.2, 0.2), abs=0.04)
    assert (left.sd_deg, left.rms_deg, right.rms_deg) == approx((0.1 * 2**0.5, 0.2, 0.02), rel=0.2)
    assert (left.loss, right.loss, both.loss) == approx((0, 0.25, 0), abs=0.025)
    assert result.passed and result.accuracy_deg == both.accuracy_deg
    assert result.targets[1].error_x_px > 0 > result.targets[2].error_x_px


def test_the_studys_limits_decide_and_each_fault_is_named():
    def off_at_third(number, target):
        return np.add(target, (90 * (number == 3), 0))

    result = Lab().validate(5, looks_at=off_at_third)
    assert not result.passed and result.problem == f"the worst error is {result.worst_accuracy_deg:.2f}°, over 1.5°"
    assert result.accuracy_deg == approx(result.worst_accuracy_deg / 5)
    assert Lab(validation={"max_worst_accuracy_deg": 3}).validate(5, looks_at=off_at_third).passed
    assert "RMS noise" in Lab(noisy(0.2), validation={"max_rms_deg": 0.2}).validate(1).problem
    result = Lab().validate(5, looks_at=lambda number, target: (np.nan, np.nan) if number in (2, 4) else target)
    assert result.problem == "too little gaze was tracked at targets 2, 4; 40% of the gaze was lost, over 25%"


def test_a_silent_tracker_fails():
    engine = Engine(study())
    commands = StartValidation(1.0, 1), MeasureTarget(3.0, 960, 540), EndValidation(3.0), Idle(4.0)
    (result,) = only([event for command in commands for event in engine.feed(command)], Validated)
    assert not result.passed and result.accuracy_deg is None and result.targets[0].loss == 1


def test_a_correction_removes_a_wrong_gain_from_later_events_until_the_next_participant():
    def error_deg():
        lab.look((300, 800), 0.4)
        lab.look(CENTRE, 0.2)
        last = only(lab.events, Fixation)[-1]
        return GEOMETRY.angles_deg(np.array([300.0, 800]), np.array([last.x_px, last.y_px]))

    lab = Lab(wrong_gain)
    assert not lab.validate().corrected and error_deg() > 1
    result = lab.validate(5, correct=True)
    assert result.accuracy_deg > 1 and result.corrected and result.corrected_accuracy_deg < 0.01
    assert error_deg() < 0.01 and lab.validate(13).worst_accuracy_deg < 0.01
    lab.do(SetParticipant, "next")
    assert error_deg() > 1


def test_errors_without_a_pattern_are_not_corrected():
    errors_px = np.random.default_rng(1).normal(0, 0.5, (10, 2)) * PX_PER_DEG
    result = Lab().validate(correct=True, looks_at=lambda number, target: target + errors_px[number])
    assert not result.corrected and "would not help" in result.correction


@pytest.mark.parametrize("command", [[EndValidation], [StartTrial], [StartValidation], [SetParticipant, "b"], [Finish]])
def test_one_that_is_stopped_fails_and_corrects_nothing(command):
    (lab := Lab(wrong_gain)).validate(correct=True, shown=7)
    lab.look(CENTRE, 0.02)
    lab.do(*command)
    lab.look(CENTRE, 0.02)
    (result,) = only(lab.events, Validated)
    assert result.problem == "it was stopped after 7 of 9 targets" and not (result.passed or result.corrected)
    assert result.start_s == lab.started.time_s and len(result.targets) == 7


def test_a_target_that_was_not_announced_is_noted_and_an_odd_count_is_refused():
    (lab := Lab()).do(MeasureTarget, 5, 5)
    lab.look(CENTRE, 0.02)
    assert "no running validation" in only(lab.events, Noted)[0].text
    for targets in 7, [], [(0, 0)] * 201:
        with pytest.raises(ValueError, match="1, 5, 9 or 13"):
            StartValidation(0.0, targets)


def test_chunks_and_a_client_that_takes_every_sample_change_nothing():
    whole, split, kept = Lab(noisy(0.1)), Lab(noisy(0.1), chunk=7), []
    split.engine.keep_samples(kept.append)
    assert whole.validate([(100, 100), (1800, 900)], True) == split.validate([(100, 100), (1800, 900)], True)
    assert whole.events == split.events and len(kept) == round((split.now_s - 0.2) * 250)
