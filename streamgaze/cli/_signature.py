"""A command's options, taken from the function that it calls: their types, limits, defaults and help."""

import inspect
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
from msgspec import inspect as types

from streamgaze.cli._options import files_argument, study_option

if TYPE_CHECKING:
    from streamgaze.results import Result
    from streamgaze.workflows.exporting import Export


def options_of(function: Callable[..., Any]) -> Callable[[click.Command], click.Command]:
    """Give a command FILES, --study, and an option for each keyword-only parameter that it doesn't declare itself."""
    helps = dict(re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", inspect.getdoc(function) or "", re.MULTILINE))

    def decorate(command: click.Command) -> click.Command:
        declared, command.params = {option.name: option for option in command.params}, []
        study_option(files_argument(command))
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind is parameter.KEYWORD_ONLY:
                option: Any = declared.get(name) or _option(name, parameter.annotation, parameter.default)
                option.help = option.help or " ".join(helps.get(name, "").split())
                command.params.append(option)
        return command

    return decorate


def finish(result: "Result | Export", *written: object) -> None:
    """Last of all: the result is saved, and the exit status says whether it lacks some of the files."""
    click.echo("\n".join([*result.findings, f"Wrote {' and '.join(str(path) for path in written if path)}."]))
    if result.failures:
        raise click.ClickException(f"The result lacks {len(result.failures)} of the files, named above.")


def _option(name: str, annotation: Any, default: Any) -> click.Option:
    flag, kind = name.replace("_", "-"), types.type_info(annotation)
    kind = kind.types[0] if isinstance(kind, types.UnionType) else kind
    parsing: Any
    match kind:
        case types.BoolType():
            return click.Option([f"--{flag}/--no-{flag}" if default else f"--{flag}"], is_flag=True, default=default)
        case types.LiteralType():
            parsing = click.Choice(kind.values, case_sensitive=False)
        case types.IntType() | types.FloatType():
            plain, limited = (int, click.IntRange) if isinstance(kind, types.IntType) else (float, click.FloatRange)
            least: Any = kind.ge if kind.gt is None else kind.gt
            parsing = plain if least is None else limited(least, kind.le, min_open=kind.gt is not None)  # type: ignore[arg-type]
        case _:
            return click.Option(
                [f"--{flag}"], type=lambda text: [part.strip() for part in text.split(",")], metavar="A,B"
            )
    return click.Option([f"--{flag}"], type=parsing, default=default)
