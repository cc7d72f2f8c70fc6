"""A trial against a reference: the result, the question, the trigger and the worked example."""

import msgspec
import numpy as np
import pytest
from support.experts import PLACES, reference
from support.scripted import BOXES, gaze, one_trial, only, study

from streamgaze import Engine, Study
from streamgaze.aoi.shapes import Place, Shape
from streamgaze.commands import Idle, MarkTrial, SetAois
from streamgaze.data import Fixations, TrialFixation
from streamgaze.engine.queries import answer_to
from streamgaze.engine.trial_log import TrialLog
from streamgaze.errors import InputError, ModelMismatchError, StudyError
from streamgaze.events import TrialResult, Trigger
from streamgaze.features.regions import Region
from streamgaze.feedback import ExpertFixation
from streamgaze.models.reference import Dwells, PlaceNorm, Step, outline_of
from streamgaze.protocol import Ask
from streamgaze.settings.aois import Aoi
from streamgaze.settings.triggers import Condition

REGIONS = [Region("a", 300, 300, 900, 0, 400), Region("b", 900, 300, 2500, 1000, 900), Region("c", 1500, 300, 9, 0, 9)]


def tutor(model=None, when=None, **sections):
    triggers = {"look": {"when": {"missed": "experts"} | when}} if when is not None else {}
    return study(models={"experts": model or reference()}, triggers=triggers, **sections)


def running(a_study, *stays, stimulus="scan"):
    engine = Engine(a_study)
    engine.start_trial(0.0, "1", stimulus)
    engine.push(*gaze(*stays).T)
    return engine


def names(places):
    return [place.name for place in places]


def coverage_of(a_study, *stays, stimulus="scan"):
    return only(one_trial(a_study, gaze(*stays), stimulus), TrialResult)[0].coverage["experts"]


def scanpath_of(engine, **details):
    answer = answer_to(Ask(1, "expert_scanpath", **details), engine, TrialLog(engine, 0), engine.info)
    return msgspec.json.decode(answer, type=list[ExpertFixation])


@pytest.mark.parametrize("regions", [(), REGIONS])
def test_a_result_has_its_coverage_and_what_was_missed_or_seen_briefly(regions):
    a_study = tutor(reference(regions=regions), aois=[] if regions else BOXES)
    coverage = coverage_of(a_study, ("a", 0.6), ("b", 0.2), ("away", 0.4), stimulus="Images/SCAN.png")
    assert (coverage.share, coverage.n_places) == (pytest.approx(2 / 3), 3)
    [missed], [brief] = coverage.missed, coverage.brief
    assert (missed.name, missed.share, missed.due_s, missed.expert_dwell_s, missed.dwell_s) == ("c", 0.8, 2, 1, 0)
    assert (brief.name, brief.dwell_s) == ("b", pytest.approx(0.2, abs=0.04))
    assert Shape(missed.shapes[0], Place("c", "c", None), (1, 1)).contains(1500, 300)


@pytest.mark.parametrize(
    ("stays", "overdue"),
    [
        ([("away", 0.4)], []),
        ([("away", 1.2)], ["a", "b"]),
        ([("a", 1.2)], ["b"]),  # the fixation in progress counts
        ([("b", 0.3), ("away", 2.0)], ["a", "c"]),
        ([("away", 1.2), ("lost", 1.0)], []),
    ],
)
def test_the_missed_places_are_those_due_by_now(stays, overdue):
    assert names(running(tutor(), *stays).missed_places()) == overdue


@pytest.mark.parametrize(("lost_s", "missed"), [(0.4, ["b", "c"]), (0.8, ["b", "c"]), (1.2, ["c"])])
def test_a_place_is_not_missed_if_a_loss_could_hide_an_experts_look_at_it(lost_s, missed):
    model = reference([*PLACES[:2], msgspec.structs.replace(PLACES[2], dwell_s=3.0)])
    stays = ("a", 0.4), ("lost", lost_s), ("a", 3.0)
    assert names(running(tutor(model), *stays).missed_places()) == missed
    coverage = coverage_of(tutor(model), *stays)
    assert (names(coverage.missed), coverage.share) == (missed, pytest.approx(1 / 3))
    assert names(coverage.hidden) == ["b"] * ("b" not in missed)
    at_the_end = coverage_of(tutor(model), ("a", 3.4), ("lost", lost_s))
    assert names(at_the_end.missed) == missed


def test_nothing_is_missed_between_trials_in_a_stall_or_in_a_trial_that_does_not_count():
    assert Engine(tutor()).missed_places() == []
    for command in (Idle(3.0), MarkTrial(1.0, "abandoned")):
        engine = running(tutor(), ("away", 1.2))
        engine.feed(command)
        assert engine.missed_places() == []


def test_shapes_are_where_the_task_has_them_now_and_an_aoi_that_it_lacks_is_not_missed():
    engine = Engine(tutor(aois=[]))
    engine.start_trial(0.0, "1", "scan", aois=[BOXES[0], Aoi("other", 0, 600, 50, 50, role="b")])
    engine.feed(SetAois(1.0, [Aoi("a", 10, 20, 30, 40)]))
    engine.push(*gaze(("away", 2.5)).T)
    [place] = engine.missed_places()
    assert (place.name, [(aoi.x_px, aoi.y_px) for aoi in place.shapes]) == ("a", [(10, 20)])
    assert engine.progress().so_far.coverage["experts"].n_places == 1


@pytest.mark.parametrize(
    ("a_study", "stimulus", "stay", "why"),
    [
        (tutor(when={}), "other", "away", "doesn't have this stimulus"),
        (tutor(reference(reliable=False), {}), "scan", "away", "failed its validation"),
        (tutor(when={}, aois=[]), "scan", "away", "none of the experts' places"),
        (tutor(when={}), "scan", "lost", ""),
    ],
)
def test_what_cannot_be_known_is_undecided_and_fires_nothing(a_study, stimulus, stay, why):
    events = one_trial(a_study, gaze((stay, 2.5)), stimulus)
    coverage = only(events, TrialResult)[0].coverage["experts"]
    assert (coverage.share, coverage.missed, only(events, Trigger)) == (None, [], [])
    assert why in coverage.undecided


@pytest.mark.parametrize(
    ("when", "at_s", "places"),
    [({}, 1.0, "b"), ({"above": 1}, 2.0, "b; c"), ({"after_s": 0.5}, 1.5, "b"), ({"name": "c"}, 2.0, "c")],
)
def test_a_trigger_fires_as_places_become_overdue(when, at_s, places):
    [fired] = only(one_trial(tutor(when=when), gaze(("a", 0.4), ("away", 2.2)), "scan"), Trigger)
    assert (fired.time_s, fired.values["places experts"]) == (pytest.approx(at_s + 0.025, abs=0.03), places)
    assert not only(one_trial(tutor(when=when), gaze(("a", 0.4), ("b", 0.4), ("c", 1.8)), "scan"), Trigger)


@pytest.mark.parametrize("seed", range(5))
def test_the_trigger_and_the_question_agree_however_the_samples_are_split(seed):
    random = np.random.default_rng(seed)
    rows = gaze(*[(random.choice(["a", "b", "c", "away", "away"]), random.uniform(0.2, 0.7)) for _ in range(6)])
    engine, events = Engine(a_study := tutor(when={})), []
    engine.start_trial(0.0, "1", "scan")
    for row in rows.tolist():
        events += (new := engine.push(*row))
        missed = names(engine.missed_places())
        assert all(fired.values["places experts"] == "; ".join(missed) for fired in only(new, Trigger))
    assert events + engine.finish() == one_trial(a_study, rows, "scan")


def test_a_late_end_takes_back_a_look_that_came_after_it():
    engine = running(tutor(), ("a", 0.5), ("b", 0.1), ("away", 0.2))
    [result] = only(engine.end_trial(0.45) + engine.finish(), TrialResult)
    assert names(result.coverage["experts"].missed) == ["b", "c"]


def test_a_bare_sequence_has_a_coverage_of_aois_but_none_of_regions():
    engine = Engine(Study(models={"aois": reference(), "regions": reference(regions=REGIONS)}))
    engine.start_trial(0.0, "1", "scan")
    [result] = only(engine.feed(Fixations(aoi=["a", "c", "a"])) + engine.finish(), TrialResult)
    assert (names(result.coverage["aois"].missed), result.coverage["aois"].brief) == (["b"], [])
    assert result.coverage["regions"].share is None


def test_a_region_counts_what_its_outline_holds():
    region, random = REGIONS[1], np.random.default_rng(0)
    outline, dwells = Shape(outline_of(region), Place("b", "b", None), (1, 1)), Dwells([region], None)
    points = random.normal((900, 300), (70, 50), (400, 2)).tolist()
    counted = np.array([bool(dwells.places_of(TrialFixation(0, 1, x, y, None, None))) for x, y in points])
    assert 0.3 < counted.mean() < 0.7
    assert np.mean(counted == [outline.contains(x, y) for x, y in points]) > 0.99


def test_the_scanpath_is_in_pixels_or_else_in_the_middles_of_its_aois():
    expected = [(0, 0.3, 310, 290, "a"), (0.4, 0.2, 700, 900, None), (0.7, 0.3, 920, 310, "b")]
    assert scanpath_of(running(tutor(), ("a", 0.2))) == [ExpertFixation(*row) for row in expected]
    for model in (reference(size_px=(800, 600)), reference(scanpath=[Step(*[None] * 4, aoi) for aoi in "ab"])):
        path = scanpath_of(Engine(tutor(model)), stimulus="SCAN")
        assert [(fixation.x_px, fixation.y_px) for fixation in path] == [(300, 300), (900, 300)]
        assert path[0].onset_s == 0 < path[1].onset_s


def test_wrong_names_and_screens_are_refused_with_the_way_out():
    with pytest.raises(InputError, match="train reference"):
        Engine(study()).missed_places()
    with pytest.raises(InputError, match="Did you mean experts"):
        Engine(tutor()).missed_places("expert")
    with pytest.raises(InputError, match="several references"):
        Engine(study(models={"one": reference(), "two": reference()})).missed_places()
    with pytest.raises(InputError, match="Did you mean scan"):
        scanpath_of(Engine(tutor()), stimulus="scam")
    with pytest.raises(StudyError, match="no experts' place 'd'"):
        Engine(tutor(reference([*PLACES, PlaceNorm("e", 1)]), {"name": "d"}))
    with pytest.raises(ValueError, match="whole number of places"):
        Condition(missed="experts", above=0.5)
    with pytest.raises(ModelMismatchError, match="800 x 600"):
        tutor(reference(regions=REGIONS, size_px=(800, 600)))
