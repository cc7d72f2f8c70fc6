import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import pyxdf
from hypothesis import given
from hypothesis import strategies as st
from support.read_items import SCREEN, column, flat, items, opened, points
from support.xdf_files import stream_xml

from streamgaze.commands import EndTrial, Finish, Idle, Lag, Note, Respond, SetAois, SetParticipant, StartTrial
from streamgaze.errors import FileFormatError, OutputError, StudyError
from streamgaze.formats.recording import open_recording
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.formats.streams.layout import Eye, Layout
from streamgaze.formats.xdf import container as xdf
from streamgaze.formats.xdf import session_writer as session
from streamgaze.formats.xdf.session_writer import SessionWriter
from streamgaze.settings.aois import Aoi
from streamgaze.study import Study

STUDY = json.dumps(
    {"settings": {"screen": SCREEN}, "aois": [{"name": "<a> & é", "width_px": 9, "height_px": 9}], "models": {}},
    ensure_ascii=False,
)
PIXELS = StreamDescription.from_xml(stream_xml("Eyes", "Gaze", ["x", "y"], rate_hz=100)), Layout("test", Eye(0, 1))
FRACTIONS = (
    StreamDescription.from_xml(stream_xml("Other", "Gaze", ["pupil", "x", "y"], "float32", unit="normalized")),
    Layout("test", Eye(1, 2), pupil=0, to_px=(1920, 0, 1080, 0)),
)
AOIS = SetAois(1.01, [Aoi("a", 0, 0, 10, 10)])
SESSION = [
    SetParticipant(0.5, "007"),
    StartTrial(1.0, "1", "matrix"),
    (1.0, 10, 20, None, None, None, None, None),
    AOIS,
    (1.01, None, None, None, None, None, None, None),
    (1.02, 11, 21, None, None, None, None, None),
    Idle(2.0),
    (3.0, 480, 540, None, None, 3.5, None, None),
    Respond(3.0, True, False),
    EndTrial(3.1),
    Finish(3.1),
]


def record(path):
    with SessionWriter(path, STUDY, "booth 1") as writer:
        writer.command(SESSION[0])
        writer.begin_stream(*PIXELS)
        writer.marker(1.0, "start_trial 1 matrix")
        writer.command(SESSION[1])
        writer.sample(1.0, [10, 20], 0.25)
        writer.command(AOIS)
        writer.flush()
        writer.samples(np.array([1.01, 1.02]), np.array([[np.nan, np.nan], [11, 21]]), 0.25)
        writer.command(Idle(2.0))
        writer.begin_stream(*FRACTIONS)
        writer.sample(3.0, [3.5, 0.25, 0.5], -1.0)
        for command in SESSION[-3:]:
            writer.command(command)
    return path


def test_a_recording_gives_back_what_the_engine_took_and_its_study(tmp_path):
    recording = opened(record(tmp_path / "s.xdf"))
    assert flat(recording.items()) == SESSION
    assert (recording.study_json, recording.size_px, recording.notes) == (STUDY, (1920, 1080), set())


def test_a_version_1_recording_still_opens():
    recording = opened(Path(__file__).parent / "fixtures/version-1.xdf")
    assert flat(recording.items()) == SESSION
    assert Study.from_json(recording.study_json).aois[0].name == "<a> & é"


def test_a_newer_version_is_refused(tmp_path):
    path = record(tmp_path / "s.xdf")
    path.write_bytes(path.read_bytes().replace(b"<version>2</version>", b"<version>3</version>"))
    with pytest.raises(FileFormatError, match="Upgrade"):
        opened(path)


def test_pyxdf_opens_it_with_the_same_stamps(tmp_path, caplog):
    streams, _ = pyxdf.load_xdf(record(tmp_path / "s.xdf"), dejitter_timestamps=False)
    by_name = {stream["info"]["name"][0]: stream for stream in streams}
    assert by_name["Eyes"]["time_stamps"].tolist() == [1.0, 1.01, 1.02]
    assert by_name["Other"]["time_series"].tolist() == [[3.5, 0.25, 0.5]]
    assert by_name["streamgaze markers"]["time_series"] == [["start_trial 1 matrix"]]
    assert by_name["streamgaze clock offsets"]["time_series"].tolist() == [[0.25], [-1.0]]
    assert not [record for record in caplog.records if record.levelname in ("WARNING", "ERROR")]


@given(st.lists(st.sampled_from(["one", "many", "command", "flush", "stream"]), max_size=30))
def test_the_order_survives_any_chunking(tmp_path_factory, steps):
    path, taken = tmp_path_factory.mktemp("order") / "s.xdf", []
    with SessionWriter(path, STUDY, "") as writer, pytest.MonkeyPatch.context() as patch:
        patch.setattr(xdf, "BATCH_BYTES", 60)
        for number, step in enumerate(["stream", *steps]):
            times = {"one": [number], "many": [number, number + 0.25, number - 5]}.get(step, [])
            taken += [(time_s, 1, 2, None, None, None, None, None) for time_s in times]
            if step == "one":
                writer.sample(number, [1, 2], 0)
            elif step == "many":
                writer.samples(np.array(times), np.array([[1, 2]] * 3), 0)
            elif step == "command":
                taken.append(Lag(np.float64(-number), 0.5))
                writer.command(taken[-1])
            else:
                writer.flush() if step == "flush" else writer.begin_stream(*PIXELS)
        writer.flush()
        assert flat(items(path)) == taken


@pytest.mark.not_on_wine
def test_a_file_cut_at_any_byte_gives_the_start_of_the_session(tmp_path):
    path, lengths = record(tmp_path / "s.xdf"), []
    whole = path.read_bytes()
    for size in reversed(range(whole.index(b"</info>") + 7, len(whole) + 1)):
        os.truncate(path, size)
        read = flat(open_recording(path).items())
        assert read == SESSION[: len(read)]
        lengths.insert(0, len(read))
    assert lengths == sorted(lengths)
    assert (lengths[0], lengths[-1]) == (0, len(SESSION))


def test_zeros_after_a_power_cut_end_the_file_but_damage_within_it_is_reported(tmp_path):
    path = record(tmp_path / "s.xdf")
    whole = path.read_bytes()
    path.write_bytes(whole + bytes(5000))
    assert flat(items(path)) == SESSION
    path.write_bytes(whole + bytes(5000) + whole[4:])
    with pytest.raises(FileFormatError, match=f"damaged at byte {len(whole)}"):
        items(path)


def test_a_gzipped_recording_reads_the_same(tmp_path):
    (tmp_path / "s.xdfz").write_bytes(gzip.compress(record(tmp_path / "s.xdf").read_bytes()))
    assert flat(items(tmp_path / "s.xdfz")) == SESSION


def test_an_old_file_is_never_overwritten(tmp_path):
    before = record(tmp_path / "s.xdf").read_bytes()
    with pytest.raises(OutputError, match="exists"):
        SessionWriter(tmp_path / "s.xdf", STUDY, "").create()
    assert (tmp_path / "s.xdf").read_bytes() == before


def test_another_study_can_read_the_raw_channels_differently(tmp_path):
    with SessionWriter(tmp_path / "s.xdf", STUDY, "") as writer:
        writer.begin_stream(*FRACTIONS)
        writer.sample(1.0, [3.5, 0.25, 0.75], 0)
    source = {"channels": {"x": 1, "y": 2, "units": "normalized", "origin": "bottom left"}}
    assert points(items(writer.path, source=source)) == [(480, 270)]
    with pytest.raises(StudyError, match="recorded at 1920 x 1080"):
        items(writer.path, screen=SCREEN | {"size_px": [1280, 720]})


def fill_disk(path, memory_bytes):
    """Run in a process of its own, since the limit on a file's size holds for all of its files."""
    import resource

    session.MAX_UNWRITTEN_BYTES = int(memory_bytes)
    free = resource.getrlimit(resource.RLIMIT_FSIZE)
    with SessionWriter(Path(path), STUDY, "") as writer:
        writer.begin_stream(*PIXELS)
        for number in range(300):
            resource.setrlimit(resource.RLIMIT_FSIZE, (3001, free[1]) if number < 200 else free)
            writer.sample(number, [1, 2], 0)
            if number == 190:
                writer.command(EndTrial(190))
            try:
                writer.flush()
            except OutputError as error:
                print(error)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on a file's size")
@pytest.mark.parametrize("memory_bytes", [1 << 20, 2000])
def test_a_full_disk_is_reported_and_recording_goes_on_when_there_is_room(tmp_path, memory_bytes):
    here, path = Path(__file__).parent, tmp_path / "s.xdf"
    script = "import sys; sys.path += sys.argv[1:3]; import test_session; test_session.fill_disk(*sys.argv[3:])"
    said = subprocess.check_output(
        [sys.executable, "-c", script, here, here.parent, path, str(memory_bytes)], text=True
    )
    assert "Free space now" in said
    read = items(path)
    times, notes = column(read, "time_s"), [item.text for item in read if isinstance(item, Note)]
    assert EndTrial(190) in flat(read)
    assert times == sorted(times) and times[-90:] == list(range(210, 300))
    assert notes == (
        [f"{300 - len(times)} samples were not recorded: the disk was full"] if memory_bytes == 2000 else []
    )
    assert notes or times == list(range(300))
