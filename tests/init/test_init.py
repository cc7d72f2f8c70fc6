import os
import re
import subprocess
import sys
import uuid

import pylsl
import pytest
from click.testing import CliRunner

from streamgaze import Engine, Study
from streamgaze.analysis.running import events_of
from streamgaze.cli import main
from streamgaze.client import serve
from streamgaze.events import Fixation
from streamgaze.fixtures import MATRICES
from streamgaze.live.private_lsl import private_lsl
from streamgaze.settings.screen import Screen
from streamgaze.settings.source import Channels, Source
from streamgaze_drivers.outlet import GazeOutlet

SCREEN = Screen((1920, 1080), (528, 297), 600)
OPTIONS = ["--size-px", "1920x1080", "--size", "528x297mm", "--distance", "60cm"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gaze.csv").write_text("time_ms,x_px,y_px\n" + "".join(f"{10 * n},500,400\n" for n in range(50)))
    return tmp_path


def init(*arguments, answers=()):
    return CliRunner().invoke(main, ["init", *map(str, arguments)], input="".join(f"{line}\n" for line in answers))


def written(result):
    assert result.exit_code == 0, result.output
    return Study.load("study.toml").settings


def test_a_newcomer_gets_from_nothing_to_live_aoi_measures(folder):
    answers = ["1920 x 1080", "528 x 297", "60 cm"]
    assert written(init("--driver", "simulated", answers=answers)).screen == SCREEN
    with (folder / "aois.csv").open("a") as file:
        file.write(",upper,0,0,1920,700\n")
    with serve("study.toml", env=private_lsl(folder), timeout_s=30) as client:
        while not any(isinstance(event, Fixation) and event.aoi and event.trial for event in client.poll(1)):
            pass
        assert client.progress().so_far.aois["upper"].dwell_s > 0


def test_the_only_gaze_stream_is_found_and_its_screen_size_not_asked(folder):
    script = """
import pylsl
from streamgaze.cli import main
from streamgaze_drivers.outlet import GazeOutlet
gaze = GazeOutlet("Tracker", unit="normalized", size_mm=(528, 297))
markers = pylsl.StreamOutlet(pylsl.StreamInfo("Task", "Markers", 1, 0, "string", "task"))
main(["init"])
"""
    env = os.environ | private_lsl(folder)  # no other test's streams
    subprocess.run([sys.executable, "-c", script], input=b"1920 1080\n600\n", env=env, check=True)
    settings = Study.load("study.toml").settings
    assert (settings.screen, settings.source) == (SCREEN, Source())
    assert '# markers = "Task"' in (folder / "study.toml").read_text()


def test_a_stream_that_says_nothing_is_asked_about_and_its_name_stays_text():
    name = f'a "b" \\ ü # [x] {uuid.uuid4().hex}'
    outlet = pylsl.StreamOutlet(pylsl.StreamInfo(name, "Gaze", 4, 60, "float32", "silent"))
    settings = written(init("--stream", name, *OPTIONS, answers=[3, 9, 4, "Normalized", "bottom left", "screen"]))
    assert settings.source == Source(stream=name, channels=Channels(2, 3, "normalized", "bottom left"))
    assert not outlet.have_consumers()


def test_one_of_several_streams_is_picked_from_a_list():
    names = [f"!{number} {uuid.uuid4().hex}" for number in (1, 2)]  # first in the list
    with GazeOutlet(names[0], unit="pixels"), GazeOutlet(names[1], unit="pixels", scene_camera=True):
        settings = written(init(answers=[2, "1600x1200", "103 x 77"]))
    assert settings.source.stream == names[1]
    assert (settings.screen, settings.aois.files) == (Screen((1600, 1200), field_of_view_deg=(103, 77)), [])


def test_a_recording_that_states_its_screen_needs_no_answer():
    assert written(init(MATRICES / "drifting.xdf")).screen == SCREEN


def test_the_command_that_it_suggests_works(folder):
    result = init("gaze.csv", *OPTIONS)
    suggested = re.search("Next: streamgaze (.*)", result.output)[1].split()
    assert CliRunner().invoke(main, suggested).exit_code == 0
    assert len((folder / "results/fixations.csv").read_text().splitlines()) == 2


def test_a_file_is_asked_about_where_it_is_unclear(folder):
    (folder / "bare.csv").write_text("time,x,y\n" + "".join(f"{10 * n},0.5,0.4\n" for n in range(50)))
    result = init("bare.csv", *OPTIONS, answers=["time", "x", "y", "normalized", "top left", "ms"])
    fixations = [event for event in events_of(folder / "bare.csv", Study(written(result))) if type(event) is Fixation]
    assert [(round(f.duration_s, 1), round(f.x_px), round(f.y_px)) for f in fixations] == [(0.5, 960, 432)]


def test_fixations_need_no_screen(folder):
    (folder / "fixations.csv").write_text("onset_ms,duration_ms,x_px,y_px\n0,200,5,5\n")
    assert written(init("fixations.csv")).screen is None


@pytest.mark.parametrize(
    "answers",
    [
        ["1920×1080", "52,8 x 29,7 cm", "0.6 m"],
        ["1920, 1080", "528, 297", "600"],
        [" 1920 X 1080 px", "528*297MM", "60CM"],
        ["full HD", "0x0", "1920x1080", "52.8 x 29.7", "528", "53 cm", "528 297", "60", "600 m", "6 x 6 m", "600 mm"],
    ],
)
def test_lengths_are_read_as_people_write_them_and_doubtful_ones_asked_again(answers):
    assert written(init("gaze.csv", answers=answers)).screen == SCREEN


def test_a_diagonal_gives_the_width_and_height():
    assert written(init("gaze.csv", answers=["1920x1200", '24"', "600"])).screen.size_mm == (516.9, 323.1)


def test_the_commented_examples_work_once_uncommented(folder):
    written(init("gaze.csv", *OPTIONS))
    text = re.sub(r"(?m)^# (?=\S+ = |\[)", "", (folder / "study.toml").read_text())
    (folder / "study.toml").write_text(text.replace("cluster_2", "elimination"))
    for name in "strategy.json", "aois.csv":
        (folder / name).write_bytes((MATRICES / name).read_bytes())
    study = Study.load("study.toml")
    assert Engine(study).study.settings.triggers and study.settings.stimuli and study.settings.source.markers


def test_nothing_is_overwritten(folder):
    (folder / "aois.csv").write_text("stimulus,name,x,y,width,height\n,mine,0,0,9,9\n")
    written(init("gaze.csv", *OPTIONS))
    assert [aoi.name for aoi in Study.load("study.toml").aois] == ["mine"]
    (folder / "study.toml").write_text("# mine")
    assert "exists already" in init("gaze.csv", *OPTIONS).output
    assert (folder / "study.toml").read_text() == "# mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gaze.csv"], "give --size-px"),
        (["gaze.csv", *OPTIONS[:4], "--distance", "60"], "--distance: '60' is small for millimetres"),
        ([MATRICES / "aois.csv"], "holds AOIs"),
        (["--driver", "toby"], "Did you mean tobii"),
        (["--stream", "absent"], "no stream 'absent'"),
        (["gaze.csv", "--driver", "tobii"], "just one of"),
    ],
)
def test_a_refusal_names_the_way_out_and_writes_nothing(folder, arguments, message):
    result = init(*arguments)
    assert result.exit_code != 0 and message in result.output
    assert [path.name for path in folder.iterdir()] == ["gaze.csv"]
