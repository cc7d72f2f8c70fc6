"""A script's window against a real service."""

import time

import pytest
from support.psychopy_desktop import next_event

from streamgaze._util.subprocesses import child
from streamgaze.client import Client, serve
from streamgaze.client.launch import free_address
from streamgaze.errors import InputError
from streamgaze.events import Noted, Trigger, TriggerShown
from streamgaze.live.private_lsl import private_lsl

STUDY = """
[screen]
size_px = [1920, 1080]
size_mm = [528, 297]
distance_mm = 600
[aois]
from_task = ["target"]
[triggers.looked]
when = { dwell = "target", after_s = 0.2 }
"""


@pytest.fixture(scope="module")
def address(desktop, tmp_path_factory):
    """A service whose participant stares at (1230, 270), which is (0.25, 0.25) in height units."""
    folder, address = tmp_path_factory.mktemp("window"), free_address()
    (folder / "study.toml").write_text(STUDY)
    (folder / "stare.csv").write_text("time_ms,x_px,y_px\n" + "".join(f"{20 * n},1230,270\n" for n in range(15_000)))
    env = private_lsl(folder)
    with (
        serve(folder / "study.toml", address=address, record=False, env=env) as client,
        child("replay", folder / "stare.csv", "--no-markers", env=env),
    ):
        while client.position is None:
            client.poll(0.1)
        yield address


@pytest.fixture
def gaze(address, window):
    from streamgaze.plugins.psychopy import WindowGaze

    with Client(address, timeout_s=30, trigger_lasts_s=30) as client:
        yield WindowGaze(window(), client)


def placed(gaze):
    gaze.win.flip()
    gaze.client.note("")
    next_event(gaze.client, Noted)  # it applies after the commands before it
    return {aoi.name: (aoi.x_px, aoi.y_px) for aoi in gaze.client.aois()}


def test_a_trial_runs_from_flip_to_flip_however_slow_other_callbacks_are(gaze):
    trial = gaze.start_trial("first", "picture")
    time.sleep(0.5)
    assert gaze.client.progress() is None or gaze.client.progress().so_far.trial != "first"
    start_s = gaze.win.flip()
    gaze.win.callOnFlip(time.sleep, 1)
    gaze.end_trial()
    with pytest.raises(InputError, match="flip the window"):
        gaze.result(trial)
    end_s = gaze.win.flip()
    result = gaze.result(trial, timeout_s=30)
    assert (result.trial, result.stimulus) == ("first", "picture")
    # A replay's clock slips while its player waits for the processor.
    assert result.time_s - result.start_s == pytest.approx(end_s - start_s, abs=0.4)


def test_aois_follow_their_stimuli_and_leave_with_them(gaze, visual):
    target, other = (visual.Rect(gaze.win, name=name, size=0.2) for name in ("target", "other"))
    gaze.start_trial(aois=[target, other])
    assert placed(gaze) == {"target": (852, 432), "other": (852, 432)}
    target.pos, other.size = (0.25, 0.25), 0
    assert placed(gaze) == {"target": (1122, 162)}
    gaze.set_aois({"renamed": target})
    assert placed(gaze) == {"renamed": (1122, 162)}


def test_gaze_on_a_stimulus_fires_its_trigger_in_that_trial_only(gaze, visual):
    target = visual.Rect(gaze.win, name="target", pos=(0.25, 0.25), size=0.2, ori=45)
    first = gaze.start_trial("same", aois=[target])
    gaze.win.flip()
    next_event(gaze.client, Trigger)
    assert (fired := gaze.triggered("looked")).trial == "same"
    gaze.confirm("looked")
    gaze.win.flip()
    assert next_event(gaze.client, TriggerShown).fired_s == fired.time_s
    gaze.end_trial()
    second = gaze.start_trial("same", aois=[target])
    gaze.win.flip()
    next_event(gaze.client, Trigger)
    third = gaze.start_trial("same")
    assert gaze.triggered("looked") is None
    gaze.win.flip()
    gaze.end_trial()
    gaze.win.flip()
    results = [gaze.result(trial, timeout_s=30) for trial in (first, second, third)]
    assert [list(result.aois) for result in results] == [["target"], ["target"], []]
    assert results[0].start_s < results[1].start_s < results[2].start_s


def test_the_position_is_in_the_windows_units(gaze):
    while (position := gaze.position) is None:
        gaze.client.poll(0.02)
    assert position == pytest.approx((0.25, 0.25))


def test_slips_in_names_are_refused_before_the_flip(gaze, visual):
    with pytest.raises(InputError, match="Did you mean looked"):
        gaze.triggered("loked")
    with pytest.raises(InputError, match="needs a name of its own"):
        gaze.start_trial(aois=[visual.Rect(gaze.win)])
    with pytest.raises(InputError, match="needs a name of its own"):
        gaze.start_trial(aois=[visual.Rect(gaze.win, name="twin"), visual.Rect(gaze.win, name="twin")])


def test_frames_go_on_when_the_service_has_gone(window, visual, tmp_path):
    from streamgaze.plugins.psychopy import WindowGaze

    (tmp_path / "study.toml").write_text(STUDY)
    address = free_address()
    with serve(tmp_path / "study.toml", address=address, record=False, env=private_lsl(tmp_path)):
        gaze = WindowGaze(window(), Client(address, timeout_s=3))
    gaze.start_trial(aois=[visual.Rect(gaze.win, name="target")])
    gaze.win.flip()  # any call that waited for an answer would raise
    assert gaze.triggered("looked") is None
    gaze.end_trial()
    gaze.win.flip()
    with pytest.warns(UserWarning, match="3 commands never reached"):
        gaze.client.close()


def test_a_trial_takes_variables_and_nothing_of_what_was_shown_before_it(gaze, visual):
    cross, picture = (
        visual.Rect(gaze.win, name=name, size=size, pos=(0.25, 0.25), units="height")
        for name, size in (("cross", 0.05), ("picture", 0.3))
    )
    gaze.set_aois([cross])
    assert list(placed(gaze)) == ["cross"]
    first = gaze.start_trial("twice", aois=[picture], variables={"level": "hard"})
    assert list(placed(gaze)) == ["picture"]
    gaze.set_variables({"tries": 2})
    gaze.set_aois([picture, cross])
    gaze.win.flip()
    gaze.end_trial({"correct": True})
    second = gaze.start_trial("twice")
    assert not placed(gaze)
    gaze.end_trial(abandoned=True)
    gaze.win.flip()
    assert gaze.result(first, 30).variables == {"level": "hard", "tries": 2, "correct": True}
    assert (gaze.result(second, 30).status, second.result.key[2], second.result.variables) == (
        "abandoned",
        "twice (2)",
        {},
    )
