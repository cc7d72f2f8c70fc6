"""What a file says of its validations and of its pupil's unit reaches the tables."""

import pytest
from pytest import approx
from support.scripted import gaze, study

import streamgaze as sg

EYE = "MSG\t{} !CAL VALIDATION HV5 LR {} ERROR {} avg. {} max  OFFSET 0.10 deg. 1.0,3.0 pix.\n"
TARGET = "MSG\t{} VALIDATE LR {} at 960,{}  OFFSET {} deg.  -7.5,4.0 pix.\n"


def block(start_ms):
    rows = "".join(f"{start_ms + round(1000 * t)}\t{x:.1f}\t{y:.1f}\t900.0\t...\n" for t, x, y in gaze(("a", 1)))
    return f"START\t{start_ms} \tLEFT\tSAMPLES\nPUPIL\tAREA\n{rows}END\t{start_ms + 1000} \tSAMPLES\n"


def test_an_eyelinks_own_validations_are_judged_by_the_studys_limits(tmp_path):
    (path := tmp_path / "p1.asc").write_text(
        "** CONVERTED FROM p1.edf\nMSG\t500 !CAL VALIDATION LR ABORTED\n"
        + EYE.format(900, "LEFT  GOOD", 0.3, 0.6)
        + EYE.format(901, "RIGHT FAIR", 1.2, 1.4)
        + TARGET.format(901, "POINT 0  LEFT ", 540, 0.25)
        + TARGET.format(901, "4POINT 0 RIGHT ", 540, 1.1)
        + TARGET.format(902, "POINT 1  LEFT ", 92, 0.6)
        + block(2000)
        + EYE.format(9000, "LEFT  GOOD", 0.4, 0.5)
        + block(12000)
    )
    result = sg.analyze(path, study())
    columns = "participant", "time_ms", "eye", "passed", "targets", "accuracy_deg", "worst_accuracy_deg", "grade"
    assert result["validations"].select(columns).rows() == [
        ("p1", 500, None, False, 0, None, None, None),
        ("p1", 900, "left", False, 2, 0.3, 0.6, "good"),
        ("p1", 900, "right", False, 2, 1.2, 1.4, "fair"),
        ("p1", 9000, "left", True, 0, 0.4, 0.5, "good"),
    ]
    assert result["validations"]["problem"][:2].to_list() == [
        "it was aborted",
        "right eye: the mean error is 1.20°, over 1°",
    ]
    targets = result["validation_targets"].select("eye", "target", "y_px", "error_x_px", "accuracy_deg")
    assert targets.rows() == [("left", 1, 540, -7.5, 0.25), ("right", 1, 540, -7.5, 1.1), ("left", 2, 92, -7.5, 0.6)]
    assert result["trials"].select("pupil_baseline", "pupil_unit").rows() == [(approx(900), "arbitrary (area)")] * 2
    assert sg.analyze(path, study(detector={"eye": "left"}))["validations"]["passed"].to_list()[1:] == [True] * 3


@pytest.mark.parametrize(
    ("column", "own", "unit"), [("pupil", None, None), ("Pupil (mm)", None, "mm"), ("pupil", "px", "px")]
)
def test_a_tables_unit_is_stated_only_where_it_is_known(tmp_path, column, own, unit):
    rows = "".join(f"{1000 * t:.0f},{x},{y},{3 + t / 5}\n" for t, x, y in gaze(("a", 2.2)))
    (path := tmp_path / "p1.csv").write_text(f"time_ms,x_px,y_px,{column}\n{rows}")
    (trial,) = sg.analyze(path, study(pupil={"unit": own}))["trials"].to_dicts()
    assert (trial["pupil_change"], trial["pupil_unit"]) == (approx(0.2, abs=0.01), unit)


def test_a_validation_is_read_whatever_its_spaces(tmp_path):
    line = EYE.format(900, "LEFT  GOOD", 0.3, 0.6).replace("!CAL ", "!CAL\xa0").replace(" avg", "\xa0avg")
    (path := tmp_path / "p1.asc").write_text(f"** CONVERTED FROM p1.edf\n{line}{block(2000)}", "utf-8")
    assert sg.analyze(path, study())["validations"]["accuracy_deg"].to_list() == [0.3]
