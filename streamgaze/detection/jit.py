"""How the kernel's functions are compiled."""

import logging
from contextlib import AbstractContextManager
from typing import Any

from numba import njit
from numba.core import event

# The kernel allocates nothing, so it can do without reference counts.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# Parts are only called from the kernel, so they need no wrapper for Python.
_PART_OPTIONS: dict[str, Any] = {**OPTIONS, "no_cpython_wrapper": True}

# Each integer constant that a part is called with would compile it anew.
part = njit(**_PART_OPTIONS, forceinline=False)
# For what runs on every sample, where a call would cost more than the work.
hot_part = njit(**_PART_OPTIONS, forceinline=True)


class _Announcer(event.Listener):
    _said = False

    def on_start(self, event: Any) -> None:
        if not self._said:
            self._said = True
            logging.getLogger("streamgaze").warning("Compiling the fixation detector, which takes some seconds once.")

    def on_end(self, event: Any) -> None:
        pass


def announced() -> AbstractContextManager[Any]:
    """Within it, compiling is told to the user, and loading from the cache is not."""
    return event.install_listener("numba:compile", _Announcer())
