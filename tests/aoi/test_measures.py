from collections import Counter
from itertools import pairwise
from math import log2

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.scripted import POINTS, gaze, one_trial, only, study

from streamgaze import Engine
from streamgaze import events as ev
from streamgaze.data import Fixations
from streamgaze.detection.geometry import Geometry


def fed(stays, **sections):
    """An engine in a trial of these fixations, which follow each other without a pause."""
    durations_s = np.array([for_s for _, for_s in stays])
    x_px, y_px = np.array([POINTS[at] for at, _ in stays], float).T
    engine = Engine(study(**sections))
    engine.start_trial(0.0)
    return engine, engine.feed(Fixations(np.cumsum(durations_s) - durations_s, durations_s, x_px, y_px))


WORKED = [("away", 0.5), ("a", 0.2), ("a", 0.4), ("b", 0.3), ("away", 0.1), ("b", 0.2), ("c", 0.2), ("a", 0.1)]


def test_a_worked_trial():
    (result,) = only(fed(WORKED)[0].finish(), ev.TrialResult)
    a, scan = result.aois["a"], result.scan
    assert (a.fixations, a.visits, a.revisits, result.aois["b"].visits) == (3, 2, 1, 2)
    assert (a.dwell_s, a.mean_duration_s, a.first_duration_s, a.time_to_first_s) == pytest.approx(
        (0.7, 0.7 / 3, 0.2, 0.5)
    )
    assert scan.matrix(["a", "b", "c"]) == [[1, 1, 0], [0, 1, 1], [1, 0, 0]]
    assert scan.matrix(["a", "b", "c"], repeats=False) == [[0, 1, 0], [0, 0, 1], [1, 0, 0]]
    assert scan.stationary_entropy_bits == pytest.approx(log2(2) / 2 + log2(3) / 3 + log2(6) / 6)
    assert scan.transition_entropy_bits == pytest.approx(4 / 5)
    assert (scan.toggles, scan.toggle_rate_hz) == (2, pytest.approx(1.0))


def test_entries_exits_and_transitions_follow_the_sequence():
    engine, events = fed(WORKED)
    events += engine.finish()
    assert [event.aoi for event in only(events, ev.AoiEntered)] == ["a", "b", "b", "c", "a"]
    assert [event.dwell_s for event in only(events, ev.AoiExited)] == pytest.approx([0.6, 0.3, 0.2, 0.2, 0.1])
    assert [event.from_aoi + event.to_aoi for event in only(events, ev.Transition)] == ["ab", "bc", "ca"]


def test_an_entry_is_told_before_the_fixation_ends():
    (entered,) = only(one_trial(study(), gaze(("away", 0.5), ("a", 2.0))), ev.AoiEntered)
    assert entered.time_s == pytest.approx(0.5, abs=0.011)
    assert entered.detected_s < 0.6


def test_the_window_forgets_and_k_tells_focal_from_ambient():
    stays = [("a", 0.1), ("c", 0.1)] * 10 + [("b", 0.5)] * 8
    progress = fed(stays, rules={"window_s": 1.75})[0].progress()
    assert progress.window.transitions == {"b": {"b": 3}}
    assert (progress.window.toggles, progress.so_far.scan.toggles) == (0, 19)
    points = np.array([Geometry(study().settings.screen).to_deg(*POINTS[at]) for at, _ in stays])
    steps, durations = np.hypot(*np.diff(points, axis=0).T), np.array([for_s for _, for_s in stays[:-1]])
    k = (durations - durations.mean()) / durations.std() - (steps - steps.mean()) / steps.std()
    assert progress.window.coefficient_k == pytest.approx(k[-3:].mean())
    assert progress.window.coefficient_k > 2


def test_the_dwell_in_progress_counts_the_running_fixation():
    engine = Engine(study())
    engine.start_trial(0.0)
    engine.push(*gaze(("b", 0.5), ("a", 0.3), ((200, 200), 0.7)).T)
    progress = engine.progress()
    assert (progress.aoi, progress.dwell_in_progress_s) == ("a", pytest.approx(1.0, abs=0.06))
    assert engine.progress() == progress


@given(st.lists(st.tuples(st.sampled_from(["a", "b", "c", "away"]), st.floats(0.05, 2)), min_size=1, max_size=40))
def test_running_counts_equal_counting_afresh(stays):
    (result,) = only(fed(stays)[0].finish(), ev.TrialResult)
    sequence = [at for at, _ in stays if at != "away"]
    counted = {(left, to): n for left, row in result.scan.transitions.items() for to, n in row.items()}
    assert counted == Counter(pairwise(sequence))
    assert result.scan.toggles == sum((left == "a") != (to == "a") for left, to in pairwise(sequence))
    for name, measures in result.aois.items():
        assert measures.dwell_s == pytest.approx(sum(for_s for at, for_s in stays if at == name), abs=len(stays) * 1e-6)
        assert measures.visits == sum(to == name != left for left, to in pairwise([None, *(at for at, _ in stays)]))
