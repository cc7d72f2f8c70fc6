"""How the kernel's functions are compiled."""

from numba import njit

# A part is only called from the kernel, so it needs no wrapper for Python, which halves the time to compile.
part = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
