"""Pursuit, and saccades in flight, against human coders.

--data holds lund2013, hooge2018 and irf_lookatpoint, as docs/accuracy.md describes them.
"""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import polars as pl
from sklearn.metrics import cohen_kappa_score

from benchmarks._coded import Recording, covered, read_recordings
from benchmarks._inputs import FOLDER
from benchmarks._peers import remodnav_labels
from benchmarks._table import Table
from streamgaze.detection.geometry import Geometry
from streamgaze.events import Pursuit, SaccadeStarted

CONDITIONS = [(0, 0.0), (0, 0.3), (120, 0.1), (60, 0.0), (60, 0.3)]  # rate in Hz, or 0 for the tracker's; noise in °
EARLY_S = 0.01  # a report this long before the coded onset still belongs to the saccade


def runs(mask: np.ndarray) -> Iterator[tuple[int, int]]:
    """The first and last sample of each."""
    edges = np.diff(np.r_[0, mask.astype(int), 0])
    return zip(np.flatnonzero(edges == 1), np.flatnonzero(edges == -1) - 1, strict=True)


def coded_by(folder: Path, coder: str, *wanted: pl.Expr) -> list[Recording]:
    """With that coder's labels as the one coding."""
    return [
        Recording(screen, rate_hz, samples, [table[f"label_{coder}"].to_numpy()])
        for screen, rate_hz, samples, table in read_recordings(folder, pl.col("coders").str.contains(coder), *wanted)
    ]


def pursuit(recordings: list[Recording], rate_hz: float, noise_deg: float) -> tuple[np.ndarray, ...]:
    """For all samples: the time, whether the coder saw pursuit, and whether we did."""
    random, columns = np.random.default_rng(0), []
    for recording in (original.degraded(rate_hz, noise_deg, random) for original in recordings):
        time_s, found = recording.samples.time_s, np.zeros(len(recording.samples), bool)
        for event in recording.events("adaptive"):
            if isinstance(event, Pursuit):
                found |= covered(time_s, event)
        columns.append((time_s, recording.codings[0] == "pursuit", found))
    return tuple(map(np.concatenate, zip(*columns, strict=True)))


def onsets(recordings: list[Recording], rate_hz: float, noise_deg: float) -> list[str]:
    random, delays_s, false = np.random.default_rng(0), [], []
    for recording in recordings:
        events = recording.degraded(rate_hz, noise_deg, random).events("adaptive")
        told_s = np.array([event.detected_s for event in events if isinstance(event, SaccadeStarted)])
        samples, labels, geometry = recording.samples, recording.codings[0], Geometry(recording.screen)
        time_s, steady = samples.time_s, np.isin(labels, ["fixation", "pursuit"])
        for first, last in runs(labels == "saccade"):
            start, end = (geometry.to_deg(samples.x_px[row], samples.y_px[row]) for row in (first, last))
            if first and steady[first - 1] and np.hypot(*np.subtract(end, start)) >= 2:
                hits_s = told_s[(told_s >= time_s[first] - EARLY_S) & (told_s <= time_s[last])]
                delays_s.append(hits_s[0] - time_s[first] if len(hits_s) else np.nan)
        false += [np.any((told_s > time_s[a]) & (told_s < time_s[b] - EARLY_S)) for a, b in runs(steady)]
    return [f"{np.isfinite(delays_s).mean():.1%}", f"{1000 * np.nanmedian(delays_s):.0f}", f"{np.mean(false):.1%}"]


@click.command(help=__doc__)
@click.option("--data", "folder", type=FOLDER, required=True)
def main(folder: Path) -> None:
    lund, kind = folder / "lund2013", pl.col("stimulus_type")
    coded, pictures = coded_by(lund, "RA"), coded_by(lund, "RA", kind == "image")
    table = Table("Pursuit, against coder RA", "Hz", "Noise (°)", "Kappa, first 10 s", "The rest", "Share on pictures")
    for condition in CONDITIONS:
        time_s, true, found = pursuit(coded, *condition)
        kappas = [f"{cohen_kappa_score(true[rows], found[rows]):.3f}" for rows in (time_s < 10, time_s >= 10)]
        table.row(
            f"{condition[0] or 500}", f"{condition[1]:g}", *kappas, f"{pursuit(pictures, *condition)[2].mean():.1%}"
        )
    time_s, true, _ = pursuit(coded, 0, 0.0)
    theirs = np.concatenate([remodnav_labels(recording) == "PURS" for recording in coded])
    print(
        f"\nREMoDNaV has a kappa of {cohen_kappa_score(true[time_s < 10], theirs[time_s < 10]):.3f} in the first cell."
    )

    irf = coded_by(folder / "irf_lookatpoint", "expert")
    remote = [
        Recording(*found[:3], [found[3]["time_ms"].to_numpy()]) for found in read_recordings(folder / "hooge2018")
    ]
    table = Table("Pursuit on other still stimuli", "Set", "Share of samples")
    for name, recordings in (("hooge2018", remote), ("irf", irf)):
        table.row(name, f"{pursuit(recordings, 0, 0.0)[2].mean():.1%}")

    table = Table(
        "Saccades of 2° or more", "Set", "Hz", "Noise (°)", "Told in flight", "Median ms", "False in a fixation"
    )
    sets = {
        "irf": irf,
        "lund": coded_by(lund, "MN", kind == "image"),
        "lund, moving": coded_by(lund, "RA", kind != "image"),
    }
    for name, recordings in sets.items():
        for rate_hz, noise_deg in CONDITIONS if name == "lund" else CONDITIONS[:1]:
            rate = f"{rate_hz or recordings[0].rate_hz:g}"
            table.row(name, rate, f"{noise_deg:g}", *onsets(recordings, rate_hz, noise_deg))
