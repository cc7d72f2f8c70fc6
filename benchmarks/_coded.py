"""Recordings of real people whose fixations were marked by human coders."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from streamgaze.data import Samples
from streamgaze.detection.detector import Detector
from streamgaze.detection.geometry import Geometry
from streamgaze.events import Event, Fixation, Pursuit
from streamgaze.settings.detector import DetectorSettings, QualitySettings
from streamgaze.settings.screen import Screen


@dataclass
class Recording:
    screen: Screen
    rate_hz: float
    samples: Samples
    codings: list[np.ndarray]  # per coder, each sample's fixation by number from 1, or 0 outside all

    def degraded(self, rate_hz: float, noise_deg: float, random: np.random.Generator) -> "Recording":
        step = max(round(self.rate_hz / (rate_hz or self.rate_hz)), 1)
        kept = self.samples[::step]
        x_px, y_px = (
            column + random.normal(0, noise_deg * scale, len(kept))
            for column, scale in zip((kept.x_px, kept.y_px), Geometry(self.screen).px_per_deg, strict=True)
        )
        codings = [coding[::step] for coding in self.codings]
        return Recording(self.screen, self.rate_hz / step, Samples(kept.time_s, x_px, y_px), codings)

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


def numbered(mask: np.ndarray) -> np.ndarray:
    """Each run of marked samples by number from 1, and 0 for the others."""
    return mask * np.cumsum(np.diff(mask.astype(int), prepend=0) == 1)
