"""A hint goes by a cluster's name, so training again must not change what the name means."""

import shutil

import pytest
from support.strategy_trials import scorer_after, walkers, write_sequences

import streamgaze as sg
from streamgaze.errors import OutputError, TrainingError
from streamgaze.fixtures import MATRICES

MOSTLY_AHEAD, MOSTLY_BACK, OTHERS = [1] * 5 + [3] * 3, [1] * 3 + [3] * 5, [1] * 4 + [2] * 4


def train(folder, strides, **options):
    return sg.train_strategy(write_sequences(folder / "data.csv", walkers(strides)), max_clusters=2, **options)


def name_of_going_ahead(model):
    probabilities = scorer_after(model, "abcd" * 4).probabilities()
    return model.labels[probabilities.index(max(probabilities))]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    train(folder, MOSTLY_AHEAD, names=["ahead", "back"], out=folder / "m.json")
    return folder / "m.json"


@pytest.fixture
def earlier(first, tmp_path):
    return shutil.copy(first, tmp_path / "m.json")


def test_names_stay_with_their_clusters_when_the_other_grows_larger(earlier, tmp_path):
    result = train(tmp_path, MOSTLY_BACK, names=["ahead", "back"], out=earlier)
    assert name_of_going_ahead(sg.load_model(earlier)) == "ahead" and "match those of" in result.findings[-1]


@pytest.mark.parametrize(
    ("names", "expected"), [(None, "ahead"), (["back", "ahead"], "ahead"), (["back", "onward"], "onward")]
)
def test_a_named_model_gives_its_names(first, tmp_path, names, expected):
    assert name_of_going_ahead(train(tmp_path, MOSTLY_BACK, like=first, names=names).model) == expected


@pytest.mark.parametrize(("strides", "options"), [(OTHERS, {}), (MOSTLY_BACK, {"clusters": 3})])
def test_clusters_that_do_not_match_replace_nothing(earlier, tmp_path, strides, options):
    before = earlier.read_bytes()
    with pytest.raises(TrainingError, match=r"don't match those of .*m\.json"):
        train(tmp_path, strides, out=earlier, **options)
    assert earlier.read_bytes() == before


def test_a_result_with_swapped_names_is_not_saved_over_the_earlier_model(earlier, tmp_path):
    result = train(tmp_path, MOSTLY_BACK, names=["ahead", "back"])
    with pytest.raises(TrainingError, match="calls 'ahead' is 'back' in this one"):
        result.save(earlier)
    assert name_of_going_ahead(sg.load_model(earlier)) == "ahead"


def test_a_model_of_another_kind_is_never_replaced(tmp_path):
    other = shutil.copy(MATRICES / "expertise.json", tmp_path / "m.json")
    with pytest.raises(OutputError, match="is a model of expertise"):
        train(tmp_path, MOSTLY_AHEAD, out=other)
    assert sg.load_model(other).kind == "expertise"
