"""An experiment made of Builder's own parts, saved, compiled as Builder does, and run against a real service."""

import csv

import pytest
from support.psychopy_desktop import next_event, running

from streamgaze.client.launch import free_address
from streamgaze.commands import SetAois
from streamgaze.events import Fixation, TrialResult
from streamgaze.fixtures import MATRICES
from streamgaze.formats.recording import open_recording
from streamgaze.live.private_lsl import private_lsl

STUDY = f"""
[screen]
size_px = [1920, 1080]
size_mm = [528, 297]
distance_mm = 600
[aois]
file = "{(MATRICES / "aois.csv").as_posix()}"
[models]
strategy = "{(MATRICES / "strategy.json").as_posix()}"
[triggers.hint]
when = {{ score = "strategy", label = "elimination" }}
"""


@pytest.fixture
def build(visual, tmp_path):
    """Writes a script of two trials. Each shows a hint when the trigger fires, and ends with it."""
    from psychopy import experiment, plugins

    def build(each_frame="", **gaze):
        plugins.activatePlugins()
        parts, made = experiment.getAllComponents(), experiment.Experiment()
        settings = {"Show info dlg": False, "Monitor": "", "measureFrameRate": False}
        settings |= {"Experiment info": "{'participant': 'p7'}", "Data filename": "'data'"}
        settings["keyboardBackend"] = "Pyglet"  # not ioHub, of which a machine can run only one
        for name, value in settings.items():
            made.settings.params[name].val = value
        routine = made.addRoutine("puzzle")
        shown = {
            "shape": "rectangle",
            "size": (0.08, 0.1),
            "stopType": "condition",
            "stopVal": "hint.status == FINISHED",
        }
        hint = {"startType": "condition", "startVal": "gaze.fired('hint')", "stopVal": 0.1, "font": "DejaVu Sans"}
        for kind, name, values in (
            ("GazeTrial", "gaze", {"aois": "corner_*, hint", "trial": "$f'no. {trials.thisN}'"} | gaze),
            ("Code", "code", {"eachFrame": each_frame, "endRoutine": "thisExp.addData('answer', trials.thisN)"}),
            ("Polygon", "corner_left", shown | {"pos": (-0.8, 0.4)}),
            ("Polygon", "corner_right", shown | {"pos": (0.8, 0.4)}),
            ("Text", "hint", hint | {"text": "Rows", "pos": (-0.7, 0)}),
        ):
            routine.addComponent(parts[f"{kind}Component"](made, "puzzle", name=name, **values))
        made.flow.addRoutine(routine, 0)
        made.flow.addLoop(experiment.loops.TrialHandler(made, "trials", nReps=2, conditionsFile="levels.csv"), 0, 1)
        made.saveToXML(str(tmp_path / "task.psyexp"))
        saved = experiment.Experiment()  # not compileScript, which before 2026 needs wxPython
        saved.loadFromXML(str(tmp_path / "task.psyexp"))
        (tmp_path / "task.py").write_text(saved.writeScript(str(tmp_path / "task.py")), "utf-8")
        return tmp_path / "task.py"

    (tmp_path / "study.toml").write_text(STUDY)
    (tmp_path / "levels.csv").write_text("level\nhard\n")
    return build


def rows_of(script):
    with script.with_name("data.csv").open(encoding="utf-8-sig") as file:
        return [row for row in csv.DictReader(file) if row.get("gaze.trial") or row.get("trials.thisN")]


def test_builders_script_shows_the_hint_and_saves_the_services_results(build, desktop, gaze_replay, tmp_path):
    with gaze_replay.service(tmp_path / "study.toml", timeout_s=30) as live:
        script, results = build(address=live.address), []
        live.client.on(TrialResult, results.append)
        live.play(MATRICES / "elimination.xdf", "--no-markers", "--loop", "--speed", 3)
        next_event(live.client, Fixation)
        with running(script, env=desktop) as task:
            assert task.wait(150) == 0
        live.client.progress()  # its answer comes after all earlier events
        live.client.poll()
    assert [(result.participant, result.trial) for result in results] == [("p7", "no. 0"), ("p7", "no. 1")]
    for number, result in enumerate(results):
        assert (result.status, result.variables["level"], result.variables["answer"]) == ("complete", "hard", number)
        assert not {"participant", "date", "hint.started", "gaze.trigger_s.hint"} & result.variables.keys()
    changes = [item.aois for item in open_recording(live.recording).items() if isinstance(item, SetAois)]
    assert [[(aoi.name, aoi.visible) for aoi in aois] for aois in changes[:3]] == [
        [("corner_left", True), ("corner_right", True)],
        [("hint", True)],
        [("hint", False)],
    ]
    for row, result in zip(rows_of(script), results, strict=True):
        score = result.scores["strategy"]
        assert (row["gaze.trial"], row["gaze.label.strategy"]) == (result.trial, score.label or "")
        assert float(row["gaze.probability.strategy.elimination"]) == score.probabilities["elimination"]
        assert row["gaze.current.strategy"] == (score.current_label or "")
        assert 0 < float(row["gaze.trigger_s.hint"]) < result.time_s - result.start_s
        assert float(row["hint.started"]) > float(row["corner_left.started"])
        assert row["gaze.fixations.corner_left"] == "0"
        assert result.aois
        for name, measures in result.aois.items():
            assert float(row[f"gaze.dwell_s.{name}"]) == measures.dwell_s


def test_builders_script_runs_its_own_service_and_escape_loses_no_trial(build, desktop, tmp_path):
    # Builder's own flag for Escape. The key itself needs Psychtoolbox, and its sound libraries.
    script = build("endExpNow = t > 0.5", study="study.toml", address=free_address(), trial="")
    with running(script, env=desktop | private_lsl(tmp_path)) as task:
        assert task.wait(150) == 0
    assert [(row["gaze.trial"], row["gaze.label.strategy"], row["gaze.loss"]) for row in rows_of(script)] == [
        ("1", "", "1.0")
    ]
    assert [(row["gaze.status"], row["gaze.dwell_s.hint"]) for row in rows_of(script)] == [("abandoned", "")]
    assert len(list(tmp_path.glob("recordings/*.xdf"))) == 1


def test_an_aoi_that_the_routine_lacks_stops_the_script_at_once_with_its_name(build, desktop, tmp_path, capfd):
    script = build(aois="hint, corner_lef", study="study.toml", address=free_address())
    with running(script, env=desktop | private_lsl(tmp_path)) as task:
        task.communicate(timeout=150)
    said = capfd.readouterr().err
    assert task.returncode == 1 and "Traceback" not in said
    assert "puzzle has no enabled visual component 'corner_lef'. Did you mean corner_left" in said
    assert not list(tmp_path.glob("data*")) and not (tmp_path / "recordings").exists()


@pytest.mark.parametrize("theme", ["light", "dark", "classic"])
def test_builder_finds_an_icon_for_each_of_its_themes(visual, theme):
    from PIL import Image

    from streamgaze.plugins.psychopy.component import GazeTrialComponent

    icon = GazeTrialComponent.iconFile
    files = sorted((icon.parent / theme).glob(f"{icon.stem}*.png"))
    assert [Image.open(file).size for file in files] == [(48, 48), (96, 96)] and GazeTrialComponent.iconSVG.is_file()
