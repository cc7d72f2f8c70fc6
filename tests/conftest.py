import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from support.ports import workers_own_address

from streamgaze.client import launch
from streamgaze.live.private_lsl import private_lsl

ROOT = Path(__file__).parent.parent
ON_WINDOWS = {"live", "formats", "replay", "analysis", "init", "doctor"}

# Before pylsl loads: loopback only, and an LSL session of our own, so that tests see no other streams.
_lsl_folder = tempfile.TemporaryDirectory()
os.environ.update(private_lsl(Path(_lsl_folder.name)))

# The workers and the many processes that tests start inherit these. The workers fill the cores already, so more threads
# or joblib's processes would only slow them. Without cached bytecode, each process would compile the package again.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", LOKY_MAX_CPU_COUNT="1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# A command that a test starts in another process, such as the demo, still uses the real one.
launch.free_address = workers_own_address

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    """Public data sets that may not be redistributed, kept beside the checkout."""
    folder = ROOT.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name in ON_WINDOWS and not item.get_closest_marker("not_on_wine"):
            item.add_marker("windows")


def pytest_configure(config):
    """Compile once, before the workers and the services that they start would each do it."""
    if not hasattr(config, "workerinput"):
        from streamgaze.detection.kernel import compiled

        compiled()
