"""Keeping personal details out of a data set that is meant to be shared."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from streamgaze.data import TrialInfo
from streamgaze.errors import InputError
from streamgaze.record.near_names import some
from streamgaze.record.variables import Value
from streamgaze.settings.parsing import choices

DATE = r"(?<!\d)(19|20)\d\d[-_./]?(0[1-9]|1[0-2]|[A-Z][a-z]{2})[-_./]?[0-3]\d|\b[0-3]?\d[./][0-3]?\d[./](19|20)\d\d\b"
_OF_THE_DESIGN = re.compile(r"(.* )?(corr|correct|rt)|arm|cond|condition|block|list")
_PERSONAL_VALUE = re.compile(rf"^(?:{DATE})(\D|$)|[\w.]@[\w-]+\.\w")
_FOLDERS = re.compile(r"^(?:[A-Za-z]:[\\/]|\\\\|/(?:home|Users)/).*[\\/]")  # these often have a user's name in them


def without_personal_details(records: Sequence[TrialInfo], keep: Collection[str]) -> tuple[list[TrialInfo], list[str]]:
    """Copies of the records, and a warning that names the variables left out. Those to `keep` stay.

    No list has every name for a personal detail. But whatever describes a person is the same in all of their trials,
    so such a variable stays only if it is known to be of the design. One such as `age` that changes within sessions
    describes the stimulus.
    """
    values: dict[str, dict[object, set[Value]]] = defaultdict(lambda: defaultdict(set))
    for info in records:
        for name, value in info.variables.items():
            values[name][info.participant, info.session].update([] if value is None else [value])
    if unknown := [name for name in keep if name not in values]:
        raise InputError(f"No trial has a variable {unknown[0]!r} to keep. {choices(unknown[0], sorted(values))}")
    personal = [name for name, own in values.items() if name not in keep and _is_personal(name, list(own.values()))]
    copies = [
        replace(
            info,
            stimulus=info.stimulus and _FOLDERS.sub("", info.stimulus),
            variables={
                name: _FOLDERS.sub("", value) if isinstance(value, str) else value
                for name, value in info.variables.items()
                if name not in personal
            },
        )
        for info in records
    ]
    warning = (
        f"These variables may be personal details or dates, and are left out: {some(personal, 30)}. "
        "To share one, name it with --keep."
    )
    return copies, [warning] if personal else []


def _is_personal(name: str, by_session: list[set[Value]]) -> bool:
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()
    if not _OF_THE_DESIGN.fullmatch(words) and all(len(own) <= 1 for own in by_session):
        return True
    return any(isinstance(value, str) and _PERSONAL_VALUE.search(value) for own in by_session for value in own)
