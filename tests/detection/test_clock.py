"""Stamps as they really come, gaps, stalls, and the forms that input takes."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from support.detector_gaze import clumped, detect, looking, new_detector, only, push_all

from streamgaze.data import Samples
from streamgaze.detection.kernel import compiled
from streamgaze.events import Blink, ClockJumped, Fixation, Quality, Saccade, TrackingLost, TrackingResumed
from streamgaze.settings.screen import Screen

THREE = [(-10, 0), (0, 0), (10, 0)]


@pytest.mark.parametrize("repeated", [False, True])
def test_arrival_singly_in_bursts_or_at_once_gives_the_same_events(repeated):
    time_s, x, y = looking([*THREE, (0, 5), (0, -5)], 120, noise_deg=0.05)
    time_s[100] = time_s[100 - repeated]
    singly, bursts = new_detector(), new_detector()
    expected = detect(time_s, x, y)
    assert len(only(Fixation, expected)) == 5
    assert [e for row in zip(time_s, x, y, strict=True) for e in singly.push_one(*row)] + singly.finish() == expected
    parts = [Samples(time_s, x, y)[first : first + 20] for first in range(0, 240, 20)]
    assert [e for part in parts for e in push_all(bursts, part)] + bursts.finish() == expected


@pytest.mark.parametrize("preset", ["adaptive", "tobii"])
@pytest.mark.parametrize(("rate_hz", "tick_s"), [(2000, 0.001), (600, 0.001), (1200, 0.001), (250, 0.016)])
def test_stamps_rounded_to_a_coarse_tick_lose_nothing(rate_hz, tick_s, preset):
    time_s, x, y = looking(THREE, rate_hz, noise_deg=0.02, move_s=0.04)
    events = detect(np.floor(time_s / tick_s + 1e-6) * tick_s, x, y, preset=preset)
    assert [f.duration_s for f in only(Fixation, events)] == approx([0.4] * 3, abs=0.02 + tick_s)
    assert only(Quality, events)[-1].loss < 0.02


@pytest.mark.parametrize("preset", ["adaptive", "tobii", "fixed"])
@pytest.mark.parametrize(("rate_hz", "size"), [(500, 2), (500, 8), (1200, 32), (120, 8), (60, 8)])
def test_stamps_in_clumps_give_the_fixations_of_a_steady_clock(rate_hz, size, preset):
    time_s, x, y = looking([(0, 0), (1.5, 0), (1.5, 2)] * 6, rate_hz, each_s=0.25, noise_deg=0.01, move_s=0.03)
    steady, found = (detect(stamps_s, x, y, preset=preset) for stamps_s in (time_s, clumped(time_s, size)))
    assert len(only(Fixation, found)) == len(only(Fixation, steady)) == 18
    for one, other in list(zip(only(Fixation, found), only(Fixation, steady), strict=True))[3:-1]:  # once it is known
        assert (one.time_s, one.duration_s) == approx((other.time_s, other.duration_s), abs=0.008 + 1.5 / rate_hz)
    assert not only(Quality, found)[-1].problem


@pytest.mark.parametrize(
    ("rate_hz", "size", "apart_s"),
    [(60, 4, 2e-4), (60, 4, 1e-3), (120, 8, 3e-4), (250, 16, 2e-4), (500, 32, 4e-4), (1200, 4, 4e-4)],
)
def test_a_loose_clump_is_not_taken_for_a_fast_tracker(rate_hz, size, apart_s):
    time_s, x, y = looking([(0, 0), (1.5, 0), (1.5, 2)] * 6, rate_hz, each_s=0.25, noise_deg=0.02, move_s=0.03)
    found = detect(clumped(time_s, size, apart_s), x, y)
    assert len(only(Fixation, found)) == 18
    assert only(Quality, found)[-1].loss < 0.01


def test_clumps_too_far_apart_to_tell_from_gaps_are_called_poor_data():
    time_s, x, y = looking(THREE * 3, 60)
    assert all(quality.problem for quality in only(Quality, detect(clumped(time_s, 16), x, y))[1:])


def test_a_tracker_that_slows_down_is_followed():
    time_s = np.r_[np.arange(2000) / 2000, 1 + np.arange(300) / 60]
    events = detect(time_s, np.full(2300, 500.0), np.full(2300, 500.0))
    assert len(only(Fixation, events)) == 1
    assert (only(Quality, events)[-1].loss, only(Quality, events)[-1].rate_hz) == approx((0, 60))


def test_rows_that_are_missing_end_a_fixation_and_count_as_loss():
    time_s = np.r_[0:30, 230:260] / 100
    detector = new_detector()
    start = detector.totals_at(0.0)
    events = push_all(detector, Samples(time_s, np.full(60, 500.0), np.full(60, 500.0)))
    assert detector.quality_between(start, detector.totals_at(2.6), 0.0, 2.6, 2.6).loss == approx(200 / 260)
    events += detector.finish()
    assert [f.duration_s for f in only(Fixation, events)] == approx([0.3, 0.3])
    assert not only(Saccade, events)


@pytest.mark.parametrize("flagged", [True, False], ids=["flagged", "absent"])
@pytest.mark.parametrize(
    ("lost", "fixations", "kinds"), [(1, 1, []), (6, 1, []), (20, 2, [Blink]), (90, 2, [TrackingLost, TrackingResumed])]
)
def test_a_gap_is_bridged_or_a_blink_or_a_loss_of_tracking(lost, fixations, kinds, flagged):
    time_s, x, y = looking([(0, 0)], 100, each_s=2)
    x[50 : 50 + lost] = np.nan
    rows = flagged | ~np.isnan(x)
    events = detect(time_s[rows], x[rows], y[rows])
    told = [event for event in events if isinstance(event, Blink | TrackingLost | TrackingResumed)]
    assert (len(only(Fixation, events)), list(map(type, told))) == (fixations, kinds)
    if told:
        assert told[0].time_s == approx(0.5)
        assert (told[-1].duration_s if len(told) == 1 else told[-1].lost_s) == approx(lost / 100)


def test_a_stall_ends_the_fixation_once_and_adds_no_time_to_it():
    detector, (time_s, x, y) = new_detector(), looking([(0, 0)], 100, each_s=2)
    push_all(detector, Samples(time_s, x, y))
    fixation, lost = detector.interrupt(3.0)
    assert (fixation.duration_s, fixation.detected_s, type(lost)) == (approx(2), 3.0, TrackingLost)
    assert detector.interrupt(3.0) == detector.interrupt(4.0) == []
    events = push_all(detector, Samples(time_s + 5, x, y))
    assert only(TrackingResumed, events)[0].lost_s == approx(3)
    assert only(Quality, events)[0].problem and not only(Quality, events)[-1].problem
    assert detector.current().time_s == 5


def test_samples_that_were_only_held_up_are_no_blink():
    detector, samples = new_detector(), Samples(*looking([(0, 0)], 100, each_s=2))
    events = push_all(detector, samples[:100]) + detector.interrupt(1.3) + push_all(detector, samples[100:])
    assert not only(Blink, events) and only(Quality, events)[-1].loss == 0


def test_bad_stamps_are_counted_and_change_no_fixation():
    time_s, x, y = looking(THREE, 100)
    expected = only(Fixation, detect(time_s, x, y))
    detector = new_detector()
    rows = [10, 20, 30, 50, 60, 70, 90]
    odd = (
        np.insert(time_s, rows, [np.nan, np.inf, 1e300, 0.45, -1e9, -1e9, 1e6]),
        np.insert(x, rows, 0),
        np.insert(y, rows, 0),
    )
    assert only(Fixation, push_all(detector, Samples(*odd)) + detector.finish()) == expected
    assert detector.discarded == 7


def test_a_clock_that_jumps_back_ends_the_fixation_and_the_push():
    detector, (time_s, x, y) = new_detector(), looking([(0, 0)], 100, each_s=2)
    samples = Samples(np.where(time_s < 1, time_s + 100, time_s), x, y)
    events, row = detector.push(samples)
    assert (row, events[-2].duration_s, events[-1]) == (102, approx(1), ClockJumped(1.01, 1.01, 100.99))
    detector.push(samples, row)
    assert (detector.current().time_s, detector.discarded) == (1.01, 1)


def test_a_long_leap_is_a_loss_once_the_next_stamp_bears_it_out():
    time_s, x, y = looking([(0, 0)], 100, each_s=2)
    events = detect(np.where(time_s < 1, time_s, time_s + 3600), x, y)
    assert [f.time_s for f in only(Fixation, events)] == [0, 3601.01]
    assert only(TrackingResumed, events)[0].lost_s == approx(3600.01)
    assert len(only(Quality, events)) < 6


@pytest.mark.parametrize("restart_s", [0, 1000])
def test_after_finish_time_may_start_anywhere(restart_s):
    detector, (time_s, x, y) = new_detector(), looking(THREE, 100)
    first = push_all(detector, Samples(time_s, x, y)) + detector.finish()
    assert (detector.last_s, detector.latest(), detector.finish()) == (None, None, [])
    second = push_all(detector, Samples(time_s + restart_s, x, y)) + detector.finish()
    assert list(map(type, second)) == list(map(type, first))


@pytest.mark.parametrize("count", [0, 1])
def test_next_to_no_input_gives_no_events(count):
    assert detect(np.zeros(count), np.ones(count), np.ones(count)) == []


@pytest.mark.parametrize("dtype", ["float32", "int16", ">f8"])
def test_arrays_of_any_type_and_layout_give_the_same_events(dtype):
    time_s, x, y = looking(THREE, 100, noise_deg=0.1)
    table = np.c_[x, y].round().astype(dtype)
    table.flags.writeable = False
    assert detect(time_s, table[:, 0], table[:, 1]) == detect(time_s, x.round(), y.round())


def test_a_column_that_is_no_longer_given_is_forgotten():
    detector, (time_s, x, y) = new_detector(), looking(THREE, 100)
    push_all(detector, Samples(time_s, x, y, pupil=np.full(120, 3.0)))
    detector.finish()
    assert [f.pupil for f in only(Fixation, push_all(detector, Samples(time_s, x, y)))] == [None, None]


def test_a_real_tracker_with_bursty_stamps_gives_sensible_fixations(shared_data):
    table = pl.read_csv(shared_data / "groups/code_raw/samples.csv.gz").filter(
        pl.col("participant").is_in(["p003", "p005"])
    )
    screen, events = Screen((1920, 1200), (480, 300), 670), []
    for trial in table.partition_by("participant", "trial"):
        events += detect(trial["time_ms"].to_numpy() / 1000, *trial.select("x_px", "y_px").to_numpy().T, screen=screen)
    durations_s, qualities = [f.duration_s for f in only(Fixation, events)], only(Quality, events)
    assert 0.15 < np.median(durations_s) < 0.35
    assert 2 < len(durations_s) / (len(qualities) / 2) < 4.5
    assert np.mean([quality.problem is not None for quality in qualities]) < 0.05


def test_the_kernel_needs_no_folder_for_its_cache(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])  # as on a read-only machine
    monkeypatch.setattr("numba.core.dispatcher.Dispatcher.compile", lambda self, signature: "compiled afresh")
    assert compiled.__wrapped__() == "compiled afresh"
