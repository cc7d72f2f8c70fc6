"""The detector against human coders.

--data holds lund2013, hooge2018 and irf_lookatpoint, as docs/accuracy.md describes them. If it also has peers.csv,
the best offline detector's scores are shown beside ours.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product
from pathlib import Path

import click
import numpy as np
import polars as pl

from benchmarks._inputs import FOLDER
from benchmarks._table import Table
from streamgaze.data import Samples
from streamgaze.detection.detector import Detector
from streamgaze.detection.geometry import Geometry
from streamgaze.events import Event, Fixation, FixationStarted, Pursuit
from streamgaze.settings.detector import DetectorSettings, QualitySettings
from streamgaze.settings.screen import Screen

# Name: folder, kind of stimulus, and the conditions as (rate in Hz, added noise in degrees). Rate 0 is the tracker's.
SETS = {
    "adult": ("hooge2018", "image_adult", [(0, 0.0), (120, 0.0), (60, 0.0)]),
    "infant": ("hooge2018", "image_infant", [(0, 0.0), (120, 0.0), (60, 0.0)]),
    "irf": ("irf_lookatpoint", "static_targets", [(0, 0.0), (60, 0.0)]),
    "lund": ("lund2013", "image", list(product([0, 120, 60], [0.0, 0.1, 0.3, 0.5]))),
}


@dataclass
class Recording:
    screen: Screen
    rate_hz: float
    samples: Samples
    codings: list[np.ndarray]  # per coder, each sample's fixation by number from 1, or 0 outside all

    def degraded(self, rate_hz: float, noise_deg: float, random: np.random.Generator) -> "Recording":
        rows = slice(None, None, max(round(self.rate_hz / (rate_hz or self.rate_hz)), 1))
        kept = self.samples[rows]
        x_px, y_px = (
            column + random.normal(0, noise_deg * scale, len(kept))
            for column, scale in zip((kept.x_px, kept.y_px), Geometry(self.screen).px_per_deg, strict=True)
        )
        return replace(self, samples=Samples(kept.time_s, x_px, y_px), codings=[c[rows] for c in self.codings])

    def events(self, preset: str) -> list[Event]:
        detector = Detector(self.screen, DetectorSettings(preset), QualitySettings())
        return detector.push(self.samples)[0] + detector.finish()

    def detected(self, preset: str) -> np.ndarray:
        """Pursuit counts as fixation, as the stimuli are still, and is joined to whatever it touches."""
        numbers = np.zeros(len(self.samples), int)
        number, last = 0, None
        for event in self.events(preset):
            if type(event) in (Fixation, Pursuit):
                touches = last and event.time_s < last.time_s + last.duration_s + 1e-5
                number += not (touches and Pursuit in (type(last), type(event)))
                numbers[covered(self.samples.time_s, event)], last = number, event
        return numbers


def covered(time_s: np.ndarray, event: Fixation | Pursuit) -> np.ndarray:
    return (time_s >= event.time_s) & (time_s < event.time_s + event.duration_s - 1e-5)


def read_recordings(folder: Path, *wanted: pl.Expr) -> Iterator[tuple[Screen, float, Samples, pl.DataFrame]]:
    """Each one's screen, rate, samples and whole table."""
    for row in pl.read_csv(folder / "recordings.csv").filter(True, *wanted).to_dicts():
        table = pl.read_csv(folder / row["file"], infer_schema_length=None)
        time_ms, x_px, y_px = table.select(pl.col("time_ms", "x_px", "y_px").cast(float)).to_numpy().T
        sizes = ((row[f"screen_w_{unit}"], row[f"screen_h_{unit}"]) for unit in ("px", "mm"))
        yield Screen(*sizes, row["distance_mm"]), row["rate_hz"], Samples(time_ms / 1000, x_px, y_px), table


def read_set(folder: Path, stimulus_type: str) -> Iterator[Recording]:
    for screen, rate_hz, samples, table in read_recordings(folder, pl.col("stimulus_type") == stimulus_type):
        columns = [name for name in table.columns if name.startswith("label_")]
        if folder.name == "lund2013":  # the peers were scored against MN, on the recordings that both coded
            columns = ["label_MN"] if len(columns) == 2 else []
        if columns:
            resting = [table[name].is_in(["fixation", "pursuit"]).to_numpy() for name in columns]
            codings = [mask * np.cumsum(np.diff(mask.astype(int), prepend=0) == 1) for mask in resting]
            yield Recording(screen, rate_hz, samples, codings)


def agreement(pairs: list[tuple[np.ndarray, np.ndarray]]) -> str:
    """Cohen's kappa over all samples, and F1 over all fixations; two match if they share half of their union."""
    confusion, matches, fixations = np.zeros((2, 2)), 0, 0
    for one, other in pairs:
        shared = np.zeros((one.max() + 1, other.max() + 1))
        np.add.at(shared, (one, other), 1)
        confusion += [[shared[0, 0], shared[0, 1:].sum()], [shared[1:, 0].sum(), shared[1:, 1:].sum()]]
        lengths, other_lengths, shared = shared.sum(1)[1:], shared.sum(0)[1:], shared[1:, 1:]
        matched = (shared > 0) & (2 * shared >= np.add.outer(lengths, other_lengths) - shared)
        matches += min(matched.any(0).sum(), matched.any(1).sum())
        fixations += np.count_nonzero(lengths) + np.count_nonzero(other_lengths)
    confusion /= confusion.sum()
    chance = confusion.sum(0) @ confusion.sum(1)
    return f"{(confusion.trace() - chance) / (1 - chance):.3f} / {2 * matches / fixations:.3f}"


def delays(recordings: list[Recording], preset: str) -> str:
    events = [event for recording in recordings for event in recording.events(preset)]
    starts_s = [e.detected_s - e.time_s for e in events if isinstance(e, FixationStarted)]
    ends_s = [e.detected_s - e.time_s - e.duration_s for e in events if type(e) is Fixation]
    return f"{1000 * np.median(starts_s):.0f} / {1000 * np.median(ends_s):.0f}" if ends_s else "none found"


@click.command(help=__doc__)
@click.option("--data", "folder", type=FOLDER, required=True)
def main(folder: Path) -> None:
    presets = ["adaptive", "tobii", "fixed"]
    peers = pl.read_csv(folder / "peers.csv").to_dicts() if (folder / "peers.csv").exists() else []
    best = {(p["set"], p["rate_hz"], p["noise_deg"]): f"{p['peer_kappa']:.3f} / {p['peer_f1']:.3f}" for p in peers}
    scores, waits = Table("Kappa / F1", "Set", "Hz", "Noise (°)", *presets, "Best offline", "Coder with coder"), []
    for name, (subfolder, stimulus_type, conditions) in SETS.items():
        originals = list(read_set(folder / subfolder, stimulus_type))
        for rate_hz, noise_deg in conditions:
            random = np.random.default_rng(0)
            recordings = [original.degraded(rate_hz, noise_deg, random) for original in originals]
            row = [name, f"{rate_hz or originals[0].rate_hz:g}", f"{noise_deg:g}"]
            if name == "lund" and noise_deg in (0, 0.5):
                waits.append(row[1:] + [delays(recordings, preset) for preset in presets])
            for preset in presets:
                found = [recording.detected(preset) for recording in recordings]
                row.append(agreement([(c, f) for r, f in zip(recordings, found, strict=True) for c in r.codings]))
            coders = [pair for recording in recordings for pair in combinations(recording.codings, 2)]
            scores.row(*row, best.get((name, rate_hz, noise_deg)), agreement(coders) if coders else None)
    table = Table("Median ms until a start / an end is told, on lund", "Hz", "Noise (°)", *presets)
    for row in waits:
        table.row(*row)
