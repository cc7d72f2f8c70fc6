import doctest
import inspect
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import streamgaze as sg
from streamgaze.cli import main
from streamgaze.client import serve
from streamgaze.client.launch import free_address
from streamgaze.data import TrialInfo
from streamgaze.errors import DataWarning, InputError, OutputError

DOCUMENTED = sorted(set(sg.__all__) - {"events", "StreamgazeError"})


def run_example(name):
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(getattr(sg, name)), {}, name, None, 0)
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("name", sorted(set(DOCUMENTED) - {"Client"}))
def test_the_example_of_each_public_name_runs(name, lab):
    run_example(name)


def test_the_clients_example_runs(lab, monkeypatch):
    address = free_address()
    monkeypatch.setattr(sg.Client.__init__, "__defaults__", (address,))
    with serve("study.toml", address=address):
        run_example("Client")


@pytest.mark.parametrize("name", DOCUMENTED)
def test_every_public_parameter_is_described(name):
    thing = getattr(sg, name)
    assert [p for p in inspect.signature(thing).parameters if f"    {p}: " not in inspect.getdoc(thing)] == []


def test_importing_the_package_and_its_client_loads_no_numpy():
    script = "import sys, streamgaze as sg; sg.Client, sg.events, sg.train_strategy; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_the_events_of_a_trial_carry_its_whole_record():
    assert set(sg.events.TrialEvent.__struct_fields__) == {"time_s", "detected_s", *TrialInfo.__struct_fields__}


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_a_table_in_memory_gives_what_its_file_gives(library, lab):
    read = pytest.importorskip(library).read_csv
    few = [f"simulated-{seed}" for seed in range(8)]
    pl.read_csv("pilot.csv").filter(pl.col("participant").is_in(few), trial=1).write_csv("few.csv")
    pl.read_csv("labels.csv").head(len(few)).write_csv("labels.csv")
    from_file, from_table = sg.analyze("few.csv", "study.toml"), sg.analyze(read("few.csv"), "study.toml")
    for name, table in from_file.tables.items():
        assert_frame_equal(from_table[name], table)
    options = {"study": "study.toml", "folds": 2, "repeats": 1}
    trained = sg.train_expertise(read("few.csv"), labels=read("labels.csv"), **options)
    assert_frame_equal(
        trained["participants"], sg.train_expertise("few.csv", labels="labels.csv", **options)["participants"]
    )


def test_a_function_and_its_command_write_the_same_model(lab):
    result = sg.train_strategy("pilot.csv", "study.toml", clusters=np.int64(2))
    result.save("called.json")
    CliRunner().invoke(main, "train strategy pilot.csv --study study.toml --clusters 2 --out typed.json")
    assert (lab / "called.json").read_text("utf-8") == (lab / "typed.json").read_text("utf-8")
    assert sg.load_model("called.json").validation.reliable
    assert result.findings[0] in repr(result) and result.findings[0] in result._repr_html_()


def test_bad_arguments_are_refused_before_any_work(lab):
    with pytest.raises(InputError, match="clusters can't be 0"):
        sg.train_strategy("absent.csv", clusters=0)
    with pytest.raises(InputError, match="Did you mean markov"):
        sg.train_strategy("absent.csv", method="markof")
    with pytest.raises(InputError, match="not int"):
        sg.analyze(7)
    with pytest.raises(OutputError, match=r"labels\.csv"):
        sg.train_strategy("absent.csv", out="labels.csv")


def test_a_file_that_is_left_out_is_never_left_out_silently(lab):
    (lab / "bad.csv").write_text("nothing,of,use\n1,2,3\n")
    with pytest.warns(DataWarning, match=r"bad\.csv"):
        result = sg.analyze([pl.read_csv("pilot.csv").head(500), "bad.csv"], "study.toml")
    assert len(result.failures) == 1 and len(result["trials"])
