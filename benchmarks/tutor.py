"""How often `analyze` claims an effect of a hint that has none, and how often its interval holds a planted one.

Each study's simulated learners go as raw samples through the service's station, with its draws and its arms, into
recordings, and those go through `analyze`. In half of the studies the learners ignore every hint.
"""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import click
import polars as pl
from msgspec.structs import replace
from scipy.stats import binomtest

from benchmarks._inputs import STUDY
from benchmarks._table import Table
from streamgaze import Study, analyze
from streamgaze.live.rehearsal import Truth, rehearse
from streamgaze.settings.arms import ArmSettings

HEEDS = 0.6


def study_of(design: str) -> Study:
    study = Study.load(STUDY)
    hint = study.settings.triggers["hint"]
    if design == "chance":
        return study.changed(triggers={"hint": replace(hint, chance=0.5)})
    return study.changed(triggers={"hint": replace(hint, arm="tutor")}, arms=ArmSettings(["tutor", "control"]))


def studies(
    study: Study, seeds: range, size: tuple[int, int], heeds: float
) -> Iterator[tuple[pl.DataFrame, list[Truth]]]:
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            truths = rehearse(study, Path(folder), *size, heeds, seed=seed)
            yield analyze(sorted(Path(folder).glob("*.xdf")))["effects"], truths


def share(hits: list[bool]) -> str:
    low, high = binomtest(sum(hits), len(hits)).proportion_ci()
    return f"{sum(hits)} of {len(hits)}: {fmean(hits):.1%} ({low:.0%} to {high:.0%})"


def holds(effects: list[pl.DataFrame], true: float, *where: pl.Expr) -> list[bool]:
    return (
        pl.concat(effects)
        .filter(*where)
        .drop_nulls("low")
        .select((pl.col("low") <= true) & (true <= pl.col("high")))["low"]
        .to_list()
    )


@click.command(help=__doc__)
@click.option("--studies", "count", default=100, type=click.IntRange(1), help="With an effect, and as many without.")
@click.option("--design", default="chance", type=click.Choice(["chance", "arm"]))
@click.option("--participants", default=12, type=click.IntRange(10))
@click.option("--trials", default=4, type=click.IntRange(1), help="For each participant.")
@click.option("--first-seed", default=0)
def main(count: int, design: str, participants: int, trials: int, first_seed: int) -> None:
    study, size, is_answer = study_of(design), (participants, trials), pl.col("measure") == "correct"
    table = Table(f"A hint randomised by {design}", "Learners", "What", "Studies (95% interval)")
    null = [effects for effects, _ in studies(study, range(first_seed, first_seed + count), size, 0.0)]
    table.row("ignore hints", "Any effect is claimed", share([effects["claimed"].any() for effects in null]))
    table.row("ignore hints", "The interval for `correct` holds 0", share(holds(null, 0.0, is_answer)))
    table.row("ignore hints", "That for the strategy holds 0", share(holds(null, 0.0, pl.col("label").is_not_null())))
    planted, truths = zip(*studies(study, range(first_seed + count, first_seed + 2 * count), size, HEEDS), strict=True)
    gains = [truth.correct_with - truth.correct_without for own in truths for truth in own]
    # Arms are compared over all trials, and a trial in which the hint would not fire gains nothing.
    true = fmean(gains) if design == "chance" else sum(gains) / (count * participants * trials)
    who = f"heed {HEEDS:.0%} of hints"
    table.row(
        who, f"The interval for `correct` holds the true {true:+.3f}", share(holds(list(planted), true, is_answer))
    )
    found = [effects.filter(pl.col("label").is_not_null())["claimed"].any() for effects in planted]
    table.row(who, "The change of strategy is claimed", share(found))
    print(f"\nThe mean estimate for `correct` is {pl.concat(planted).filter(is_answer)['difference'].mean():+.3f}.")
