"""Coverage of the experts' places by held-out experts and by trainees, on public data.

--data holds ecg_leads and code_raw, as docs/accuracy.md describes them. With --shuffles it counts how often the report
claims a difference between groups that were dealt at random.
"""

from pathlib import Path

import click
import numpy as np

from benchmarks._inputs import FOLDER
from benchmarks._table import Table
from streamgaze.analysis.collect import collect
from streamgaze.formats.tables import read_labels
from streamgaze.training.expertise.labels import labelled
from streamgaze.training.reference import ExpertReference

EXPERTS = {"ecg_leads": "physiologist", "code_raw": "intermediate"}


def cells(fitted: ExpertReference, measure: str) -> tuple[str, str]:
    is_expert = fitted.participants_["label"] == fitted.experts
    experts, others = (fitted.participants_.filter(side)[measure].mean() for side in (is_expert, ~is_expert))
    lead = fitted.leads_[measure]
    return f"{experts:.0%} / {others:.0%}", "{:.0f} ({:.0f} to {:.0f})".format(*(100 * value for value in lead[:3]))


@click.command(help=__doc__)
@click.option("--data", type=FOLDER, required=True)
@click.option("--share", default=0.75)
@click.option("--shuffles", type=int)
def main(data: Path, share: float, shuffles: int | None) -> None:
    if shuffles:
        table = Table("Groups dealt at random", "Data", "Shuffles", "A difference claimed")
    else:
        header = "Data", "Places", "Each stimulus", "Coverage", "Lead", "In time", "Lead", "Any overdue", "Bare rule"
        table = Table("Held-out experts / trainees; the lead in points, with its 95% interval", *header)
    for name, experts in EXPERTS.items():
        labels = read_labels(data / name / "participants.csv")
        trials, y, _ = labelled(collect([data / name / "fixations.csv.gz"]).viewings, labels)
        if shuffles:
            _, first, people = np.unique([t.participant for t in trials], return_index=True, return_inverse=True)
            dealt = (np.random.default_rng(seed).permutation(np.array(y)[first])[people] for seed in range(shuffles))
            leads = [ExpertReference(experts, share).fit(trials, each.tolist()).leads_ for each in dealt]
            table.row(name, shuffles, sum(each["coverage"].is_clear or each["in_time"].is_clear for each in leads))
            continue
        for places, regions in {"AOIs": "none", "regions": "learn"}.items():
            fitted = ExpertReference(experts, share, regions).fit(trials, y)
            count = np.median([len(norm.places) for norm in fitted.model_.stimuli.values()])
            most = np.array([result.most_overdue() for result in fitted.held_out_])
            ours = np.array([result.label == experts for result in fitted.held_out_])
            late = np.array([result.is_late for result in fitted.held_out_])
            fired = (f"{np.mean(rule[ours]):.0%} / {np.mean(rule[~ours]):.0%}" for rule in (most > 0, late))
            table.row(name, places, f"{count:g}", *cells(fitted, "coverage"), *cells(fitted, "in_time"), *fired)
