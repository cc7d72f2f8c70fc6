"""Real-time eye tracking. Names load on first use, so that importing the client stays light."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamgaze import events
    from streamgaze.analysis.tables import analyze
    from streamgaze.client import Client
    from streamgaze.engine import Engine
    from streamgaze.errors import StreamgazeError
    from streamgaze.formats.recording import open_recording
    from streamgaze.models.file import load_model
    from streamgaze.study import Study
    from streamgaze.workflows.comparison import compare_groups
    from streamgaze.workflows.expertise import train_expertise
    from streamgaze.workflows.exporting import export
    from streamgaze.workflows.learners import train_learners
    from streamgaze.workflows.reference import train_reference
    from streamgaze.workflows.skill import train_skill
    from streamgaze.workflows.strategy import train_strategy

DEFAULT_ADDRESS = "tcp://127.0.0.1:5590"

_HOMES = {
    "Client": "client",
    "Engine": "engine",
    "StreamgazeError": "errors",
    "Study": "study",
    "analyze": "analysis.tables",
    "compare_groups": "workflows.comparison",
    "export": "workflows.exporting",
    "load_model": "models.file",
    "open_recording": "formats.recording",
    "train_expertise": "workflows.expertise",
    "train_learners": "workflows.learners",
    "train_reference": "workflows.reference",
    "train_skill": "workflows.skill",
    "train_strategy": "workflows.strategy",
}
__all__ = ["events", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "events":
        return import_module("streamgaze.events")
    if name not in _HOMES:
        raise AttributeError(f"module 'streamgaze' has no attribute {name!r}")
    return getattr(import_module(f"streamgaze.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
