"""Targets in a window, and examples/moving_window and examples/boundary_change with simulated eyes."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from support.followers import QUICK_TARGETS, Follower
from support.lsl_rig import Rig
from support.psychopy_desktop import press, running, screenshot

from streamgaze.errors import InputError
from streamgaze.events import Noted, TrialResult, TrialStarted, Trigger

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


def eyes_for(rig, example):
    rig.study.write_text((EXAMPLES / example / "study.toml").read_text() + f'[source]\nstream = "{rig.name}"\n')
    rig.start_service("--no-record")
    eyes = rig.enter_context(Follower(rig.open_outlet()))
    rig.client = rig.connect(trigger_lasts_s=60)
    rig.status("connected")
    return eyes


def changed_px(desktop, before):
    """The columns of the study's screen that differ from a screenshot."""
    return 2 * np.flatnonzero((screenshot(desktop) != before).any(axis=(0, 2)))


def test_targets_appear_alone_and_where_they_are_measured(rig, window, visual, desktop):
    from streamgaze.plugins.psychopy import WindowGaze

    client = rig.start(QUICK_TARGETS.replace("0.5", "0.8"))
    win, eyes = window(), rig.enter_context(Follower(rig.outlet, (20, 0)))
    flip = win.flip

    def flip_and_look():
        flip()
        if len(lit := np.argwhere(screenshot(desktop)[..., 0] > 100)):
            eyes.look_at(*(lit.min(axis=0) + lit.max(axis=0) + 1)[::-1])

    win.flip = flip_and_look
    gaze, clutter = WindowGaze(win, client), visual.Rect(win, size=0.1, fillColor="white", autoDraw=True)
    gaze.start_trial()
    win.flip()
    gaze.end_trial()
    result = gaze.validate([(300, 200), (1700, 900)])
    assert [(target.error_x_px, target.error_y_px) for target in result.targets] == [approx((20, 0), abs=2)] * 2
    assert result.passed and clutter.autoDraw
    with pytest.raises(InputError, match="outside the window"):
        gaze.validate([(2500, 200)])


def test_the_moving_window_uncovers_only_the_letters_near_gaze(rig, desktop):
    eyes = eyes_for(rig, "moving_window")
    eyes.look_at(1915, 540)
    with running(EXAMPLES / "moving_window/task.py", rig.address, env=desktop) as task:
        rig.until(TrialStarted)
        masked = screenshot(desktop)
        for x_px in 600, 1200:
            eyes.look_at(x_px, 540)
            rig.wait(lambda at=x_px: len(changed := changed_px(desktop, masked)) and changed.max() > at + 150)
            assert changed_px(desktop, masked)[[0, -1]] == approx([x_px - 4 * 32.4, x_px + 8 * 32.4], abs=45)
        press(desktop, "space")
        assert task.stdout.readline().startswith(b"Sentence 1: ")
        rig.until(TrialStarted)
        press(desktop, "Escape")
        assert task.wait(60) == 0


def test_the_word_changes_when_gaze_crosses_the_boundary_and_not_before(rig, desktop):
    eyes = eyes_for(rig, "boundary_change")
    eyes.look_at(204, 540)
    with running(EXAMPLES / "boundary_change/task.py", rig.address, env=desktop) as task:
        rig.until(TrialStarted)
        rig.wait(lambda: len(rig.client.aois()) > 1 and "beyond" in [aoi.name for aoi in rig.client.aois()])
        aois, with_preview = {aoi.name: aoi for aoi in rig.client.aois()}, screenshot(desktop)
        eyes.look_at(aois["beyond"].x_px - 3, 540)
        rig.wait(lambda: (at := rig.client.position) and at.x_px > 400 and (at.fixation_s or 0) > 0.2)
        assert not len(changed_px(desktop, with_preview))
        eyes.look_at(x_px := aois["target"].x_px + 30, 540)
        crossed = rig.until(Trigger)
        assert crossed.values["x_px"] == x_px and rig.until(Noted).time_s > crossed.time_s
        changed = changed_px(desktop, with_preview)
        assert aois["beyond"].x_px < changed.min() < x_px < changed.max() < x_px + 200
        rig.wait(lambda: rig.client.aoi == "target")
        press(desktop, "space")
        assert rig.until(TrialResult).variables == {"preview": "nuvon", "changed": True}
        assert task.stdout.readline().endswith(b"ms on 'river'\n")
        press(desktop, "Escape")
        assert task.wait(60) == 0
