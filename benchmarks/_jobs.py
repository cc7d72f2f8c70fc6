"""Each offline job as users call it, from the command line or from Python, with its default settings, on a cohort."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import streamgaze as sg
from benchmarks._inputs import Cohort
from benchmarks._sessions import FEATURES, sessions, tutored
from streamgaze.models.registry import methods_of

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "analyze": sg.analyze,
    "compare": sg.compare_groups,
    "export": sg.export,
    **{f"train {kind}": getattr(sg, f"train_{kind}") for kind in ("strategy", "expertise", "skill", "reference")},
    "train learners": sg.train_learners,
}


class Call(NamedTuple):
    """A command with its input. Each option has one name there and in the function."""

    command: str
    data: Path
    options: dict[str, object]
    ending: str = ""  # of what it writes

    def in_python(self, **more: object) -> Any:
        return FUNCTIONS[self.command](self.data, **self.options, **more)

    def words(self, out: Path) -> list[object]:
        options = self.options | {"out": out}
        values = (",".join(value) if isinstance(value, list) else value for value in options.values())
        return [*self.command.split(), self.data, *(f"--{n}={v}" for n, v in zip(options, values, strict=True))]


def _train(kind: str, cohort: Cohort, **options: object) -> Call:
    return Call(f"train {kind}", cohort.fixations_file, {"study": cohort.study_file, **options}, ".json")


def _expertise(method: str, cohort: Cohort) -> Call:
    return _train("expertise", cohort, method=method, labels=cohort.labels_file)


def _analyze(feature: str, cohort: Cohort) -> Call:
    return Call("analyze", sessions(cohort, feature), {})


def _outcomes(cohort: Cohort) -> Call:
    options = {"study": cohort.scored_study_file, "outcomes": cohort.outcomes_file, "by": "level"}
    return Call("analyze", cohort.fixations_file, options)


JOBS: dict[str, Callable[[Cohort], Call]] = {
    "analyze": lambda cohort: Call("analyze", cohort.samples_file, {"study": cohort.scored_study_file}),
    "outcomes": _outcomes,
    "sessions": partial(_analyze, ""),
    **{feature: partial(_analyze, feature) for feature in FEATURES},
    "effects": lambda cohort: Call("analyze", tutored(cohort), {}),
    "export": lambda cohort: Call("export", sessions(cohort), {}, ".parquet"),
    "bids": lambda cohort: Call("export", sessions(cohort), {}),
    **{method: partial(_train, "strategy", method=method) for method in ("markov", "kmeans")},
    "given": lambda cohort: _train("strategy", cohort, outcomes=cohort.outcomes_file, given=["level"]),
    "known": lambda cohort: _train("strategy", cohort, labels=cohort.labels_file),
    **{method: partial(_expertise, method) for method in methods_of("expertise")},
    "skill": lambda cohort: _train("skill", cohort, labels=cohort.skills_file),
    "reference": lambda cohort: _train("reference", cohort, labels=cohort.labels_file, group="across", share=0.5),
    "learners": lambda cohort: Call("train learners", cohort.responses_file, {}, ".json"),
    "compare": lambda cohort: Call(
        "compare", cohort.fixations_file, {"study": cohort.study_file, "labels": cohort.labels_file}
    ),
}
