"""The `gaze_replay` fixture: a study run on a recording, in this process or as a real service on loopback."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from subprocess import Popen
from typing import TYPE_CHECKING, Any

import pytest

# pytest loads this module in every project, so the rest is imported when the fixture is used.
if TYPE_CHECKING:
    from streamgaze.client import Client
    from streamgaze.events import Event

_File = str | PathLike[str]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--save-gaze-events", action="store_true", help="make gaze_replay.assert_matches save its events")


@pytest.fixture
def gaze_replay(tmp_path_factory: pytest.TempPathFactory, pytestconfig: pytest.Config) -> "GazeReplay":
    """Runs a study on a recording."""
    return GazeReplay(tmp_path_factory.mktemp("gaze_replay"), pytestconfig.getoption("--save-gaze-events"))


class LiveReplay:
    """A running service. `address` and `env` let the task under test join it; `recording` is its XDF file."""

    def __init__(self, client: "Client", address: str, env: dict[str, str], study: Path, stack: ExitStack) -> None:
        self.client, self.address, self.env = client, address, env
        self.recording = Path(env["LSLAPICFG"]).with_name("session.xdf")
        self._study, self._stack = study, stack
        self._player: Popen[bytes] | None = None

    def play(self, recording: _File, *options: object) -> None:
        """Start `streamgaze replay` with these options, such as `"--speed", 10`, and return at once."""
        from streamgaze._util.subprocesses import child

        self._player = self._stack.enter_context(
            child("replay", recording, "--study", self._study, *options, env=self.env)
        )

    def events(self) -> Iterator["Event"]:
        """Each event as it comes, until the replay has ended and the service has nothing more to say."""
        assert self._player, "Call play first."
        while self._player.poll() is None or self.client.health.state == "connected":
            yield from self.client.poll(0.05)
        assert self._player.returncode == 0, "The replay failed; its message is in the captured output."
        self.client.progress()  # its answer comes after all earlier events
        yield from self.client.poll()


class GazeReplay:
    def __init__(self, folder: Path, saving: bool) -> None:
        self._folder, self._saving = folder, saving

    def events(self, recording: _File, study: _File | None = None, **plan: Any) -> list["Event"]:
        """Replay in this process, as fast as it goes. A recording of ours needs no study.

        `plan` takes `trials`, `participants`, `start_s`, `end_s`, `rounds` and `faults`; with any, times count from 0.
        """
        from streamgaze.analysis.running import Run
        from streamgaze.replay.plan import Plan
        from streamgaze.study import Study

        run = Run.open(Path(recording), Study.load(study) if study else None)
        return list(Plan(**plan).events(run.recording, run.study) if plan else run.events())

    @contextmanager
    def service(self, study: _File, **client_options: Any) -> Iterator[LiveReplay]:
        """`streamgaze run` in another process, on a free port and an LSL session of its own."""
        from tempfile import mkdtemp

        from streamgaze.client.launch import free_address, serve
        from streamgaze.live.private_lsl import private_lsl

        folder, address = Path(mkdtemp(dir=self._folder)), free_address()
        env = private_lsl(folder)
        with ExitStack() as stack:
            service = serve(study, address=address, record=folder / "session.xdf", env=env, **client_options)
            yield LiveReplay(stack.enter_context(service), address, env, Path(study), stack)

    def assert_matches(self, events: list["Event"], saved: _File, *kinds: type["Event"]) -> None:
        """Fail with a readable difference unless the events of these kinds are those in the file."""
        from streamgaze.plugins.saved_events import DEFAULT_KINDS, difference, save_events

        __tracebackhide__ = True
        if self._saving:
            save_events(events, Path(saved), kinds or DEFAULT_KINDS)
        elif not Path(saved).exists():
            pytest.fail(f"{saved} doesn't exist. Run pytest with --save-gaze-events to write it.")
        elif found := difference(events, Path(saved), kinds or DEFAULT_KINDS):
            pytest.fail(f"{found}\nIf this is meant, run pytest with --save-gaze-events.")
