import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamgaze_drivers import clocks

TRUE_S = np.arange(0, 120, 1 / 60)
LATENCY_S = 0.002 + np.random.default_rng(0).exponential(0.002, len(TRUE_S))


def stamped(device_s, arrival_s):
    clock = clocks.ArrivalClock()
    return np.array([clock.stamp(*pair) for pair in zip(device_s, np.maximum.accumulate(arrival_s), strict=True)])


@given(st.floats(-300e-6, 300e-6), st.floats(-1e6, 1e6))
def test_drift_is_followed_and_jitter_is_not(drift, origin_s):
    stamps = stamped(origin_s + TRUE_S * (1 + drift), TRUE_S + LATENCY_S)
    assert np.abs(stamps - TRUE_S - 0.002)[60:].max() < 0.001
    assert np.all(np.diff(stamps) >= 0)


def test_a_backlog_keeps_its_own_time():
    arrival_s = np.where((TRUE_S > 20) & (TRUE_S < 50), 50 + (TRUE_S - 20) / 10, TRUE_S + LATENCY_S)
    assert stamped(TRUE_S, arrival_s)[60:] == pytest.approx(TRUE_S[60:] + 0.002, abs=0.004)


@pytest.mark.parametrize("jump_s", [-1000, -0.5, 0.5, 1000])
def test_a_clock_that_is_set_leaves_no_jump(jump_s):
    stamps = stamped(TRUE_S + jump_s * (TRUE_S > 30), TRUE_S + LATENCY_S)
    assert stamps == pytest.approx(TRUE_S, abs=0.015)


def test_a_clock_that_paused_with_the_samples_is_caught_up():
    true_s = TRUE_S + 20 * (TRUE_S > 30)
    assert stamped(TRUE_S, true_s + LATENCY_S)[TRUE_S > 34] == pytest.approx(true_s[TRUE_S > 34], abs=0.004)


def test_an_asked_clock_follows_drift_and_resets_but_not_slow_answers(monkeypatch):
    now_s, origin_s, slow_s = 0.0, -500.0, 0.0

    def ask_s():
        nonlocal now_s
        now_s += 0.001 + slow_s
        return origin_s + (now_s - 0.0005) * 1.0001

    monkeypatch.setattr(clocks, "local_clock", lambda: now_s)
    clock = clocks.AskedClock(ask_s)
    for second in range(1, 200):
        now_s += 1
        origin_s, slow_s = -500 if second < 100 else 7, 0.3 * (second % 7 == 0)
        clock.update()
        assert origin_s + now_s * 1.0001 + clock.offset_s == pytest.approx(now_s, abs=0.001)
