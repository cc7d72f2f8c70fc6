"""Someone who types a page's code blocks in order, in a clone that also holds the files that the page speaks of."""

import glob
import os
import re
import runpy
import shlex
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec
import pytest
from click.testing import CliRunner
from manual.desk_checks import check_command, check_javascript, check_python
from manual.pages import ROOT
from support import exports
from support.dashboard_runs import eventually

from streamgaze import Study, protocol
from streamgaze._util.subprocesses import child
from streamgaze.cli import main
from streamgaze.client import Client
from streamgaze.client.launch import LISTENING, free_address
from streamgaze.commands import Command
from streamgaze.fixtures import MATRICES
from streamgaze.formats.aois.files import read_aoi_files
from streamgaze.live.private_lsl import private_lsl
from streamgaze.settings.study import StudySettings

# What is only checked, and why. Everything else is run.
_NOT_RUN = (
    r"-m venv|(pip|npm) install",  # needs a registry
    r"pytest$",  # is this suite
    r"^python task\.py|-m http\.server",  # needs a screen or a browser; the example has a test of its own
    r"streamgaze\.plugins\.psychopy",  # needs the reader's window and stimuli
    r"-m benchmarks",  # takes minutes
    r"^streamgaze doctor",  # waits for someone to look at the screen's corners
    r"mkdocs serve",  # .ci/run builds the site
)
# Commands that go on until Ctrl-C, and what each says once it is up.
_READY = {"run": LISTENING, "drive": "Streaming", "replay": "consumer"}
_READY |= dict.fromkeys(["dashboard", "demo"], "dashboard is at")
_PSYCHOPY_NAMES = {"win", "client", "question", "left", "right", "hint"}
# The default ports may be another test's, or an experiment's.
_OTHER_PORTS = """
import streamgaze
streamgaze.DEFAULT_ADDRESS = {!r}
import streamgaze.cli.dashboard
streamgaze.cli.dashboard.DEFAULT_PORT = 0
"""


class Reader:
    def __init__(self, folder, page_text, monkeypatch):
        self._scratch, self._clone = folder, folder / "clone"
        self._frames = 0
        self._names = {"answered": self._answered, "show_hint": lambda: None, "draw_frame": lambda: None}
        address = free_address()
        (folder / "sitecustomize.py").write_text(_OTHER_PORTS.format(address))
        monkeypatch.setattr(Client.__init__, "__defaults__", (address,))
        self._env = private_lsl(folder) | {"PYTHONPATH": str(folder), "BROWSER": "echo"}

        shutil.copytree(MATRICES, self._clone)  # the bundled study is the reader's
        monkeypatch.chdir(self._clone)
        for name in ("examples", "replay_fixtures"):
            shutil.copytree(ROOT / name, name, ignore=shutil.ignore_patterns("node_modules", "recordings"))
        shutil.copy(ROOT / "pyproject.toml", ".")
        shutil.copy("drifting.xdf", "session.xdf")
        shutil.copy("study.toml", "other.toml")
        exports.write(self._clone, exports.SAMPLES["EyeLink ASC"], "p01.asc")
        if re.search(r"(pilot|labels|responses)\.csv", page_text) and "simulate_pilot" not in page_text:
            runpy.run_path("examples/simulate_pilot.py")

    def follow(self, language, text):
        assert hasattr(self, f"do_{language}"), f"Give this block a language that the reader knows:\n{text}"
        getattr(self, f"do_{language}")(text)

    def do_text(self, text):
        """A diagram, or output."""
        assert not re.search(r"^(\$ |streamgaze |python )", text, re.MULTILINE), "A command belongs in a sh block."

    def do_sh(self, text):
        """Returns what the commands that end by themselves have printed. The others stop with the block."""
        text = text.replace("--driver tobii", "--driver simulated")  # Tobii's SDK would search the network
        commands = [shlex.split(part, comments=True) for part in re.split("\n|&&", text.replace("\\\n", ""))]
        with ExitStack() as running:
            return "".join(self._type(words, running) or "" for words in commands if words)

    def do_console(self, text):
        """The output that is shown is of another file, so only each line's first word has to come."""
        lines = text.splitlines()
        printed = self.do_sh("\n".join(line[2:] for line in lines if line.startswith("$ ")))
        assert {line.split()[0] for line in lines if line.strip()} <= {"$", *printed.split()}

    def do_python(self, text):
        if _is_not_run(text):
            return check_python(text, {*self._names, *_PSYCHOPY_NAMES})
        with ExitStack() as running:
            if re.search(r"Client\((samples=True)?\)", text):
                running.enter_context(self._running("run", "--study", "study.toml"))
                if not Study.load("study.toml").settings.source.driver:
                    running.enter_context(child("drive", "simulated", "--no-markers", env=self._env))
                with Client(timeout_s=60) as client:
                    eventually(lambda: client.poll(0.1) is not None and client.health.samples)
            exec(text.replace("range(600)", "range(60)"), self._names)  # a trial of one second will do

    def do_toml(self, text):
        """A study that the page made keeps the edit. Elsewhere each block is tried alone, on the bundled study."""
        edited, study = Path("study.toml"), Path("study.toml").read_text("utf-8")
        if Path.cwd() == self._clone.resolve():
            edited = Path("edited.toml")
            if "[detector]" in text:  # the bundled models fit no other
                study = study.partition("[models]")[0]
        edited.write_text(_pasted(text, study), "utf-8")
        Study.load(edited)

    def do_csv(self, text):
        """A table of AOIs."""
        Path("shown.csv").write_text(text, "utf-8")
        assert len(read_aoi_files([Path("shown.csv")], StudySettings())) == len(text.splitlines()) - 1

    def do_json(self, text):
        for line in text.splitlines():
            message = msgspec.json.decode(line, type=protocol.Request | protocol.Message)
            if isinstance(message, protocol.Do):
                msgspec.convert(message.command | {"time_s": 0}, Command)

    def do_js(self, text):
        check_javascript(text)

    def do_r(self, text):
        if not (rscript := shutil.which("Rscript")):
            pytest.skip("R is not on PATH")
        subprocess.run([rscript, "-"], input=f"options(warn = 2)\n{text}".encode(), check=True)

    def _type(self, words, running):
        if _is_not_run(" ".join(words)):
            return check_command(words)
        arguments = [name for word in words[1:] for name in sorted(glob.glob(word)) or [word]]
        match [Path(words[0]).name, *arguments]:
            case ["mkdir", folder]:
                os.mkdir(folder)
            case ["cd", folder]:
                os.chdir(folder)
            case ["cp", source, target]:
                shutil.copy(source, target)
            case ["python", script]:
                runpy.run_path(script, run_name="__main__")
            case ["streamgaze", command, *_] if command in _READY:
                running.enter_context(self._running(*arguments))
            case ["streamgaze", *_]:  # in this process, which saves most of the time
                result = CliRunner().invoke(main, arguments, catch_exceptions=False)
                assert result.exit_code == 0, result.output
                return result.output
            case _:
                raise AssertionError(f"The reader can't run this: {' '.join(words)}")

    @contextmanager
    def _running(self, *arguments):
        path = self._scratch / f"{time.monotonic_ns()}.log"
        ready = _READY["dashboard" if "--dashboard" in arguments else arguments[0]]
        with path.open("ab") as log, child(*arguments, output=log, env=self._env) as process:
            eventually(lambda: ready in path.read_text("utf-8") or process.poll() is not None, timeout_s=120)
            assert process.poll() is None, path.read_text("utf-8")
            yield
        said = path.read_text("utf-8")
        assert process.returncode == 0 and not re.search(r"Traceback|:559[01]\b", said), said

    def _answered(self):
        self._frames += 1
        time.sleep(1 / 60)
        return self._frames % 60 == 0


def _is_not_run(text):
    return any(re.search(pattern, text) for pattern in _NOT_RUN)


def _pasted(block, study):
    """Each section of `block` takes the place of the study's own. Bare keys go under [source]."""
    if not block.startswith("["):
        return study.replace("[source]\n", f"[source]\n{block}")
    for header in re.findall(r"^\[[\w.]+\]", block, re.MULTILINE):
        study = re.sub(rf"^{re.escape(header)}.*\n(?:(?!\[).*\n)*", "", study, flags=re.MULTILINE)
    return f"{study}\n{block}"
