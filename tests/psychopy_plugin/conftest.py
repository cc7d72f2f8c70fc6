import shutil
import subprocess
from importlib.util import find_spec

import pytest


@pytest.fixture(scope="session")
def desktop(tmp_path_factory):
    """The variables of a 960 x 540 virtual display: a 1920 x 1080 study's screen at twice the density."""
    if not find_spec("psychopy"):
        pytest.skip("PsychoPy is not installed: pip install -e '.[psychopy]' on Python 3.10")
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    from Xlib.display import Display

    home = tmp_path_factory.mktemp("home")
    (home / ".psychopy3").mkdir()
    (home / ".psychopy3/userPrefs.cfg").write_text("[connections]\nallowUsageStats = False\ncheckForUpdates = False\n")
    # It ends by itself with its last client, this process: Xlib would abort us if it went any sooner.
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "960x540x24", "-nolisten", "tcp", "-terminate"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    name = f":{server.stdout.readline().strip()}"
    first_client = Display(name)
    yield {"DISPLAY": name, "HOME": str(home), "LIBGL_ALWAYS_SOFTWARE": "1", "LP_NUM_THREADS": "0"}
    first_client.close()


@pytest.fixture(scope="session")
def visual(desktop):
    with pytest.MonkeyPatch.context() as patch:
        for variable, value in desktop.items():
            patch.setenv(variable, value)
        from psychopy import visual

        visual.Window(size=(8, 8), checkTiming=False).close()
    return visual


@pytest.fixture
def window(visual, desktop, monkeypatch):
    """Opens black windows."""
    from psychopy import monitors

    for variable, value in desktop.items():
        monkeypatch.setenv(variable, value)
    monitor = monitors.Monitor("tests", width=52.8, distance=60, autoLog=False)
    monitor.setSizePix((960, 540))
    opened = []

    def open_window(**options):
        usual = {"size": (960, 540), "fullscr": True, "units": "height", "color": "black", "checkTiming": False}
        opened.append(visual.Window(monitor=monitor, **usual | options))
        return opened[-1]

    yield open_window
    for win in opened:
        win.close()
