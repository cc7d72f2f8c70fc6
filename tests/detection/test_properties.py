"""What holds for any gaze: the plain twin agrees, and neither chunks nor the clock's origin matter."""

from itertools import groupby, pairwise
from math import isfinite

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from msgspec import structs
from support.detector_gaze import PRESETS, SCREEN, clumped, detect, new_detector, only, push_all, wandering
from support.plain_detector import PlainDetector

from streamgaze.data import Samples
from streamgaze.events import Fixation, FixationStarted, Pursuit, PursuitStarted, Quality
from streamgaze.settings.detector import DetectorSettings

seeds = st.integers(0, 10**6)
rates = st.sampled_from([30, 60, 100, 120, 250, 300, 500, 1000, 1200, 2000])
noises = st.sampled_from([0.002, 0.03, 0.1, 0.5])
overrides = st.fixed_dictionaries(
    {"preset": st.sampled_from(PRESETS)},
    optional={
        "gap_fill_s": st.sampled_from([0.0, 0.1]),
        "median_samples": st.sampled_from([1, 5]),
        "window_s": st.sampled_from([0.0, 0.04]),
        "smoothing": st.booleans(),
        "threshold_deg_s": st.just(60.0),
        "noise_factor": st.sampled_from([0.0, 3.0]),
        "merge_s": st.sampled_from([0.0, 0.2]),
        "merge_deg": st.sampled_from([0.0, 1.0]),
        "settle_s": st.sampled_from([0.0, 0.03]),
        "min_duration_s": st.sampled_from([0.0, 0.15]),
        "pursuit_deg": st.sampled_from([0.0, 0.4]),
    },
)
TWINNED = {"FixationStarted", "Fixation", "PursuitStarted", "PursuitLeg", "Pursuit", "SaccadeStarted"}
ODD = [np.nan, np.inf, -np.inf, 1e300, -1e300, 1e15, -32768.0, 0.0, 5e-324]


def spans(events):
    return np.array([(f.time_s, f.time_s + f.duration_s, f.x_px, f.y_px) for f in only(Fixation, events)]).reshape(
        -1, 4
    )


def hostile(seed, rate_hz):
    """Every column, with stamps that repeat, step back, jump and leap, and odd numbers anywhere."""
    random = np.random.default_rng(seed)
    time_s, x, y = wandering(seed, rate_hz, 0.05)
    columns = [time_s, x, y, x + 30, y - 10, np.full_like(x, 3.5), random.normal(600, 5, len(x)), x / 150]
    for step_s in random.choice([-1 / rate_hz, -0.01, -5, 0.3, 1e6], 4):
        time_s[random.integers(len(x)) :] += step_s
    for column in columns:
        column[random.integers(len(x), size=3)] = random.choice(ODD, 3)
    return Samples(*columns)


def restamped(clock, time_s, random):
    if clock == "jittery":
        return np.sort(time_s + random.uniform(0, 0.8 * time_s[1], len(time_s)))
    if clock == "clumped":
        size, apart_s = random.choice([2, 3, 8 if time_s[1] < 0.02 else 4]), random.choice([2e-5, 3e-4, 7e-4])
        return np.sort(clumped(time_s, size, apart_s))
    return time_s


def two_eyes(xy, random):
    """Eyes that drop out by turns, and are far off as they do."""
    left, right = (xy + side * np.array([15, 4]) + random.normal(0, 1, xy.shape) for side in (-1, 1))
    for eye in (left, right) * 3:
        first = random.integers(len(xy))
        eye[first - 1] += random.choice([0, 200])
        eye[first : first + random.choice([1, 3, len(xy) // 8])] = np.nan
    return left, right


@pytest.mark.parametrize("settings", [st.just({}), overrides], ids=["default", "overridden"])
@pytest.mark.parametrize(("clock", "eyes"), [("steady", 1), ("steady", 2), ("jittery", 2), ("clumped", 1)])
@hypothesis_settings(max_examples=12)
@given(data=st.data(), seed=seeds, rate_hz=st.sampled_from([30, 60, 120, 250, 600]), noise_deg=noises)
def test_the_kernel_tells_what_its_plain_twin_tells_and_when(settings, clock, eyes, data, seed, rate_hz, noise_deg):
    settings, random = data.draw(settings), np.random.default_rng(seed)
    time_s, *xy = wandering(seed, rate_hz, noise_deg, seconds=3)
    time_s, xy = restamped(clock, time_s, random), np.column_stack(xy)
    left, right = two_eyes(xy, random) if eyes == 2 else (xy, xy * np.nan)
    rows = ~np.isnan(xy[:, 0]) | (seed % 2 == 0)  # lost samples are flagged, or absent
    time_s, left, right = time_s[rows], left[rows], right[rows]
    expected = PlainDetector(SCREEN, DetectorSettings(**settings)).run_over(time_s, left, right)
    events = [event for event in detect(time_s, *left.T, *right.T, **settings) if type(event).__name__ in TWINNED]
    assert [type(event).__name__ for event in events] == [kind for kind, *_ in expected]
    for event, (_, detected_s, time_s, *numbers) in zip(events, expected, strict=True):
        found = structs.astuple(event)[: 2 + len(numbers)]
        assert found == pytest.approx((time_s, detected_s, *numbers), rel=0, abs=1e-4), event


@given(seeds, rates, overrides, st.lists(st.floats(0, 1), max_size=12))
def test_any_split_of_a_recording_gives_the_same_events(seed, rate_hz, settings, cuts):
    samples, whole, split = hostile(seed, rate_hz), new_detector(**settings), new_detector(**settings)
    events = []
    for number, (first, stop) in enumerate(pairwise(sorted(int(cut * len(samples)) for cut in [0, *cuts, 1]))):
        part = samples[first:stop]
        if number % 2:
            events += push_all(split, part)
        else:
            for row in zip(*(getattr(part, name).tolist() for name in Samples.__slots__), strict=True):
                events += split.push_one(*row)
        split.current(), split.latest(), split.totals_at(1.0), split.pupil.latest()  # asking changes nothing
    assert events + split.finish() == push_all(whole, samples) + whole.finish()
    assert split.totals_at(0.0) == whole.totals_at(0.0)
    assert split.pupil.totals_before(np.inf) == whole.pupil.totals_before(np.inf)


@given(seeds, rates, overrides)
def test_hostile_numbers_give_finite_events_in_pairs_and_every_sample_is_counted(seed, rate_hz, settings):
    samples, detector = hostile(seed, rate_hz), new_detector(**settings)
    events = push_all(detector, samples) + detector.finish()
    numbers = [value for event in events for value in structs.astuple(event) if isinstance(value, float)]
    assert all(map(isfinite, numbers))
    assert all(event.duration_s >= 0 for event in events if hasattr(event, "duration_s"))
    assert all(0 <= event.loss <= 1 for event in only(Quality, events))
    starts_s = [event.time_s for event in events if type(event) in (FixationStarted, PursuitStarted)]
    assert [event.time_s for event in events if type(event) in (Fixation, Pursuit)] == [t for t, _ in groupby(starts_s)]
    assert detector.totals_at(0.0).samples + detector.discarded == len(samples)


@given(seeds, rates, noises, st.sampled_from(PRESETS), st.sampled_from([None, 3, 4]))
@example(196, 60, 0.1, "adaptive", None)  # a pursuit whose first leg is one step
def test_a_clock_with_another_origin_gives_the_same_events(seed, rate_hz, noise_deg, preset, decimals):
    time_s, x, y = wandering(seed, rate_hz, noise_deg)
    time_s = time_s if decimals is None else time_s.round(decimals)
    events, shifted = (detect(time_s + shift_s, x, y, preset=preset) for shift_s in (0, 123456.789))
    assert list(map(type, shifted)) == list(map(type, events))
    np.testing.assert_allclose(spans(shifted) - [123456.789, 123456.789, 0, 0], spans(events), rtol=0, atol=1e-6)


@given(seeds, rates, noises, st.sampled_from(PRESETS))
def test_absent_rows_give_the_fixations_that_flagged_ones_do(seed, rate_hz, noise_deg, preset):
    time_s, x, y = wandering(seed, rate_hz, noise_deg)
    x[:8], y[:8] = 540, 540  # the rate shows before the first gap
    seen = ~np.isnan(x)
    flagged, absent = detect(time_s, x, y, preset=preset), detect(time_s[seen], x[seen], y[seen], preset=preset)
    np.testing.assert_allclose(spans(absent), spans(flagged), rtol=0, atol=1e-5)


@given(seeds, rates, overrides)
def test_fixations_never_overlap_on_an_irregular_clock(seed, rate_hz, settings):
    time_s, x, y = wandering(seed, rate_hz, 0.05)
    time_s = np.sort(time_s + np.random.default_rng(seed).uniform(0, 3 / rate_hz, len(x)))
    found = spans(detect(time_s, x, y, **settings))
    assert np.all(found[1:, 0] >= found[:-1, 1] - 2e-6)
    assert np.all(found[:, 1] > found[:, 0])
