"""As much as can be checked of a command or script without running it."""

import ast
import builtins
import re
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import click
import msgspec
from manual.pages import ROOT

from streamgaze.cli import main

_PROJECT = msgspec.toml.decode((ROOT / "pyproject.toml").read_bytes())["project"]


def check_command(words):
    """Its program, subcommands, options, extras and files exist. Paths count from the current folder."""
    match [Path(words[0]).name, *words[1:]]:
        case ["streamgaze", *arguments]:
            _check_arguments(main, arguments)
        case ["python", "-m", "benchmarks", *arguments]:
            _check_benchmark(arguments)
        case ["pip", "install", *_, target]:
            folder, _, extras = target.rstrip("]").partition("[")
            assert Path(folder, "pyproject.toml").is_file()
            assert set(filter(None, extras.split(","))) <= set(_PROJECT["optional-dependencies"])
        case [python, "-m", module, *_] if python.startswith("python"):
            assert find_spec(module)
        case ["python", script, *_]:
            ast.parse(Path(script).read_bytes())
        case ["npm", "install", "--prefix", folder]:
            assert Path(folder, "package.json").is_file()
        case ["mkdocs", "serve"]:
            assert (ROOT / "mkdocs.yml").is_file()
        case ["pytest"]:
            assert words[0] in (ROOT / ".ci/run").read_text().splitlines()
        case _:
            raise AssertionError(f"There is no check for this command: {' '.join(words)}")


def options_of(command):
    """Its own and those of all its subcommands."""
    context = click.Context(command)
    names = command.list_commands(context) if isinstance(command, click.Group) else []
    own = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
    return own.union({"--help"}, *(options_of(command.get_command(context, name)) for name in names))


def _check_arguments(command, arguments):
    if isinstance(command, click.Group) and arguments and re.fullmatch("[a-z]+", arguments[0]):
        found = command.get_command(click.Context(command), arguments[0])
        assert found, f"There is no command {arguments[0]}."
        _check_arguments(found, arguments[1:])
    else:
        assert set(_options_in(arguments)) <= options_of(command)


def _check_benchmark(arguments):
    """By its source, since a part may import a peer that the tests don't have."""
    parts = [word for word in arguments[:1] if word[0].islower()]
    paths = [*(ROOT / f"benchmarks/{part}.py" for part in parts), *ROOT.glob("benchmarks/_*.py")]
    source = "".join(path.read_text("utf-8") for path in paths)
    assert all(f'"{option}"' in source for option in _options_in(arguments))


def _options_in(arguments):
    return re.findall(r"--[\w-]+", " ".join(arguments))


def check_python(text, given):
    """It compiles, its names are bound or `given`, and the classes that it imports have the members that it uses."""
    nodes, classes = list(ast.walk(ast.parse(text))), {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            paths = ROOT.joinpath(*node.module.split(".")).glob("*.py")
            defined = {
                getattr(part, "name", None): part for path in paths for part in ast.parse(path.read_bytes()).body
            }
            classes |= {alias.name: ast.unparse(defined[alias.name]) for alias in node.names}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    stored = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    assert {name.id for name in names} <= {*stored, *classes, *given, *dir(builtins)}
    for variable, kind in re.findall(r"(\w+) = ([A-Z]\w+)\(", text):
        for member in re.findall(rf"\b{variable}\.(\w+)", text):
            assert re.search(rf"(def |self\.){member}\b", classes[kind]), member


def check_javascript(text):
    """The web client has what it uses, and Node, where there is one, can parse it."""
    source = (ROOT / "streamgaze/dashboard/static/streamgaze.js").read_text("utf-8")
    for name in re.findall(r"(?:import \{ |\bgaze\.|\bClient\.)(\w+)", text):
        assert re.search(rf"^(export \w+ |  (static |async |get )*){name}\b", source, re.MULTILINE), name
    if node := shutil.which("node"):
        subprocess.run([node, "--input-type=module", "--check"], input=text.encode(), check=True)
