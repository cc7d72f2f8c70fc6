"""Gaze that fits no strategy, and stimuli at another size than in training, get no label."""

import numpy as np
import pytest
from msgspec.structs import replace
from support.strategy_trials import scorer_after, walk, walkers

import streamgaze as sg
from streamgaze.data import DisplaySize
from streamgaze.errors import ModelMismatchError
from streamgaze.events import Score, StrategyChanged, TrialResult, Trigger
from streamgaze.fixtures import MATRICES
from streamgaze.models.sizes import Sizes
from streamgaze.models.usual_gaze import UNLIKE
from streamgaze.settings.decisions import Decisions
from streamgaze.training.strategy import MarkovStrategies
from streamgaze_drivers.simulator import Solver


@pytest.fixture(scope="module")
def model():
    return MarkovStrategies(2, max_clusters=1).fit(walkers([1, 3] * 5, trials=4)).model_


@pytest.fixture(scope="module")
def study():
    return sg.Study.load(MATRICES / "study.toml")


def events_of(study, time_s, x_px, y_px, **start):
    engine = sg.Engine(study)
    engine.start_trial(0.0, "1", "matrix", **start)
    return engine.push(time_s, x_px, y_px) + engine.finish()


@pytest.mark.parametrize("odd", ["." * 30, "a" * 30, "ac" * 15], ids=["outside", "staring", "unusual transitions"])
def test_odd_gaze_is_undecided_until_usual_gaze_outweighs_it(model, odd):
    assert scorer_after(model, "abcd" * 2 + odd).missing_evidence() == UNLIKE
    assert scorer_after(model, "abcd" * 2 + odd + "abcd" * 15).missing_evidence() is None


def test_new_peoples_usual_gaze_is_not_called_odd(model):
    random = np.random.default_rng(1)
    assert sum(bool(scorer_after(model, walk(random, 1)).missing_evidence()) for _ in range(100)) <= 2


def test_reading_a_page_line_by_line_gets_no_label_and_no_hint(study):
    words, time_s = np.mgrid[100:980:80, 500:1500:100].reshape(2, -1), np.arange(0, 24, 1 / 120)
    y_px, x_px = words[:, (time_s / 0.22).astype(int)] + np.random.default_rng(0).normal(0, 2, (2, len(time_s)))
    events = events_of(study, time_s, x_px, y_px)
    final = next(event for event in events if isinstance(event, TrialResult)).scores["strategy"]
    assert (final.label, final.current_label, final.undecided) == (None, None, UNLIKE)
    assert not [event for event in events if isinstance(event, Trigger | StrategyChanged)]


@pytest.mark.parametrize(
    ("shown", "said"),
    [
        (DisplaySize(80, {"a": (4.4, 2.2)}), None),
        (DisplaySize(50, {"a": (8, 2)}), None),  # only wider, like a longer line of text
        (DisplaySize(50, {"a": (2, 1)}), "the AOIs are 0.5 times"),
        (DisplaySize(75, {"b": (4, 2)}), "the screen is 1.5 times"),
    ],
)
def test_a_size_differs_clearly_or_not(shown, said):
    found = Sizes((50, 50), {"a": ((4, 4), (2, 2))}).mismatch(shown)
    assert said in found if said else found is None


def test_a_study_at_twice_the_distance_is_refused_unless_it_says_that_the_size_is_right(study):
    far = replace(study.settings.screen, distance_mm=1200)
    with pytest.raises(ModelMismatchError, match=r"expertise reads positions.*0\.5 times"):
        study.changed(screen=far)
    assert study.changed(screen=far, decisions=Decisions(check_size=False)).models == study.models


def test_a_trial_whose_aois_are_half_the_size_is_undecided_only_for_a_model_that_reads_degrees(study):
    gaze = Solver(7, "constructive").trial().gaze(120)
    sides = ("x_px", "y_px", "width_px", "height_px")
    small = [replace(aoi, **{side: getattr(aoi, side) / 2 for side in sides}) for aoi in study.aois]
    events = events_of(study, gaze.time_s, gaze.x_px / 2, gaze.y_px / 2, aois=small)
    last = {event.model: event for event in events if isinstance(event, Score)}
    assert "0.5 times the size" in last["expertise"].undecided and last["strategy"].label == "constructive"
