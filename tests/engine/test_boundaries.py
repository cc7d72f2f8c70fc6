"""Triggers on the raw sample, beside a plain twin that asks of every sample whether it is inside."""

import numpy as np
import pytest
from pytest import approx
from support.scripted import gaze, only, study

from streamgaze import Engine
from streamgaze.aoi.scene import Scene, StimulusAois
from streamgaze.commands import CheckDrift, EndTrial, Finish, MarkTrial, SetAois, StartTrial
from streamgaze.data import Samples
from streamgaze.detection.geometry import Geometry
from streamgaze.errors import StudyError
from streamgaze.events import Trigger
from streamgaze.settings.aois import Aoi

EVERY_TIME = {"cooldown_s": 0, "max_per_trial": 10_000}
SHAPES = {
    "rectangle": [Aoi("it", 800, 400, 300, 200)],
    "ellipse": [Aoi("it", 700, 400, 500, 200, "ellipse")],
    "polygon": [Aoi("it", shape="polygon", points_px=((700, 300), (1200, 350), (950, 520), (1150, 750), (720, 700)))],
    "group": [Aoi("one", 700, 400, 200, 200, group="it"), Aoi("two", 1000, 300, 150, 400, "ellipse", group="it")],
    "gliding": [
        Aoi("it", 300, 400, 200, 200, time_s=1),
        Aoi("it", 1400, 300, 400, 400, time_s=5),
        Aoi("it", 800, 500, 100, 100, time_s=8, visible=False),
        Aoi("it", 800, 400, 300, 300, "ellipse", time_s=9),
        Aoi("it", 700, 200, 500, 600, "ellipse", time_s=15),
    ],
}


def fired(rows, *commands, when=None, **rule):
    triggers = {"crossed": {"when": when or {"sample_in": "b"}, **rule}}
    engine = Engine(study(triggers=triggers, rules={"margin_deg": 2}))
    items = (*(commands or [StartTrial(0)]), Samples(*rows.T), Finish(0))
    return only([event for item in items for event in engine.feed(item)], Trigger)


@pytest.mark.parametrize("kind", SHAPES)
def test_it_fires_at_exactly_the_samples_that_enter_however_they_are_split(kind):
    random, count = np.random.default_rng(0), 8000
    time_s = np.arange(count) / 500
    points = (960, 540) + np.sin(np.cumsum(random.normal(0, 0.06, (count, 2)), axis=0)) * (400, 250)
    points[np.convolve(random.random(count) < 0.004, np.ones(20), "same") > 0] = np.nan
    a_study = study(SHAPES[kind], triggers={"crossed": {"when": {"sample_in": "it"}, **EVERY_TIME}})
    scene = Scene(StimulusAois(a_study.aois, a_study.settings.aois, Geometry(a_study.settings.screen)))
    expected, was_inside = [], False
    for at_s, (x_px, y_px) in zip(time_s.tolist(), points.tolist(), strict=True):
        if not np.isnan(x_px):
            is_inside = scene.locate(x_px, y_px, at_s) is not None
            expected += [at_s] * (is_inside and not was_inside)
            was_inside = is_inside
    whole, single = Engine(a_study), Engine(a_study)
    whole.start_trial(0), single.start_trial(0)
    events = whole.push(time_s, *points.T)
    assert len(expected) > 10 and [trigger.time_s for trigger in only(events, Trigger)] == expected
    assert events == [event for row in np.column_stack([time_s, points]).tolist() for event in single.push(*row)]


def test_the_trigger_comes_with_its_sample_and_margins_dont_move_the_boundary():
    engine = Engine(study(triggers={"crossed": {"when": {"sample_in": "b"}}}, rules={"margin_deg": 2}))
    engine.start_trial(0)
    assert not only(engine.push(*gaze(("a", 0.2), ((695, 300), 0.3)).T), Trigger)
    (trigger,) = only(engine.push(0.5, 700.0, 300.0), Trigger)
    assert (trigger.time_s, trigger.values) == (0.5, {"x_px": 700, "y_px": 300})


def test_a_hold_ignores_a_stray_sample():
    rows = gaze(("a", 0.2), ("b", 0.002), ("a", 0.098), ("b", 0.2), rate_hz=1000)
    assert [trigger.time_s for trigger in fired(rows, hold_s=0.004)] == [approx(0.304)]


def test_it_fires_once_in_each_trial_that_counts_and_never_between_them():
    rows = gaze(*[("a", 0.25), ("b", 0.25)] * 8)
    commands = StartTrial(0.5), EndTrial(1.5), StartTrial(2), StartTrial(3), MarkTrial(3, "abandoned")
    assert [(t.trial, t.time_s) for t in fired(rows, *commands)] == [("1", 0.75), ("2", 2.25)]


def test_a_boundary_can_be_withheld_like_any_trigger():
    rows = gaze(*[("a", 0.05), ("b", 0.05)] * 60)
    assert len(fired(rows, **EVERY_TIME)) == 60 and 15 < len(fired(rows, chance=0.5, **EVERY_TIME)) < 45


def test_lost_gaze_before_the_crossing_does_not_hold_it_back():
    assert [t.time_s for t in fired(gaze(("a", 0.3), ("lost", 3), ("a", 0.05), ("b", 0.1)))] == [approx(3.35)]


def test_it_follows_the_tasks_aois_a_correction_and_other_conditions():
    still = gaze(((690, 300), 2))
    assert fired(still, StartTrial(0), SetAois(1, [Aoi("b", 600, 200, 200, 200)]))[0].time_s == 1
    assert fired(still, StartTrial(0), CheckDrift(1, 720, 300, correct=True))[0].time_s == 1
    when = {"all": [{"sample_in": "right"}, {"variable": "preview", "equals": "mask"}]}
    rows = gaze(*[("a", 0.5), ("c", 0.5)] * 2)
    starts = StartTrial(0, variables={"preview": "same"}), StartTrial(1, variables={"preview": "mask"})
    assert [trigger.time_s for trigger in fired(rows, *starts, when=when)] == [1.5]
    with pytest.raises(StudyError, match="no AOI, role or group 'd'"):
        fired(rows, when={"sample_in": "d"})


def test_it_waits_for_key_frames_that_start_after_the_trial():
    rule = {"crossed": {"when": {"sample_in": "it"}}}
    engine = Engine(study([Aoi("it", 100, 100, 400, 400, time_s=0.5)], triggers=rule))
    items = StartTrial(0, key_frames_after_s=1.205), Samples(*gaze(("a", 3)).T), Finish(0)
    (trigger,) = only([event for item in items for event in engine.feed(item)], Trigger)
    assert trigger.time_s == approx(1.71)
