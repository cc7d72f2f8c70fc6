"""Each stimulus's AOIs for trials that came as a table of AOI measures, and so have no gaze to draw."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean, median

from streamgaze._util.words import counted
from streamgaze.data import MeasuredAoi, TrialData
from streamgaze.report.figures import most_used
from streamgaze.report.page import Fold, Table
from streamgaze.report.split import Split

_CAPTION = "Means over the trials that give the measure; the time to first is the median."


def measured_folds(trials: Sequence[TrialData], split: Split, chosen: Sequence[str]) -> list[Fold]:
    cells: dict[str, dict[tuple[str, str], list[MeasuredAoi]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        for aoi in trial.measures:
            cells[trial.stimulus or ""][aoi.aoi, split.group_of.get(trial.info.key, "")].append(aoi)
    sizes: Counter[str | None] = Counter(trial.stimulus or "" for trial in trials)
    names = [name for name in chosen or most_used(sizes) if name in cells]
    return [
        Fold(name or "No stimulus named", counted(sizes[name], "trial"), [_table(cells[name], split)], name == names[0])
        for name in names
    ]


def _table(cells: dict[tuple[str, str], list[MeasuredAoi]], split: Split) -> Table:
    rows = []
    for aoi in most_used(Counter(aoi for aoi, _ in cells)):
        for group in split.groups:
            if own := cells.get((aoi, group)):
                fixations, dwells_s, firsts_s = (
                    [value for measured in own if (value := getattr(measured, name)) is not None]
                    for name in ("fixations", "dwell_s", "time_to_first_s")
                )
                figures = [
                    sum(measured.was_seen for measured in own),
                    fmean(fixations) if fixations else None,
                    round(1000 * fmean(dwells_s)) if dwells_s else None,
                    round(1000 * median(firsts_s)) if firsts_s else None,
                ]
                rows.append([aoi, *[group] * bool(group), *figures])
    header = ["AOI", *["Group"] * bool(split.title), "Trials that saw it", "Fixations", "Dwell (ms)"]
    return Table([*header, "Time to first (ms)"], rows, _CAPTION, most_rows=None)
