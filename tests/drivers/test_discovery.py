import os
import subprocess
import sys
import threading
from pathlib import Path

import msgspec
import pylsl
import pytest
from support.tracker_producers import PRODUCERS
from support.tracker_runs import unique

from streamgaze.errors import StreamError
from streamgaze.live.discovery import choose_stream
from streamgaze.settings.source import Source
from streamgaze_drivers.outlet import GazeOutlet

THIS_MACHINE = pylsl.StreamOutlet(pylsl.StreamInfo("name", "Other", 1, 0, "int8", "")).get_info().hostname()


class Found(pylsl.StreamInfo):
    """A stream as a resolver gives it, since tests have no second machine."""

    def __init__(self, name, kind="Gaze", source_id="", host=None, created_s=0.0):
        super().__init__(name, kind, 2, 0, "float32", source_id)
        self.hostname, self.created_at = lambda: host or THIS_MACHINE, lambda: created_s
        self.uid = lambda: str(id(self))


def test_unnamed_it_is_the_one_gaze_stream_on_this_machine():
    gaze, far = Found("mine", "gaze"), Found("theirs", host="next-door")
    others = [far, Found("brain", "EEG"), Found("pupil_capture_pupillometry_only")]
    assert choose_stream(others, Source()) is None
    assert choose_stream([*others, gaze], Source()) is gaze
    assert choose_stream([*others, gaze], Source(stream="Theirs")) is far


def test_a_named_stream_may_have_any_type():
    odd = Found("odd", "Data")
    assert choose_stream([odd, Found("other")], Source(stream="odd")) is odd


def test_a_study_with_a_driver_reads_only_that_drivers_stream():
    ours, others = Found("streamgaze-tobii"), [Found("Tobii"), Found("streamgaze-tobii", host="next-door")]
    assert choose_stream(others, Source(driver="tobii")) is None
    assert choose_stream([*others, ours], Source(driver="tobii")) is ours


def test_a_restarted_producer_is_not_its_own_rival():
    old, new = (Found("Tobii", source_id="serial", created_s=time_s) for time_s in (1, 2))
    assert choose_stream([new, old], Source()) is new


def test_several_are_refused_with_a_line_for_each():
    found = [Found("Tobii", source_id="a"), Found("Tobii", source_id="b"), Found('The "other"')]
    with pytest.raises(StreamError) as refusal:
        choose_stream(found, Source())
    lines = str(refusal.value).split("[source]\n")[1].splitlines()
    chosen = [choose_stream(found, msgspec.toml.decode(line, type=Source)) for line in lines]
    assert {id(info) for info in chosen} == {id(info) for info in found}


def streams(**environment):
    command = [sys.executable, "-m", "streamgaze", "streams"]
    return subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment).stdout


def test_with_no_stream_the_usual_causes_are_listed(tmp_path):
    alone = Path(os.environ["LSLAPICFG"]).read_text().replace("SessionID = ", "SessionID = alone")
    (tmp_path / "alone.cfg").write_text(alone)
    assert "firewall" in streams(LSLAPICFG=str(tmp_path / "alone.cfg"))


def test_streams_shows_each_ones_rate_and_how_it_would_be_read():
    name, done = unique("ours"), threading.Event()
    neon = next(producer for producer in PRODUCERS if producer.profile == "neon")
    bare = pylsl.StreamInfo(unique("bare"), "Gaze", 2, 0, "float32", "")
    others = [pylsl.StreamOutlet(info) for info in (neon.info(), bare)]
    with GazeOutlet(name, unit="normalized", rate_hz=600) as outlet:

        def send():
            while not done.wait(0.01):
                outlet.push([0.5, 0.5], 1 + outlet.sent / 90)

        threading.Thread(target=send).start()
        try:
            shown = {paragraph.split("'")[1]: paragraph for paragraph in streams().split("\n\n") if "'" in paragraph}
        finally:
            done.set()
            others.clear()
    assert "90.0 Hz measured; it claims 600 Hz" in shown[name] and "100% of its samples" in shown[name]
    assert "profile neon" in shown[neon.name] and "scene camera" in shown[neon.name]
    assert "Refused" in shown[bare.name()]
