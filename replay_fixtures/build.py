"""Rebuild everything in matrices/ but study.toml, from seeded simulated solvers: python replay_fixtures/build.py"""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from streamgaze import Study
from streamgaze.analysis.running import events_of
from streamgaze.cli import main as streamgaze
from streamgaze.commands import EndTrial, Finish, SetParticipant, StartTrial
from streamgaze.formats.aois.files import write_aois
from streamgaze.formats.streams.description import StreamDescription
from streamgaze.formats.streams.layout import layout_for
from streamgaze.formats.xdf.session_writer import SessionWriter
from streamgaze.plugins.saved_events import save_events
from streamgaze_drivers.simulator import AOIS, SCREEN, SKILLS, STIMULUS, Solver, stimulus_svg

FOLDER = Path(__file__).parent / "matrices"
RATE_HZ = 120
TRAINING_SOLVERS, TRAINING_TRIALS = 80, 4
# Seed, strategy, skill, and when the strategy changes in each trial. No seed is that of a training solver.
RECORDINGS = {
    "constructive": (1001, "constructive", "expert", [None, None]),
    "elimination": (1002, "elimination", "novice", [None, None]),
    "drifting": (1003, "constructive", "novice", [None, 8.0, None]),
}
CHANNELS = (("x", "ScreenX", "pixels"), ("y", "ScreenY", "pixels"), ("pupil", "Diameter", "millimeters"))


def training_trials() -> Iterator[pl.DataFrame]:
    for seed in range(TRAINING_SOLVERS):
        # Clusters are named largest first, so constructive solvers are in the majority.
        solver = Solver(seed, "constructive" if seed % 5 < 3 else "elimination", SKILLS[seed % 2])
        for number in range(1, TRAINING_TRIALS + 1):
            gaze = solver.trial(number).gaze(RATE_HZ)
            ids = {"participant": f"simulated-{seed}", "trial": number, "stimulus": STIMULUS}
            yield pl.DataFrame(ids | {"time_ms": 1000 * gaze.time_s, "x_px": gaze.x_px, "y_px": gaze.y_px})


def train(work: Path) -> None:
    pl.concat(training_trials()).write_parquet(work / "samples.parquet")
    labels = [(f"simulated-{seed}", SKILLS[seed % 2]) for seed in range(TRAINING_SOLVERS)]
    pl.DataFrame(labels, ["participant", "label"], orient="row").write_csv(work / "labels.csv")
    (work / "study.toml").write_text((FOLDER / "study.toml").read_text().partition("[stimuli]")[0])  # no models yet
    shutil.copy(FOLDER / "aois.csv", work)
    options = {
        "strategy": ["--clusters", 2, "--names", "constructive,elimination", "--false-alarms", 0.01],
        "expertise": ["--labels", work / "labels.csv"],
    }
    for kind, own in options.items():
        arguments = ["train", kind, work / "samples.parquet", "--study", work / "study.toml", *own]
        streamgaze([*map(str, arguments), "--out", str(work / f"{kind}.json")], standalone_mode=False)
        shutil.copy(work / f"{kind}.json", FOLDER)


def record(name: str, study: Study) -> None:
    seed, strategy, skill, changes_s = RECORDINGS[name]
    channels = "".join(
        f"<channel><label>{label}</label><type>{kind}</type><unit>{unit}</unit></channel>"
        for label, kind, unit in CHANNELS
    )
    stream = StreamDescription.from_xml(
        f"<info><name>simulated</name><type>Gaze</type><channel_count>3</channel_count><nominal_srate>{RATE_HZ}"
        f"</nominal_srate><channel_format>float32</channel_format><desc><channels>{channels}</channels></desc></info>"
    )
    path, solver, start_s = FOLDER / f"{name}.xdf", Solver(seed, strategy, skill), 100.0
    path.unlink(missing_ok=True)
    with SessionWriter(path, study.to_json(), "main") as writer:
        writer.begin_stream(stream, layout_for(stream, study.settings.source, SCREEN))
        writer.command(SetParticipant(start_s, f"simulated-{name}"))
        for number, change_at_s in enumerate(changes_s, 1):
            gaze = solver.trial(number, change_at_s).gaze(RATE_HZ)
            writer.command(StartTrial(start_s, str(number), STIMULUS))
            writer.samples(start_s + gaze.time_s, np.column_stack([gaze.x_px, gaze.y_px, gaze.pupil_mm]))
            start_s += len(gaze.time_s) / RATE_HZ
            writer.command(EndTrial(start_s))
        writer.command(Finish(start_s))
    save_events(events_of(path), path.with_suffix(".events.jsonl"))


if __name__ == "__main__":
    write_aois(FOLDER / "aois.csv", AOIS)
    (FOLDER / "matrix.svg").write_text(stimulus_svg(), encoding="utf-8")
    with tempfile.TemporaryDirectory() as work:
        train(Path(work))
    for name in RECORDINGS:
        record(name, Study.load(FOLDER / "study.toml"))
