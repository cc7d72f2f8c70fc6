"""One name for each person, session, trial and stimulus, over all of a job's files."""

import re
from collections import Counter, defaultdict
from itertools import pairwise

from streamgaze.analysis.file_data import FileData
from streamgaze.data import TrialInfo
from streamgaze.record.keys import Repeats, numbered
from streamgaze.record.near_names import plain, some
from streamgaze.record.stimuli import Stimuli, spelling_of

_A_DATE_S = 1e9  # stamps from here on count from 1970, and so hold across days

Records = dict[FileData, list[TrialInfo]]  # one person's


def by_person(files: list[FileData]) -> dict[str, Records]:
    """Each person's files in time order."""
    people: dict[str, Records] = {}
    for file in files:
        for person in file.people:
            people.setdefault(person, {})[file] = []
        for info in file.records.values():
            people[info.participant or ""][file].append(info)
    return {person: {file: own[file] for file in _in_time_order(own)} for person, own in people.items()}


def settle_keys(people: dict[str, Records]) -> list[str]:
    """Make participant, session and trial a unique key. The notes name those who may not be who they seem."""
    doubtful = []
    for person, own in people.items():
        for file, records in own.items():
            _number_constant_trials(file, records)
        names = Counter(name for file, infos in own.items() if not file.is_ours for name in {i.trial for i in infos})
        if any(count > 1 for name, count in names.items() if name) and not all(file.named_sessions for file in own):
            doubtful.append(person)
        _name_sessions(own)
        repeats: dict[str, Repeats] = defaultdict(Repeats)
        for info in (info for records in own.values() for info in records):
            if info.trial is not None:
                info.repeat = repeats[info.session].next(info.trial)
    notes = []
    if doubtful:
        paths = some(str(file.path) for file in people[doubtful[0]])
        notes.append(
            f"Several files have the same trials of {some(doubtful)}; {doubtful[0]} is in {paths}. Each file is taken "
            "as a session of one person. If these are different people, give them different names."
        )
    spellings = defaultdict(list)
    for person in people:
        spellings[plain(person)].append(person)
    if alike := [" and ".join(map(repr, names)) for key, names in spellings.items() if key and len(names) > 1]:
        notes.append(f"These are taken as different people: {some(alike, 3)}. If they are one, spell them alike.")
    return notes


def settle_stimuli(files: list[FileData]) -> None:
    """Where the files spell a stimulus in several ways, give it one spelling: the study's, or else the first."""
    records = [(file, info, info.stimulus) for file in files for info in file.records.values() if info.stimulus]
    by_folder = Stimuli(_told_apart_by_folder([info for _, info, _ in records]))
    spellings: dict[tuple[str | None, str], dict[str, list[TrialInfo]]] = defaultdict(lambda: defaultdict(list))
    for file, info, name in records:
        known = file.study.known_stimulus(name)
        spellings[known, known or by_folder.find(name) or spelling_of(name).identity][name].append(info)
    for (known, _), named in spellings.items():
        if len(named) > 1:
            for info in (info for infos in named.values() for info in infos):
                info.stimulus = known or next(iter(named))


def _told_apart_by_folder(records: list[TrialInfo]) -> list[str]:
    """A session that shows easy/1, hard/1, easy/2 and hard/2 has four stimuli, whether or not the study lists them."""
    shown: dict[object, dict[str, dict[tuple[str, ...], str]]] = defaultdict(lambda: defaultdict(dict))
    for info in records:
        if (spelling := spelling_of(info.stimulus or "")).folders:
            shown[info.participant, info.session][spelling.identity][spelling.folders[:1]] = info.stimulus or ""
    names: dict[object, str] = {}
    for session in shown.values():
        if len(doubled := {identity: found for identity, found in session.items() if len(found) > 1}) > 1:
            names |= {(identity, folder): name for identity, found in doubled.items() for folder, name in found.items()}
    return list(names.values())


def _in_time_order(own: Records) -> list[FileData]:
    """By their dates, their trials' numbers, the numbers in their names, or their stamps; else as they were given."""
    files = list(own)
    if len(files) == 1:
        return files
    if all(file.started for file in files):
        return sorted(files, key=lambda file: file.started.timestamp() if file.started else 0.0)
    starts_s = {file: [file.start_s[id(i)] for i in own[file] if id(i) in file.start_s] or [0.0] for file in files}
    if all(min(stamps_s) > _A_DATE_S for stamps_s in starts_s.values()):
        return sorted(files, key=lambda file: min(starts_s[file]))
    trials = {file: [info.trial for info in own[file] if info.trial] for file in files}
    has_numbers = all(names and all(re.fullmatch(r"[0-9]{1,9}", name) for name in names) for names in trials.values())
    if has_numbers and (ordered := _in_turn({file: list(map(float, names)) for file, names in trials.items()})):
        return ordered
    if len({re.sub(r"\d+", "0", str(file.path.parent / _stem(file))) for file in files}) == 1:
        return sorted(files, key=lambda file: [int(n[:100]) for n in re.findall(r"\d+", str(file.path))])
    return _in_turn(starts_s) or files


def _in_turn(values: dict[FileData, list[float]]) -> list[FileData] | None:
    """The files in the order of these values, if each file's all lie below the next one's."""
    files = sorted(values, key=lambda file: min(values[file]))
    return files if all(max(values[a]) < min(values[b]) for a, b in pairwise(files)) else None


def _number_constant_trials(file: FileData, records: list[TrialInfo]) -> None:
    """Some exports have a trial column that never changes, while their stimulus does."""
    trials = [info for info in records if info.trial is not None]
    if not file.is_ours and {info.trial for info in trials} == {"1"} and len({i.stimulus for i in trials}) > 1:
        counts: Counter[str] = Counter()
        for info in trials:
            counts[info.session] += 1
            info.trial = str(counts[info.session])


def _name_sessions(own: Records) -> None:
    """A session without a name is numbered or, if the person is in several files, named after its file."""
    taken = Repeats()
    for name in {info.session for file, infos in own.items() for info in infos if info.session in file.named_sessions}:
        taken.next(name)
    stems = Counter(_stem(file) for file in own)
    for file, records in own.items():
        stem = _stem(file) if stems[_stem(file)] == 1 else f"{file.path.parent.name}/{_stem(file)}".lstrip("/")
        names: dict[str, str] = {}
        for info in records:
            if info.session not in file.named_sessions:
                number = info.session if file.is_ours else "1"  # a table may be sorted by trial, and not by person
                if number not in names:
                    name = stem if len(own) > 1 else str(len(names) + 1)
                    names[number] = numbered(name, taken.next(name))
                info.session = names[number]


def _stem(file: FileData) -> str:
    return file.path.name.removesuffix(".gz").rsplit(".", 1)[0]
