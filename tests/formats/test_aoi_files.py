import json
import subprocess
import sys

import msgspec
import pytest
from support.aoi_samples import IAS, LABELME, SQUARE, TOBII, VIA, VIA_3, VIA_REGIONS
from support.exports import write
from support.read_items import SCREEN

from streamgaze.errors import FileFormatError, StudyError
from streamgaze.formats.aois import files as aoi_files
from streamgaze.formats.aois.files import open_aois, read_aoi_files, read_aois, write_aois
from streamgaze.formats.summary import summarise
from streamgaze.settings.aois import Aoi
from streamgaze.settings.study import StudySettings

BOX = Aoi("box", 10, 20, 30, 40, stimulus="cat.png")
TABLE = "stimulus,name,x,y,width,height\n007,a,1.5,2,30,40\n"


def test_our_table_holds_every_field(tmp_path):
    aois = [
        BOX,
        Aoi("=é,1", 0.1, -2, 3, 4, "grid", rows=2, columns=3, role="r", group="007"),
        Aoi("p", shape="polygon", points_px=((-1, 2.5), (3, 1e-07), (5, 1)), time_s=0.0, visible=False),
    ]
    write_aois(tmp_path / "aois.csv", aois)
    assert read_aois(tmp_path / "aois.csv") == aois
    write_aois(tmp_path / "aois.csv", [BOX])
    assert (tmp_path / "aois.csv").read_text() == "stimulus,name,x,y,width,height\ncat.png,box,10,20,30,40\n"


def test_reading_aois_loads_no_polars(tmp_path):
    script = "import sys; from streamgaze.formats.aois.files import *; read_aois(sys.argv[1]);"
    script += "print('polars' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script, write(tmp_path, TABLE)], text=True).strip() == "False"


def test_a_table_as_people_save_it_reads_as_a_clean_one(tmp_path):
    content = "\ufeffAreas\r\n\r\nHeight;Width (px); Y;X;Name;Stimulus;remark\r\n;;;\r\n40;30;2;1,5; a ;007;b\r\n"
    assert read_aois(write(tmp_path, content)) == [Aoi("a", 1.5, 2, 30, 40, stimulus="007")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TABLE.replace("width", "w"), "no column width"),
        (TABLE.replace("1.5", ""), "line 2: x is empty"),
        (TABLE.replace("1.5", "1,5"), "line 2 has more cells"),
        (TABLE.replace("30", "30 px"), "line 2: width '30 px' is not a plain number"),
        (TABLE.replace("30", "nan"), "line 2"),
        (TABLE.replace("1.5", '"1,500"'), "decimals or thousands"),
        (IAS + "RECTANGLE 9 1 2\n", "line 9"),
        (IAS.replace("-500 -899", "500 899"), "line 8 needs .* negative offsets"),
        (VIA_3.replace('"z": []', '"z": [1.5]'), "one frame of a video"),
        (VIA_3.replace("[2, 10", '["2", 10'), "no shape that VIA draws"),
        (LABELME[:-20], "Can't read the AOIs"),
        (LABELME.replace('"points"', '"spots"'), "lacks 'points'"),
        ('{"a":' * 100_000, "Can't read the AOIs"),
        ('{"a": 1}', "not from Tobii"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_wrong_file_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(FileFormatError, match=cause):
        read_aois(write(tmp_path, content))


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(aoi_files, "MAX_CHARS", 20)
    with pytest.raises(FileFormatError, match="Split it"):
        read_aois(write(tmp_path, TABLE))


def test_eyelink_areas_keep_repeated_words_apart_and_move_in_steps(tmp_path):
    file = open_aois(write(tmp_path, IAS))
    assert file.aois == [
        *(Aoi("the", 10, 20, 30, 40), Aoi("the (2)", 40, 20, 40, 40), Aoi("two words", 0, 0, 100, 50, "ellipse")),
        Aoi("4", shape="polygon", points_px=((0, 0), (10, 0), (5, 8.5))),
        *(Aoi("ball", 0, 0, 10, 10, time_s=time_s) for time_s in (0, 0.499)),
        *(Aoi("ball", 50, 0, 10, 10, time_s=time_s, visible=time_s < 0.9) for time_s in (0.5, 0.899, 0.9)),
    ]
    assert (file.shapes, file.no_area) == (7, ["thin"])
    assert read_aois(write(tmp_path, IAS.replace("-499", "-500"))) == file.aois


def test_tobii_key_frames_become_ours(tmp_path):
    file = open_aois(write(tmp_path, TOBII))
    assert [(aoi.name, aoi.time_s, aoi.visible, aoi.points_px[0]) for aoi in file.aois] == [
        ("still", None, True, (10, 20)),
        ("ball", 0, True, (10, 20)),
        ("ball", 1.5, True, (110, 20)),
        ("ball", 2, False, (110, 20)),
    ]
    assert file.shapes == 2


def test_every_labelme_shape_is_counted_and_those_with_no_area_are_named(tmp_path):
    path = write(tmp_path, LABELME)
    disc, free = Aoi("disc", 45, 45, 10, 10, "ellipse"), Aoi("free", shape="polygon", points_px=tuple(SQUARE))
    assert read_aois(path) == [BOX, *(msgspec.structs.replace(aoi, stimulus="cat.png") for aoi in (disc, free))]
    summary = summarise(path, StudySettings())
    assert (summary.aois, summary.no_area) == (5, ["dot", "flat"])


def test_via_files_of_each_version(tmp_path):
    box, turned, ticked = read_aois(write(tmp_path, VIA))
    assert (box, ticked.name) == (BOX, "ticked")
    assert [round(max(axis)) for axis in zip(*turned.points_px, strict=True)] == [110, 150]
    project = {"_via_settings": {}, "_via_img_metadata": json.loads(VIA)}
    first = {"cat.png123": {"filename": "cat.png", "regions": dict(enumerate(VIA_REGIONS))}}
    for document in project, first:
        assert read_aois(write(tmp_path, json.dumps(document))) == [box, turned, ticked]
    disc = Aoi("round box", 0, 0, 10, 10, "ellipse", stimulus="cat.png")
    assert read_aois(write(tmp_path, VIA_3)) == [BOX, msgspec.structs.replace(BOX, name="box (2)"), disc]


@pytest.mark.parametrize(
    ("placement", "corner"), [("fit", (500, 40)), ("stretch", (40, 40)), ("centre", (730, 290)), ("top left", (10, 20))]
)
def test_areas_drawn_on_a_smaller_image_need_its_place_on_the_screen(tmp_path, placement, corner):
    paths = [write(tmp_path, TOBII)]
    with pytest.raises(StudyError, match="image_placement"):
        read_aoi_files(paths, msgspec.convert({"screen": SCREEN}, StudySettings))
    settings = msgspec.convert({"screen": SCREEN, "files": {"image_placement": placement}}, StudySettings)
    assert read_aoi_files(paths, settings)[0].points_px[0] == corner


def test_several_files_that_name_no_stimulus_each_belong_to_their_own(tmp_path):
    paths = [write(tmp_path, IAS, "cat.ias"), write(tmp_path, TOBII, "dog.aois")]
    assert {aoi.stimulus for aoi in read_aoi_files(paths[:1], StudySettings())} == {None}
    assert {aoi.stimulus for aoi in read_aoi_files(paths, StudySettings())} == {"cat", "dog"}
