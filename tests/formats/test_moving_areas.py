"""Moving areas of an .ias file run on Data Viewer's clock."""

import pytest
from support.scripted import SCREEN_TOML, gaze

import streamgaze as sg

# The ball is at a for its first second, and at b for the next.
IAS = "0 -999 RECTANGLE 1 100 100 500 500 ball\n-1000 -1999 RECTANGLE 1 700 100 1100 500 ball\n"
TABLE = "name,x,y,width,height,time_s,visible\n" + "".join(
    f"ball,{x},100,400,400,{time_s},{time_s < 2}\n" for x, time_s in [(100, 0), (100, 0.999), (700, 1), (700, 2)]
)


def dwell_s(folder, messages, aoi_file="ball.ias"):
    """Of someone who waits for two seconds, and then follows the ball."""
    rows = gaze(("away", 2), ("a", 1), ("b", 1))
    samples = "".join(f"{10_000 + round(1000 * t)}\t{x:.1f}\t{y:.1f}\t900.0\t...\n" for t, x, y in rows)
    said = "".join(f"MSG\t{message}\n" for message in messages)
    (folder / "p1.asc").write_text(
        f"** CONVERTED FROM p1.edf\nMSG\t9000 TRIALID 1\nSTART\t10000 \tLEFT\tSAMPLES\n{said}{samples}END\t14000 \n"
    )
    (folder / aoi_file).write_text(IAS if aoi_file.endswith(".ias") else TABLE)
    (folder / "study.toml").write_text(f'{SCREEN_TOML}[aois]\nfile = "{aoi_file}"\n')
    return sg.analyze(folder / "p1.asc", folder / "study.toml")["aoi_measures"]["dwell_ms"].sum() / 1000


@pytest.mark.parametrize(
    "messages",
    [
        ["12000 !V IAREA FILE ball.ias"],
        ["12015 15 !V IAREA FILE ..\\runtime\\IA_1.ias", "13500 !V IAREA FILE ..\\runtime\\IA_2.ias"],
        ["10100 !V IAREA FILE cross.ias", "12000 !V IAREA FILE aois/Ball.IAS"],
    ],
)
def test_they_start_at_the_message_that_names_their_file(tmp_path, messages):
    assert dwell_s(tmp_path, messages) == pytest.approx(2, abs=0.1)


def test_without_a_message_or_from_another_file_they_start_with_the_trial(tmp_path):
    assert dwell_s(tmp_path, []) == 0
    assert dwell_s(tmp_path, ["12000 !V IAREA FILE ball.ias"], "aois.csv") == 0
