"""Our recordings in the programs that labs open XDF with."""

import shutil
import subprocess
from pathlib import Path

import pytest
import pyxdf
from support.lsl_rig import DWELL, Rig

from streamgaze import events as ev
from streamgaze.formats.xdf import container as xdf

# The calls that SigViewer makes as it opens a file.
AS_SIGVIEWER = """
#include <cstdint>
#include <iostream>
#include <xdf.h>
int main(int, char** arguments) {
    Xdf file;
    if (file.load_xdf(arguments[1])) return 1;
    file.createLabels();
    file.resample(100);
    for (auto& stream : file.streams)
        if (stream.info.type == "Gaze") std::cout << "gaze " << stream.time_series.at(0).size() << "\\n";
    for (auto& event : file.eventMap) std::cout << "text " << event.first.first << "\\n";
    std::cout << "labels " << file.labels.size() << " of " << file.totalCh << "\\n";
    std::cout << "seconds " << file.maxTS - file.minTS << "\\n";
}
"""


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """A trial with a trigger, from a real service."""
    with Rig(tmp_path_factory.mktemp("other_readers")) as rig:
        client = rig.start(DWELL, trigger_lasts_s=float("inf"))
        client.set_participant("p1")
        client.start_trial("1")
        client.sync()
        rig.send(("a", 0.6))
        rig.until(ev.Trigger)

        return Path(rig.settle(60).recording)


@pytest.fixture(scope="module")
def libxdf(tmp_path_factory):
    if not (shutil.which("g++") and Path("/usr/include/xdf.h").exists()):
        pytest.skip("needs g++ and Debian's libxdf-dev")
    program = tmp_path_factory.mktemp("libxdf") / "open"
    subprocess.run(["g++", "-x", "c++", "-", "-o", program, "-lxdf"], input=AS_SIGVIEWER, text=True, check=True)
    return lambda path: subprocess.check_output([program, path], text=True, errors="replace", timeout=60)


@pytest.mark.parametrize("killed", [False, True])
def test_libxdf_reads_all_of_it(libxdf, recording, tmp_path, killed):
    whole = recording.read_bytes()
    footers = [xdf.chunk_bytes(tag, content, n) for tag, n, content in xdf.chunks(recording, set()) if tag == 6]
    (path := tmp_path / "copy.xdf").write_bytes(whole[: whole.index(footers[0])] if killed else whole)
    said = libxdf(path)
    assert "gaze 60\n" in said and "labels 5 of 5\n" in said
    assert all(f'text {{"type":"{kind}"' in said for kind in ("StartTrial", "Trigger", "TrialResult", "Finish"))
    assert float(said.rpartition("seconds ")[2]) < 120


def test_no_stream_makes_matlab_dejitter_it_or_look_for_dropped_frames(recording):
    """Its load_xdf does either only to a stream with a nominal rate. An empty stream can make it fail."""
    streams = pyxdf.load_xdf(recording)[0]
    assert {float(stream["info"]["nominal_srate"][0]) for stream in streams} == {0}
    assert all(len(stream["time_stamps"]) for stream in streams) and b"can_drop_samples" not in recording.read_bytes()
    (gaze,) = (stream for stream in streams if stream["info"]["type"] == ["Gaze"])
    assert float(gaze["info"]["desc"][0]["source_nominal_srate"][0]) == 100
