"""Files that could pass for something else: what they must give, or the message that they must get."""

import json
import re

import pytest
from click.testing import CliRunner
from PIL import Image
from support.exports import write
from support.read_items import SCREEN, column, items, opened, points, trials
from support.xdf_files import header, samples, stream_xml, write_xdf

from streamgaze import Study
from streamgaze.cli import main
from streamgaze.commands import StartTrial
from streamgaze.errors import DataWarning, FileFormatError, StudyError
from streamgaze.formats.summary import summarise
from streamgaze.settings.study import StudySettings

HEAD = "time_ms,x_px,y_px\n"
PSYCHOPY = {"screen": SCREEN, "files": {"units": "pix", "trial_start": r"show (\d)"}}


def rows(count, form="{ms},500,400", first_ms=0):
    return "".join(form.format(ms=first_ms + 10 * n, half=1 + 2 * n // count) + "\n" for n in range(count))


def notes(path, **settings):
    recording = opened(path, **settings)
    list(recording.items())
    return " ".join(sorted(recording.notes))


def test_smi_is_lost_while_either_axis_is_zero_and_the_other_decays(tmp_path):
    cells = ["480|270", "0.00|5.99", "0.00|0.31", "-2.67|0.00", "0.00|0.00", "0.01|270"]
    lines = "".join(f"{10_000 * n}|SMP|1|{point}\n" for n, point in enumerate(cells))
    read = items(write(tmp_path, "Time|Type|Trial|R POR X [px]|R POR Y [px]\n" + lines))
    assert points(read) == [(480, 270), None, None, None, None, (0.01, 270)]


def test_the_very_corner_is_lost_gaze_but_an_edge_is_not(tmp_path):
    path = write(tmp_path, HEAD + "0,0,0\n10,0.0,0.0\n20,-1,-1\n30,0,300\n")
    assert points(items(path)) == [None, None, None, (0, 300)]


def test_zero_is_gaze_where_it_is_the_centre(tmp_path):
    path, files = write(tmp_path, "t,gx,gy\n" + rows(9, "{ms},0,0")), {"units": "pix", "time_unit": "ms"}
    settings = {"screen": SCREEN, "files": files | {"columns": {"time": "t", "x": "gx", "y": "gy"}}}
    assert set(points(items(path, **settings))) == {(960, 540)}


def test_inspect_counts_a_code_far_off_the_screen_as_lost(tmp_path):
    path = write(tmp_path, HEAD + rows(8) + "80,1e8,1e8\n90,-32768,-32768\n100,-40,300\n")
    assert summarise(path, StudySettings()).lost == 2


@pytest.mark.parametrize("ids", ["participant_id,trial_id", "Subject,TrialNr", "SubjectID,Trial Index", "pid,trial"])
def test_the_usual_names_of_ids_are_read(tmp_path, ids):
    path = write(tmp_path, f"{ids},{HEAD}" + rows(4, "s7,{half},{ms},500,400"))
    assert trials(items(path)) == [("s7", "1", None, 2), ("s7", "2", None, 2)]


def test_e_prime_gives_its_subject_trials_and_variables(tmp_path):
    head = "Subject|Session|ID|TETTime|XGazePosLeftEye|YGazePosLeftEye|ValidityLeftEye|TrialId|Prime\n"
    read = items(write(tmp_path, head + rows(4, "7|1|{ms}|{ms}|0.5|0.5|0|{half}|p{half}")), screen=SCREEN)
    assert trials(read) == [("7", "1", None, 2), ("7", "2", None, 2)]
    assert [item.variables for item in read if isinstance(item, StartTrial)] == [{"Prime": "p1"}, {"Prime": "p2"}]


def test_pro_labs_stimulus_events_divide_an_export_without_the_stimulus_column(tmp_path):
    gaze = "{ms}|Eye Tracker|||500|400"
    content = (
        "Recording timestamp [ms]|Sensor|Event|Event value|Gaze point X|Gaze point Y\n"
        f"{rows(2, gaze)}15||ImageStimulusStart|cat||\n{rows(3, gaze, 20)}"
        f"45||VideoStimulusStart|dog||\n45||ImageStimulusEnd|cat||\n{rows(2, gaze, 50)}"
        f"65||VideoStimulusEnd|dog||\n{rows(2, gaze, 70)}"
    )
    assert trials(items(write(tmp_path, content))) == [("p1", "1", "cat", 3), ("p1", "2", "dog", 2)]


@pytest.mark.parametrize("layout", ["separate", "embedded"])
def test_the_psychopy_controllers_events_start_trials_in_both_layouts(tmp_path, layout):
    head = "Session Start\nTimeStamp|GazePointXLeft|GazePointYLeft|ValidityLeft"
    gaze = "{ms}|10|20|1"
    if layout == "separate":
        block = f"{head}\n{rows(40, gaze)}TimeStamp|Event\n95|show NUMBER\nSession End\n\n"
    else:
        block = f"{head}|Event\n{rows(10, gaze + '|')}95|10|20|1|show NUMBER\n{rows(30, gaze + '|', 100)}Session End\n"
    read = items(write(tmp_path, block.replace("NUMBER", "1") + block.replace("NUMBER", "2")), **PSYCHOPY)
    assert (trials(read), len(points(read))) == ([("p1", "1", None, 30), ("p1", "2", None, 30)], 80)


DIVIDED = {
    "a column of trials": ("Durchgang," + HEAD + rows(200, "{half},{ms},5,5"), 'trial = "Durchgang"'),
    "a column of people": ("observer," + HEAD + rows(200, "o{half},{ms},5,5"), 'participant = "observer"'),
    "pauses": (HEAD + rows(50) + rows(50, first_ms=5000), "pause 1 time.*add a column trial"),
    "messages": (
        "MSG 0 picture on\n" + rows(99, "{ms} 5.0 5.0 9.0") + "MSG 900 picture on\n",
        "picture on.*trial_start",
    ),
}


@pytest.mark.parametrize("name", DIVIDED)
def test_a_file_that_looks_divided_but_is_read_as_one_says_so_with_the_way_out(tmp_path, name):
    content, way_out = DIVIDED[name]
    assert re.search(f"read as one.*{way_out}", notes(write(tmp_path, content)))


def test_that_way_out_works_and_an_undivided_file_gets_no_note(tmp_path):
    path, files = write(tmp_path, DIVIDED["a column of trials"][0]), {"columns": {"trial": "Durchgang"}}
    assert trials(items(path, files=files)) == [("p1", "1", None, 100), ("p1", "2", None, 100)]
    assert notes(path, files=files) == notes(write(tmp_path, HEAD + rows(200))) == ""


def test_na_from_r_is_no_name_but_may_be_initials(tmp_path):
    content = 'participant,trial,stimulus,onset_ms,duration_ms,aoi\n"NA",1,NA,0,90,NA\n"NA",1,NA,100,90,"null"\n'
    read = items(write(tmp_path, content + '"NA",NA,NA,200,90,"na"\n'))
    assert (trials(read), column(read, "aoi")) == ([("NA", "1", None, 2)], [None, "null", "na"])


def test_both_eyes_fixations_count_once_or_are_refused(tmp_path):
    lines = [f"{300 * n + 2 * eye},200,{100 * n + eye + 9},50,{'LR'[eye]}\n" for n in range(8) for eye in (0, 1)]
    content = "onset_ms,duration_ms,x_px,y_px,eye\n" + "".join(lines)
    assert column(items(write(tmp_path, content)), "x_px") == [100 * n + 9 for n in range(8)]
    with pytest.raises(FileFormatError, match=r"two eyes.*column eye"):
        items(write(tmp_path, content.replace("eye", "remark")))


@pytest.mark.parametrize("stamp", ["1.70001E+12", "1,70001E+12", "1700010000000"])
def test_stamps_that_a_spreadsheet_rounded_are_refused(tmp_path, stamp):
    with pytest.raises(FileFormatError, match=r"spreadsheet rounds.*own export"):
        items(write(tmp_path, "time_ms;x_px;y_px\n" + f"{stamp};500;400\n" * 50))


def test_on_a_sessions_clock_the_first_trial_does_not_start_at_zero(tmp_path):
    content = "trial,onset_ms,duration_ms,aoi\n1,8000,200,a\n1,8300,200,b\n2,14000,200,a\n"
    assert [item.time_s for item in items(write(tmp_path, content)) if isinstance(item, StartTrial)] == [8, 14]


@pytest.mark.parametrize("form", ["asc", "xdf"])
def test_markers_on_another_clock_are_refused(tmp_path, form):
    path = write(tmp_path, rows(50, "{ms} 5.0 5.0 9.0") + "MSG 900000 TRIALID 1\nMSG 905000 TRIAL_RESULT 0\n")
    if form == "xdf":
        gaze = header(1, stream_xml("Eyes", "Gaze", "xy")) + samples(1, [(n / 100, 500, 400) for n in range(50)])
        markers = header(2, stream_xml("Task", "Markers", "m", "string"))
        write_xdf(path, gaze, markers, samples(2, [(1.7e9, "start_trial 1"), (1.7e9 + 2, "end_trial")]))
    with pytest.raises(StudyError, match="different clocks"):
        items(path, screen=SCREEN)


GLASSES = {
    "Pro Lab": "Recording timestamp|Gaze point X|Gaze point Y|Gyro X\n" + rows(9, "{ms}|500|400|"),
    "Pro Lab's media": "Recording timestamp|Recording media name|Gaze point X|Gaze point Y\n" + rows(9, "{ms}|a|5|4"),
    "SMI": "## Version:|iViewETG 2.7\nTime|Type|Trial|R POR X [px]|R POR Y [px]\n" + rows(9, "{ms}000|SMP|1|5|4"),
}


@pytest.mark.parametrize("name", GLASSES)
def test_glasses_are_not_taken_for_a_screen(tmp_path, name):
    with pytest.raises(StudyError, match="scene camera"):
        items(write(tmp_path, GLASSES[name]), screen=SCREEN)


def test_via_areas_are_placed_as_their_picture_was(tmp_path):
    region = {"shape_attributes": {"name": "rect", "x": 0, "y": 0, "width": 40, "height": 30}}
    regions = [region | {"region_attributes": {"name": "face"}}]
    write(tmp_path, json.dumps({"cat.png1": {"filename": "cat.png", "regions": regions}}), "via.json")
    study = (
        "[screen]\n" + "".join(f"{key} = {value}\n" for key, value in SCREEN.items()) + '[aois]\nfile = "via.json"\n'
    )
    with pytest.warns(DataWarning, match=r"doesn't give the size of cat.png"):
        Study.load(write(tmp_path, study, "study.toml"))
    Image.new("L", (80, 60)).save(tmp_path / "cat.png")
    with pytest.raises(StudyError, match=r"80 x 60 px"):
        Study.load(tmp_path / "study.toml")
    (face,) = Study.load(write(tmp_path, study + '[files]\nimage_placement = "fit"\n', "study.toml")).aois
    assert (face.x_px, face.y_px, face.width_px, face.height_px) == (240, 0, 720, 540)


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (b'{"ts":1000,"s":0,"gp":[0.5,0.5],"secret":1}\n' * 9, "Tobii Glasses 2"),
        (b'{"secret": [1, 2, 3]}', "JSON from no tracker"),
        (b"<html><body>secret, words</body></html>", "XML or HTML"),
        (b"The secret is that Ann came late, and wore glasses.\nShe left early.\n", "text without a table"),
        (b"%PDF-1.7\n\xe2\xe3\xcf\xd3\0\0secret" + bytes(range(256)), "application/pdf"),
        (b"MATLAB 5.0 MAT-file secret", "MATLAB file"),
        (b"participant,label\nsecret,expert\n", "table of labels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_we_dont_read_is_refused_for_what_it_is_without_its_content(tmp_path, content, what):
    (tmp_path / "file").write_bytes(content)
    said = CliRunner().invoke(main, ["inspect", str(tmp_path / "file")]).stderr.replace(str(tmp_path), "")
    assert what in said and "secret" not in said
