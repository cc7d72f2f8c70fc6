"""How numba's kernels are cached, and how users hear of a wait for one."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from streamgaze._util.subprocesses import COMPILING

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[_Function], _Function]:
    """`njit(cache=True)`, which by itself fails on import where it can write to no folder."""

    def decorate(function: _Function) -> _Function:
        dispatcher: Any = njit(function, **options)
        with suppress(RuntimeError):
            dispatcher._cache = _Cache(function, allocates=options.get("_nrt", True))
            _announcer.when = "once"
        return dispatcher

    return decorate


class _Cache(FunctionCache):
    """Loads machine code without readying the compiler, which imports all that numba can compile and scipy.linalg.

    That would take a fifth of a small analysis. Where the cache has no code, the compiler readies itself.
    """

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        super().__init__(function)
        self._allocates = allocates

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if self._allocates:
            rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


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
