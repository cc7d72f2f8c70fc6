"""No correction from targets may make gaze worse elsewhere. The trackers' errors are simulated."""

from itertools import permutations, product

import numpy as np
import pytest
from pytest import approx
from support.detector_gaze import GEOMETRY, PX_PER_DEG, new_detector, only, push_all

from streamgaze.commands import CheckDrift
from streamgaze.data import Samples
from streamgaze.detection.correction import Corrector
from streamgaze.events import Fixation, Saccade

CENTRE = np.array([960.0, 540.0])
FIVE = CENTRE + np.array([(0, 0), (-770, -430), (770, -430), (-770, 430), (770, 430)])
NINE = CENTRE + np.array([(x, y) for x in (0, -770, 770) for y in (0, -430, 430)])
EVERYWHERE = np.array([(x, y) for x in range(100, 1900, 200) for y in range(100, 1000, 200)], float)


def tracker(gain=1.0, shift_deg=(0, 0), scatter_deg=0.0, seed=0):
    random = np.random.default_rng(seed)
    return lambda at: CENTRE + gain * (at - CENTRE) + PX_PER_DEG * random.normal(shift_deg, scatter_deg, np.shape(at))


def error_deg(corrector, seen):
    return GEOMETRY.angles_deg(EVERYWHERE, corrector.in_force.applied(seen(EVERYWHERE))).mean()


def checked(seen, targets, corrector=None, start_s=0.0, every_s=2.0):
    corrector = corrector or Corrector(GEOMETRY, 2.0)
    for number, target in enumerate(targets):
        corrector.take_check(start_s + number * every_s, np.array([target, seen(target)]), correct=True)
    return corrector


def validated(seen, correct=True, corrector=None, targets=NINE):
    corrector = corrector or Corrector(GEOMETRY, 2.0)
    return corrector, corrector.take_targets(0.0, np.stack([targets, seen(targets)], axis=1), correct)


@pytest.mark.parametrize("every_s", [2, 100])
def test_five_checks_in_any_order_remove_a_wrong_gain(every_s):
    seen = tracker(gain=1.07)
    assert error_deg(Corrector(GEOMETRY, 2.0), seen) == approx(0.9, abs=0.1)
    for order in list(permutations(FIVE))[::7]:
        assert error_deg(checked(seen, order, every_s=every_s), seen) < 0.35 * (every_s > 2) + 0.01


def test_checks_at_two_sides_by_turns_never_carry_one_sides_error_to_the_other():
    seen, sides = tracker(gain=1.07), CENTRE + np.array([(-800, 0), (800, 0)])
    for count, every_s in product(range(2, 7), [2, 40]):
        assert error_deg(checked(seen, [*sides, *sides, *sides][:count], every_s=every_s), seen) < 1


@pytest.mark.parametrize("cross", [NINE[0], NINE[4], CENTRE - (600, 100)])
@pytest.mark.parametrize("correct", [False, True])
def test_a_check_after_a_validation_removes_the_drift_and_keeps_the_gain(cross, correct):
    corrector, _ = validated(tracker(gain=1.04), correct)
    for number, shift_deg in enumerate([(0.6, 0.2), (0.1, -0.7)]):
        seen = tracker(gain=1.04, shift_deg=shift_deg)
        assert error_deg(checked(seen, [cross], corrector, start_s=5 * number), seen) < 0.01


def test_a_second_round_of_checks_follows_a_new_calibration():
    seen = tracker(gain=0.96, shift_deg=(0.3, 0))
    assert error_deg(checked(seen, FIVE, checked(tracker(gain=1.05), FIVE), start_s=10), seen) < 0.01


def test_scatter_alone_is_seldom_corrected_and_an_offset_seldom_gets_a_gain():
    assert sum(validated(tracker(scatter_deg=0.4, seed=seed))[1].corrected for seed in range(60)) <= 6
    outcomes = [validated(tracker(shift_deg=(0.8, 0), scatter_deg=0.2, seed=seed))[1] for seed in range(60)]
    assert all(outcome.corrected for outcome in outcomes) and sum("gain" in o.words for o in outcomes) <= 9


def test_a_target_that_was_not_looked_at_is_no_part_of_the_fit():
    seen = tracker(gain=1.04, shift_deg=(0.3, 0))
    corrector, outcome = validated(lambda at: np.array([*seen(at[:-1]), CENTRE]))
    assert outcome.corrected and error_deg(corrector, seen) < 0.01


def test_a_large_error_asks_for_a_calibration():
    corrector, outcome = validated(tracker(shift_deg=(3, 0)))
    assert not outcome.corrected and "recalibrate" in outcome.words and corrector.in_force == (1, 1, 0, 0)


@pytest.mark.parametrize("correct", [False, True])
def test_a_correction_does_not_outlive_the_calibration_that_it_was_for(correct):
    corrector, _ = validated(tracker(gain=1.05, shift_deg=(0.4, 0)))
    _, outcome = validated(tracker(scatter_deg=0.1), correct, corrector)
    assert "removed" in outcome.words and corrector.in_force == (1, 1, 0, 0)


def test_fixations_and_saccades_get_the_gain():
    detector, points = new_detector(), tracker(gain=1.07)(np.array([*FIVE, (460, 540), (1460, 540)]))
    events = []
    for number, point in enumerate(points):
        x, y = np.tile(point, (100, 1)).T
        events = push_all(detector, Samples(number + np.arange(100) / 100, x, y))
        if number < 5:
            assert detector.check_drift(CheckDrift(number + 1.0, *FIVE[number], correct=True)).accuracy_deg < 3
    assert only(Fixation, events + detector.finish())[-1].x_px == approx(1460)
    assert only(Saccade, events)[-1].amplitude_deg == approx(2 * GEOMETRY.to_deg(1460, 540)[0], abs=0.01)
