import subprocess
import sys

import numpy as np
import pytest
from numba import njit

from streamgaze.detection.jit import OPTIONS

# numba finds no folder for its cache, as in a read-only install for a user without a home.
SCRIPT = """
import numba.core.caching
numba.core.caching._CacheLocator.ensure_cache_path = lambda self: open("")
import streamgaze.study
from streamgaze.features.trial import TrialFeatures, Vocabulary
print(len(TrialFeatures(Vocabulary(True, 1.0, [], [])).vector()))
"""


def test_kernels_compile_and_say_so_where_no_folder_is_writable():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "31"), done.stderr
    assert done.stderr.count("Compiling") == 1 and "NUMBA_CACHE_DIR" in done.stderr


def test_cached_kernels_load_without_the_compiler_and_give_the_same():
    script = """
import sys
import numpy as np
from streamgaze import Study
from streamgaze.engine.warm_up import warm_up
from streamgaze.features.patterns import _search
from streamgaze.fixtures import MATRICES
warm_up(Study.load(MATRICES / "study.toml"))
print(_search(np.ones((2, 1), "u4"), np.zeros((1, 1), "u4"), np.ones(3, "i4")), "scipy.linalg" in sys.modules)
"""
    first, second = (subprocess.run([sys.executable, "-c", script], capture_output=True, text=True) for _ in range(2))
    assert second.stdout == first.stdout.replace("True", "False") and "False" in second.stdout, second.stderr


def test_numbas_private_option_still_turns_reference_counting_off():
    first = njit(**OPTIONS)(lambda values: values[:1][0])
    assert first(np.ones(2)) == 1
    with pytest.raises(Exception, match="NRT"):
        njit(**OPTIONS)(lambda: np.ones(2).sum())()
