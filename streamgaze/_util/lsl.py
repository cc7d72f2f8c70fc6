"""The one place that imports pylsl, so that it loads with its settings in force, or fails with a way out."""

import os
import sys

from streamgaze._util.lsl_config import CONFIG_VARIABLE, path_for_liblsl
from streamgaze.errors import StreamError

__all__ = ["local_clock", "pylsl"]

_ELSEWHERE = (
    "Install one with `conda install -c conda-forge liblsl`, or from github.com/sccn/liblsl, and set the variable "
    "PYLSL_LIB to its file."
)
_WAYS_OUT = {
    "win32": "Install Microsoft's Visual C++ Redistributable (x64), and use a 64-bit Python from python.org.",
    "linux": f"The one that pip installs needs an x86-64 machine with glibc 2.35 (Ubuntu 22.04) or later. {_ELSEWHERE}",
}

if os.environ.get(CONFIG_VARIABLE):
    os.environ[CONFIG_VARIABLE] = path_for_liblsl(os.environ[CONFIG_VARIABLE])

try:
    import pylsl
except (RuntimeError, AttributeError) as error:  # the second is for a liblsl too old to have what pylsl calls
    _cause = error.__context__ if isinstance(error.__context__, OSError) else str(error).partition(". ")[0]
    raise StreamError(
        f"Live gaze needs LSL's library, liblsl, which can't be loaded ({_cause}). "
        f"{_WAYS_OUT.get(sys.platform, _ELSEWHERE)} Files can be analysed without it."
    ) from error

local_clock = pylsl.local_clock
