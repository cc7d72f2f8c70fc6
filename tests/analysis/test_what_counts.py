"""One rule decides which trials count, and every job says what it left out."""

import warnings

import numpy as np
import pytest
from msgspec.structs import replace
from support.cohorts import cohort
from support.lab_files import FIXATIONS, SAMPLES, analysed, fixation_rows, sample_rows, write
from support.scripted import study

import streamgaze as sg
from streamgaze.data import GazeQuality
from streamgaze.errors import TrainingError
from streamgaze.results import check_folder
from streamgaze.training.quality_confound import quality_confound

_random = np.random.default_rng(0)


def places(style):
    return "".join(_random.choice(list("aab" if style else "bcc"), 16))


def labels(tmp_path, count):
    return write(
        tmp_path / "labels.csv", "participant,label\n" + "".join(f"p{n},{'xy'[n % 2]}\n" for n in range(count))
    )


@pytest.mark.not_on_wine
def test_every_job_leaves_out_the_same_trials_with_the_same_words(tmp_path):
    for n in range(10):
        rows = "".join(
            sample_rows(f"p{n},{k},m", 8 * k, places(n % 2), {(0, 1): 0.6, (1, 1): 1}.get((n, k), 0)) for k in range(3)
        )
        write(tmp_path / f"in/{n}.csv", SAMPLES + (rows[: -len(rows) // 6].rsplit(",", 2)[0] if n == 2 else rows))
    analysis, said = analysed(tmp_path / "in", out=tmp_path / "o")
    left_out = [("p0", "1", "poor_data"), ("p1", "1", "no_gaze"), ("p2", "2", "interrupted")]
    assert [
        row for row in analysis["trials"].select("participant", "trial", "status").rows() if row[2] != "complete"
    ] == left_out
    assert analysis["aoi_measures"].filter(status="no_gaze")["dwell_ms"].to_list() == [None] * 3
    named = {"labels": labels(tmp_path, 10)}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        strategy = sg.train_strategy(tmp_path / "in", study(), max_clusters=1)
        expertise = sg.train_expertise(tmp_path / "in", study(), **named)
        comparison = sg.compare_groups(tmp_path / "in", study(), **named, permutations=99)
        again = sg.train_strategy(tmp_path / "o/fixations.csv", study(), max_clusters=1)
    for result in (strategy, expertise, comparison):
        assert result.warnings == said and len(said) == 4
        assert sorted(result["left_out"].select("participant", "trial", "status").rows()) == sorted(left_out)
    assert len(strategy["trials"]) == len(again["trials"]) == expertise.model.validation.n_trials == 27
    assert strategy.report.sections[-1].blocks[0].rows[1] == ("p0", "1", "1", "the gaze data is poor")
    for name in comparison.tables.keys() - {"left_out"}:  # as the first release left its folder
        write(tmp_path / f"c/{name}.csv", "")
    check_folder(tmp_path / "c", comparison.tables, [])


def test_a_group_whose_data_is_all_poor_trains_nothing(tmp_path):
    rows = "".join(sample_rows(f"p{n},1,m", lost=0.55 * (n % 2)) for n in range(8))
    with pytest.warns(match="poor"), pytest.raises(TrainingError, match="No trial of the group y counts"):
        sg.train_expertise(write(tmp_path / "p.csv", SAMPLES + rows), study(), labels=labels(tmp_path, 8))


@pytest.mark.not_on_wine
def test_a_model_is_not_reliable_if_data_quality_alone_tells_the_groups_apart(tmp_path):
    rows = "".join(sample_rows(f"p{n},{k},m", 8 * k, places(0), 0.3 * (n % 2)) for n in range(12) for k in range(2))
    path, named = write(tmp_path / "p.csv", SAMPLES + rows), {"labels": labels(tmp_path, 12)}
    assert analysed(path, out=tmp_path / "o")[0]["trials"]["status"].unique().to_list() == ["complete"]
    for data in (path, tmp_path / "o/fixations.csv"):
        result = sg.train_expertise(data, study(), **named)
        assert result.model.validation.participant.auc > 0.9 and not result.model.validation.reliable
        assert "quality of their data" in result.findings[0] and "lost is 0% in x" in result.findings[1]
    comparison = sg.compare_groups(path, study(), **named, permutations=99)
    assert "quality of their data" in comparison.findings[0] and not comparison.model.validation.reliable


def test_chance_seldom_passes_for_a_difference_in_quality():
    trials, groups = cohort(people=10, trials=1, looks=1)

    def measured():
        return GazeQuality(loss := _random.uniform(0, 0.3), 120 * (1 - loss), _random.lognormal(-2, 0.5), 0.0)

    found = [quality_confound([replace(t, quality=measured()) for t in trials], groups) for _ in range(100)]
    assert sum(map(bool, found)) <= 5


@pytest.mark.parametrize(
    ("messages", "statuses"),
    [
        ("s1 e s2 s3 e", ["complete", "abandoned", "complete"]),
        ("s1 e s2 s2 e", ["complete", "abandoned", "resumed"]),
        ("s1 e s2 e s3", ["complete", "complete", "interrupted"]),
        ("s1 s2 s3 e", ["complete"] * 3),
    ],
)
def test_a_file_tells_which_trials_its_task_never_ended(tmp_path, messages, statuses):
    said = {
        60 * n: word.replace("s", "start_trial ").replace("e", "end_trial") for n, word in enumerate(messages.split())
    }
    rows = sample_rows("p,,", places="ab" * 6).splitlines()
    table = "participant,a,b,t,x,y,said\n" + "".join(f"{row},{said.get(n, '')}\n" for n, row in enumerate(rows))
    columns = {"time": "t", "x": "x", "y": "y", "message": "said"}
    mapped = study(files={"columns": columns, "time_unit": "ms", "units": "pixels", "origin": "top left"})
    assert analysed(write(tmp_path / "p.csv", table), mapped)[0]["trials"]["status"].to_list() == statuses


def test_labels_that_miss_their_participants_name_the_near_matches(tmp_path):
    rows = "".join(fixation_rows(f"{'p' * (n > 0)}{n},1,m", places=places(n % 2)) for n in range(10))
    with pytest.warns(match="Near matches: '0' and 'p0'|Labelled"):
        sg.train_expertise(write(tmp_path / "p.csv", FIXATIONS + rows), study(), labels=labels(tmp_path, 10))
