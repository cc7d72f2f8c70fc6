"""Giving the rows of outcome tables to their trials. What stays unmatched is refused or named."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from streamgaze.data import TrialInfo
from streamgaze.errors import InputError
from streamgaze.formats.tables.outcomes import Outcome, Outcomes
from streamgaze.record.near_names import near_matches, some, twins
from streamgaze.record.stimuli import Stimuli
from streamgaze.record.variables import Value, comparable

Pairs = list[tuple[TrialInfo, Outcome]]

_UNFINISHED = ("abandoned", "interrupted")  # a task logs no row for these, unless it goes on and finishes them


def join_outcomes(
    trials: list[TrialInfo], tables: list[Outcomes], what: str = "outcome"
) -> tuple[dict[int, dict[str, Value]], list[str]]:
    """The variables for each trial, by its record's `id`, and notes. The trials are in time order.

    `what` is the messages' word for a row.
    """
    people: dict[str, list[TrialInfo]] = defaultdict(list)
    for info in trials:
        people[info.participant or ""].append(info)
    pairs: Pairs = []
    notes: list[str] = []
    for rows_of in _alike_together(tables, people):
        pairs += _join(people, *rows_of, notes)
    if not pairs:
        theirs = next((row.keys for table in tables for row in table.rows if row.keys), {})
        raise InputError(
            f"No {what} belongs to a trial: the first trial is {_named(trials[0]) if trials else 'missing'}, and the "
            f"first row of {tables[0].path} has {_described(theirs) or 'no key'}. Use the same names."
        )
    variables: dict[int, dict[str, Value]] = defaultdict(dict)
    for info, row in pairs:
        variables[id(info)] |= row.values
    if lacking := [info for info in trials if id(info) not in variables and info.status not in _UNFINISHED]:
        notes.append(f"No {what} was found for {len(lacking):,} of the trials: {some(map(_named, lacking))}.")
    return variables, notes


def _alike_together(tables: list[Outcomes], people: Iterable[str]) -> list[tuple[list[Outcomes], list[Outcome]]]:
    """Tables of one layout, such as each session's log, are one table. A log may be named after its participant."""
    groups: list[tuple[set[str], list[Outcomes]]] = []
    for table in tables:
        if "participant" not in table.keys and table.path.stem in people:
            table.keys.append("participant")
            for row in table.rows:
                row.keys["participant"] = table.path.stem
        columns = {name for row in table.rows for name in row.values}
        for known, alike in groups:
            if set(alike[0].keys) == set(table.keys) and 2 * len(columns & known) > min(len(columns), len(known)):
                alike.append(table)
                break
        else:
            groups.append((columns, [table]))
    return [(alike, [row for table in alike for row in table.rows]) for _, alike in groups]


def _join(people: dict[str, list[TrialInfo]], tables: list[Outcomes], rows: list[Outcome], notes: list[str]) -> Pairs:
    table = tables[0]
    where = str(table.path) if len(tables) == 1 else "the outcomes"
    rows = [row for row in rows if all(key in row.keys for key in table.keys if key in ("participant", "trial"))]
    if "participant" not in table.keys:
        own = dict.fromkeys(people, rows)
    else:
        own = _grouped(rows, lambda row: row.keys["participant"])
        _refuse_twins("participant", people.keys() - own.keys(), own.keys() - people.keys(), where)
        if strangers := own.keys() - people.keys():
            near = near_matches(people.keys() - own.keys(), strangers)
            notes.append(f"In {where}, these participants have no gaze: {some(strangers)}.{near}")
    pairs = [pair for name in people if name in own for pair in _of_person(people[name], own[name], table, where)]
    used = {id(row) for _, row in pairs}
    unused = {id(row): row for name in people for row in own.get(name, ()) if id(row) not in used}
    if unused and pairs and "participant" in table.keys:
        listed = some((_described(row.keys) for row in unused.values()), 3)
        notes.append(f"In {where}, {len(unused):,} of the rows belong to no trial: {listed}.")
    return pairs


def _of_person(trials: list[TrialInfo], rows: list[Outcome], table: Outcomes, where: str) -> Pairs:
    sessions = {info.session for info in trials}
    if any(row.keys.get("session") in sessions for row in rows):  # else it is a session as the task counts them
        theirs = _grouped(rows, lambda row: row.keys.get("session"))
        ours = _grouped(trials, lambda info: info.session)
        if theirs.keys() <= sessions or sessions <= theirs.keys():
            return [pair for s, alike in ours.items() for pair in _of_session(alike, theirs.get(s, []), table, where)]
    return _of_session(trials, rows, table, where)


def _of_session(trials: list[TrialInfo], rows: list[Outcome], table: Outcomes, where: str) -> Pairs:
    ours: dict[str | None, list[TrialInfo]]
    theirs: dict[str | None, list[Outcome]]
    if "trial" in table.keys:
        theirs = _grouped(rows, lambda row: row.keys["trial"])
        has_repeats = any(info.repeat > 1 and info.key[2] in theirs for info in trials)
        ours = _grouped(trials, lambda info: info.key[2] if has_repeats else info.trial)
        _check_numbering(trials[0], set(filter(None, ours)), set(filter(None, theirs)), where)
    elif "stimulus" in table.keys:
        stimuli = Stimuli(info.stimulus for info in trials if info.stimulus)
        ours = _grouped(trials, lambda info: info.stimulus)
        theirs = _grouped(rows, lambda row: stimuli.find(row.keys.get("stimulus")) or "")
    else:
        ours, theirs = {None: trials}, {None: rows}
    one_each = "trial" in table.keys or table.counts_rounds
    shared = one_each and "participant" not in table.keys
    return [
        pair
        for key, alike in ours.items()
        if theirs.get(key)
        for pair in _paired(alike, theirs[key], one_each and not (shared and len(theirs[key]) == 1), table, where)
    ]


def _paired(trials: list[TrialInfo], rows: list[Outcome], one_each: bool, table: Outcomes, where: str) -> Pairs:
    """Trials and rows of one key. Where it repeats, what else both know of a trial decides, and then their order."""
    if len(rows) == 1 and (len(trials) == 1 or not one_each):
        return [(info, rows[0]) for info in trials]
    if len(trials) > 1 or len(rows) > 1:
        names = sorted(set.intersection(*(set(i.variables) for i in trials), *(set(row.values) for row in rows)))
        stimuli = Stimuli(info.stimulus for info in trials if info.stimulus and "stimulus" in table.keys)
        ours = _grouped(trials, lambda info: _marks(stimuli, info.stimulus, info.variables, names))
        theirs = _grouped(rows, lambda row: _marks(stimuli, row.keys.get("stimulus"), row.values, names))
        if (len(ours) > 1 or len(theirs) > 1) and (theirs.keys() <= ours.keys() or ours.keys() <= theirs.keys()):
            return [p for key in ours if key in theirs for p in _paired(ours[key], theirs[key], one_each, table, where)]
    if one_each or "stimulus" in table.keys:
        for alike in (trials, [info for info in trials if info.status not in _UNFINISHED]):
            if len(alike) == len(rows):
                return list(zip(alike, rows, strict=True))
    raise InputError(
        f"{where[0].upper() + where[1:] if where == 'the outcomes' else where} can't be matched: there are "
        f"{len(rows):,} rows for {_described(rows[0].keys) or 'all'}, and {len(trials):,} such trials. "
        "Give one row to each trial, with its participant, session and trial as trials.csv has them."
    )


def _marks(stimuli: Stimuli, stimulus: str | None, values: dict[str, Value], names: list[str]) -> object:
    return stimuli.find(stimulus), *(comparable(values[name]) for name in names)


def _check_numbering(first: TrialInfo, ours: set[str], theirs: set[str], where: str) -> None:
    _refuse_twins("trial", ours - theirs, theirs - ours, where)
    if ("0" in ours) != ("0" in theirs) and all(name.isdecimal() and len(name) < 9 for name in ours | theirs):
        lower, upper = (ours, theirs) if "0" in ours else (theirs, ours)
        if {int(name) + 1 for name in lower} == set(map(int, upper)):
            raise InputError(
                f"The trials of {first.participant} count from {int('0' not in ours)}, and those in {where} from "
                f"{int('0' in ours)}, so each would get its neighbour's row. Number them alike."
            )


def _refuse_twins(key: str, ours: set[str], theirs: set[str], where: str) -> None:
    if pairs := twins(ours, theirs):
        listed = some((f"{own!r} and {other!r}" for own, other in pairs), 3)
        raise InputError(f"The recordings and {where} spell a {key} differently: {listed}. Spell them alike.")


def _grouped(things: Iterable, key: Callable) -> dict:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return dict(groups)


def _named(info: TrialInfo) -> str:
    return f"{info.participant} trial {info.key[2]}"


def _described(keys: dict[str, str]) -> str:
    return " ".join(f"{key} {name!r}" for key, name in keys.items())
