"""The path of LSL's settings. If liblsl can't open it, it goes on with defaults that reach the whole network."""

import os
import sys

from streamgaze.errors import StreamError

CONFIG_VARIABLE = "LSLAPICFG"


def path_for_liblsl(path: str) -> str:
    """A name by which liblsl can open this file, or else an error."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        raise StreamError(f"Can't read LSL's settings, {path}. Correct the variable {CONFIG_VARIABLE}, or remove it.")
    if sys.platform == "win32" and not _fits_code_page(path):
        import ctypes

        short = ctypes.create_unicode_buffer(32_768)
        if ctypes.windll.kernel32.GetShortPathNameW(path, short, len(short)) and _fits_code_page(short.value):
            return short.value
        raise StreamError(
            f"LSL can't open its settings, since {path} has letters that Windows's code page lacks. Without them it "
            f"would use the whole network. Set TEMP, or {CONFIG_VARIABLE} if you use it, to a path of plain letters."
        )
    return path


def _fits_code_page(path: str) -> bool:
    return path.encode("mbcs", "replace").decode("mbcs") == path
