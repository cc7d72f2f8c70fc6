"""What holds for any gaze: the plain twin agrees, and neither chunks nor the clock's origin matter."""

from itertools import pairwise
from math import isfinite

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs
from support.detector_gaze import PRESETS, SCREEN, detect, new_detector, only, push_all, wandering
from support.plain_detector import PlainDetector

from streamgaze.data import Samples
from streamgaze.events import Fixation, FixationStarted, Quality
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
    },
)
ODD = [np.nan, np.inf, -np.inf, 1e300, -1e300, 1e15, -32768.0, 0.0, 5e-324]


def spans(events):
    return np.array([(f.time_s, f.time_s + f.duration_s, f.x_px, f.y_px) for f in only(Fixation, events)]).reshape(
        -1, 4
    )


def hostile(seed, rate_hz):
    """Every column, with stamps that repeat, step back, jump and leap, and odd numbers anywhere."""
    random = np.random.default_rng(seed)
    time_s, x, y = wandering(seed, rate_hz, 0.05)
    columns = [time_s, x, y, x + 30, y - 10, np.full_like(x, 3.5), random.normal(600, 5, len(x))]
    for step_s in random.choice([-1 / rate_hz, -0.01, -5, 0.3, 1e6], 4):
        time_s[random.integers(len(x)) :] += step_s
    for column in columns:
        column[random.integers(len(x), size=3)] = random.choice(ODD, 3)
    return Samples(*columns)


@pytest.mark.parametrize("settings", [st.just({}), overrides], ids=["default", "overridden"])
@given(data=st.data(), seed=seeds, rate_hz=st.sampled_from([30, 60, 120, 250, 600]), noise_deg=noises)
def test_the_kernel_finds_what_its_plain_twin_finds(settings, data, seed, rate_hz, noise_deg):
    settings = data.draw(settings)
    time_s, x, y = wandering(seed, rate_hz, noise_deg)
    expected = PlainDetector(SCREEN, DetectorSettings(**settings), rate_hz).fixations(time_s, np.c_[x, y])
    np.testing.assert_allclose(spans(detect(time_s, x, y, **settings)), expected, rtol=0, atol=1e-5)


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
        split.current(), split.latest(), split.totals_at(1.0)  # asking changes nothing
    assert events + split.finish() == push_all(whole, samples) + whole.finish()
    assert split.totals_at(0.0) == whole.totals_at(0.0)


@given(seeds, rates, overrides)
def test_hostile_numbers_give_finite_events_in_pairs_and_every_sample_is_counted(seed, rate_hz, settings):
    samples, detector = hostile(seed, rate_hz), new_detector(**settings)
    events = push_all(detector, samples) + detector.finish()
    numbers = [value for event in events for value in structs.astuple(event) if isinstance(value, float)]
    assert all(map(isfinite, numbers))
    assert all(event.duration_s >= 0 for event in events if hasattr(event, "duration_s"))
    assert all(0 <= event.loss <= 1 for event in only(Quality, events))
    told = [(type(event), event.time_s) for event in events if type(event) in (FixationStarted, Fixation)]
    assert told == [(kind, f.time_s) for f in only(Fixation, events) for kind in (FixationStarted, Fixation)]
    assert detector.totals_at(0.0).samples + detector.discarded == len(samples)


@given(seeds, rates, noises, st.sampled_from(PRESETS), st.sampled_from([None, 3, 4]))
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
