"""How the kernel's functions are compiled. Users wait for that at their first start, so it is kept short."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from numba import from_dtype, njit, types
from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager
from numba.extending import models, register_model

_Number = TypeVar("_Number", int, float)


class _PartLibrary(JITCodeLibrary):
    """Holds its own code alone. numba would copy into it all that it calls, at each level of calls."""

    def finalize(self) -> None:
        self._finalized = True


class _KernelLibrary(JITCodeLibrary):
    def add_linking_library(self, library: Any) -> None:
        """A part's code must come before that of the parts which it calls, or they are dropped as unused."""
        super().add_linking_library(library)
        if isinstance(library, _PartLibrary):
            for called in dict.fromkeys(library._linking_libraries):
                self.add_linking_library(called)


class _PlainCompiler(Compiler):
    def define_pipelines(self) -> list[PassManager]:
        """This is plain arithmetic whose variables keep one type, so most of numba's passes would find no work."""
        passes = PassManager("part")
        for each in (
            *(untyped_passes.TranslateByteCode, untyped_passes.FixupArgs, untyped_passes.IRProcessing),
            *(typed_passes.NopythonTypeInference, typed_passes.IRLegalization, typed_passes.AnnotateTypes),
            *(typed_passes.NativeLowering, typed_passes.NoPythonBackend),
        ):
            passes.add_pass(each)
        passes.finalize()
        return [passes]


class _KernelCompiler(_PlainCompiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        thresholds = gc.get_threshold()
        gc.set_threshold(50_000)  # at its usual pace, the collector takes an eighth of the time
        try:
            with _remembering_signatures(self.state.typingctx):
                return super().compile_extra(func)
        finally:
            gc.set_threshold(*thresholds)


@contextmanager
def _remembering_signatures(context: Any) -> Iterator[None]:
    """numba searches all that it knows for each `+` of two floats, several times over."""
    resolve, known = context.resolve_function_type, {}

    def remembered(func: Any, args: Any, kws: Any) -> Any:
        if kws or isinstance(func, types.Dispatcher):
            return resolve(func, args, kws)
        if (key := (func, *args)) not in known:
            known[key] = resolve(func, args, kws)
        return known[key]

    context.resolve_function_type = remembered
    try:
        yield
    finally:
        context.resolve_function_type = resolve


class _PartCompiler(_PlainCompiler):
    """Leaves optimising and machine code to the kernel. numba would do both for each part, with all that it calls."""

    def compile_extra(self, func: Any) -> Any:
        state = self.state
        state.library = _PartLibrary(state.targetctx.codegen(), func.__qualname__)
        state.flags.no_compile = True
        result = super().compile_extra(func)
        key = [func].copy  # numba looks a part up by its entry point, which must be a built-in but is never called
        result.target_context.insert_user_function(key, result.fndesc, [result.library])
        return result._replace(entry_point=key)


# The kernel allocates nothing, so it can do without reference counts, and has no array expressions to rewrite.
OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},
    "_nrt": False,
    "no_rewrites": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": _KernelCompiler,
}

# Parts are only called from the kernel, so they need no wrapper for Python.
_PART_OPTIONS: dict[str, Any] = {**OPTIONS, "no_cpython_wrapper": True, "pipeline_class": _PartCompiler}

# Each integer constant that a part is called with would compile it anew.
part = njit(**_PART_OPTIONS, forceinline=False)
# For what runs on every sample, where a call would cost more than the work.
hot_part = njit(**_PART_OPTIONS, forceinline=True)


class _Record(types.Record):
    """numba writes out the types of a function's arguments at each of its passes, and the state has many fields."""

    def __repr__(self) -> str:
        return "State"


register_model(_Record)(models.RecordModel)


def compile_for(dispatcher: Any, layout: np.dtype[Any], *others: Any) -> Any:
    """The entry point for an array of records and further arguments. It spares each call the search for a signature."""
    record = from_dtype(layout)
    fields = [(name, field._asdict()) for name, field in record.fields.items()]
    return dispatcher.compile((_Record(fields, record.size, record.aligned)[::1], *others))


# numba's own min and max take ten times as long to compile.
@hot_part
def lesser(a: _Number, b: _Number) -> _Number:
    return b if b < a else a


@hot_part
def greater(a: _Number, b: _Number) -> _Number:
    return b if b > a else a
