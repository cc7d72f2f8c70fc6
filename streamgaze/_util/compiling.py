"""How numba's kernels are cached, and how users hear of a wait for one."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from numba import njit
from numba.core import event

from streamgaze._util.subprocesses import COMPILING

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[_Function], _Function]:
    """`njit(cache=True)`, which by itself fails on import where it can write to no folder."""

    def decorate(function: _Function) -> _Function:
        dispatcher: Any = njit(function, **options)
        with suppress(RuntimeError):
            dispatcher.enable_caching()
            _announcer.when = "once"
        return dispatcher

    return decorate


class _Announcer(event.Listener):
    """Tells of the first of our kernels that is compiled, and not loaded from the cache."""

    when = "at every start, as no folder is writable. Set NUMBA_CACHE_DIR to one that is"
    _said = False

    def on_start(self, event: Any) -> None:
        if not self._said and event.data["dispatcher"].__module__.startswith("streamgaze."):
            self._said = True
            logging.getLogger("streamgaze").warning("%s %s.", COMPILING, self.when)

    def on_end(self, event: Any) -> None:
        pass


_announcer = _Announcer()
event.register("numba:compile", _announcer)
