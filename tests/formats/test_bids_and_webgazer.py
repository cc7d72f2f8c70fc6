import csv
import gzip
import json
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from support.exports import write
from support.read_items import SCREEN, column, flat, items, opened, points, trials

import streamgaze as sg
from streamgaze.commands import StartTrial
from streamgaze.data import Samples
from streamgaze.errors import DataWarning, FileFormatError, StudyError
from streamgaze.formats.vendors import webgazer

SHOWN = {"ScreenResolution": [1920, 1080], "ScreenSize": [0.528, 0.297], "ScreenDistance": 0.6}
EVENTS = "onset|duration|trial_type|stim_file\n1.0|0.2|easy|cat.png\n1.1|0|key|n/a\n1.3|0.1|hard|dog.png\n"


def data_set(root, start_s=0.9, origin=("top", "left"), events=EVENTS):
    """Half a second of two eyes at 100 Hz, on the tracker's clock. Most metadata is inherited from the top."""
    (folder := root / "sub-01/beh").mkdir(parents=True)
    shared = {"Columns": ["timestamp", "x_coordinate", "y_coordinate"], "timestamp": {"Units": "ms"}}
    sidecars = {
        root / "dataset_description.json": {"Name": "Looking"},
        root / "task-look_physio.json": shared | {"x_coordinate": {"Units": "pixel"}, "StartTime": start_s},
        root / "task-look_events.json": {"StimulusPresentation": SHOWN | {"ScreenOrigin": origin}},
    }
    for number, eye in ((1, "right"), (2, "left")):
        stem = f"sub-01_task-look_recording-eye{number}_physio"
        sidecars[folder / f"{stem}.json"] = {"RecordedEye": eye}
        rows = "".join(f"{70_000 + 10 * n}\t{'n/a' if n == 1 else 100 * number}\t80\n" for n in range(50))
        (folder / f"{stem}.tsv.gz").write_bytes(gzip.compress(rows.encode()))
    for path, content in sidecars.items():
        path.write_text(json.dumps(content))
    write(folder, events, "sub-01_task-look_events.tsv")
    return folder / f"{stem}.tsv.gz"


def test_bids_gives_both_eyes_the_screen_and_the_events_as_trials(tmp_path):
    recording = opened(data_set(tmp_path))
    read = list(recording.items())
    assert (recording.screen.size_mm, recording.screen.distance_mm) == ((528, 297), 600)
    assert (points(read)[:2], points(read, "right_")[:2]) == ([(200, 80), None], [(100, 80), None])
    assert trials(read) == [("01", "1", "cat.png", 20), ("01", "2", "dog.png", 10)]
    starts = [(item.time_s, item.variables) for item in read if isinstance(item, StartTrial)]
    assert starts == [(70.1, {"trial_type": "easy"}), (70.4, {"trial_type": "hard"})]
    with pytest.warns(DataWarning, match="start no trial: 1"):
        assert sg.analyze(tmp_path)["trials"]["samples"].to_list() == [20, 10]


def test_bids_positions_count_from_the_origin_that_it_states(tmp_path):
    assert points(items(data_set(tmp_path, origin=("bottom", "left"))))[0] == (200, 1000)


def test_bids_events_that_miss_the_gaze_are_refused(tmp_path):
    with pytest.raises(StudyError, match=r"different clocks. Correct StartTime"):
        items(data_set(tmp_path, events="onset|duration\n500|2\n503|2\n"))


def test_bids_without_its_sidecar_says_so(tmp_path):
    path = data_set(tmp_path)
    (tmp_path / "task-look_physio.json").unlink()
    with pytest.raises(FileFormatError, match="no JSON sidecar names its Columns"):
        opened(path)


GAZE = [{"x": 480, "y": 270, "t": 30}, {"x": None, "y": None, "t": 60}, {"x": 960, "y": 540, "t": 90}]
TARGETS = {"#cat": {"x": 400, "y": 200, "width": 200, "height": 100}}
RECORDS = [
    {"trial_type": "webgazer-calibrate", "trial_index": 0, "subject_id": "s7"},
    {"trial_type": "image", "trial_index": 1, "stimulus": "cat.png", "level": 2, "webgazer_data": GAZE},
    {"trial_type": "html", "trial_index": 2, "stimulus": "<p>a, b</p>", "webgazer_data": GAZE[:1]},
]
RECORDS[1]["webgazer_targets"] = TARGETS


def test_webgazer_gives_a_trial_for_each_record_with_gaze(tmp_path):
    read = items(write(tmp_path, json.dumps(RECORDS)))
    assert trials(read) == [("s7", "1", "cat.png", 3), ("s7", "2", None, 1)]
    assert (column(read, "time_s"), points(read)[:3]) == ([0.03, 0.06, 0.09, 0.03], [(480, 270), None, (960, 540)])
    start = next(item for item in read if isinstance(item, StartTrial))
    assert (start.variables["level"], start.aois[0].name, start.aois[0].x_px) == (2, "cat", 400)


@pytest.mark.parametrize("form", ["indented", "wrapped", ",", ";"])
def test_webgazer_is_the_same_however_it_was_saved(tmp_path, form):
    clean, path = flat(items(write(tmp_path, json.dumps(RECORDS)))), tmp_path / "p1.txt"
    with path.open("w", encoding="utf-16" if form == ";" else "utf-8", newline="") as file:
        if form in ",;":
            writer = csv.DictWriter(file, sorted({name for record in RECORDS for name in record}), delimiter=form)
            writer.writeheader()
            writer.writerows({k: v if isinstance(v, str) else json.dumps(v) for k, v in r.items()} for r in RECORDS)
        else:
            json.dump(RECORDS if form == "indented" else {"trials": RECORDS}, file, indent=2)
    assert flat(items(path)) == clean


def test_webgazer_takes_numbers_as_pandas_or_a_server_gives_them_back(tmp_path):
    content = json.dumps(RECORDS).replace('"trial_index": 1', '"trial_index": 1.0').replace("400", '"400"')
    assert flat(items(write(tmp_path, content))) == flat(items(write(tmp_path, json.dumps(RECORDS))))


def test_webgazer_past_a_limit_is_refused_before_it_is_decoded(tmp_path, monkeypatch):
    path = write(tmp_path, json.dumps(RECORDS)[:-1])
    with pytest.raises(FileFormatError, match="damaged jsPsych data"):
        opened(path)
    monkeypatch.setattr(webgazer, "MAX_OBJECTS", 5)
    with pytest.raises(FileFormatError, match="over 5 samples"):
        opened(path)


def test_gazepoints_log_gives_the_pupil_in_mm(tmp_path):
    head = "TIME|BPOGX|BPOGY|BPOGV|LPUPILD|LPUPILV|LPD|LPV\n"
    path = write(tmp_path, head + "1.0|0.5|0.5|1|0.0035|1|17.2|1\n1.01|0.5|0.5|1|0.0035|0|17.2|1\n")
    assert column(items(path, screen=SCREEN), "pupil") == [3.5, None]


@pytest.mark.not_on_wine
def test_edf_gives_the_samples_that_its_library_gives():
    """The file is the example that comes with eyelinkio."""
    eyelinkio = pytest.importorskip("eyelinkio")
    path = Path(find_spec("eyelinkio").origin).parent / "tests/data/test_2_raw.edf"
    ours = np.hstack([[item.x_px, item.y_px] for item in items(path) if isinstance(item, Samples)])
    np.testing.assert_allclose(ours, eyelinkio.read_edf(path)["samples"][:2], atol=0.06)


@pytest.mark.not_on_wine
def test_edf_that_is_damaged_or_lacks_its_extra_gets_the_way_out(tmp_path, monkeypatch):
    path = write(tmp_path, "SR_RESEARCH_1000FILE\n")
    if find_spec("eyelinkio"):
        with pytest.raises(FileFormatError, match="Copy it from the tracker again"):
            opened(path)
    monkeypatch.setitem(sys.modules, "eyelinkio", None)
    with pytest.raises(FileFormatError, match=r"streamgaze\[edf\].*edf2asc"):
        opened(path)
