"""`train reference`, on simulated readers whose habits a test chooses."""

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from support.experts import reference
from support.scripted import gaze, one_trial, only, study

import streamgaze as sg
from streamgaze.cli import main
from streamgaze.data import TrialData, TrialFixation, TrialInfo
from streamgaze.errors import DataWarning, InputError, TrainingError
from streamgaze.events import TrialResult, Trigger
from streamgaze.report.page import render
from streamgaze.report.reference import findings
from streamgaze.training.reference import ExpertReference
from streamgaze.training.reference.norms import looked
from streamgaze.training.reference.validation import held_out

MIDDLES = {name: (200 + 300 * n, 300 + 200 * (n % 2)) for n, name in enumerate("abcdef")}


def readers(skipped=0.5, people=8, seed=0, names="abcde"):
    """Fixations and labels. Experts examine a to e in turn, and seldom f. Trainees skip each with some chance."""
    random, rows = np.random.default_rng(seed), []
    labels = {f"{label}{n}": label for label in ("Expert", "trainee") for n in range(people)}
    for person, label in labels.items():
        for stimulus in ("one", "two"):
            kept = [name for name in names if name == "a" or random.random() > (0.05 if label == "Expert" else skipped)]
            for n, name in enumerate(np.repeat([*kept, *"f" * (random.random() < 0.2)], 3).tolist()):
                x_px, y_px = random.normal(MIDDLES[name], 15)
                rows.append((person, stimulus, stimulus, 300 * n + random.uniform(0, 40), 250, x_px, y_px, name))
    columns = ["participant", "trial", "stimulus", "onset_ms", "duration_ms", "x_px", "y_px", "aoi"]
    return pl.DataFrame(rows, columns, orient="row"), pl.DataFrame(
        {"participant": list(labels), "label": labels.values()}
    )


def trial(person, *looks, name="1"):
    """Each look is an AOI, its onset and its duration."""
    fixations = [TrialFixation(onset_s, duration_s, None, None, aoi, aoi) for aoi, onset_s, duration_s in looks]
    return TrialData(TrialInfo(person, name, "scan"), fixations)


def test_the_command_writes_a_model_and_a_report_that_analyze_and_a_screen_can_use(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fixations, labels = readers()
    fixations.write_csv("pilot.csv")
    labels.write_csv("labels.csv")
    ran = CliRunner().invoke(main, "train reference pilot.csv --labels labels.csv --out experts.json")
    assert ran.exit_code == 0 and ran.output.startswith("Trainees miss more"), ran.output
    page = (tmp_path / "experts.html").read_text("utf-8")
    assert all(words in page for words in ("Looked at in time", "trainee", "{ missed = MODEL, above = 2 }"))
    model = sg.load_model("experts.json")
    assert [place.name for place in model.stimuli["one"].places] == list("abcde")
    assert {step.aoi for step in model.stimuli["one"].scanpath} >= set("abcde")
    assert "Expert0" not in (tmp_path / "experts.json").read_text("utf-8")
    assert study([], {"experts": model}).models

    analysis = sg.analyze("pilot.csv", models={"experts": model})
    table = analysis["coverage"]
    assert "Places missed" in render(analysis.report)
    seen = fixations.filter(participant="trainee0", trial="one")["aoi"].unique()
    row = table.filter(participant="trainee0", trial="one").row(0, named=True)
    assert row["missed"] == "; ".join(name for name in "abcde" if name not in seen)
    assert row["coverage"] == pytest.approx(1 - row["n_missed"] / 5) and row["n_missed"]


def test_each_measure_is_as_counted_by_hand_and_a_second_viewing_gives_no_second_vote():
    trials = [trial(f"p{n}", ("a", n, 1.0), *[("b", 9, 0.1 * n)] * (n > 1), ("a", 10, n)) for n in (1, 2, 3, 4)]
    trials += [trial("p1", ("a", 1, 2.0), ("c", 5, 1.0), name=str(n)) for n in range(2, 9)]
    fitted = ExpertReference().fit(trials, ["expert"] * len(trials))
    a, b = fitted.model_.stimuli["scan"].places
    assert (a.name, a.share, a.dwell_s, a.first_s, a.due_s, a.brief_s) == ("a", 1, 3, 2, 3, 1.5)
    assert (b.name, b.share, b.dwell_s, b.due_s) == ("b", 0.75, 0.3, 9)
    assert fitted.places_.filter(place="c").select("expected", "share").row(0) == (False, 7 / 32)


def test_experts_are_judged_by_the_others_alone():
    """Each has a place of their own, which two others share. That is most of four, and not most of the other three."""
    looks = [[(aoi, n, 1.0) for n, aoi in enumerate("abcd") if n != person] for person in range(4)]
    fitted = ExpertReference().fit([trial(f"p{n}", *own) for n, own in enumerate(looks)], ["expert"] * 4)
    assert len(fitted.model_.stimuli["scan"].places) == 4
    assert fitted.participants_["coverage"].to_list() == [0] * 4
    assert not fitted.model_.validation.reliable and "don't agree" in findings(fitted)[0]


@pytest.mark.parametrize(("above", "after_s"), [(0, None), (1, None), (1, 0.5)])
def test_the_report_counts_the_firings_that_the_engine_makes(above, after_s):
    random, fired = np.random.default_rng(0), []
    rule = {"when": {"missed": "experts", "above": above, "after_s": after_s}}
    a_study = study(models={"experts": (model := reference())}, triggers={"look": rule})
    for _ in range(20):
        stays = [*"ab"[: random.integers(3)], *random.choice(["a", "b", "c", "away", "away"], 5).tolist()][:5]
        events = one_trial(a_study, gaze(*[(at, 0.62) for at in stays]), "scan")
        seen = trial("p", *[(at, 0.62 * n, 0.62) for n, at in enumerate(stays)])
        counted = held_out(seen, "trainee", looked(seen, []), model.stimuli["scan"]).most_overdue(after_s or 0)
        fired.append(bool(only(events, Trigger)))
        assert fired[-1] == (counted > above), stays
    assert any(fired) and not all(fired)


def test_groups_that_do_not_differ_are_seldom_said_to():
    random, claims = np.random.default_rng(0), 0
    for _ in range(40):
        trials = []
        for person in range(20):
            chance = random.uniform(0.7, 1)
            looks = [(aoi, n, 0.5) for n, aoi in enumerate(random.permutation(list("abcdefgh")).tolist())]
            trials.append(trial(f"p{person}", *[look for look in looks if random.random() < chance]))
        fitted = ExpertReference().fit(trials, ["expert", "trainee"] * 10)
        assert fitted.model_.validation.reliable
        claims += findings(fitted)[0].startswith("Trainees")
    assert claims <= 4


def test_regions_are_learnt_without_aois_and_lie_where_the_experts_looked():
    fixations, labels = readers(names="abc")
    result = sg.train_reference(fixations.drop("aoi"), study([]), labels=labels)
    assert result.findings[0].startswith("Trainees miss more") and "region1" in render(result.report)
    engine = sg.Engine(study([], {"experts": result.model}))
    engine.start_trial(0.0, "1", "one")
    events = engine.push(np.arange(100) / 100, np.full(100, 200.0), np.full(100, 300.0)) + engine.finish()
    missed = next(event for event in events if isinstance(event, TrialResult)).coverage["experts"].missed
    middles = [np.mean(place.shapes[0].points_px, axis=0) for place in missed]
    assert np.allclose(middles, [MIDDLES["b"], MIDDLES["c"]], atol=15)


def test_sequences_of_experts_alone_make_a_reference():
    fixations, _ = readers(skipped=0)
    result = sg.train_reference(fixations.select("participant", "trial", "stimulus", "aoi"))
    assert "too few trainees" in result.findings[0] and "How often a trigger" not in render(result.report)
    assert {place.due_s for place in result.model.stimuli["one"].places} == {None}


def test_what_cannot_make_a_reference_is_named():
    fixations, labels = readers()
    with pytest.raises(TrainingError, match="Did you mean trainee"):
        sg.train_reference(fixations, labels=labels, group="trainees")
    with pytest.raises(InputError, match="--labels"):
        sg.train_reference(fixations, group="expert")
    with pytest.raises(TrainingError, match="most here is 3"):
        sg.train_reference(readers(people=3)[0].filter(pl.col("participant") < "a"))
    with pytest.raises(TrainingError, match="No AOI or region"):
        sg.train_reference(fixations.drop("aoi"), regions="none")
    with pytest.raises(TrainingError, match="Give auto, learn"):
        sg.train_reference(fixations, regions="some")
    with pytest.warns(DataWarning, match="fewer than 4 experts saw them: two"):
        sg.train_reference(
            fixations.filter((pl.col("stimulus") == "one") | (pl.col("participant") > "Expert4")), labels=labels
        )


def test_a_bare_trigger_seldom_fires_for_new_experts_and_mostly_does_for_trainees():
    def group(skipped, seed):
        return readers(skipped, people=40, seed=seed)[0].filter(pl.col("participant").str.starts_with("trainee"))

    model = sg.train_reference(group(0.12, seed=0)).model
    tutor = study([], {"experts": model}, triggers={"look": {"when": {"missed": "experts"}}})
    fixations = pl.concat([group(0.12, 1).with_columns(participant="Expert " + pl.col("participant")), group(0.7, 2)])
    last = fixations.group_by("participant", "trial", maintain_order=True).last()
    pondering = [last.with_columns(pl.col("onset_ms") + 300 * n).select(fixations.columns) for n in range(1, 15)]
    fired = sg.analyze(pl.concat([fixations, *pondering]).sort("participant", "trial", "onset_ms"), tutor)["triggers"]
    for_experts = fired["participant"].str.starts_with("Expert").sum()
    assert for_experts <= 0.15 * 80 and len(fired) - for_experts >= 0.6 * 80
