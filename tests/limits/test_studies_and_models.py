import os
import re

import pytest

from streamgaze.fixtures import MATRICES
from streamgaze.models.file import MAX_BYTES
from streamgaze.settings.parsing import MAX_NESTING, MAX_STUDY_BYTES

MODEL = (MATRICES / "strategy.json").read_text(encoding="utf-8")
AREA = '[[aois.area]]\nname = "a"\nwidth_px = 9\nheight_px = 9\n'
GRID = AREA + 'shape = "grid"\nrows = 100\ncolumns = 100\n'
STUDIES = {
    "cut": (AREA[:23], "not valid TOML.*quotes"),
    "zeros after a power cut": (AREA + "\0" * 4096, "zero bytes.*Restore it"),
    "newer": ("version = 2\n[future]", "version = 2.*Upgrade"),
    "too large": ("#" * (MAX_STUDY_BYTES + 1), "over 4,000,000 bytes.*AOI file"),
    "too deep": ("a" + ".a" * (MAX_NESTING - 1) + " = 1", "more than 24 deep. Flatten"),
    "an endless key": ("a" + ".a" * 1_000_000 + " = 1", "more than 24 deep. Flatten"),
    "an endless name": ("a" * 1_000_000 + " = 1", "unknown key a+. Valid"),
    "an endless path": (f'aois.file = "{"a" * 5000}"', "no such file. Correct"),
    "an endless pattern": (f'files.trial_start = "{"(" * 5000}"', "not a regular expression"),
    "too many AOIs": (GRID * 100 + AREA, "over 1,000,000 AOIs. Split"),
}
MODELS = {
    "cut": (MODEL[: len(MODEL) // 2], "truncated. Restore it"),
    "altered": (MODEL.replace("matrix_1_1", "matrix_1_9", 1), "altered or damaged.*Restore it"),
    "newer": (re.sub(r'"version": \d+', '"version": 99', MODEL), "version 99.*Upgrade"),
    "too deep": ("[" * 1_000_000, "is damaged.*Restore it"),
    "large and no model": ("[" + "[]," * 4_000_000 + "[]]", "not a streamgaze model"),
    "too large": (lambda path: (path.touch(), os.truncate(path, MAX_BYTES + 1)), "over 200 MB.*Check the path"),
}


def assert_refused(done, said):
    assert done.returncode == 1 and re.fullmatch(f"Error: .*{said}.*\n", done.stderr) and len(done.stderr) < 1000


@pytest.mark.parametrize("fault", STUDIES)
def test_a_bad_study_is_refused_with_the_cause_and_the_way_out(capped, fault):
    content, said = STUDIES[fault]
    assert_refused(
        capped("inspect", "p.csv", "--study", "s.toml", files={"p.csv": "aoi\na\n", "s.toml": content}), said
    )


@pytest.mark.parametrize("fault", MODELS)
def test_a_bad_model_is_refused_with_the_cause_and_the_way_out(capped, fault):
    content, said = MODELS[fault]
    files = {"p.csv": "aoi\na\n", "s.toml": 'models.strategy = "m.json"', "m.json": content}
    assert_refused(capped("inspect", "p.csv", "--study", "s.toml", files=files), f"m.json .*{said}")
