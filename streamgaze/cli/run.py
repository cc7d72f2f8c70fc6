import signal
from contextlib import ExitStack
from pathlib import Path

import click

from streamgaze.cli._options import EXISTING_FILE, address_option, log


@click.command()
@click.option("--study", "study_path", required=True, type=EXISTING_FILE, help="The study file.")
@address_option
@click.option("--record", type=click.Path(dir_okay=False, path_type=Path), help="A new XDF file to record to.")
@click.option("--no-record", is_flag=True, help="Keep no recording. By default there is one in recordings/.")
@click.option("--dashboard", is_flag=True, help="Also serve the dashboard and the WebSocket for web tasks.")
def run(study_path: Path, address: str, record: Path | None, no_record: bool, dashboard: bool) -> None:
    """Read gaze from LSL, record it, and publish events until Ctrl-C."""
    from concurrent.futures import ThreadPoolExecutor

    from streamgaze.client.launch import LISTENING
    from streamgaze.live.access import client_key, from_this_machine, needs_key
    from streamgaze.live.open_files import allow_many_open_files
    from streamgaze.live.service import Service
    from streamgaze.live.supervisor import dashboard_process
    from streamgaze.protocol import KEY_VARIABLE
    from streamgaze.study import Study

    if record and no_record:
        raise click.UsageError("Give --record or --no-record, not both.")
    allow_many_open_files()
    terminal = ThreadPoolExecutor(1)

    def say(message: str) -> None:
        """A terminal that is paused, as Windows's is by a click, must not hold up gaze."""
        terminal.submit(log, message)

    service = Service(Study.load(study_path), address, record or not no_record, say)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name) and (name != "SIGHUP" or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN):
            signal.signal(getattr(signal, name), lambda *_: service.stop())
    with terminal, ExitStack() as after_service, service:
        key = client_key() if needs_key(address) else ""
        say(f"{LISTENING} {address}" + (f". Clients need the key {key}" if key else ""))
        if dashboard:
            local = from_this_machine(address)
            after_service.enter_context(
                dashboard_process("--address", local, "--study", study_path, env={KEY_VARIABLE: key}, log=say)
            )
        service.run()
