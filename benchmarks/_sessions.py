"""A cohort as the service records it, a file for each session, with one more feature in use at a time."""

from pathlib import Path

import numpy as np
from support import xdf_files

from benchmarks._inputs import RATE_HZ, SEED, Cohort
from benchmarks.tutor import study_of
from streamgaze import commands
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.formats.streams.layout import Eye, Layout
from streamgaze.formats.xdf.session_writer import SessionWriter
from streamgaze.live.rehearsal import rehearse

FEATURES = ("pursuit", "pupil", "validation", "exclusion", "return")
_TARGETS_PX = [(x, y) for y in (108.0, 540.0, 972.0) for x in (192.0, 960.0, 1728.0)]


def sessions(cohort: Cohort, feature: str = "") -> Path:
    """The folder. With the feature `return`, every session is one person's."""
    folder = cohort.path(f"sessions-{feature}")
    if not folder.exists():
        folder.mkdir()
        for number, (name, trials) in enumerate(cohort.gaze.items()):
            with SessionWriter(folder / f"{name}.xdf", cohort.scored_study.to_json(), "") as writer:
                session = _Session(writer, feature, number)
                session.command(commands.SetParticipant, "p0" if feature == "return" else name, str(number))
                session.run([(f"scene{n % cohort.stimuli}", rows) for n, rows in enumerate(trials)])
    return folder


def tutored(cohort: Cohort) -> Path:
    """As many sessions of the bundled task, in which chance decides whether a hint is shown."""
    folder = cohort.path("tutored")
    if not folder.exists():
        rehearse(study_of("chance"), folder, cohort.participants, cohort.trials, 0.6, seed=SEED)
    return folder


class _Session:
    def __init__(self, writer: SessionWriter, feature: str, number: int) -> None:
        self._writer, self._feature, self._number = writer, feature, number
        self._random, self._now_s = np.random.default_rng([SEED, number]), 1e5 * number
        self._has_pupil = feature == "pupil"
        stream = xdf_files.stream_xml("Simulated", "Gaze", "xyp"[: 2 + self._has_pupil], rate_hz=RATE_HZ)
        layout = Layout("simulated", Eye(0, 1), pupil=2 if self._has_pupil else None)
        writer.begin_stream(StreamDescription.from_xml(stream), layout)

    def command(self, kind: type, *fields: object, **named: object) -> None:
        self._writer.command(kind(self._now_s, *fields, **named))

    def run(self, trials: list[tuple[str, np.ndarray]]) -> None:
        if self._feature == "validation":
            self._validate()
        for number, (stimulus, rows) in enumerate(trials, 1):
            self.command(commands.StartTrial, str(number), stimulus, variables={"level": number % 3})
            self._gaze(self._following(len(rows)) if self._feature == "pursuit" else rows[:, 1:])
            self.command(commands.EndTrial, {"correct": bool(self._random.random() < 0.7)})
            self._look((960, 540), 0.5)
        if self._feature == "exclusion":
            self.command(commands.ExcludeTrial, str(self._number), "1", "The door opened.")
        self.command(commands.Finish)

    def _validate(self) -> None:
        self.command(commands.StartValidation, _TARGETS_PX, correct=True)
        for target_px in _TARGETS_PX:
            self._look(np.add(target_px, 15), 1.5)
            self.command(commands.MeasureTarget, *target_px)
        self._look((960, 540), 0.5)
        self.command(commands.EndValidation)

    def _following(self, count: int) -> np.ndarray:
        """Round a circle at about 10°/s."""
        angles = np.arange(count) / RATE_HZ + self._random.uniform(0, 7)
        return self._random.normal((960, 540) + 400 * np.c_[np.cos(angles), np.sin(angles)], 1.5)

    def _look(self, point_px: tuple[float, float], duration_s: float) -> None:
        self._gaze(self._random.normal(point_px, 1.5, (round(duration_s * RATE_HZ), 2)))

    def _gaze(self, points_px: np.ndarray) -> None:
        time_s = self._now_s + np.arange(len(points_px)) / RATE_HZ
        rows = np.c_[points_px, self._random.normal(3.5 + 0.2 * np.sin(time_s), 0.01)][:, : 2 + self._has_pupil]
        self._now_s += len(rows) / RATE_HZ
        for first in range(0, len(rows), RATE_HZ // 20):  # as the service flushes
            chunk = slice(first, first + RATE_HZ // 20)
            self._writer.samples(time_s[chunk], rows[chunk])
            self._writer.flush()
