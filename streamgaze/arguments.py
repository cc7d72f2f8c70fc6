"""The arguments of the public functions. Their limits stand in the signatures, where the commands read them too."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from msgspec import Meta

from streamgaze.errors import InputError
from streamgaze.settings.parsing import fault

if TYPE_CHECKING:
    from pathlib import Path

    from streamgaze.study import Study

    StudyLike = Study | Path | str | None
    Out = Path | str | None
else:
    StudyLike = Out = Any

Data = Any  # a path, a polars or pandas table, or a list of those
Seed = Annotated[int, Meta(ge=0, le=2**32 - 1)]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def one_of(*names: str) -> Any:
    return Literal[names]


def checked(function: _Function) -> _Function:
    """Refuse a keyword argument that is not of its annotated type, or outside its limits."""

    @wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        for name, value in options.items():
            if (expected := function.__annotations__.get(name, Any)) is not Any:
                options[name] = value = value.tolist() if hasattr(value, "tolist") else value  # numpy's numbers
                if problem := fault(value, expected, f".{name}"):
                    raise InputError(problem)
        return function(*arguments, **options)

    return call  # type: ignore[return-value]
