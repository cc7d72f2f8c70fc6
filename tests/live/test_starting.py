"""The first start on a lab's machine: a slow compiler, a name in another script, or no liblsl."""

import os
import socket
import subprocess
import sys

import pylsl
import pytest
from support.scripted import SCREEN_TOML
from support.tracker_runs import unique

from streamgaze._util.subprocesses import COMPILING
from streamgaze.client import launch, serve
from streamgaze.errors import ServiceError
from streamgaze.fixtures import MATRICES
from streamgaze.live.discovery import description_of, is_local


def slow_start(folder, words, seconds):
    (folder / "sitecustomize.py").write_text(f"import time\nprint({words!r}, flush=True)\ntime.sleep({seconds})")
    (folder / "study.toml").write_text(f'{SCREEN_TOML}[source]\nstream = "{unique("absent")}"\n')
    return serve(folder / "study.toml", record=False, env={"PYTHONPATH": str(folder)}, timeout_s=60)


def test_a_service_that_is_compiling_is_waited_for_and_one_that_is_not_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "_START_S", 3)
    with slow_start(tmp_path, COMPILING, 3.2) as client:
        assert client.health.state == "waiting"
    monkeypatch.setattr(launch, "_START_S", 0.1)
    with pytest.raises(ServiceError, match="did not start"), slow_start(tmp_path, "Stuck", 0.2):
        pass


def test_our_own_stream_is_local_when_python_spells_the_machines_name_otherwise(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "ЛАБ-ПК")
    outlet = pylsl.StreamOutlet(pylsl.StreamInfo(unique("взгляд"), "Other", 1, 0, "float32", "ЛАБ-ПК/взгляд"))
    assert is_local(outlet.get_info())
    assert description_of(outlet.get_info()).source_id == "ЛАБ-ПК/взгляд"


def test_a_host_name_in_a_code_page_garbles_nothing_else():
    class FromWindows(pylsl.StreamInfo):
        """pylsl reads the whole of any text that isn't UTF-8 as Latin-1."""

        def hostname(self):
            return "ЛАБ-ПК".encode("cp1251").decode("latin-1")

        def as_xml(self):
            xml = super().as_xml().encode().decode("latin-1")
            return xml.replace("<hostname></hostname>", f"<hostname>{self.hostname()}</hostname>")

    info = FromWindows("взгляд", "Gaze", 2, 0, "float32", "ЛАБ-ПК/взгляд")
    stream = description_of(info)
    assert (stream.name, stream.source_id, stream.hostname) == ("взгляд", "ЛАБ-ПК/взгляд", info.hostname())


@pytest.mark.parametrize(
    "command",
    [
        ["run", "--study", MATRICES / "study.toml", "--no-record"],
        ["replay", MATRICES / "drifting.xdf"],
        ["drive", "simulated"],
        ["demo", "--no-browser"],
        ["streams"],
    ],
    ids=lambda command: command[0],
)
def test_without_a_usable_liblsl_there_is_one_message_with_the_way_out(command, tmp_path):
    (tmp_path / "lsl.so").write_text("not a library")
    env = os.environ | {"PYLSL_LIB": str(tmp_path / "lsl.so"), "PYTHONIOENCODING": "utf-8"}
    done = subprocess.run(
        [sys.executable, "-m", "streamgaze", *command], env=env, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 1 and done.stderr.startswith("Error: Live gaze needs LSL's library")
    assert ("Visual C++" if sys.platform == "win32" else "PYLSL_LIB") in done.stderr
    assert len(done.stderr.splitlines()) == 1
