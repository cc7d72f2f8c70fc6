import socket
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import click

# A solver whom the bundled models never saw, and a seed that delivers the first trial's hint and withholds the next.
SOLVER: dict[str, Any] = {"seed": 2009, "strategy": "elimination", "skill": "novice", "heeds": 1.0}
SESSION_SEED, TRIALS, RATE_HZ = 8, 2, 120
_STORY = (
    "A simulated novice tries the options one by one, which fires a hint. Half of the hints are withheld by chance, "
    "and the solver follows the others."
)


def copy_study(folder: Path) -> Path:
    """The bundled study, with a randomised hint. The dashboard can save AOIs, and the installed ones must stay."""
    import shutil

    from streamgaze.fixtures import MATRICES

    for path in MATRICES.glob("*.*"):
        shutil.copyfile(path, folder / path.name)
    study, hint = folder / "study.toml", "[triggers.hint]\n"
    study.write_text(study.read_text("utf-8").replace(hint, f"{hint}chance = 0.5\n"), "utf-8")
    return study


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


@click.command()
@click.option("--browser/--no-browser", default=True, help="Open the dashboard in a browser, and play until Ctrl-C.")
@click.option("--duration-s", type=click.FloatRange(0, min_open=True), help="Stop after this much gaze.")
def demo(browser: bool, duration_s: float | None) -> None:
    """Tutor a simulated solver through the whole chain, on this machine only."""
    from importlib import import_module
    from subprocess import DEVNULL
    from tempfile import TemporaryDirectory

    from streamgaze._util.subprocesses import child
    from streamgaze.client.launch import free_address, serve
    from streamgaze.errors import ServiceError
    from streamgaze.live.private_lsl import private_lsl
    from streamgaze.live.terminal import TerminalView

    import_module("streamgaze._util.lsl")  # so that a missing liblsl is told here, and not by each child
    address = free_address()
    click.echo("Starting the service. The first start compiles the detector, which takes some seconds.")
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        study, env = copy_study(folder), private_lsl(folder)
        gaze = stack.enter_context(serve(study, address=address, record=False, env=env, experimenter=True))
        gaze.set_participant("simulated", seed=SESSION_SEED)
        port = free_address().rpartition(":")[2]
        page = ["--address", address, "--study", study, "--port", port, "--browser" if browser else "--no-browser"]
        dashboard = stack.enter_context(child("dashboard", *page))
        click.echo(_STORY)
        view = stack.enter_context(TerminalView(gaze))
        while dashboard.poll() is None and not _is_listening(int(port)):  # or the first hint may come before it is up
            view.follow(0.1)
        options = (
            SOLVER | {"service": address, "rate-hz": RATE_HZ} | ({} if browser or duration_s else {"trials": TRIALS})
        )
        flags = [f"--{name}={value}" for name, value in options.items()]
        solver = stack.enter_context(child("drive", "simulated", *flags, env=env, output=DEVNULL))
        while solver.poll() is None or gaze.health.state == "connected":
            view.follow(0.1)
            if duration_s and gaze.health.samples >= duration_s * RATE_HZ:
                with suppress(ServiceError):  # the solver may be between trials
                    gaze.end_trial()
                break
        view.follow(0.1)
        if solver.returncode:
            raise click.ClickException("The simulator failed. Run `streamgaze drive simulated` to see why.")
