from pathlib import Path

import click

from streamgaze.cli._options import EXISTING_FILE


@click.command()
@click.option("--study", "study_path", required=True, type=EXISTING_FILE, help="A study of the bundled matrix puzzle.")
@click.option("--participants", default=20, type=click.IntRange(1, 1000))
@click.option("--trials", default=10, type=click.IntRange(1, 1000), help="For each participant.")
@click.option("--heeds", default=0.8, type=click.FloatRange(0, 1), help="The mean probability of following a hint.")
@click.option("--hint", default="hint", help="The trigger that is a hint.")
@click.option("--seed", default=0, help="Which learners, arms and draws.")
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A new folder for the recordings.")
def simulate(study_path: Path, participants: int, trials: int, heeds: float, hint: str, seed: int, out: Path) -> None:
    """Rehearse a tutor on simulated learners who follow its hints, faster than real time."""
    from streamgaze.live.rehearsal import rehearse
    from streamgaze.study import Study

    def say(message: str) -> None:
        if not message.startswith("Recording to"):
            click.echo(message, err=True)

    truths = rehearse(Study.load(study_path), out, participants, trials, heeds, hint=hint, seed=seed, log=say)
    click.echo(f"Recorded {participants:,} simulated learners in {out}. The hint fired in {len(truths):,} trials.")
    if truths:
        effect = sum(truth.correct_with - truth.correct_without for truth in truths) / len(truths)
        click.echo(f"Its true effect on the share of right answers in those trials is {effect:+.2f}.")
