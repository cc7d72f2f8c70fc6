import runpy
import shutil
from pathlib import Path

import pytest

from streamgaze.fixtures import MATRICES


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """The working folder holds the bundled study and a simulated pilot."""
    shutil.copytree(MATRICES, tmp_path / "lab")
    monkeypatch.chdir(tmp_path / "lab")
    runpy.run_path(str(Path(__file__).parents[2] / "examples/simulate_pilot.py"))
    return tmp_path / "lab"
