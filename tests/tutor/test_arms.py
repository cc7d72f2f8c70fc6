"""The list of arms."""

from collections import Counter
from random import Random

import pytest
from support.scripted import study

from streamgaze.commands import SetParticipant
from streamgaze.errors import StudyError
from streamgaze.live.arms import Arms
from streamgaze.settings.arms import ArmSettings

TWO = ArmSettings(["tutor", "control"])


def placed(arms, name, said=None, **variables):
    command = SetParticipant(0.0, name, variables=variables)
    arms.place(command, lambda _, message: said.append(message))
    return command.variables["arm"], command.arm_is_random


@pytest.mark.parametrize(("settings", "block"), [(TWO, 4), (ArmSettings(["a", "b", "c"], block=3), 3)])
def test_every_block_is_balanced_however_often_the_service_restarts(tmp_path, settings, block):
    random, given = Random(0), []
    for number in range(10 * block):
        given.append(placed(Arms(settings, tmp_path / "arms", random), f"p{number}")[0])
        assert placed(Arms(settings, tmp_path / "arms", random), "p0") == (given[0], True)
    blocks = [tuple(given[first : first + block]) for first in range(0, len(given), block)]
    assert all(set(Counter(each).values()) == {block // len(settings.names)} for each in blocks)
    assert len(set(blocks)) > 3


def test_a_name_in_another_spelling_gets_the_same_arm_and_takes_no_place(tmp_path):
    arms, said = Arms(TWO, tmp_path / "arms"), []
    first = [placed(arms, f"p{n}")[0] for n in range(8)]
    assert [placed(arms, f"P0{n}", said) for n in range(8)] == [(arm, False) for arm in first] and "'p7'" in said[-1]


def test_two_services_share_the_blocks(tmp_path):
    services = [Arms(TWO, tmp_path / "arms") for _ in range(2)]
    assert Counter(placed(services[n % 2], f"p{n}")[0] for n in range(8)) == {"tutor": 4, "control": 4}


def test_a_chosen_arm_is_kept_is_not_random_and_takes_no_place_in_a_block(tmp_path):
    (tmp_path / "arms").write_bytes(b'\xef\xbb\xbf\r\n{"participant": "tester", "arm": "Tutor"}')  # as Notepad saves it
    arms, said = Arms(TWO, tmp_path / "arms"), []
    assert placed(arms, "tester") == placed(arms, "guest", arm="TUTOR") == ("tutor", False)
    assert Counter(placed(arms, f"p{n}")[0] for n in range(4)) == {"tutor": 2, "control": 2}
    assert placed(Arms(TWO, tmp_path / "arms"), "guest", said, arm="control") == ("tutor", False)
    assert "stays" in said[0]


@pytest.mark.parametrize(
    ("line", "words"), [("p01,tutor", "Line 1 .* is damaged"), ('{"participant": "p", "arm": "x"}', "study lacks")]
)
def test_a_bad_list_is_refused_at_the_start_and_stops_no_session(tmp_path, line, words):
    arms, said = Arms(TWO, tmp_path / "arms"), []
    first = placed(arms, "p1")
    (tmp_path / "arms").write_text(line)
    assert placed(arms, "p1", said) == first and said
    with pytest.raises(StudyError, match=words):
        Arms(TWO, tmp_path / "arms")


def test_an_arm_that_could_not_be_saved_is_saved_later(tmp_path):
    (folder := tmp_path / "share").mkdir()
    arms, said = Arms(TWO, folder / "arms"), []
    folder.rename(tmp_path / "away")
    first = placed(arms, "p1", said)
    assert "Can't write" in said[0]
    (tmp_path / "away").rename(folder)
    assert placed(arms, "p1") == placed(Arms(TWO, folder / "arms"), "p1") == first
    assert len((folder / "arms").read_text().splitlines()) == 1


@pytest.mark.parametrize(
    ("arms", "trigger", "words"),
    [
        ({"names": ["a", "A"]}, {}, "a name of its own"),
        ({"names": ["a", "b"], "block": 5}, {}, "multiple"),
        ({"names": ["a", "b"]}, {"arm": "c"}, "the arms are a, b"),
        (None, {"chance": 50}, "<= 1"),
    ],
)
def test_a_design_that_cannot_work_is_refused(arms, trigger, words):
    with pytest.raises(Exception, match=words):
        study(arms=arms, triggers={"hint": {"when": {"stimulus": "x"}} | trigger})
