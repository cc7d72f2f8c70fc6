"""How the kernel's functions are compiled."""

from typing import Any

from numba import njit

# The kernel allocates nothing, so it can do without reference counts, which would cost more than its work.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# A part is only called from the kernel, so it needs no wrapper for Python.
part = njit(**OPTIONS, no_cpython_wrapper=True)
