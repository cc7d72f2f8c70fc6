import socket
from contextlib import ExitStack, suppress
from pathlib import Path

import click


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


@click.command()
@click.option("--browser/--no-browser", default=True, help="Open the dashboard in a browser, and play until Ctrl-C.")
@click.option("--duration-s", type=click.FloatRange(0, min_open=True), help="Stop after this much gaze.")
def demo(browser: bool, duration_s: float | None) -> None:
    """Play a simulated solver through the whole chain, on this machine only."""
    import shutil
    from importlib import import_module
    from subprocess import DEVNULL
    from tempfile import TemporaryDirectory

    from streamgaze._util.subprocesses import child
    from streamgaze.client.launch import free_address, serve
    from streamgaze.fixtures import MATRICES
    from streamgaze.live.private_lsl import private_lsl
    from streamgaze.live.terminal import TerminalView

    import_module("streamgaze._util.lsl")  # so that a missing liblsl is told here, and not by each child
    address = free_address()
    click.echo("Starting the service. The first start compiles the detector, which takes some seconds.")
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        for path in MATRICES.glob("*.*"):  # the dashboard can save AOIs, and the installed ones must stay
            shutil.copyfile(path, folder / path.name)
        study, env = folder / "study.toml", private_lsl(folder)
        gaze = stack.enter_context(serve(study, address=address, record=False, env=env))
        port = free_address().rpartition(":")[2]
        page = ["--address", address, "--study", study, "--port", port, "--browser" if browser else "--no-browser"]
        dashboard = stack.enter_context(child("dashboard", *page))
        length = ["--end-s", duration_s] if duration_s else ["--loop"] * browser
        player = stack.enter_context(child("replay", MATRICES / "drifting.xdf", *length, env=env, output=DEVNULL))
        view = stack.enter_context(TerminalView(gaze))
        while dashboard.poll() is None and not _is_listening(int(port)):  # a short demo may be over before it is up
            view.follow(0.1)
        while player.poll() is None or gaze.health.state == "connected":
            view.follow(0.1)
        view.follow(0.1)
        if player.returncode:
            raise click.ClickException("The replay failed. Run `streamgaze replay` on a recording to see why.")
