"""Which trial the AOIs of a task belong to."""

import pytest
from support.scripted import gaze, only, played, study

from streamgaze import Engine
from streamgaze import events as ev
from streamgaze.analysis.event_tables import EventTables
from streamgaze.commands import AwaitFixation, EndTrial, SetAois, StartTrial
from streamgaze.settings.aois import Aoi

SPOT, CROSS, CORNER = Aoi("spot", 250, 250, 100, 100), Aoi("cross", 280, 280, 40, 40), Aoi("corner", 0, 0, 50, 50)
ON_A = [("a", 0.5), ("away", 0.5)] * 4


def seen(*commands, **options):
    return [sorted(result.aois) for result in only(played(*commands, stays=ON_A, **options), ev.TrialResult)]


def test_a_start_brings_its_own_aois():
    assert seen(StartTrial(0, aois=[SPOT]), StartTrial(2), EndTrial(4)) == [["spot"], ["a"]]


@pytest.mark.parametrize("ahead_s", [0.0, 0.001, 0.25])
@pytest.mark.parametrize("replace", [False, True])
def test_aois_set_just_before_a_start_belong_to_that_trial_alone(ahead_s, replace):
    commands = StartTrial(0), SetAois(1.4 - ahead_s, [SPOT, CORNER], replace), StartTrial(1.4), StartTrial(3)
    first, second, third = only(played(*commands, stays=ON_A), ev.TrialResult)
    assert (list(first.aois), first.unseen) == (list(third.aois), third.unseen) == (["a"], ["b", "c"])
    assert (list(second.aois), second.unseen) == (["spot"], ["corner"] if replace else ["a", "b", "c", "corner"])


@pytest.mark.parametrize(
    "earlier",
    [
        [StartTrial(0), SetAois(1.0, [SPOT])],
        [StartTrial(0), *(SetAois(n / 60, [SPOT]) for n in range(120))],
        [StartTrial(0), SetAois(1.9, [SPOT]), EndTrial(2)],
        [StartTrial(1.8), SetAois(1.801, [SPOT])],
    ],
    ids=["long before", "moved each frame", "before an end", "of a short trial"],
)
def test_the_last_trials_own_aois_are_not_handed_on(earlier):
    assert seen(*earlier, StartTrial(2), EndTrial(4))[1] == ["a"]


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("before", [[], [StartTrial(0)]], ids=["between trials", "back to back"])
def test_a_fixation_cross_is_gone_from_the_next_trial(before, replace):
    commands = *before, SetAois(1.8, [CROSS], replace), AwaitFixation(2, "cross"), StartTrial(2), EndTrial(4)
    result = only(played(*commands, stays=ON_A), ev.TrialResult)[-1]
    assert (list(result.aois), result.unseen) == (["a"], ["b", "c"])


def test_any_other_awaited_aoi_stays_and_gives_way():
    wait = AwaitFixation(0, "cross"), StartTrial(0), StartTrial(2), EndTrial(4)
    assert seen(SetAois(0, [CROSS, SPOT]), *wait) == [["spot"], ["a"]]
    assert seen(*wait, a_study=study([CROSS, SPOT])) == [["spot"], ["cross"]]
    assert seen(*wait, a_study=study([CROSS, CORNER])) == [["cross"], ["cross"]]
    assert seen(SetAois(0, [CROSS]), AwaitFixation(0, "cross"), StartTrial(0, aois=[CROSS])) == [["cross"]]


def test_an_aoi_that_nobody_looked_at_has_its_row_and_without_gaze_its_measures_are_unknown():
    tables = EventTables(study([]), timed=True)
    engine = Engine(study([]), on_event=tables.add)
    engine.start_trial(0.0, aois=[CORNER])
    engine.start_trial(1.5, aois=[CORNER])
    engine.push(*gaze(("a", 1.2), ("lost", 2)).T)
    engine.finish()
    rows = tables.frames()["aoi_measures"].select("status", "aoi", "fixations", "dwell_ms").rows()
    assert rows == [("complete", "corner", 0, 0.0), ("no_gaze", "corner", None, None)]
