"""The pupil's baseline, change and triggers, on a simulated pupil with blinks."""

import numpy as np
import pytest
from pytest import approx
from support.scripted import gaze, only, study

from streamgaze import Engine
from streamgaze.commands import EndTrial, Finish, StartTrial
from streamgaze.data import Samples
from streamgaze.events import PupilSize, TrialResult, Trigger

WIDE = {"wide": {"when": {"pupil": "change", "above": 0.2}}}


def pupil(sizes, blinks_s=(), rate_hz=250):
    """`sizes` maps times to sizes. The lid covers a part of the pupil for 40 ms on either side of a blink."""
    time_s, x_px, y_px = gaze(("a", max(sizes)), rate_hz=rate_hz).T.copy()
    size = np.interp(time_s, list(sizes), list(sizes.values())) + np.random.default_rng(0).normal(0, 0.003, len(x_px))
    for blink_s in blinks_s:
        open_share = np.clip((abs(time_s - blink_s) - 0.07) / 0.04, 0, 1)
        size *= open_share
        x_px[open_share == 0] = size[open_share == 0] = np.nan
    return Samples(time_s, x_px, y_px, pupil=size)


def events_of(samples, *trials_s, **sections):
    engine = Engine(study(**sections))
    marks = [mark for start_s, end_s in trials_s for mark in (StartTrial(start_s), EndTrial(end_s))]
    return [event for item in (*marks, samples, Finish(0)) for event in engine.feed(item)]


@pytest.mark.parametrize("rate_hz", [30, 60, 250, 1200])
def test_each_trial_has_its_own_baseline_and_blinks_change_no_mean(rate_hz):
    samples = pupil({0: 3, 1.2: 3, 3.2: 3.8, 25.2: 3.8, 26.2: 3.4, 28: 3.4}, [0.7, 8, 13, 26.8], rate_hz)
    first, second = (result.pupil for result in only(events_of(samples, (1, 21.2), (25, 27.2)), TrialResult))
    assert (first.baseline, first.mean, first.change) == approx((3, 3.76, 0.76), abs=0.01)
    assert (second.baseline, second.change) == approx((3.8, -0.28), abs=0.03)
    assert 0.02 < first.loss < 0.06 and first.unit is None


def test_the_live_value_never_follows_the_lid():
    engine, sizes = Engine(study(pupil={"unit": "mm"})), []
    samples = pupil({0: 4, 3: 4}, [1, 2])
    for row in range(len(samples)):
        engine.feed(samples[row : row + 1])
        sizes += [engine.pupil().size] if row > 75 else []
    assert sizes == approx([4] * len(sizes), abs=0.02)
    assert (engine.pupil().change, engine.pupil().unit) == (None, "mm")


def test_what_was_not_seen_is_missing():
    assert only(events_of(Samples(*gaze(("a", 2)).T), (0.5, 1.5)), TrialResult)[0].pupil is None
    (result,) = only(events_of(pupil({0: 3, 3: 3}, [0.7, 0.9, 1.1]), (1, 2.5)), TrialResult)
    assert (result.pupil.baseline, result.pupil.change) == (None, None) and result.pupil.mean == approx(3, abs=0.01)
    events = events_of(pupil({0: 3, 4: 3}, np.arange(1, 4, 0.1)), (0.5, 3.9), triggers=WIDE)
    assert max(size.detected_s for size in only(events, PupilSize)) < 1.7


def test_the_baselines_window_is_the_studys():
    samples = pupil({0: 3, 1: 3, 2: 4, 4: 4})
    (result,) = only(events_of(samples, (2.5, 3.5), pupil={"baseline_s": [-2.2, -1.6]}), TrialResult)
    assert result.pupil.change == approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("when", "crosses_s"),
    [
        ({"pupil": "change", "above": 0.2}, 2.4),
        ({"pupil": "relative_change", "above": 0.1}, 2.6),
        ({"pupil": "size", "above": 3.4}, 2.8),
        ({"pupil": "change", "below": -0.1}, None),
    ],
)
def test_a_trigger_fires_on_the_pupil_and_never_on_a_blink(when, crosses_s):
    events = events_of(pupil({0: 3, 2: 3, 3: 3.5, 5: 3.5}, [1.6]), (1, 4.5), triggers={"it": {"when": when}})
    fired_s = [trigger.time_s for trigger in only(events, Trigger)]
    assert fired_s == ([approx(crosses_s + 0.5 + 0.2, abs=0.11)] if crosses_s else [])


def test_late_markers_single_samples_and_questions_change_no_result():
    samples, engine, events = pupil({0: 3, 2: 3, 3: 3.5, 5: 3.5}, [1.6]), Engine(study(triggers=WIDE)), []
    for row, (time_s, x_px, y_px, size) in enumerate(
        zip(samples.time_s, samples.x_px, samples.y_px, samples.pupil, strict=True)
    ):
        events += engine.push(float(time_s), x_px, y_px, pupil=size)
        events += engine.feed(StartTrial(1)) if row == 270 else engine.feed(EndTrial(4.5)) if row == 1140 else []
        if row == 1000:
            assert engine.pupil().change == approx(0.5, abs=0.01) and 0.2 < engine.progress().so_far.pupil.change < 0.4
    whole = events_of(samples, (1, 4.5), triggers=WIDE)
    assert only(events, TrialResult)[0].pupil == only(whole, TrialResult)[0].pupil
    assert not only(events_of(samples, (1, 4.5)), PupilSize)
