import numpy as np
import pytest
import pyxdf
from support.read_items import SCREEN, column, items, opened, points, trials
from support.scripted import study
from support.xdf_files import header, offset, samples, stream_xml, write_xdf

from streamgaze import analyze
from streamgaze.commands import Finish, Note, StartTrial
from streamgaze.errors import DataWarning, FileFormatError, StreamgazeError

GAZE = header(1, stream_xml("Eyes", "Gaze", ["x", "y"], rate_hz=100))
MARKERS = header(2, stream_xml("Task", "Markers", ["text"], "string"))
SECOND = samples(1, [(10 + n / 100, n, 5) for n in range(100)])


def test_markers_apply_at_their_own_time_on_the_recorders_clock(tmp_path):
    markers = samples(2, [(510.205, "start_trial 7 cat"), (510.3, "hello"), (510.505, "end_trial")])
    read = items(write_xdf(tmp_path / "p1.xdf", GAZE, SECOND, MARKERS, markers, offset(1, 10, 2), offset(2, 510, -498)))
    assert trials(read) == [("p1", "7", "cat", 30)]
    assert column(read, "time_s")[0] == 12
    assert [item.text for item in read if isinstance(item, Note)] == ["hello"]
    assert isinstance(read[-1], Finish)


def test_gaps_stay_and_left_out_stamps_follow_the_rate(tmp_path):
    first, second = samples(1, [(1.0, 1, 1), (None, 2, 2), (1.22, 3, 3)]), samples(1, [(None, 4, 4)])
    read = items(write_xdf(tmp_path / "p1.xdf", GAZE, first, second))
    assert column(read, "time_s") == [1.0, 1.01, 1.22, 1.23]
    assert trials(read) == [("p1", "1", None, 4)]


def test_drift_is_followed_past_a_wild_offset_and_a_clock_that_starts_again(tmp_path):
    chunks = []
    for base_s in (100, 200):
        chunks += [offset(1, t, base_s + t * 1e-4 + 0.2 * (t == 20)) for t in range(5, 60, 5)]
        chunks.append(samples(1, [(t / 2, 1, 1) for t in range(2, 120)]))
    times = column(items(write_xdf(tmp_path / "a.xdf", GAZE, *chunks)), "time_s")
    assert times == pytest.approx([base_s + t / 2 * 1.0001 for base_s in (100, 200) for t in range(2, 120)], abs=1e-5)


@pytest.mark.parametrize("timed_out", [[(1200, 2.06)] * 300, [(1202, 5.06)]], ids=["repeated", "wild"])
def test_offsets_that_timed_out_move_no_stamp(tmp_path, timed_out):
    offsets = [offset(1, *pair) for pair in [*((t, 2 + t * 5e-5) for t in range(0, 1201, 5)), *timed_out]]
    path = write_xdf(tmp_path / "p.xdf", GAZE, *offsets, samples(1, [(1, 1, 1), (1203, 1, 1)]))
    assert column(items(path), "time_s") == pytest.approx([3, 1205.06], abs=0.001)


def test_a_producer_that_started_again_is_one_stream_but_two_at_once_are_not(tmp_path):
    again = header(3, stream_xml("Eyes", "Gaze", ["x", "y"], rate_hz=100)), offset(3, 1, 20), samples(3, [(1, 7, 7)])
    read = items(write_xdf(tmp_path / "p.xdf", GAZE, SECOND, *again))
    assert (column(read, "time_s")[-2:], trials(read)) == ([10.99, 21], [("p", "1", None, 101)])
    with pytest.raises(FileFormatError, match="several gaze streams"):
        items(write_xdf(tmp_path / "p.xdf", GAZE, SECOND, *again, SECOND))


def test_streams_are_named_in_any_case_and_video_is_passed_over(tmp_path):
    video = header(3, stream_xml("Camera", "Video", ["a"], "int8").replace("count>1<", "count>921600<"))
    path = write_xdf(tmp_path / "p.xdf", video, GAZE, SECOND, MARKERS, samples(2, [(10.495, "start_trial 7")]))
    assert trials(items(path, source={"stream": "EYES", "markers": "task"})) == [("p", "7", None, 50)]


@pytest.mark.filterwarnings("error")
def test_any_bits_in_a_channel_are_read_without_a_warning(tmp_path):
    gaze = header(1, stream_xml("Eyes", "Gaze", ["x", "y"], "float32")), samples(1, [(1, 0x7FA00000, 0)], "I")
    assert points(items(write_xdf(tmp_path / "p.xdf", *gaze))) == [None]


def test_integer_markers_go_through_the_studys_codes(tmp_path):
    codes = header(2, stream_xml("Codes", "Markers", ["code"], "int32")), samples(2, [(10.095, 1), (10.495, 2)], "i")
    source = {"marker_codes": {1: "start_trial 1 dog", 2: "end_trial"}}
    assert trials(items(write_xdf(tmp_path / "p.xdf", GAZE, SECOND, *codes), source=source)) == [("p", "1", "dog", 40)]


def test_the_studys_patterns_find_trials_in_any_markers(tmp_path):
    markers = samples(2, [(10.095, "show 3"), (10.2, "image=cat.png"), (10.495, "blank")])
    path = write_xdf(tmp_path / "p.xdf", GAZE, SECOND, MARKERS, markers)
    files = {"trial_start": r"show (\d+)", "trial_end": "blank", "stimulus": "image=(.*)"}
    assert trials(items(path, files=files)) == [("p", "3", "cat.png", 40)]
    with pytest.raises(StreamgazeError, match="No message"):
        items(path, files={"trial_start": "never"})


@pytest.mark.parametrize("count", [0, 1])
def test_an_empty_marker_stream_and_hardly_any_gaze_make_one_trial(tmp_path, count):
    read = items(write_xdf(tmp_path / "p.xdf", GAZE, MARKERS, samples(1, [(1.0, 5, 5)] * count)))
    assert trials(read) == [("p", "1", None, count)]


def test_the_study_chooses_among_several_gaze_streams(tmp_path):
    other = header(3, stream_xml("Second", "Gaze", ["x", "y"])), samples(3, [(1.0, 8, 9)])
    path = write_xdf(tmp_path / "p.xdf", GAZE, SECOND, *other)
    with pytest.raises(FileFormatError, match=r"several gaze streams.*'Eyes'.*'Second'"):
        opened(path)
    assert points(items(path, source={"stream": "Second"})) == [(8, 9)]


def test_unknown_channels_are_counted_but_not_guessed(tmp_path):
    stream = header(1, stream_xml("Mine", "Gaze", ["a", "b"], unit=""))
    path = write_xdf(tmp_path / "p.xdf", stream, samples(1, [(1.0, 0.25, 0.5)]))
    assert len(column(opened(path).unconverted_items(), "time_s")) == 1
    with pytest.raises(StreamgazeError, match=r"\[source.channels\]"):
        items(path, screen=SCREEN)


@pytest.mark.parametrize("name", ["minimal", "empty_streams", "clock_resets"])
def test_the_formats_own_examples_are_said_to_hold_no_gaze(shared_data, name):
    with pytest.raises(FileFormatError, match="no gaze stream"):
        opened(shared_data / f"xdf/{name}.xdf")


def test_clock_resets_are_undone_as_pyxdf_undoes_them(shared_data):
    path = shared_data / "xdf/clock_resets.xdf"
    markers, signal = pyxdf.load_xdf(path, dejitter_timestamps=False)[0]
    channels = {"x": 0, "y": 1, "units": "pixels", "origin": "top left"}
    read = items(path, source={"stream": signal["info"]["name"][0], "channels": channels})
    assert np.abs(column(read, "time_s") - signal["time_stamps"]).max() < 1e-3
    assert np.abs([item.time_s for item in read if isinstance(item, Note)] - markers["time_stamps"]).max() < 1e-3
    assert sum(isinstance(item, StartTrial) for item in read) == 1


def test_markers_give_variables_and_a_task_that_started_again_has_abandoned_its_trial(tmp_path):
    again = header(3, stream_xml("Task", "Markers", ["text"], "string"))
    first = samples(2, [(10.0, "start_trial 1 level=hard"), (10.1, "set_variables tries=2")])
    second = samples(3, [(10.3, "start_trial 1"), (10.5, "start_trial 2"), (10.8, "end_trial"), (10.9, "var ok 1")])
    with pytest.warns(DataWarning):
        result = analyze(write_xdf(tmp_path / "p.xdf", GAZE, SECOND, MARKERS, first, again, second), study())
    assert result["trials"].select("trial", "status", "level", "tries", "ok").rows() == [
        ("1", "abandoned", "hard", 2, None),
        ("1 (2)", "resumed", None, None, None),
        ("2", "complete", None, None, 1),
    ]
