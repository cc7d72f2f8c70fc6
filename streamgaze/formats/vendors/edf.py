"""EyeLink's EDF files, which SR Research's library turns into ASC text for the ASC reader.

That runs in a process of its own, since the library prints to the terminal and can crash on a damaged file. The package
eyelinkio brings the library and its binding. Its own reader is no use to us, as it closes the pauses between trials.
"""

import ctypes
import shutil
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from streamgaze.errors import FileFormatError
from streamgaze.formats import text
from streamgaze.formats.vendors.asc import AscRecording
from streamgaze.settings.study import StudySettings

MAGIC = b"SR_RESEA"
_EDF, _ASC = "gaze.edf", "gaze.asc"  # the library takes only names in ASCII
_MAIN = (
    "import sys; sys.path[:] = filter(None, sys.path); from streamgaze.formats.vendors.edf import convert; convert()"
)
_SAMPLE, _FIXATION, _MESSAGE, _RECORDING = 200, 8, 24, 30
_EYES = {1: "LEFT", 2: "RIGHT", 3: "LEFT\tRIGHT"}
_HALF_MS_LATER = 0x0002  # a flag of every other sample at 2000 Hz
_CHECK_AND_FIX = 2  # without it, samples within a blink keep their wild positions
_CONVERT = "convert it with SR Research's edf2asc"


class EdfRecording(AscRecording):
    format = "EyeLink EDF"

    def __init__(self, path: Path, settings: StudySettings) -> None:
        if find_spec("eyelinkio") is None:
            raise FileFormatError(f'{path} is an EyeLink EDF file. Run pip install "streamgaze[edf]", or {_CONVERT}.')
        self._folder = folder = Path(tempfile.mkdtemp(prefix="streamgaze-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        with text.reading(path), text.open_bytes(path) as given, (folder / _EDF).open("wb") as copy:
            shutil.copyfileobj(given, copy)
        nowhere = subprocess.DEVNULL
        done = subprocess.run([sys.executable, "-c", _MAIN], cwd=folder, stdin=nowhere, stdout=nowhere, stderr=nowhere)
        (folder / _EDF).unlink()
        if done.returncode:
            raise FileFormatError(
                f"SR Research's library can't read {path}: the file is damaged, or the library doesn't run on this "
                f"system. Copy it from the tracker again, or {_CONVERT}."
            )
        super().__init__(path, settings)

    def _texts(self) -> Iterator[str]:
        return ("\n" + part + "\n" for part in text.blocks(self._folder / _ASC, self.settings.files.encoding))


def convert() -> None:
    """Write the ASC file in the working folder from the EDF file there."""
    from eyelinkio.edf import _edf2py as library

    error = ctypes.c_int()
    file = library.edf_open_file(_EDF.encode(), _CHECK_AND_FIX, 1, 1, ctypes.byref(error))  # with events and samples
    if not file or error.value:
        sys.exit(1)
    preamble = ctypes.create_string_buffer(library.edf_get_preamble_text_length(file) + 1)
    library.edf_get_preamble_text(file, preamble, len(preamble))
    with open(_ASC, "wb") as asc:
        asc.write(preamble.value + b"\n")
        asc.writelines(_lines(library, file))


def _lines(library: Any, file: Any) -> Iterator[bytes]:
    eyes, step_ms = [0], 1.0
    while kind := library.edf_get_next_data(file):
        data = library.edf_get_float_data(file).contents
        if kind == _SAMPLE:
            sample = data.fs
            line = b"%d.5" % sample.time if sample.flags & _HALF_MS_LATER else b"%d" % sample.time
            for eye in eyes:
                line += b" %.1f %.1f %.1f" % (sample.gx[eye], sample.gy[eye], sample.pa[eye])
            yield line + b"\n"
        elif kind == _MESSAGE and (said := data.fe.message):
            words = ctypes.string_at(ctypes.addressof(said.contents) + 2, max(said.contents.len, 0))
            yield b"MSG\t%d %s\n" % (data.fe.sttime, b" ".join(words.strip(b"\0").splitlines()))
        elif kind == _FIXATION:
            event, side = data.fe, b"R" if data.fe.eye else b"L"
            span = (event.sttime, event.entime, event.entime - event.sttime + step_ms)
            yield b"EFIX %s %d %d %d %.1f %.1f %.0f\n" % (side, *span, event.gavx, event.gavy, event.ava)
        elif kind == _RECORDING and (block := data.rec).state:
            eyes, named = [eye for eye in (0, 1) if block.eye >> eye & 1], _EYES[block.eye]
            step_ms, size = 1000 / block.sample_rate, "DIAMETER" if block.pupil_type else "AREA"
            yield f"START\t{block.time} \t{named}\nPUPIL\t{size}\nSAMPLES\tGAZE\t{named}\n".encode()
        elif kind == _RECORDING:
            yield b"END\t%d \n" % data.rec.time
