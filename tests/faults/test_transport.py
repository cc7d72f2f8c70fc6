"""Traps of LSL, ZeroMQ and XDF."""

import numpy as np
import pylsl
import pytest
import pyxdf
from support.lsl_rig import PATIENCE_S
from support.read_items import flat, items

from streamgaze._util.output import written_whole
from streamgaze.errors import OutputError, ServiceError
from streamgaze.fixtures import MATRICES
from streamgaze.formats.streams.layout import layout_for
from streamgaze.formats.xdf.session_writer import SessionWriter
from streamgaze.live import finder, inlets
from streamgaze.live.publisher import Publisher
from streamgaze.live.survey import survey
from streamgaze.settings.source import Source


def inlet_of(rig):
    rig.open_outlet()
    return inlets.Inlet(pylsl.resolve_byprop("name", rig.name, 1, PATIENCE_S)[0])


def test_an_address_that_two_services_could_both_take_is_refused(tmp_path):
    with pytest.raises(ServiceError, match="Write it like tcp://"):
        Publisher(f"ipc://{tmp_path}/socket")


def test_the_search_reports_any_error_and_goes_on(rig, monkeypatch):
    errors, real = [RuntimeError("could not create stream inlet")], finder.Inlet

    def failing_once(info):
        if errors:
            raise errors.pop()
        return real(info)

    monkeypatch.setattr(finder, "Inlet", failing_once)
    rig.open_outlet()
    search = finder.Search(Source(stream=rig.name), None)
    with finder.Finder([search]):
        assert [type(search.found.get(timeout=PATIENCE_S)) for _ in range(2)] == [RuntimeError, finder.FoundGaze]
    search.gaze.close()


def test_another_machines_clock_is_followed_in_small_steps_and_a_reset_at_once(rig, monkeypatch):
    monkeypatch.setattr(inlets, "is_local", lambda info: False)
    inlet = inlet_of(rig).open()
    for wrong_s, then_s in [(0.05, pytest.approx(0.0499)), (5.0, pytest.approx(0, abs=0.04))]:
        inlet.offset_s = wrong_s
        inlet.review()
        assert inlet.offset_s == then_s
    inlet.close()


def test_pyxdf_keeps_the_gaps_in_a_recording(rig):
    description, time_s = inlet_of(rig).description, np.r_[0:100, 140:240] / 100
    with SessionWriter(rig.folder / "gap.xdf", "{}", "main") as writer:
        writer.begin_stream(description, layout_for(description, Source(), None))
        writer.samples(time_s, np.ones((200, 4)))
    assert pyxdf.load_xdf(writer.path, select_streams=4)[0][0]["time_stamps"] == pytest.approx(time_s)


def test_zeros_that_begin_within_a_chunk_are_not_read_as_samples(tmp_path):
    whole = (MATRICES / "constructive.xdf").read_bytes()
    session = flat(items(MATRICES / "constructive.xdf"))
    for at in range(len(whole) // 4096 * 4096, len(whole) // 2, -4096)[:6]:
        (path := tmp_path / "cut.xdf").write_bytes(whole[:at].ljust(len(whole), b"\0"))
        read = flat(items(path))
        assert read == session[: len(read)] != []


def test_a_result_that_another_program_holds_open_is_named_as_that(tmp_path):
    with pytest.raises(OutputError, match="Close it in any program"), written_whole(tmp_path / "scores.csv"):
        raise PermissionError(13, "Access is denied")


def test_streams_tells_a_simulators_own_markers_from_a_tasks(rig):
    rig.open_outlet(extra={"markers": f"{rig.name}-own"})
    names = f"{rig.name}-own", f"{rig.name}-task"
    outlets = [pylsl.StreamOutlet(pylsl.StreamInfo(name, "Markers", 1, 0, "string", name)) for name in names]
    shown = {}

    def both_are_shown():
        shown.update((about.split("'")[1], about) for about in survey({}, None, 0.7) if about.startswith("'"))
        return shown.keys() >= {rig.name, *names}

    rig.wait(both_are_shown)
    own, task = (shown[outlet.get_info().name()] for outlet in outlets)
    assert own.endswith(f"1 channel\n  The markers of {rig.name!r}. They are obeyed whenever it is read.")
    assert 'markers = "NAME"' in task
