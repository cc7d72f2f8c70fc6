"""Each offline job as users call it from Python, with its default settings, on a cohort."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamgaze as sg
from benchmarks._inputs import Cohort
from streamgaze.models.registry import methods_of
from streamgaze.report.page import write_page
from streamgaze.results import Result

Report = Callable[[Path], None]


def _report(result: Result) -> Report:
    return lambda path: write_page(result.draw(), path)


def _strategy(method: str, cohort: Cohort) -> Report:
    return _report(sg.train_strategy(cohort.fixations_file, cohort.study, method=method))


def _expertise(method: str, cohort: Cohort) -> Report:
    return _report(sg.train_expertise(cohort.fixations_file, cohort.study, labels=cohort.labels_file, method=method))


#: Each does its job, and returns what writes its report.
JOBS: dict[str, Callable[[Cohort], Report]] = {
    "analyze": lambda cohort: _report(sg.analyze(cohort.samples_file, cohort.study)),
    **{method: partial(_strategy, method) for method in methods_of("strategy")},
    **{method: partial(_expertise, method) for method in methods_of("expertise")},
    "learners": lambda cohort: _report(sg.train_learners(cohort.responses_file)),
    "compare": lambda cohort: _report(
        sg.compare_groups(cohort.fixations_file, cohort.study, labels=cohort.labels_file)
    ),
}
