"""Highlights and a worked example, as they come out on a real window."""

from types import SimpleNamespace

import numpy as np
import pytest

from streamgaze.feedback import ExpertFixation, ExpertPlace
from streamgaze.settings.aois import Aoi


def drawn(feedback, win):
    """The left, top, right and bottom of what is not black, in the study's pixels."""
    win.clearBuffer()
    feedback.draw()
    rows, columns = np.nonzero(np.asarray(win._getFrame(buffer="back")).sum(axis=2) > 60)
    return tuple(2 * np.array([columns.min(), rows.min(), columns.max(), rows.max()])) if len(rows) else None


def test_places_are_outlined_and_the_dot_follows_the_expert(window, monkeypatch):
    from streamgaze.plugins.psychopy import ExpertFeedback

    win, clock = window(), SimpleNamespace(now_s=50.0)
    win.flip()  # before a window's first flip, PsychoPy 2025.1 draws every shape at the wrong scale
    monkeypatch.setattr("streamgaze.plugins.psychopy.feedback.perf_counter", lambda: clock.now_s)
    feedback = ExpertFeedback(SimpleNamespace(win=win, study=SimpleNamespace(size_px=(1920, 1080))))
    triangle = Aoi("a", shape="polygon", points_px=((200, 100), (600, 100), (400, 400)))
    for aoi in (Aoi("a", 200, 100, 400, 300), Aoi("a", 200, 100, 400, 300, "ellipse"), triangle):
        feedback.highlight([ExpertPlace("a", 1, 1, 1, 1, 0, [aoi])])
        assert drawn(feedback, win) == pytest.approx((200, 100, 600, 400), abs=8)
    feedback.clear()
    assert drawn(feedback, win) is None

    feedback.play([ExpertFixation(0, 0.4, 300, 200, None), ExpertFixation(0.5, 0.5, 1500, 800, None)], speed=0.5)
    for clock.now_s in (60.0, 60.9):  # it starts with the first frame
        assert drawn(feedback, win) == pytest.approx((278, 178, 322, 222), abs=8)
    clock.now_s = 61.1
    assert feedback.playing and drawn(feedback, win) == pytest.approx((300, 200, 1522, 822), abs=8)
    clock.now_s = 62.1
    assert not feedback.playing and drawn(feedback, win) is None
