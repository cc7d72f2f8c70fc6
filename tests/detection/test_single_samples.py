"""Copies of single samples, and the stop at one that is watched for."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple
from support.detector_gaze import detect, new_detector, only, push_all, wandering

from streamgaze.data import Samples
from streamgaze.detection.detector import Watch, Woken

seeds, rates = st.integers(0, 10**6), st.sampled_from([60, 500, 1200])


@given(seeds, rates, st.booleans())
def test_each_accepted_sample_is_copied_and_the_events_stay_the_same(seed, rate_hz, singly):
    time_s, x, y = wandering(seed, rate_hz, 0.05)
    time_s[20] = np.nan
    columns = time_s, x - 8, y - 1, x + 8, y + 1, x / 100, np.full_like(x, 600), x / 100 + 0.5
    detector, kept = new_detector(), []
    detector.keep_samples(kept.append)
    if singly:
        events = [event for row in np.transpose(columns).tolist() for event in detector.push_one(*row)]
    else:
        events = push_all(detector, Samples(*columns))
    assert events + detector.finish() == detect(*columns)
    left, right = (np.where(pupil > 0, pupil, np.nan) for pupil in (columns[5], columns[7]))
    expected = np.delete(np.transpose([time_s, x, y, *columns[1:5], left, right, columns[6]]), 20, axis=0)
    np.testing.assert_allclose(np.delete([astuple(sample) for sample in kept], 7, axis=1), expected, atol=1e-9)


@given(seeds, rates, st.booleans(), st.sampled_from([5, 60, 3000]))
def test_the_kernel_stops_at_the_samples_at_which_a_plain_loop_does(seed, rate_hz, two_eyes, reach_px):
    time_s, x, y = wandering(seed, rate_hz, 0.05)
    columns = (time_s, x - 8, y, x + 8, y) if two_eyes else (time_s, x, y)

    def watch_from(now_s, x, y):
        return Watch(now_s + 0.3, (x - reach_px, y - reach_px, x + reach_px, y + reach_px) if x == x else None)

    expected, watch = [], Watch(-np.inf)
    for now_s, x_px, y_px in zip(time_s, x, y, strict=True):
        left, top, right, bottom = watch.box_px or (0, 0, 0, 0)
        has_changed = not (left < x_px < right and top < y_px < bottom) if watch.box_px else x_px == x_px
        if has_changed or now_s >= watch.wake_s:
            expected.append(now_s)
            watch = watch_from(now_s, x_px, y_px)

    detector, samples, events, row = new_detector(), Samples(*columns), [], 0
    detector.watch(Watch(-np.inf))
    while row < len(samples):
        more, row = detector.push(samples, row)
        events += more
        if more and type(last := more[-1]) is Woken:
            detector.watch(watch_from(last.time_s, last.x_px, last.y_px))
    assert [event.time_s for event in only(Woken, events)] == expected
    assert [event for event in events if type(event) is not Woken] + detector.finish() == detect(*columns)
