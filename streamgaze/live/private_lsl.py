"""An LSL session that stays on this machine and sees no other streams. It doesn't import pylsl."""

import os
from importlib.resources import files
from pathlib import Path

from streamgaze._util.lsl_config import CONFIG_VARIABLE, path_for_liblsl


def private_lsl(folder: Path) -> dict[str, str]:
    """Write its settings into `folder`, and return the variable that a process needs before it loads pylsl."""
    settings = (files("streamgaze") / "loopback.cfg").read_text(encoding="ascii")
    path = folder / "lsl_api.cfg"
    path.write_text(settings.replace("[lab]", f"[lab]\nSessionID = {os.urandom(8).hex()}"), encoding="ascii")
    return {CONFIG_VARIABLE: path_for_liblsl(str(path))}
