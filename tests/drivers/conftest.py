import pytest
from support.tracker_runs import use_sdk_doubles


@pytest.fixture(autouse=True)
def no_real_sdk(monkeypatch):
    """A real SDK would search the network."""
    use_sdk_doubles(monkeypatch)
