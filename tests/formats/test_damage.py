from contextlib import suppress
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import aoi_samples
from support.exports import FIXATIONS, SAMPLES, write
from support.read_items import SCREEN, items, points

from streamgaze.errors import StreamgazeError
from streamgaze.formats.summary import summarise
from streamgaze.settings.study import StudySettings

TEXTS = {
    "tables": [
        "participant,trial,time_ms,x_px,y_px\np,1,0,1.5,2\np,2,0,,\n",
        "trial,aoi\n1,a\n",
        "signal,response\n1,0\n",
    ],
    "exports": [*SAMPLES.values(), *FIXATIONS.values()],
    "ASC": [SAMPLES["EyeLink ASC"], FIXATIONS["EyeLink ASC"]],
    "AOIs": [aoi_samples.IAS, aoi_samples.TOBII, aoi_samples.LABELME, aoi_samples.VIA, aoi_samples.VIA_3],
}
WHOLE = {kind: [text.replace("|", "\t").encode() for text in texts] for kind, texts in TEXTS.items()}
WHOLE["XDF"] = [(Path(__file__).parent / "fixtures/version-1.xdf").read_bytes()]
PATCHES = st.sampled_from([b"", b"\0", b"\xff", b'"', b"\n", b"\t", b",", b"-", b"1e999", b"nan", b"[]", b"9" * 40])


@pytest.mark.parametrize("kind", WHOLE)
@given(data=st.data())
@pytest.mark.not_on_wine
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, kind, data):
    content = bytearray(data.draw(st.sampled_from(WHOLE[kind])))
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(content)))
        content[at : at + data.draw(st.integers(0, 5))] = data.draw(PATCHES)
    path = tmp_path_factory.mktemp("damaged") / "file"
    path.write_bytes(content)
    with suppress(StreamgazeError):
        summary = summarise(path, msgspec.convert({"screen": SCREEN}, StudySettings))
        assert 0 <= summary.lost <= summary.samples


def test_an_asc_line_with_digits_of_another_script_is_no_sample(tmp_path):
    content = SAMPLES["EyeLink ASC"].replace("480.0", "\u0663")
    assert points(items(write(tmp_path, content))) == [None, (960, 540)]


def test_a_position_too_large_to_scale_is_lost(tmp_path):
    content = SAMPLES["Gazepoint"].replace("0.50000", "1e308")
    assert points(items(write(tmp_path, content), screen=SCREEN)) == [(480, 270), None, None]
