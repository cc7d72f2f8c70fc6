"""An analysis's figures, reasons and advice agree with its tables."""

import polars as pl
import pytest
from support.lab_files import analysed
from support.scripted import gaze, study
from support.strategy_trials import worked_model

from streamgaze.errors import InputError
from streamgaze.models.file import save_model
from streamgaze.report.analysis import _chief_reason
from streamgaze.report.page import render

STAYS = (("a", 0.5), ("b", 0.5)) * 4


def asc(folder, *messages, stays=STAYS, ending="END\t14000 \n"):
    samples = "".join(f"{10_000 + round(1000 * t)}\t{x:.1f}\t{y:.1f}\t900.0\t...\n" for t, x, y in gaze(*stays))
    said = "".join(f"MSG\t{message}\n" for message in messages)
    path = folder / "p1.asc"
    path.write_text(f"** CONVERTED FROM p1.edf\nSTART\t10000 \tLEFT\tSAMPLES\n{said}{samples}{ending}")
    return path


def test_the_headline_counts_the_fixations_of_the_trials(tmp_path):
    result, _ = analysed(asc(tmp_path, "11000 TRIALID 1", "12400 TRIAL_RESULT 0"))
    assert len(result["fixations"]) == 8
    assert (result.report.finding, result.report.facts["fixations"]) == ("Found 3 fixations in 1 trial.", 3)


def test_only_bad_tracking_brings_advice_on_the_calibration(tmp_path):
    cut, _ = analysed(asc(tmp_path, "10000 TRIALID 1", ending=""))
    assert cut["trials"]["status"].to_list() == ["interrupted"] and "seating" not in render(cut.report)
    poor, _ = analysed(asc(tmp_path, "10000 TRIALID 1", stays=[("a", 1), ("lost", 3)]))
    assert poor["trials"]["status"].to_list() == ["poor_data"] and "seating" in render(poor.report)


def test_the_chief_reason_is_one_for_the_label():
    reasons = "a → b (towards mover); a → a (towards stayer); b → b (towards stayer)"
    assert [_chief_reason(reasons, label) for label in ("stayer", "mover", "other")] == ["a → a", "a → b", None]


def test_models_without_names_are_called_after_their_files(tmp_path):
    save_model(worked_model(), path := tmp_path / "mine.json")
    table = pl.DataFrame({"aoi": list("abababab")})
    for models in (path, str(path), [path]):
        assert set(analysed(table, study(), models=models)[0]["trial_scores"]["model"]) == {"mine"}
    for models, cause in (([path, path], "one name"), (worked_model(), "needs a name")):
        with pytest.raises(InputError, match=cause):
            analysed(table, study(), models=models)
