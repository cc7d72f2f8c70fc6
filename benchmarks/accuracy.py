"""The detector against human coders, beside the best of four offline detectors.

--data holds lund2013, hooge2018 and irf_lookatpoint, as docs/accuracy.md describes them. The peers are REMoDNaV, I2MC,
and pymovements' I-VT and I-DT. The last two are tuned anew for each row, and for kappa and F1 apart, on the very
recordings that they are scored on. The peers take nearly all of the time.
"""

from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import polars as pl

from benchmarks._coded import Recording, numbered, read_recordings
from benchmarks._inputs import FOLDER
from benchmarks._peers import PEERS
from benchmarks._table import Table
from streamgaze.events import Fixation, FixationStarted

PRESETS = ["adaptive", "tobii", "fixed"]
# Name: folder, kind of stimulus, and the conditions as (rate in Hz, added noise in degrees). Rate 0 is the tracker's.
SETS = {
    "adult": ("hooge2018", "image_adult", [(0, 0.0), (120, 0.0), (60, 0.0)]),
    "infant": ("hooge2018", "image_infant", [(0, 0.0), (120, 0.0), (60, 0.0)]),
    "irf": ("irf_lookatpoint", "static_targets", [(0, 0.0), (60, 0.0)]),
    "lund": ("lund2013", "image", list(product([0, 120, 60], [0.0, 0.1, 0.3, 0.5]))),
}


class Agreement(NamedTuple):
    kappa: float
    f1: float

    def __str__(self) -> str:
        return f"{self.kappa:.3f} / {self.f1:.3f}"


def read_set(folder: Path, stimulus_type: str) -> Iterator[Recording]:
    for screen, rate_hz, samples, table in read_recordings(folder, pl.col("stimulus_type") == stimulus_type):
        columns = [name for name in table.columns if name.startswith("label_")]
        if folder.name == "lund2013":  # against MN, on the recordings that both coded
            columns = ["label_MN"] if len(columns) == 2 else []
        if columns:
            codings = [numbered(table[name].is_in(["fixation", "pursuit"]).to_numpy()) for name in columns]
            yield Recording(screen, rate_hz, samples, codings)


def agreement(pairs: list[tuple[np.ndarray, np.ndarray]]) -> Agreement:
    """Cohen's kappa over all samples, and F1 over all fixations; two match if they share half of their union."""
    confusion, matches, fixations = np.zeros((2, 2)), 0, 0
    for one, other in pairs:
        rows, columns = one.max() + 1, other.max() + 1
        shared = np.bincount(one * columns + other, minlength=rows * columns).reshape(rows, columns)
        confusion += [[shared[0, 0], shared[0, 1:].sum()], [shared[1:, 0].sum(), shared[1:, 1:].sum()]]
        lengths, other_lengths, shared = shared.sum(1)[1:], shared.sum(0)[1:], shared[1:, 1:]
        matched = (shared > 0) & (2 * shared >= np.add.outer(lengths, other_lengths) - shared)
        matches += min(matched.any(0).sum(), matched.any(1).sum())
        fixations += np.count_nonzero(lengths) + np.count_nonzero(other_lengths)
    confusion /= confusion.sum()
    chance = confusion.sum(0) @ confusion.sum(1)
    return Agreement((confusion.trace() - chance) / (1 - chance), 2 * matches / fixations)


def delays(recordings: list[Recording], preset: str) -> str:
    events = [event for recording in recordings for event in recording.events(preset)]
    starts_s = [e.detected_s - e.time_s for e in events if isinstance(e, FixationStarted)]
    ends_s = [e.detected_s - e.time_s - e.duration_s for e in events if type(e) is Fixation]
    return f"{1000 * np.median(starts_s):.0f} / {1000 * np.median(ends_s):.0f}" if ends_s else "none found"


def with_coders(recordings: list[Recording], found: list[np.ndarray]) -> Agreement:
    return agreement([(c, own) for r, own in zip(recordings, found, strict=True) for c in r.codings])


def best_peer(recordings: list[Recording], peers: list[str]) -> tuple[Agreement, str]:
    """The best kappa and the best F1 of any peer at any of its settings, and whose they are."""
    tried = [
        (with_coders(recordings, found), name)
        for name in peers
        for found in zip(*map(PEERS[name], recordings), strict=True)
    ]
    (by_kappa, one), (by_f1, other) = (max(tried, key=lambda each: each[0][n]) for n in range(2))
    return Agreement(by_kappa.kappa, by_f1.f1), f"{one} / {other}"


@click.command(help=__doc__)
@click.option("--data", "folder", type=FOLDER, required=True)
@click.option("--set", "sets", multiple=True, type=click.Choice(list(SETS)), default=list(SETS), help="Repeatable.")
@click.option("--peer", "peers", multiple=True, type=click.Choice(list(PEERS)), default=list(PEERS), help="Repeatable.")
def main(folder: Path, sets: list[str], peers: list[str]) -> None:
    scores = Table("Kappa / F1", "Set", "Hz", "Noise (°)", *PRESETS, "Best offline", "Which", "Coder with coder")
    waits, leads = [], []
    for name in sets:
        subfolder, stimulus_type, conditions = SETS[name]
        originals = list(read_set(folder / subfolder, stimulus_type))
        for rate_hz, noise_deg in conditions:
            random = np.random.default_rng(0)
            recordings = [original.degraded(rate_hz, noise_deg, random) for original in originals]
            row = [name, f"{rate_hz or originals[0].rate_hz:g}", f"{noise_deg:g}"]
            if name == "lund" and noise_deg in (0, 0.5):
                waits.append(row[1:] + [delays(recordings, preset) for preset in PRESETS])
            ours = [with_coders(recordings, [each.detected(preset) for each in recordings]) for preset in PRESETS]
            best, whose = best_peer(recordings, peers)
            coders = [pair for recording in recordings for pair in combinations(recording.codings, 2)]
            scores.row(*row, *ours, best, whose, agreement(coders) if coders else None)
            leads.append(np.subtract(ours[0], best))
    kappa, f1 = np.mean(leads, axis=0)
    print(f"\n`adaptive` leads the best offline detector by a mean of {kappa:+.3f} in kappa and {f1:+.3f} in F1.")
    if waits:
        table = Table("Median ms until a start / an end is reported, on lund", "Hz", "Noise (°)", *PRESETS)
        for row in waits:
            table.row(*row)
