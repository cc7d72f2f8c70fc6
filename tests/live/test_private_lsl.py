import ctypes
import os
import re
import subprocess
import sys

import pylsl
import pytest

from streamgaze.errors import StreamError
from streamgaze.live.private_lsl import private_lsl


def test_liblsl_accepts_the_loopback_settings():
    # On any fault in the file it only logs a line, and goes on with its defaults, which reach the whole network.
    outlet = pylsl.StreamOutlet(pylsl.StreamInfo("settings", "Markers", 1, 0, "string", "settings"))
    assert outlet.get_info().session_id() != "default"


def session_of_a_new_process(env):
    script = (
        "from streamgaze_drivers.outlet import pylsl\n"
        "print(pylsl.StreamOutlet(pylsl.StreamInfo('settings', 'Other', 1, 0, 'int8', '')).get_info().session_id())"
    )
    return subprocess.run([sys.executable, "-c", script], env=os.environ | env, capture_output=True, text=True)


def test_settings_in_a_folder_of_any_letters_are_in_force(tmp_path):
    (folder := tmp_path / "Лаб é 视线 ไทย").mkdir()
    env = private_lsl(folder)
    session = re.search(r"SessionID = (\w+)", (folder / "lsl_api.cfg").read_text())[1]
    assert session_of_a_new_process(env).stdout.strip() == session
    assert session_of_a_new_process({"LSLAPICFG": str(folder / "lsl_api.cfg")}).stdout.strip() == session
    assert sys.platform != "win32" or env["LSLAPICFG"].encode("mbcs")  # which a task's own pylsl needs


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has code pages")
def test_a_folder_that_liblsl_cannot_open_by_any_name_is_refused(tmp_path, monkeypatch):
    (folder := tmp_path / "Лаб é 视线 ไทย").mkdir()
    monkeypatch.setattr(ctypes.windll.kernel32, "GetShortPathNameW", lambda *_: 0)  # a disk without short names
    with pytest.raises(StreamError, match="Set TEMP"):
        private_lsl(folder)


def test_settings_that_are_not_there_are_refused(tmp_path):
    script = "import streamgaze._util.lsl"  # which only loads the library, whatever it decides
    env = os.environ | {"LSLAPICFG": str(tmp_path / "absent.cfg")}
    assert (
        b"Correct the variable LSLAPICFG"
        in subprocess.run([sys.executable, "-c", script], env=env, capture_output=True).stderr
    )
