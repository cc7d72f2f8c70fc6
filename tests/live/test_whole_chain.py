import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from support.scripted import only

from streamgaze import events as ev
from streamgaze._util.subprocesses import child

EXAMPLE = Path(__file__).parents[2] / "examples/print_events.py"


def streamgaze(*arguments):
    with child(*arguments, output=subprocess.PIPE) as process:
        said = process.stdout.read().decode()
        assert process.wait() == 0, said
    return said


@pytest.mark.not_on_wine
def test_the_demo_plays_a_solver_through_the_real_chain():
    said = streamgaze("demo", "--no-browser", "--duration-s", 3)
    assert "http://127.0.0.1:" in said
    assert "Result of trial 1" in said


def test_a_programmer_the_models_never_saw_is_scored_live_as_offline(shared_data, gaze_replay, tmp_path):
    source = shared_data / "groups/code_raw"
    samples = pl.read_csv(source / "samples.csv.gz").filter(pl.col("trial") <= 3)
    samples.filter(pl.col("participant") != "p001").write_parquet(tmp_path / "known.parquet")
    samples.filter(participant="p001").write_csv(tmp_path / "new.csv")
    study = tmp_path / "study.toml"
    screen = "[screen]\nsize_px = [1920, 1200]\nsize_mm = [480, 300]\ndistance_mm = 670\n"
    study.write_text(f'{screen}[aois]\nfile = "{(source / "aois.csv").as_posix()}"\n')
    for kind, options in [("strategy", ["--clusters", 2]), ("expertise", ["--labels", source / "participants.csv"])]:
        streamgaze(
            "train", kind, tmp_path / "known.parquet", "--study", study, *options, "--out", tmp_path / f"{kind}.json"
        )
    study.write_text(study.read_text() + '[models]\nstrategy = "strategy.json"\nexpertise = "expertise.json"\n')

    with gaze_replay.service(study) as live, open(tmp_path / "printed.txt", "w") as printed:
        script = subprocess.Popen([sys.executable, EXAMPLE, live.address], stdout=printed)
        live.play(tmp_path / "new.csv", "--speed", 20)
        events = list(live.events())
    assert script.wait(60) == 0
    assert all(
        word in (tmp_path / "printed.txt").read_text() for word in ("fixation of", "->", "strategy:", "expertise:")
    )

    streamgaze("analyze", tmp_path / "new.csv", "--study", study, "--out", tmp_path / "out")
    fixations, scores = (pl.read_csv(tmp_path / "out" / name) for name in ("fixations.csv", "scores.csv"))
    live_ms = [1000 * fixation.duration_s for fixation in only(events, ev.Fixation)]
    assert live_ms == pytest.approx(fixations["duration_ms"].to_list(), abs=0.002)
    probabilities = [p for score in only(events, ev.Score) for p in score.probabilities.values()]
    assert probabilities == pytest.approx(scores["probability"].to_list(), abs=1e-6)
