import numpy as np
import pytest

from streamgaze.live.clock import StreamClock


def test_stamps_on_the_local_clock_show_their_lag():
    clock = StreamClock()
    assert not clock.see(70.0, 100.0, drained=False)
    assert (clock.now_s(100.0), clock.age_s(70.0, 100.0)) == (100.0, 30.0)


def test_stamps_that_stay_far_behind_are_another_clock():
    clock = StreamClock()
    assert [clock.see(5.0 + second, 900.0 + second, drained=True) for second in range(5)] == [0, 0, 0, 0, -895]
    assert clock.now_s(905.0) == 10.0


def test_a_source_that_is_catching_up_is_late_and_on_no_other_clock():
    clock = StreamClock()
    assert not any(clock.see(865.0 + 2 * second, 900.0 + second, drained=True) for second in range(35))
    assert not clock.follows


def test_a_replay_runs_at_its_speed_and_lags_in_a_persons_seconds():
    clock = StreamClock(speed=10)
    clock.see(50.0, 100.0, drained=True)
    assert clock.now_s(101.0) == 60.0
    clock.see(52.0, 101.0, drained=False)
    assert clock.age_s(52.0, 101.0) == pytest.approx(0.8)


def test_a_slow_device_clock_never_looks_like_lag():
    clock = StreamClock(own_clock=True)
    for second in range(8 * 3600):
        clock.see(second * (1 - 1e-4), second, drained=True)
    assert clock.age_s(second * (1 - 1e-4), second) < 0.005


def test_one_stray_stamp_moves_no_clock():
    clock = StreamClock()
    assert not any(clock.see(stamp_s, 100.0, drained=True) for stamp_s in (100.0, 1e9, 100.0, -1e9, 100.0))
    assert not clock.follows


def follow(stamp, for_s, delay=lambda time_s: 0.0, rate_hz=120, sent_hz=120):
    """Simulated delivery with jitter. For each sample: its true time, a marker's error then, and the verdict."""
    clock, rng, rows, local_s = StreamClock(rate_hz=rate_hz, late_s=3), np.random.default_rng(0), [], 0.0
    for number in range(0, int(for_s * sent_hz), 5):  # the service looks at about every fifth sample
        time_s = number / sent_hz
        error_s = clock.now_s(1000 + time_s) - 1000 - stamp(time_s)
        local_s = max(local_s + 1e-6, 1000 + time_s + delay(time_s) + 0.002 + rng.exponential(0.004))
        clock.see(1000 + stamp(time_s), local_s, True, number)
        rows.append((time_s, error_s, clock.in_doubt, clock.slips))
    return clock, *np.array(rows).T


@pytest.mark.parametrize("drift", [2e-5, 2e-4, 0.002, 0.01, 0.03, 0.1, 0.25])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_drifting_clock_is_followed_and_a_trial_that_it_spoils_first_is_marked(drift, sign):
    clock, time_s, error_s, in_doubt, slips = follow(lambda t: t * (1 + sign * drift), max(60, 0.12 / drift))
    assert clock.follows and (in_doubt[time_s > 5].all() if drift > 0.04 else not in_doubt.any())
    assert abs(error_s[time_s > 15]).max() < 0.08
    assert slips[-1] or abs(error_s).max() < 0.125
    assert slips[-1] == slips[time_s < 5][-1] and (drift > 0.01 or not slips[-1])


def test_a_drift_that_began_before_the_service_did_is_followed_too():
    _, time_s, error_s, _, _ = follow(lambda t: 0.999 * t - 2, 120)
    assert abs(error_s[time_s > 60]).max() < 0.02


@pytest.mark.parametrize(
    "delay",
    [
        lambda t: 0.0,
        lambda t: 1.8,
        lambda t: 1.5 * (20 < t < 200),
        lambda t: -t % 2,  # a burst every two seconds
        lambda t: t / 2 % 2,  # a backlog that builds for four seconds
        lambda t: t / 1000 % 0.017,  # batches that beat against the sampling
    ],
)
def test_late_samples_with_true_stamps_move_no_clock_and_mark_no_trial(delay):
    clock, _, error_s, in_doubt, slips = follow(lambda t: t, 300, delay)
    assert not (clock.follows or in_doubt.any() or slips.any()) and abs(error_s).max() < 1e-9


def test_stamps_counted_at_a_rate_that_the_tracker_misses_are_followed_or_in_doubt():
    _, _, error_s, _, slips = follow(lambda t: t * 119.88 / 120, 600, sent_hz=119.88)
    assert abs(error_s).max() < 0.08 and not slips.any()
    # This one could as well be a backlog.
    _, time_s, error_s, in_doubt, slips = follow(lambda t: t * 116 / 120, 600, sent_hz=116)
    assert np.logical_or(in_doubt, np.diff(slips, prepend=0))[abs(error_s) > 0.15].all()
    assert abs(error_s[time_s > 400]).max() < 0.05


def test_a_clock_that_paused_for_longer_than_samples_are_late_is_in_doubt():
    _, time_s, _, in_doubt, _ = follow(lambda t: t, 30, lambda t: 5.0 * (t > 10))
    assert in_doubt[time_s > 13].all() and not in_doubt[time_s < 10].any()
