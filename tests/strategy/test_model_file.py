import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.strategy_trials import scorer_after, worked_model

from streamgaze.errors import ModelError, ModelMismatchError
from streamgaze.models import file
from streamgaze.models.file import check_fit, load_model, model_from_json, model_to_json, renamed, save_model
from streamgaze.models.strategy import MarkovModel
from streamgaze.settings.detector import DetectorSettings
from streamgaze.settings.screen import Screen

VERSION_1 = Path(__file__).with_name("version_1.json")
SCREEN = Screen((1920, 1080), (528, 297), 600)
TEXT = model_to_json(worked_model())


def edited(sealed=False, **changes):
    fields = json.loads(TEXT) | changes
    if sealed:
        del fields["checksum"]
        fields["checksum"] = file._checksum(fields)
    return json.dumps(fields)


@pytest.mark.parametrize("extra", [{}, {"centres": [[0, 0, 0.8, 0.2, 0.2, 0.8], [0, 0, 0.2, 0.8, 0.8, 0.2]]}])
def test_a_saved_model_comes_back_equal(tmp_path, extra):
    model = worked_model(labels=["größer", "小"], **extra)
    save_model(model, tmp_path / "model.json")
    assert load_model(tmp_path / "model.json") == model
    assert json.loads((tmp_path / "model.json").read_bytes())["validation"]["reliable"] is True


def test_a_file_of_version_1_opens_and_scores():
    model = load_model(VERSION_1)
    assert model.detector.preset == "tobii"
    assert scorer_after(model, "aaa").probabilities() == pytest.approx([16 / 17, 1 / 17])


def test_an_editor_may_reformat_the_file(tmp_path):
    text = json.dumps(json.loads(TEXT), indent=4, sort_keys=True).replace("\n", "\r\n")
    (tmp_path / "model.json").write_bytes(text.encode("utf-8-sig"))
    assert load_model(tmp_path / "model.json") == worked_model()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a model, or is damaged"),
        (TEXT[:300], "not a model, or is damaged"),
        ("[" * 100_000, "not a model, or is damaged"),
        ('{"labels": []}', "not a streamgaze model"),
        ("[]", "not a streamgaze model"),
        (edited(version=3), "version 3.*Upgrade"),
        (edited(labels=["mover", "stayer"]), "altered"),
        (edited(validation={"reliable": False}), "altered"),
        (edited(sealed=True, method="later"), "'later'.*Upgrade"),
        (edited(sealed=True, chains=[[0.5], [0.5]]), "damaged: a chain needs"),
        (edited(sealed=True, roles=["a"]), "damaged: a transition names no role"),
        (edited(sealed=True, weight=0.5), "no longer gives the scores"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused_with_its_cause(text, message):
    with pytest.raises(ModelError, match=f"^mine.json .*{message}"):
        model_from_json(text, "mine.json")


@given(st.integers(0, len(TEXT) - 1), st.sampled_from('07a"[,-'))
def test_no_changed_character_gives_another_model(place, character):
    try:
        assert model_from_json(TEXT[:place] + character + TEXT[place + 1 :], "model") == worked_model()
    except ModelError as error:
        assert str(error).startswith("model ")


def test_an_absent_or_binary_file_is_a_clear_error(tmp_path):
    with pytest.raises(ModelError, match="Can't read"):
        load_model(tmp_path / "model.json")
    (tmp_path / "model.json").write_bytes(b"\x80\x04\x95\xff")
    with pytest.raises(ModelError, match="not a model"):
        load_model(tmp_path / "model.json")


def test_loading_and_scoring_import_no_training_library():
    code = (
        "import sys, streamgaze.engine.scoring, streamgaze.models.file as f; f.load_model(sys.argv[1]);"
        "print([name for name in ('sklearn', 'polars', 'matplotlib', 'scipy.stats') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code, VERSION_1], text=True).strip() == "[]"


def test_a_study_needs_the_models_roles_and_may_have_more():
    check_fit(worked_model(), "m", ["a", "b", "c"], SCREEN, DetectorSettings())
    check_fit(worked_model(), "m", [], None, None)
    with pytest.raises(ModelMismatchError, match=r"lacks: b\. The study has these instead: B\."):
        check_fit(worked_model(), "m", ["a", "B"], None, None)


def test_other_detector_settings_are_refused_by_name():
    model = worked_model(detector=DetectorSettings(preset="fixed"))
    check_fit(model, "m", [], SCREEN, DetectorSettings(preset="fixed", min_duration_s=0.1))
    with pytest.raises(ModelMismatchError, match=r"min_duration_s = 0.1, not 0.2"):
        check_fit(model, "m", [], SCREEN, DetectorSettings(preset="fixed", min_duration_s=0.2))


@pytest.mark.parametrize(("geometry", "right", "wrong"), [(True, SCREEN, None), (False, None, SCREEN)])
def test_positions_must_be_in_the_unit_of_training(monkeypatch, geometry, right, wrong):
    monkeypatch.setattr(MarkovModel, "uses_positions", True)
    check_fit(worked_model(geometry=geometry), "m", [], right, None)
    with pytest.raises(ModelMismatchError, match="screen"):
        check_fit(worked_model(geometry=geometry), "m", [], wrong, None)


def test_renaming_keeps_the_order_and_refuses_slips():
    assert renamed(worked_model(), {"stayer": "mover", "mover": "stayer"}).labels == ["mover", "stayer"]
    with pytest.raises(ModelError, match="Its clusters are: stayer, mover"):
        renamed(worked_model(), {"Stayer": "x"})
    with pytest.raises(ModelError, match="a name of its own"):
        renamed(worked_model(), {"stayer": "mover"})
