"""Real-time eye tracking. Names load on first use, so that importing the client stays light."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamgaze.engine import Engine
    from streamgaze.errors import StreamgazeError
    from streamgaze.study import Study

DEFAULT_ADDRESS = "tcp://127.0.0.1:5590"

__all__ = ["Engine", "StreamgazeError", "Study"]
_HOMES = {"Engine": "engine", "StreamgazeError": "errors", "Study": "study"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'streamgaze' has no attribute {name!r}")
    return getattr(import_module(f"streamgaze.{_HOMES[name]}"), name)
