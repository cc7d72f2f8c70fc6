"""The pupil's size without blinks, in the detector."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pytest import approx
from support.detector_gaze import new_detector, push_all
from support.plain_pupil import clean_steps, one_size

from streamgaze import open_recording
from streamgaze.data import Samples


def troubled(seed, rate_hz, seconds=6):
    """Two pupils with blinks, half blinks, spikes, short losses and a lost eye. Gaze is lost only in the blinks."""
    random, time_s = np.random.default_rng(seed), np.arange(seconds * rate_hz) / rate_hz
    size = 4 + 0.5 * np.sin(2 * time_s + seed)
    x = np.full_like(time_s, 500)
    for at_s, depth in zip(random.uniform(1, seconds, 4), [1, 1, 0.3, 0.1], strict=True):
        lid = depth * (1.8 - abs(time_s - at_s) / 0.06).clip(0, 1)
        size *= 1 - lid / 2
        x[lid == 1] = np.nan
    pupils = [size * scale + random.normal(0, random.choice([0.002, 0.08]), len(x)) for scale in (0.95, 1.05)]
    for pupil in pupils:
        pupil[random.integers(len(x), size=3)] = [9, 0, np.nan]
        pupil[(first := random.integers(len(x))) : first + rate_hz // 2] = np.nan
        pupil[np.isnan(x)] = np.nan
    pupils[1][: rate_hz // 2] = np.nan  # until the rate is known
    return Samples(time_s, x, x, x + 9, x, pupils[0], None, pupils[1])


@given(st.integers(0, 10**6), st.sampled_from([30, 60, 120, 500, 1200]), st.sampled_from([7, 333, 10**5]))
@example(1889, 60, 7)  # the first sample with both pupils has a spike
def test_the_kernel_keeps_the_steps_of_its_twin_however_often_it_is_asked(seed, rate_hz, chunk):
    samples, detector = troubled(seed, rate_hz), new_detector()
    for first in range(0, len(samples), chunk):
        push_all(detector, samples[first : first + chunk])
        detector.pupil.latest()
    seen = samples[~np.isnan(samples.x_px)]
    times_s, spans_s, sizes = np.array(clean_steps(seen.time_s, one_size(seen.pupil, seen.right_pupil, 1 / rate_hz))).T
    for until_s in np.arange(0.0007, 7, 0.23):
        spans = spans_s * (times_s < until_s)
        assert detector.pupil.totals_before(until_s) == approx((spans.sum(), spans @ sizes))
    assert detector.pupil.median_between(0.5007, 4.0007) == approx(
        np.median(sizes[(times_s > 0.5007) & (times_s < 4.0007)])
    )
    assert detector.pupil.latest() == approx((times_s[-1], sizes[-5:][times_s[-1] - times_s[-5:] < 0.11].mean()))


def live_sizes(samples, every):
    detector, sizes = new_detector(), []
    for first in range(0, len(samples), every):
        push_all(detector, samples[first : first + every])
        sizes.append((detector.pupil.latest() or (0, np.nan))[1])
    return np.array(sizes)


@pytest.mark.parametrize("lost", ["pupil", "gaze"])
def test_losing_the_larger_pupil_is_no_constriction(lost):
    time_s = np.arange(600) / 120
    x, right_x, left, right = (np.full(600, value) for value in (500.0, 510.0, 3.0, 3.6))
    (right if lost == "pupil" else right_x)[300:] = np.nan
    sizes = live_sizes(Samples(time_s, x, x, right_x, x, left, None, right), 12)
    assert sizes[3:] == approx(3.3)


@pytest.mark.parametrize("rate_hz", [60, 120, 1200])
def test_an_eye_that_is_first_found_half_closed_does_not_shift_a_lone_pupil_later(rate_hz):
    time_s = np.arange(6 * rate_hz) / rate_hz
    x, left, right = (np.full_like(time_s, value) for value in (500.0, 3.0, 3.6))
    right[time_s < 0.52], right[(time_s < 0.5) | (time_s >= 2.5)] = 1.0, np.nan
    sizes = live_sizes(Samples(time_s, x, x, x + 9, x, left, None, right), rate_hz // 10)
    assert sizes[10:] == approx(3.3, rel=0.01)


def test_the_fastest_light_reflex_is_kept_whole():
    time_s = np.arange(1500) / 500
    area = np.interp(time_s, [1, 1.4], [6, 4]) ** 2  # 5 mm a second
    detector, x = new_detector(), np.full(1500, 500.0)
    push_all(detector, Samples(time_s, x, x, pupil=area))
    assert detector.pupil.totals_before(2.5)[0] - detector.pupil.totals_before(0.5)[0] == approx(2)


@pytest.mark.parametrize(
    ("name", "raw_range", "clean_range"),
    [
        ("eyelink_asc/mne_bino.asc", (2000, 4400), (3400, 4410)),
        ("eyelink_asc/mono_remote_500hz.asc", (30, 290), (180, 282)),
        ("tobii_pro_lab/units_in_header.tsv", (2.2, 3.3), (2.65, 3.26)),
        ("gazepoint/all_gaze.csv", (3, 11), (2.9, 5.1)),
    ],
)
def test_real_blinks_do_not_reach_the_live_size(shared_data, name, raw_range, clean_range):
    items = open_recording(shared_data / "exports" / name).unconverted_items()
    blocks = [item for item in items if isinstance(item, Samples)]
    raw = np.concatenate([c for block in blocks for c in (block.pupil, block.right_pupil) if c is not None])
    sizes = np.concatenate([live_sizes(block, 5) for block in blocks])
    assert np.nanmin(raw) < raw_range[0] and np.nanmax(raw) > raw_range[1]
    assert clean_range[0] < np.nanmin(sizes) and np.nanmax(sizes) < clean_range[1] and np.isfinite(sizes).mean() > 0.8
