import gzip
import io
import json
import re
import struct
from pathlib import Path

import h5py
import polars as pl
import pytest
from support.exports import FIXATIONS, SAMPLES, write
from support.read_items import SCREEN, flat, opened
from support.xdf_files import header, samples, stream_xml, write_xdf

from streamgaze.formats.aois.files import MAX_CHARS
from streamgaze.formats.text import BLOCK_CHARS, MAX_HEADER_LINE, MAX_LINE_CHARS
from streamgaze.formats.xdf.container import MAX_CHUNK_BYTES
from streamgaze.formats.xdf.labrecorder import MAX_STREAMS
from streamgaze.settings.aois import MAX_AOIS

HEAD, AOI_HEAD = "time_ms,x_px,y_px\n", "name,x,y,width,height\n"
OURS = (Path(__file__).parents[1] / "formats/fixtures/version-1.xdf").read_bytes()
EYES = stream_xml("Eyes", "Gaze", ["x", "y"])
GAZE = header(1, EYES) + samples(1, [(n / 100, 5, 5) for n in range(50)])
UNPACKS = "over 300 times its size.*Export it again"


def xdf(*chunks):
    return lambda path: write_xdf(path, *chunks)


def gzipped(start, repeated):
    """Four gigabytes of it, as gzip members end to end."""
    return lambda path: path.write_bytes(
        gzip.compress(start) + gzip.compress(repeated * (2**22 // len(repeated))) * 1024
    )


def parquet(rows):
    pl.select(time_ms=pl.int_range(rows) * 10, x_px=1.0, y_px=2.0).write_parquet(file := io.BytesIO())
    return file.getvalue()


def without_its_pages(content):
    """The index at the end then points beyond the file, at which polars panics."""
    return b"PAR1" + content[-8 - int.from_bytes(content[-8:-4], "little") :]


def hollow_parquet(path):
    pl.select(aoi=pl.repeat(None, 9_000_000, dtype=pl.Int8)).write_parquet(path, row_group_size=9_000_000)


def hollow_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("data_collection/events/experiment/MessageEvent", (10**11,), "S128", chunks=(1,))


REFUSED = {
    "tables": {
        "late header.csv": ("title\n" * MAX_HEADER_LINE + HEAD, "a header in its first 300 lines"),
        "long row.csv": (lambda path: path.write_text(HEAD + "1" * (BLOCK_CHARS + MAX_LINE_CHARS)), "row of over"),
        "long header.csv": (lambda path: path.write_text(HEAD[:-1] + "," + "a" * 6_000_000), "row of over a million"),
        "fast.csv": (HEAD + "".join(f"{n / 20.1},1,1\n" for n in range(99)), "over 20000 samples a second.*Correct"),
        "cut.gz": (gzip.compress(HEAD.encode() * 99)[:-20], "ended before.*Copy or export it again"),
        "rows.gz": (gzipped(HEAD.encode(), b"1,1,1\n"), UNPACKS),
        "messages.gz": (gzipped(b"", b"MSG 1 a\n"), UNPACKS),
        "cut.parquet": (lambda path: path.write_bytes(parquet(9)[:-9]), "damaged.*Export it again"),
        "altered.parquet": (
            lambda path: path.write_bytes(without_its_pages(parquet(9999))),
            "damaged.*Export it again",
        ),
        "hollow.parquet": (hollow_parquet, UNPACKS),
        "hollow.hdf5": (hollow_hdf5, UNPACKS),
        "cut.hdf5": (b"\x89HDF\r\n\x1a\n" + bytes(40), "damaged.*Copy it again"),
    },
    "XDF": {
        "newer.xdf": (OURS.replace(b"<version>1<", b"<version>9<"), "version 9.*Upgrade"),
        "cut header.xdf": (OURS[:99], "ends within its header.*Copy it again"),
        "altered.xdf": (OURS.replace(b"<channel_count>", b"<channel_court>"), "damaged"),
        "chunk.xdf": (xdf(GAZE, struct.pack("<BQH", 8, MAX_CHUNK_BYTES + 1, 3)), r"over 512 MB.*first \d+ bytes"),
        "count.xdf": (xdf(GAZE, struct.pack("<BQHIBQ", 8, 15, 3, 1, 8, 2**60)), "damaged chunk.*Copy it again"),
        "channels.xdf": (xdf(header(1, EYES.replace("count>2<", "count>100001<"))), "100000 is the most"),
        "streams.xdf": (xdf(*(header(n, EYES) for n in range(MAX_STREAMS + 1))), "over 500 streams. Save a copy"),
        "zeros.xdfz": (gzipped(OURS, b"\0"), UNPACKS),
    },
    "AOIs": {
        "large.csv": (lambda path: path.write_text(AOI_HEAD.ljust(MAX_CHARS + 1)), "over 64 million .*Split it"),
        "many.csv": (
            lambda path: path.write_text(AOI_HEAD + "a,1,1,1,1\n" * (MAX_AOIS + 301)),
            "1,000,000 AOIs. Split",
        ),
        "deep.json": ('{"shapes":' * 1_000_000, "recursion.*export it again"),
    },
}


@pytest.mark.parametrize("kind", REFUSED)
def test_each_bad_file_gets_one_message_with_the_cause_and_the_way_out(capped, kind):
    files = {name: content for name, (content, _) in REFUSED[kind].items()}
    done = capped("inspect", *files, files=files)
    before, *messages = re.split(r"(?m)^Error: ", done.stderr)
    assert (done.returncode, done.stdout, before) == (1, "", "")
    for (name, (_, said)), message in zip(REFUSED[kind].items(), messages, strict=True):
        assert re.match(f"(Can't read (the AOIs in )?)?{name}.*{said}", message), message


def test_a_file_just_within_each_limit_is_read(capped):
    files = {
        "late header.csv": "title\n" * (MAX_HEADER_LINE - 1) + HEAD + "0,1,1\n",
        "long row.csv": "time_ms,x_px,y_px,remark\n0,1,1," + "a" * 1_000_000 + "\n",
        "fast.csv": HEAD + "".join(f"{n / 19.9},1,1\n" for n in range(99)),
        "all lost.gz": gzip.compress("".join([HEAD, *(f"{n}{',' * 2:900}\n" for n in range(12_000))]).encode(), 6),
        "streams.xdf": xdf(GAZE, *(header(n + 1, stream_xml("a", "EEG", "a")) for n in range(1, MAX_STREAMS))),
    }
    done = capped("inspect", "--json", *files, files=files)
    assert [json.loads(line)["samples"] for line in done.stdout.splitlines()] == [1, 1, 99, 12_000, 50]


def test_torn_recordings_are_analysed_with_the_loss_told(capped, tmp_path):
    files = {
        "ours.xdf": OURS[: len(OURS) * 3 // 4],
        "theirs.xdf": xdf(GAZE, samples(1, [(1, 5, 5)])[:-1]),
        "cut.csv": HEAD + "1000,1,1\n1010,1,1\n10",
        "power cut.csv": HEAD + "1000,1,1\n1010,1,1\n1020,1,1" + "\0" * 4096,
        "cut.asc": SAMPLES["EyeLink ASC"].replace("|", "\t").partition("\nEND")[0][:-20],
    }
    study = "\n".join(["[screen]", *(f"{key} = {value}" for key, value in SCREEN.items())])
    done = capped("analyze", *files, "--study", "s.toml", "--out", "out", files=files | {"s.toml": study})
    assert done.returncode == 0 and re.findall(r"(?m)^(.*): The file is cut short", done.stderr) == list(files)
    assert len(pl.read_csv(tmp_path / "out/trials.csv")) == len(files)


@pytest.mark.parametrize("content", [SAMPLES["Gazepoint"], FIXATIONS["EyeLink ASC"]], ids=["Gazepoint", "ASC"])
def test_a_cut_within_the_last_row_gives_no_wrong_value(tmp_path, content):
    def rows(text):
        return [row for row in flat(opened(write(tmp_path, text), screen=SCREEN).items()) if isinstance(row, tuple)]

    content = content.partition("\nEND")[0].rstrip()
    whole = rows(content + "\n")
    for cut in range(content.rindex("\n") + 1, len(content)):
        assert rows(content[:cut]) in (whole, whole[:-1]), content[:cut]
