import csv
import json
import sys

import h5py
import numpy as np
import pytest
from click.testing import CliRunner
from support.exports import FIXATIONS, SAMPLES, SCENE_CAMERA, write
from support.read_items import SCREEN, column, flat, items, opened, points, trials

from streamgaze.cli import main
from streamgaze.commands import EndTrial, Finish, StartTrial
from streamgaze.data import Samples
from streamgaze.errors import FileFormatError, StudyError
from streamgaze.formats import text


def either_eye(read):
    return [left or right for left, right in zip(points(read), points(read, "right_"), strict=True)]


def inspect(*arguments):
    return CliRunner().invoke(main, ["inspect", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize("name", SAMPLES)
def test_each_export_gives_pixels_seconds_and_its_losses(tmp_path, name):
    recording = opened(write(tmp_path, SAMPLES[name]), screen=SCREEN)
    read = list(recording.items())
    assert name.startswith(recording.format)
    assert column(read, "time_s") == [1.0, 1.01, 1.02]
    assert either_eye(read) == [(480, 270), None, (960, 540)]
    assert [rows for *_, rows in trials(read)] == [3]


@pytest.mark.parametrize("name", FIXATIONS)
def test_each_export_of_fixations_gives_those_of_one_eye(tmp_path, name):
    recording = opened(write(tmp_path, FIXATIONS[name]), screen=SCREEN)
    read = list(recording.items())
    assert (recording.format, recording.kind) == (name, "fixations")
    assert (column(read, "onset_s"), column(read, "duration_s")) == ([1.0, 1.3], [0.2, 0.1])
    assert points(read) == [(480, 270), (960, 540)]


@pytest.mark.parametrize("content", [*SAMPLES.values(), *FIXATIONS.values()], ids=[*SAMPLES, *FIXATIONS])
def test_the_size_of_blocks_changes_nothing(tmp_path, monkeypatch, content):
    whole = flat(items(write(tmp_path, content), screen=SCREEN))
    monkeypatch.setattr(text, "BLOCK_CHARS", 1)
    assert flat(items(write(tmp_path, content), screen=SCREEN)) == whole


@pytest.mark.parametrize(
    ("name", "stimulus"), [("Tobii Pro Lab", "cat"), ("Tobii Studio 3", "cat.png"), ("SMI text", "cat.png")]
)
def test_the_participant_stimulus_and_size_come_from_the_file(tmp_path, name, stimulus):
    recording = opened(write(tmp_path, SAMPLES[name]))
    assert (trials(recording.items()), recording.size_px) == ([("Ann", "1", stimulus, 3)], (1920, 1080))
    assert (recording.screen is not None) == (name == "SMI text")


def test_pro_lab_gives_the_same_samples_in_either_unit_of_time(tmp_path):
    in_ms = SAMPLES["Tobii Pro Lab"]
    head, *rows = in_ms.splitlines()
    in_us = "\n".join(
        [head.replace("timestamp [ms]", "timestamp [μs]"), *(row.replace("|", "000|", 1) for row in rows)]
    )
    read = items(write(tmp_path, in_ms))
    assert flat(read) == flat(items(write(tmp_path, in_us)))
    assert column(read, "pupil") == [3.58, None, 3.6]


def test_pro_lab_recordings_in_one_export_stay_apart_and_pauses_are_no_trials(tmp_path):
    rows = [("Ann", 0, ""), ("Ann", 10, "a"), ("Ann", 20, ""), ("Ann", 30, "a"), ("Bo", 0, "b"), ("Bo", 10, "b")]
    content = "Participant name|Recording timestamp|Presented Stimulus name|Gaze point X|Gaze point Y\n"
    read = items(write(tmp_path, content + "".join(f"{p}|{t}|{s}|1|1\n" for p, t, s in rows)))
    assert trials(read) == [("Ann", "1", "a", 1), ("Ann", "2", "a", 1), ("Bo", "1", "b", 2)]
    assert len(points(read)) == 6


def test_a_log_that_restarts_its_clock_and_writes_messages_late_keeps_each_with_its_gaze(tmp_path):
    head = "TimeStamp|GazePointXLeft|GazePointYLeft|ValidityLeft|Event\n"
    gaze = "".join(f"{ms}|1|1|0|\n" for ms in range(0, 1000, 100))
    path = write(tmp_path, f"pygaze report\n{head}{gaze}150||||show a\nnoise\n{head}{gaze}450||||show b\n")
    assert trials(items(path)) == [("p1", "1", None, 10), ("p1", "2", None, 10)]
    found = trials(items(path, files={"trial_start": "show (?P<stimulus>.)"}))
    assert found == [("p1", "1", "a", 8), ("p1", "2", "b", 5)]


def test_a_message_repeated_on_every_row_starts_one_trial(tmp_path):
    rows = "".join(f"{n / 60},0.5,0.5,1,{said}\n" for n, said in enumerate(["0", "go 1", "go 1", "go 2", "go 2", "0"]))
    path = write(tmp_path, "TIME,BPOGX,BPOGY,BPOGV,USER\n" + rows)
    assert trials(items(path, screen=SCREEN, files={"trial_start": r"go (\d)"})) == [
        ("p1", "1", None, 2),
        ("p1", "2", None, 3),
    ]


@pytest.mark.parametrize("name", SCENE_CAMERA)
def test_a_scene_camera_needs_a_surface_mapping_for_a_screen_or_its_aois(tmp_path, name):
    path = write(tmp_path, SCENE_CAMERA[name])
    for study in {"screen": SCREEN}, {"aois": {"file": "aois.csv"}}:
        with pytest.raises(StudyError, match="surface mapping is needed"):
            items(path, **study)
    assert points(items(path, screen={"size_px": [1920, 1080], "field_of_view_deg": [100, 60]})) == [(480, 270)]


def test_a_study_whose_screen_is_not_the_files_is_told_so(tmp_path):
    path, screen = write(tmp_path, SAMPLES["EyeLink ASC"]), SCREEN | {"size_px": [1280, 1024]}
    with pytest.raises(StudyError, match=r"recorded at 1920 x 1080 px.*has 1280 x 1024"):
        items(path, screen=screen)
    assert points(items(path, screen=screen, files={"check_size": False}))[0] == (480, 270)


def test_a_log_in_a_windows_unknown_units_asks_for_them(tmp_path):
    content = "Session Start\nTimeStamp|GazePointXLeft|GazePointYLeft|ValidityLeft\n0|0.25|0.25|1\n10|0|0|0\n5|go\n"
    with pytest.raises(StudyError, match="units = "):
        items(write(tmp_path, content), screen=SCREEN)
    read = items(write(tmp_path, content), screen=SCREEN, files={"units": "height", "trial_start": "go"})
    assert (points(read), trials(read)) == ([(1230, 270), None], [("p1", "1", None, 1)])


BLOCKS = """\
MSG|1 GAZE_COORDS 0.00 0.00 1920.00 1080.00
MSG|10 TRIALID a
START|1000 |LEFT|SAMPLES|EVENTS
SAMPLES|GAZE|LEFT|VEL|RES|RATE|2000.00
MSG|1010 10 !V IMGLOAD CENTER ..\\images\\a cat.png 960 540
1000|  1.0|  2.0| 9.0| 0.1| 0.1| 30.0| 30.0|...
1000|  3.0|  4.0| 9.0| 0.1| 0.1| 30.0| 30.0|...
END|1001 |SAMPLES|EVENTS
MSG|1100 !V TRIAL_VAR picture first
MSG|1500 TRIALID b
START|2000 |RIGHT|SAMPLES|EVENTS
2000|  5.0|  6.0| 9.0|...
END|2001 |SAMPLES|EVENTS
MSG|2100 !V TRIAL_VAR picture second
MSG|2101 TRIAL_RESULT 0
MSG|2500 TRIALID c
START|3000 |LEFT|RIGHT|SAMPLES|EVENTS
3000|  7.0|  8.0| 9.0|  7.0|  8.0| 9.0|.....
3001|   .|   .| 0.0| 10.0| 11.0| 9.0|.C...
3002| 12.0| 13.0| 9.0|   .|   .| 0.0|...C.
3003| 14.0| 1"""


def test_asc_blocks_of_left_right_and_both_eyes_give_every_sample_from_the_eye_that_has_data(tmp_path):
    recording = opened(write(tmp_path, BLOCKS))
    read = list(recording.items())
    assert either_eye(read) == [(1, 2), (3, 4), (5, 6), (7, 8), (10, 11), (12, 13)]
    assert column(read, "time_s")[:2] == [1.0, 1.0005]
    assert recording.size_px == (1920, 1080)
    left_out, cut_short = sorted(recording.notes)
    assert "left out" in left_out and "no END" in cut_short


def test_asc_trials_last_as_long_as_their_recording(tmp_path):
    read = items(write(tmp_path, BLOCKS))
    assert trials(read) == [("p1", "a", "a cat.png", 2), ("p1", "b", None, 1), ("p1", "c", None, 3)]
    edges = [round(item.time_s, 4) for item in read if isinstance(item, StartTrial | EndTrial | Finish)]
    assert edges == [1.0, 1.001, 2.0, 2.001, 3.0, 3.003, 3.003]


def test_a_stimulus_may_be_named_after_its_trial_or_before_it(tmp_path):
    after = trials(items(write(tmp_path, BLOCKS), files={"stimulus": "TRIAL_VAR picture (.*)"}))
    assert [stimulus for _, _, stimulus, _ in after] == ["first", "second", None]
    before = trials(
        items(write(tmp_path, BLOCKS), files={"trial_start": "^start_recording", "stimulus": "TRIALID (.)"})
    )
    assert [stimulus for _, _, stimulus, _ in before] == ["a", "b", "c"]


@pytest.mark.parametrize("end", ["", "MSG|{0}9 TRIAL_RESULT 0\n"])
def test_an_image_before_the_first_trial_shifts_no_stimulus(tmp_path, end):
    trial = "MSG|{0}0 TRIALID {0}\nMSG|{0}1 !V IMGLOAD FILL {1}.png\n{0}2| 1.0| 2.0| 9.0|...\n" + end
    content = "MSG|1 !V IMGLOAD FILL welcome.png\n" + trial.format(1, "cat") + trial.format(2, "dog")
    assert trials(items(write(tmp_path, content))) == [("p1", "1", "cat.png", 1), ("p1", "2", "dog.png", 1)]


def test_asc_coordinates_may_count_from_the_centre(tmp_path):
    content = "MSG|1 GAZE_COORDS -960 540 960 -540\nSTART|5 |LEFT|SAMPLES\n5| -480.0| 270.0| 9.0|...\n"
    assert points(items(write(tmp_path, content))) == [(480, 270)]


def test_asc_in_href_units_is_counted_but_not_analysed(tmp_path):
    path = write(tmp_path, SAMPLES["EyeLink ASC"].replace("|GAZE|", "|HREF|"))
    with pytest.raises(FileFormatError, match=r"HREF units.*edf2asc"):
        items(path)
    found = json.loads(inspect(path, "--json").stdout)
    assert (found["samples"], found["lost"], "HREF" in found["needs"]) == (3, 1, True)


def write_iohub(path, messages=(), one_eye=((-0.5, 0.5, 3, 77, 0), (-1, -1, -1, 77, 0), (0, 0, 3, 77, 0)), two_eyes=()):
    """A row has x, y, the pupil and the type of its measure for each eye, and then the status."""
    with h5py.File(path, "w") as file:
        for table, eyes, rows in ("Mon", [""], one_eye), ("Bin", ["left_", "right_"], two_eyes):
            names = [
                eye + name for eye in eyes for name in ("gaze_x", "gaze_y", "pupil_measure1", "pupil_measure1_type")
            ]
            kind = [("session_id", "u1"), *((name, "f8") for name in ("time", *names)), ("status", "u1")]
            stamped = [(1, 1 + number / 100, *row) for number, row in enumerate(rows)]
            file[f"data_collection/events/eyetracker/{table}ocularEyeSampleEvent"] = np.array(stamped, kind)
        said = np.array(list(messages), [("session_id", "u1"), ("time", "f8"), ("text", "S128")])
        file["data_collection/events/experiment/MessageEvent"] = said
    return path


LOOK, NO_PUPIL, CENTRE = (0, 0, 5, 77), (0, 0, 0, 0), (960, 540)


@pytest.mark.parametrize(
    ("one_eye", "two_eyes", "left", "right"),
    [
        pytest.param([(*LOOK, 0), (*LOOK, 2)], [], [CENTRE, None], [None] * 2, id="mouse"),
        pytest.param(
            [], [(*LOOK, *LOOK, n) for n in (20, 2, 22)], [None, CENTRE, None], [CENTRE, None, None], id="Gazepoint"
        ),
        pytest.param([(*NO_PUPIL, 0)], [(0.3, 0.2, 4, 77) * 2 + (0,)] * 2, [CENTRE], [None], id="Neon"),
        pytest.param([(np.nan, np.nan, 30, 71, 0)] * 2, [(*LOOK, *LOOK, 0)], [CENTRE], [CENTRE], id="Pupil Core"),
    ],
)
def test_iohub_is_read_as_each_trackers_plugin_fills_it(tmp_path, one_eye, two_eyes, left, right):
    read = items(write_iohub(tmp_path / "p1.hdf5", [], one_eye, two_eyes), screen=SCREEN, files={"units": "pix"})
    assert (points(read), points(read, "right_")) == (left, right)


def test_the_origin_of_neon_players_surface_is_asked_for(tmp_path):
    path = write(tmp_path, SAMPLES["Pupil Cloud, on a surface"].replace("recording id,", "").replace("a1,", ""))
    with pytest.raises(StudyError, match="origin = "):
        items(path, screen=SCREEN)
    assert points(items(path, screen=SCREEN, files={"origin": "bottom left"}))[0] == (480, 810)


def test_iohub_takes_its_units_from_its_messages_or_asks_for_them(tmp_path):
    path = write_iohub(tmp_path / "p1.hdf5", [])
    with pytest.raises(StudyError, match="units = "):
        items(path, screen=SCREEN)
    assert points(items(path, screen=SCREEN, files={"units": "norm"})) == [(480, 270), None, (960, 540)]
    assert points(items(path, screen=SCREEN, files={"units": "cm"}))[0] == pytest.approx((941.82, 521.82), abs=0.01)
    said = [(1, 0, b"Size (pixels): [1920, 1080], CoordType: height"), (1, 1.005, b"TRIAL_START")]
    read = items(write_iohub(path, said))
    assert (points(read)[0], trials(read)) == ((420, 0), [("p1", "1", None, 2)])


def test_iohub_without_its_extra_says_what_to_install(tmp_path, monkeypatch):
    path = write_iohub(tmp_path / "p1.hdf5", [])
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(FileFormatError, match="pip install h5py"):
        opened(path)


def test_inspect_counts_without_a_study_and_says_what_one_must_add(tmp_path):
    said = inspect(write(tmp_path, SAMPLES["Gazepoint"])).stdout
    assert "Gazepoint" in said and "1 lost (33.3%)" in said and "[screen]" in said


def test_inspect_names_a_bad_file_and_goes_on(tmp_path):
    bad, good = write(tmp_path, "a,b\n1,2\n", "bad.csv"), write(tmp_path, SAMPLES["SMI text"])
    done = inspect(bad, good, "--json")
    assert done.exit_code == 1 and "bad.csv" in done.stderr
    assert json.loads(done.stdout)["participants"] == ["Ann"]


def test_real_exports_give_the_counts_and_first_positions_of_their_rows(shared_data):
    folder = shared_data / "exports"
    for row in csv.DictReader((folder / "index.csv").read_text(encoding="utf-8").splitlines()):
        found = json.loads(inspect(folder / row["file"], "--json").stdout)
        wanted = {key: int(row[f"n_{key}"]) for key in ("samples", "lost", "aois") if row[f"n_{key}"]}
        if row["file"] == "smi/idf_samples.txt":
            wanted["lost"] += 294  # the index leaves out those with 0 on one axis, and the other decaying towards it
        assert {key: found[key] for key in wanted} == wanted, row["file"]
        if wanted.get("samples") and row["format"] != "eyetribe":  # whose index gives the merged point
            gaze = [item for item in opened(folder / row["file"]).unconverted_items() if isinstance(item, Samples)]
            first = next(filter(None, either_eye(gaze[:20])))
            assert first == pytest.approx((float(row["first_x"]), float(row["first_y"])), abs=1e-4), row["file"]
