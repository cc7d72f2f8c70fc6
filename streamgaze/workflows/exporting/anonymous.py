"""Keeping personal details out of a data set that is meant to be shared."""

import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from streamgaze.data import TrialInfo
from streamgaze.record.near_names import some
from streamgaze.record.variables import Value

DATE = r"(?<!\d)(19|20)\d\d[-_./]?(0[1-9]|1[0-2]|[A-Z][a-z]{2})[-_./]?[0-3]\d|\b[0-3]?\d[./][0-3]?\d[./](19|20)\d\d\b"
_PERSONAL_NAME = re.compile(
    r"\b(age|alter|sex|gender|geschlecht|birth\w*|dob|born|initials|e ?mail|phone|address|ip|zip|post ?code|ethnicity"
    r"|race|nationality|handedness|diagnosis|experimenter|operator|user ?agent|prolific\w*|worker ?id|assignment ?id"
    r"|date|datetime|exp ?start|host ?name)\b"
    r"|^((first|last|sur|full|given|family|user|participant|subject|patient|student|child) ?)?name$"
)
_PERSONAL_VALUE = re.compile(rf"^(?:{DATE})(\D|$)|[\w.]@[\w-]+\.\w")
_FOLDERS = re.compile(r"^(?:[A-Za-z]:[\\/]|\\\\|/(?:home|Users)/).*[\\/]")  # these often have a user's name in them


def without_personal_details(records: Sequence[TrialInfo]) -> tuple[list[TrialInfo], list[str]]:
    """Copies of the records, and a warning that names the variables left out.

    A variable with a name such as `age` stays if it changes within sessions, since it then describes the stimulus.
    """
    values: dict[str, dict[object, set[Value]]] = defaultdict(lambda: defaultdict(set))
    for info in records:
        for name, value in info.variables.items():
            values[name][info.participant, info.session].update([] if value is None else [value])
    personal = [name for name, own in values.items() if _is_personal(name, list(own.values()))]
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
    warning = f"These variables seem to be personal details or dates, and are left out: {some(personal, 30)}."
    return copies, [warning] if personal else []


def _is_personal(name: str, by_session: list[set[Value]]) -> bool:
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()
    if _PERSONAL_NAME.search(words) and all(len(own) <= 1 for own in by_session):
        return True
    return any(isinstance(value, str) and _PERSONAL_VALUE.search(value) for own in by_session for value in own)
