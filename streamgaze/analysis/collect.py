"""Files to what training and comparison work on: the same fixations that a model will later be scored on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from streamgaze.analysis.gathering import gather, left_out_table
from streamgaze.analysis.sources import as_study, files_among, warn
from streamgaze.arguments import Data, StudyLike
from streamgaze.commands import Respond
from streamgaze.data import TrialData, TrialInfo
from streamgaze.errors import FileFormatError
from streamgaze.formats.text import Source
from streamgaze.record.status import why_left_out
from streamgaze.settings.decisions import Decisions
from streamgaze.study import Study

if TYPE_CHECKING:
    from streamgaze.results import Result


@dataclass
class Collected:
    """`viewings` are the trials that count, and `left_out` lists the others. `responses` are each participant's.

    A person's trials and responses are in time order, over all files. `study` is the one of the first file.
    """

    study: Study
    viewings: list[TrialData]
    left_out: pl.DataFrame
    responses: dict[str, list[Respond]]
    warnings: list[str]
    failures: list[str]
    sources: list[Source]
    records: list[TrialInfo]  # of all trials, whether they count or not

    def account_in(self, result: "Result") -> None:
        """Have a result and its report say what was left out."""
        from streamgaze.report.left_out import with_left_out

        draw: Callable = result.draw
        result.draw = lambda: with_left_out(draw(), [*self.failures, *self.warnings], self.left_out)
        result.tables["left_out"] = self.left_out
        result.warnings, result.failures = [*self.warnings, *result.warnings], self.failures
        result.inputs = [*result.inputs, *files_among(self.sources)]


def collect(
    paths: Data, study: StudyLike = None, *others: object, outcomes: Data = None, measures: bool = False
) -> Collected:
    """Read every file that can be read, and name the rest in `failures`. `others` are the job's other inputs.

    `measures` says that the job can do with tables of AOI measures, which have no fixations.
    """
    whole = gather(paths, as_study(study), outcomes, others)
    if not measures and (table := next((f for f in whole.files if f.kind == "measures" and f.trials), None)):
        raise FileFormatError(
            f"{table.path} has measures of each AOI, and not the order of the fixations, which this needs. Give the "
            "fixations, or use the table with `train expertise`, `train skill` or `analyze`."
        )
    warn([*whole.warnings, *whole.failures])
    responses = {
        person: own
        for person, files in whole.people.items()
        if (own := [response for file in files for response in file.responses.get(person, ())])
    }
    return Collected(
        whole.files[0].study.changed(models={}, triggers={}, decisions=Decisions()),
        [trial for trial in whole.trials if not why_left_out(trial.info)],
        left_out_table(whole.trials),
        responses,
        whole.warnings,
        whole.failures,
        whole.inputs,
        [trial.info for trial in whole.trials],
    )
