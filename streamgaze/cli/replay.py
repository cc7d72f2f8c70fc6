from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from streamgaze.cli._options import EXISTING_FILE, load_study, log, study_option

_AT_LEAST_0 = click.FloatRange(0, 1e9)


@click.command()
@click.argument("file", type=EXISTING_FILE)
@study_option
@click.option("--speed", default=1.0, type=click.FloatRange(0.01, 1000), help="Times the recorded pace.")
@click.option("--participant", "participants", multiple=True, help="Only this participant; repeatable.")
@click.option("--trial", "trials", multiple=True, help="Only this trial; repeatable.")
@click.option("--start-s", default=0.0, type=_AT_LEAST_0, help="Skip this much of the start.")
@click.option("--end-s", type=_AT_LEAST_0, help="Stop this long after the start of the recording.")
@click.option("--loop", is_flag=True, help="Play again and again, until Ctrl-C.")
@click.option("--name", help="The LSL stream's name. By default the study's, or streamgaze-replay.")
@click.option("--markers/--no-markers", default=True, help="Without markers, the task starts and ends the trials.")
@click.option("--wait-s", default=30.0, type=_AT_LEAST_0, help="How long to wait for a consumer before playing.")
@click.option("--seed", default=0, type=click.IntRange(0), help="Seeds the faults below.")
@click.option("--dropouts", default=0.0, type=click.FloatRange(0, 1), help="The share of the time to lose.")
@click.option("--noise-px", default=0.0, type=_AT_LEAST_0, help="Gaussian noise on each axis.")
@click.option("--drift-px-s", default=0.0, help="Drift to the right.")
@click.option("--jitter-s", default=0.0, type=_AT_LEAST_0, help="Gaussian noise on the stamps.")
@click.option("--rate-hz", type=click.FloatRange(1, 1e5), help="Thin the samples to this rate.")
@click.option("--clock-jump", type=(float, float), metavar="AT_S BY_S", help="Make the stamps jump.")
@click.option("--disconnect", "disconnection", type=(float, float), metavar="AT_S FOR_S", help="Leave LSL for a while.")
def replay(
    file: Path,
    study_path: Path | None,
    speed: float,
    participants: tuple[str, ...],
    trials: tuple[str, ...],
    start_s: float,
    end_s: float | None,
    loop: bool,
    name: str | None,
    markers: bool,
    wait_s: float,
    **faults: Any,
) -> None:
    """Send a recording to LSL, markers included."""
    from streamgaze.formats.recording import open_recording
    from streamgaze.live.player import Player
    from streamgaze.replay.faults import Faults
    from streamgaze.replay.plan import Plan
    from streamgaze.study import Study

    study = load_study(study_path) if study_path else None
    settings = study.settings if study else None
    recording = open_recording(file, settings)
    plan = Plan(
        participants, trials, start_s, float("inf") if end_s is None else end_s, None if loop else 1, Faults(**faults)
    )
    name = name or (settings and settings.source.stream_name) or "streamgaze-replay"
    ruled = study or (Study.from_json(recording.study_json) if recording.study_json else None)
    player = Player(name, speed, markers, recording, plan.faults, ruled.tested_variables if ruled else ())
    with suppress(KeyboardInterrupt):
        player.play(plan.timeline(recording), wait_s, log)
    for note in (*sorted(recording.notes), f"Sent {player.sent:,} samples."):
        log(note)
