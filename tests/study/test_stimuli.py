"""A stimulus has one identity for AOIs, models and pictures."""

import pytest
from msgspec.structs import replace
from support.cohorts import cohort
from support.scripted import study

from streamgaze.formats.pictures import picture_of
from streamgaze.models.registry import REGISTRY
from streamgaze.settings.aois import Aoi

SPELLINGS = ["m", "M", "m.png", "M.JPG", "images/m.png", r"C:\task\Images\m.PNG", "./m", " m "]


def box(stimulus, name="box"):
    return Aoi(name, 0, 0, 100, 100, stimulus=stimulus)


@pytest.mark.parametrize("listed", ["m", "pictures/M.png"])
@pytest.mark.parametrize("shown", SPELLINGS)
def test_any_spelling_finds_the_aois_and_the_picture(listed, shown, tmp_path):
    (tmp_path / "file.png").touch()
    own = study([box(listed), box("other", "elsewhere")], stimuli={listed: str(tmp_path / "file.png")})
    assert [aoi.name for aoi in own.aois_of(shown)] == ["box"]
    assert picture_of(own.settings, own.folder, shown).path.name == "file.png"
    assert own.missing_aois(shown) is None


def test_spellings_within_the_study_are_one_stimulus_unless_it_sets_them_apart():
    assert [aoi.name for aoi in study([box("m", "one"), box("M.png", "two")]).aois_of("m.jpg")] == ["one", "two"]
    apart = study([box("easy/1.png"), box("hard/1.png"), box("a"), box("A"), box("1/4")])
    shown = [r"C:\Hard\1.PNG", "easy/1", "A.png", "a.png", "1.png", "3/4"]
    assert list(map(apart.known_stimulus, shown)) == ["hard/1.png", "easy/1.png", "A", "a", None, None]
    assert "easy/1.png, hard/1.png" in apart.missing_aois("1.png")


@pytest.mark.parametrize(
    "own",
    [
        study([box("matrix"), box(None, "button")]),
        study([box("matrix")], rules={"from_task": ["target"]}),
        study([box(None)], stimuli={"matrix": "matrix.png"}),
    ],
)
def test_a_stimulus_that_the_study_lacks_is_reported_even_if_some_aois_are_shared(own):
    assert "Did you mean matrix?" in own.missing_aois("matirx")
    assert own.missing_aois("Matrix.png") is None


@pytest.mark.parametrize("method", ["logistic", "scanpath", "distance", "knn"])
def test_a_model_knows_its_stimulus_under_any_spelling(method):
    trials, labels = cohort(people=4)
    trials = [replace(t, info=replace(t.info, stimulus=f"{t.stimulus}.png")) for t in trials]
    options = {"regions": 2} if method in ("knn", "logistic") else {}
    model = REGISTRY[method].estimator_class()(random_state=0, **options).fit(trials, labels).model_

    def scored(stimulus):
        scorer = model.scorer(stimulus)
        for fixation in trials[0].looks:
            scorer.add(fixation)
        return scorer.probabilities(), scorer.missing_evidence()

    assert scored("item0.png") == scored("item0") == scored(r"Pictures\ITEM0.jpg") != scored("unknown")
