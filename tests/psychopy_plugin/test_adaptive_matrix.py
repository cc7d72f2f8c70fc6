"""examples/adaptive_matrix, as a participant sees it, with replayed solvers for eyes."""

from pathlib import Path

import numpy as np
import pytest
from support.psychopy_desktop import mouse_down, next_event, press, running, screenshot

from streamgaze import Study
from streamgaze.events import TrialResult, TrialStarted, Trigger
from streamgaze.fixtures import MATRICES

EXAMPLE = Path(__file__).parents[2] / "examples/adaptive_matrix"
HINT_RGB = (0xB3, 0x26, 0x1E)


def shows_hint(desktop):
    return (np.abs(screenshot(desktop) - HINT_RGB).max(axis=2) < 20).sum() > 50


def boxes(aois):
    return np.array([(a.x_px, a.y_px, a.width_px, a.height_px) for a in sorted(aois, key=lambda aoi: aoi.name)])


@pytest.mark.parametrize(("strategy", "hinted"), [("elimination", True), ("constructive", False)])
def test_the_hint_appears_for_the_weak_strategy_only(desktop, gaze_replay, strategy, hinted):
    with (
        gaze_replay.service(EXAMPLE / "study.toml", timeout_s=30) as live,
        running(EXAMPLE / "task.py", live.address, env=desktop) as task,
    ):
        next_event(live.client, TrialStarted, task)
        live.play(MATRICES / f"{strategy}.xdf", "--no-markers", "--trial", 1, "--speed", 6)
        events = list(live.events())
        assert sum(isinstance(event, Trigger) for event in events) == hinted
        assert shows_hint(desktop) == hinted
        assert boxes(live.client.aois()) == pytest.approx(boxes(Study.load(MATRICES / "study.toml").aois), abs=1)

        with mouse_down(desktop, 300, 400):
            result = next_event(live.client, TrialResult, task)
        assert result.scores["strategy"].probabilities[strategy] > 0.95
        assert task.stdout.readline().startswith(b"Puzzle 1: ")
        if hinted:
            while live.client.health.trial != "2":
                live.client.poll(0.1)
            assert not shows_hint(desktop)
        press(desktop, "Escape")
        assert task.wait(60) == 0


def test_the_example_has_the_rule_that_the_benchmark_measures():
    assert Study.load(EXAMPLE / "study.toml").settings.triggers == Study.load(MATRICES / "study.toml").settings.triggers
