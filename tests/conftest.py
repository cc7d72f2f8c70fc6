import os
import tempfile
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent

# Before pylsl loads: loopback only, and an LSL session of our own, so that tests see no other streams.
_config = Path(tempfile.mkdtemp()) / "lsl_api.cfg"
_loopback = (ROOT / "streamgaze/loopback.cfg").read_text()
_config.write_text(_loopback.replace("[lab]", f"[lab]\nSessionID = {uuid.uuid4().hex}"))
os.environ["LSLAPICFG"] = str(_config)

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    """Public data sets that may not be redistributed, kept beside the checkout."""
    folder = ROOT.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder
