"""Files as Excel saves them, with a little damage, and in a folder among others."""

import csv
import io
import re
import zipfile

import pytest
import xlsxwriter
from support.exports import FIXATIONS, SAMPLES, write
from support.read_items import SCREEN, flat, items, opened, points, trials

import streamgaze as sg
from streamgaze.errors import DataWarning, FileFormatError
from streamgaze.formats import workbook
from streamgaze.formats.aois.files import read_aois
from streamgaze.formats.tables import read_labels
from streamgaze.formats.tables.outcomes import read_outcomes

HEAD = "time_ms,x_px,y_px\n"
GAZE = [f"{10 * n},500,400\n" for n in range(100)]


def as_workbook(path, *contents, separator=","):
    with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book:
        for content in contents:
            sheet = book.add_worksheet()
            for number, cells in enumerate(csv.reader(io.StringIO(content), delimiter=separator)):
                sheet.write_row(number, 0, cells)
    return path


def saved(folder, content, form):
    if form == "xlsx":
        return as_workbook(folder / "p1.xlsx", content)
    content = content.replace(",", "\t" if form == "utf-16" else ";").replace(".", ",")
    (folder / "p1.csv").write_bytes(content.replace("\n", "\r\n").encode(form))
    return folder / "p1.csv"


@pytest.mark.parametrize("form", ["xlsx", "utf-16", "cp1252", "utf-8-sig"])
def test_every_kind_of_table_is_read_as_excel_saves_it(tmp_path, form):
    read = items(saved(tmp_path, "participant,trial,time_ms,x_px,y_px\nZoë,7,0,1.5,2\nZoë,7,10,,\n", form))
    assert (trials(read), points(read)) == ([("Zoë", "7", None, 2)], [(1.5, 2), None])
    assert read_labels(saved(tmp_path, "participant,label\n7,Anfänger\n", form)) == {"7": "Anfänger"}
    (row,) = read_outcomes(saved(tmp_path, "participant,trial,rt,word\nJosé,1,2.5,œuf\n", form)).rows
    assert (row.keys["participant"], row.values) == ("José", {"rt": 2.5, "word": "œuf"})
    (aoi,) = read_aois(saved(tmp_path, "name,x,y,width,height\nTür,1.5,2,30,40\n", form))
    assert (aoi.name, aoi.x_px, aoi.height_px) == ("Tür", 1.5, 40)


def test_an_accented_name_late_in_a_long_file_is_read(tmp_path):
    content = "participant,aoi\n" + "Ann,a\n" * 60_000 + "Zoë,a\n"
    assert [person for person, *_ in trials(items(saved(tmp_path, content, "cp1252")))] == ["Ann", "Zoë"]


@pytest.mark.parametrize("name", [name for name in SAMPLES | FIXATIONS if "Viewer" in name or "Studio" in name])
def test_a_vendors_report_is_the_same_as_a_workbook_or_in_utf_16(tmp_path, name):
    content = (SAMPLES | FIXATIONS)[name].replace("|", "\t")
    clean = flat(items(write(tmp_path, content), screen=SCREEN))
    assert flat(items(as_workbook(tmp_path / "p1.xlsx", content, separator="\t"), screen=SCREEN)) == clean
    (tmp_path / "p1.xls").write_text(content, "utf-16")  # Data Viewer gives its text this ending
    assert flat(items(tmp_path / "p1.xls", screen=SCREEN)) == clean


@pytest.mark.parametrize("cells", [("1,000", "1,300", "480"), ("1.000", "1.300", "480"), ("1000", "1300", "1,480")])
def test_a_report_with_thousands_separators_is_refused(tmp_path, cells):
    content = FIXATIONS["EyeLink Data Viewer fixations"].replace("1000", cells[0]).replace("1300", cells[1])
    with pytest.raises(FileFormatError, match="seem to group thousands"):
        items(write(tmp_path, content.replace("480.0", cells[2]).replace("960.0", cells[2])))


def test_a_report_may_have_gained_a_total_or_quotes(tmp_path):
    content = FIXATIONS["EyeLink Data Viewer fixations"]
    assert trials(items(write(tmp_path, content + "Total|2||2300|300|1440|810||\n"))) == [("Ann", "1", None, 2)]
    quoted = re.sub(r"[^|\n]+", r'"\g<0>"', FIXATIONS["Tobii Studio fixations"])
    assert trials(items(write(tmp_path, quoted))) == [("Ann", "1", "cat.png", 2)]


def test_a_workbook_whose_table_goes_on_in_another_sheet_is_refused(tmp_path):
    assert len(points(items(as_workbook(tmp_path / "a.xlsx", "", "Notes\nby Ann\n", "\n,\n" + HEAD + GAZE[0])))) == 1
    with pytest.raises(FileFormatError, match=r"Sheet1.*Sheet2.*one sheet"):
        items(as_workbook(tmp_path / "b.xlsx", HEAD + GAZE[0], HEAD + GAZE[1]))


def test_a_workbook_past_a_limit_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "stray.xlsx") as book:
        book.add_worksheet().write(1_000_000, 16_000, 1)
    with pytest.raises(FileFormatError, match=r"over 20,000,000 cells.*stray cell"):
        items(tmp_path / "stray.xlsx")
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1 << 20)
    with zipfile.ZipFile(as_workbook(tmp_path / "large.xlsx", HEAD), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", bytes(1 << 20))
    with pytest.raises(FileFormatError, match=r"unpack to over 1 MB. Save it as CSV"):
        items(tmp_path / "large.xlsx")


@pytest.mark.parametrize("cell", ["-1.#IND", "1.#QNAN0", "-nan(ind)", "1.#INF00", "∞", "#DIV/0!", "#NUM!"])
def test_windows_spellings_of_no_number_are_lost_gaze(tmp_path, cell):
    assert points(items(write(tmp_path, f"{HEAD}0,5,4\n10,{cell},{cell}\n"))) == [(5, 4), None]


@pytest.mark.parametrize("row", ["500,5start_trial 2,400\n", "500,500,400510,500,400\n", "recalibrated\n"])
def test_one_torn_row_is_left_out_and_counted(tmp_path, row):
    recording = opened(write(tmp_path, "".join([HEAD, *GAZE[:50], row, *GAZE[52:]])))
    assert points(list(recording.items())) == [(500, 400)] * 98
    assert recording.notes == {"1 row can't be read, and is left out: line 52."}


def test_many_odd_rows_mean_that_the_table_is_misread(tmp_path):
    lines = [line if n % 10 else line.replace("400", "4OO") for n, line in enumerate(GAZE)]
    with pytest.raises(FileFormatError, match="line 2: y '4OO' is not a plain number"):
        items(write(tmp_path, "".join([HEAD, *lines])))


def test_a_message_within_a_samples_row_still_starts_its_trial(tmp_path):
    lines = [f"{10 * n}.0||480|270|1\n" for n in range(40)]
    lines[20] = "200.0||480|27201.5|start_trial 4\n0|1\n"
    head = "pygaze initiation report\nTimeStamp|Event|GazePointXLeft|GazePointYLeft|ValidityLeft\n"
    recording = opened(write(tmp_path, "".join([head, *lines])))
    read = list(recording.items())
    assert (trials(read), points(read)) == ([("p1", "4", None, 19)], [(480, 270)] * 39)
    assert "1 row can't be read" in recording.notes.pop()


@pytest.mark.parametrize("gap", ["|", " "])
def test_an_ias_file_may_have_a_header_and_further_columns(tmp_path, gap):
    content = "shape id left top right bottom label line word\nRECTANGLE 1 10 20 110 70 the 1 1\n"
    content += "RECTANGLE 2 110 20 210 70 cat 1 2\n"
    aois = read_aois(write(tmp_path, content.replace(" ", gap), "a.ias"))
    assert [(a.name, a.x_px, a.y_px, a.width_px) for a in aois] == [("the", 10, 20, 100), ("cat", 110, 20, 100)]
    with pytest.raises(FileFormatError, match="line 2"):  # a misspelt first shape is no header
        read_aois(write(tmp_path, content.replace("RECTANGLE 1", "RECTANGEL 1").replace(" ", gap), "a.ias"))


def test_a_folder_may_also_hold_labels_aois_and_notes(tmp_path):
    write(tmp_path, "trial,aoi\n1,a\n1,b\n", "ann.csv")
    write(tmp_path, "name,x,y,width,height\na,1,1,9,9\n", "areas.csv")
    write(tmp_path, "Ann came late.\n", "notes.txt")
    as_workbook(tmp_path / "groups.xlsx", "participant,label\nann,expert\n")
    with pytest.warns(DataWarning, match=r"Not taken as recordings.*areas.csv, groups.xlsx, notes.txt"):
        result = sg.analyze(tmp_path)
    assert (result["trials"]["participant"].to_list(), result.failures) == (["ann"], [])
