"""What each expertise method costs live, and the default in training: python benchmarks/expertise_speed.py FOLDER

FOLDER holds code_raw, reading and gambles. A live step is one look taken and the probabilities read.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from expertise import viewings_of

from streamgaze.training.expertise.methods import METHODS

STUDY = "[screen]\nsize_px = [1920, 1200]\nsize_mm = [480, 300]\ndistance_mm = 670\n[aois]\nfile = {!r}\n"


def live(folder: Path) -> None:
    viewings, y = viewings_of(folder)
    for name, kind in METHODS.items():
        model, costs_us = kind().fit(viewings, y).model_, []
        for viewing in viewings[:60]:
            scorer, began = model.scorer(viewing.stimulus), time.process_time()
            for look in viewing.looks:
                scorer.add(look)
                scorer.probabilities()
            costs_us.append(1e6 * (time.process_time() - began) / len(viewing.looks))
        print(f"| {folder.name} | {name} | {np.median(costs_us):.1f} | {max(costs_us[1:]):.1f} |", flush=True)


def training(folder: Path, table: str, study: str = "") -> None:
    with tempfile.TemporaryDirectory() as work:
        Path(work, "study.toml").write_text(study)
        command = [sys.executable, "-m", "streamgaze", "train", "expertise", folder / table, "--out", f"{work}/m.json"]
        command += ["--labels", folder / "participants.csv", "--study", f"{work}/study.toml"]
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        print(f"| {folder.name}, {table} | {time.perf_counter() - began:.1f} |", flush=True)


if __name__ == "__main__":
    root = Path(sys.argv[1]).resolve()
    print("| Data | Method | µs a fixation, median trial | Slowest trial |\n|---|---|---|---|")
    live(root / "code_raw")
    live(root / "reading")
    print("\n| Default training, from files to report | Seconds |\n|---|---|")
    training(root / "code_raw", "samples.csv.gz", STUDY.format((root / "code_raw/aois.csv").as_posix()))
    training(root / "gambles", "fixations.csv.gz")
