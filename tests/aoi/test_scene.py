import math

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from support.scripted import gaze, one_trial, only, study

from streamgaze import Engine, commands
from streamgaze import events as ev
from streamgaze.aoi.roles import completed
from streamgaze.aoi.scene import Scene, StimulusAois
from streamgaze.detection.geometry import Geometry
from streamgaze.settings.aois import Aoi, AoiSettings
from streamgaze.settings.screen import Screen

GEOMETRY = Geometry(Screen((1000, 1000), (250, 250), 10 / math.radians(1)))  # 40 px to a degree


def locator(*aois, **rules):
    settings = AoiSettings(**rules)
    scene = Scene(StimulusAois(list(completed(aois, settings)), settings, GEOMETRY))
    return lambda x_px, y_px, time_s=0.0: (place := scene.locate(x_px, y_px, time_s)) and place.name


def test_each_shape_holds_its_own_points():
    at = locator(
        Aoi("box", 0, 0, 100, 100),
        Aoi("oval", 200, 0, 200, 100, shape="ellipse"),
        Aoi("ell", shape="polygon", points_px=((0, 200), (50, 200), (50, 250), (100, 250), (100, 300), (0, 300))),
        Aoi("grid", 500, 0, 300, 200, shape="grid", rows=2, columns=3),
    )
    assert [at(0, 0), at(100, 50)] == ["box", None]
    assert [at(390, 50), at(390, 10)] == ["oval", None]
    assert [at(90, 290), at(90, 210)] == ["ell", None]
    assert [at(500, 0), at(600, 0), at(799, 199)] == ["grid_1_1", "grid_1_2", "grid_2_3"]


def test_a_margin_takes_from_a_surrounding_aoi_and_not_from_a_neighbour():
    at = locator(
        Aoi("page", 0, 0, 900, 900), Aoi("a", 100, 100, 20, 40), Aoi("long", 120, 100, 200, 40), margin_deg=0.5
    )
    assert [at(90, 120), at(70, 120), at(125, 120), at(125, 90), at(915, 0), at(925, 0)] == [
        *("a", "page", "long", "long", "page", None)
    ]


def test_key_frames_glide_and_hide():
    at = locator(
        Aoi("car", 0, 0, 100, 100, time_s=1.0),
        Aoi("car", 1000, 0, 100, 100, time_s=3.0),
        Aoi("car", 1000, 0, 100, 100, time_s=4.0, visible=False),
    )
    assert [at(50, 50, 0.5), at(50, 50, 1.0), at(550, 50, 2.0), at(50, 50, 2.0)] == [None, "car", "car", None]
    assert [at(1050, 50, 3.9), at(1050, 50, 4.1)] == ["car", None]


whole_px = st.integers(-200, 700)


@given(
    boxes=st.lists(st.tuples(whole_px, whole_px, st.integers(1, 400), st.integers(1, 400)), min_size=1, max_size=20),
    points=st.lists(st.tuples(whole_px, whole_px), min_size=5, max_size=20),
    nearest_deg=st.sampled_from([0, 1, 5]),
)
def test_the_index_agrees_with_asking_every_aoi(boxes, points, nearest_deg):
    at = locator(*(Aoi(str(number), *box) for number, box in enumerate(boxes)), nearest_deg=nearest_deg)
    shapes = [shapely.box(x, y, x + width, y + height) for x, y, width, height in boxes]
    for point in (shapely.Point(x + 0.37, y + 0.21) for x, y in points):
        distance_px, _, best = min((round(s.distance(point), 9), s.area, number) for number, s in enumerate(shapes))
        assert at(point.x, point.y) == (str(best) if distance_px <= nearest_deg * 40 else None)


def test_a_task_moves_and_replaces_aois_until_the_trial_ends():
    engine = Engine(study())
    engine.start_trial(0.0)
    engine.feed(commands.SetAois(1.0, [Aoi("a", 800, 800, 200, 200)]))
    engine.feed(commands.SetAois(2.0, [Aoi("new", 0, 0, 600, 600)], replace=True))
    engine.start_trial(3.0)
    stays = [("away", 0.5), ("a", 0.5)] * 2 + [("b", 0.5), ("a", 0.5)] * 2
    events = engine.push(*gaze(*stays).T) + engine.finish()
    assert [fixation.aoi for fixation in only(events, ev.Fixation)] == [None, "a", "a", None, None, "new", "b", "a"]


def test_aois_set_between_trials_are_for_the_next():
    engine = Engine(study([]))
    engine.feed(commands.SetAois(0.0, [Aoi("cross", 0, 0, 600, 600)]))
    engine.start_trial(1.0)
    engine.start_trial(2.0)
    events = engine.push(*gaze(*[("a", 0.5), ("b", 0.5)] * 3).T)
    assert [fixation.aoi for fixation in only(events, ev.Fixation)][::2] == ["cross", "cross", None]


def test_roles_and_groups_come_from_patterns():
    aois = [
        Aoi("cat", 0, 0, 9, 9, stimulus="x"),
        Aoi("dog", 0, 0, 9, 9, stimulus="y"),
        Aoi("cup", 0, 0, 9, 9, role="own"),
    ]
    made = study(aois, rules={"roles": {"animal": ["c*", "dog"]}, "groups": {"all": ["*"]}})
    assert made.roles == ["animal", "own"]
    assert [(aoi.name, aoi.role, aoi.group) for aoi in made.aois_of("y.png")] == [
        ("cup", "own", "all"),
        ("dog", "animal", "all"),
    ]


def test_two_thousand_words_keep_results_sparse():
    words = study([Aoi("word", 0, 0, 1920, 1080, shape="grid", rows=40, columns=50)])
    (result,) = only(one_trial(words, gaze(("a", 0.3), ("b", 0.3), ("c", 0.3))), ev.TrialResult)
    assert result.scan.transitions == {"word_12_8": {"word_12_24": 1}, "word_12_24": {"word_12_40": 1}}
    assert len(result.aois) == 3


@pytest.mark.parametrize("points_px", [((0, 0), (9, 9), (0, 9), (9, 0)), ((0, 0), (1, 1), (2, 2))])
def test_crossed_and_flat_polygons_do_no_harm(points_px):
    assert locator(Aoi("odd", shape="polygon", points_px=points_px), margin_deg=1)(20, 20) == "odd"


def test_shapes_with_one_name_are_one_aoi_when_a_task_sets_them():
    engine = Engine(study([]))
    engine.feed(commands.SetAois(0.0, [Aoi("option", 200, 200, 200, 200), Aoi("option", 800, 200, 200, 200)]))
    events = engine.push(*gaze(("a", 0.3), ("b", 0.3), ("c", 0.3)).T)
    assert [fixation.aoi for fixation in only(events, ev.Fixation)] == ["option", "option"]
