"""Every input of the engine other than gaze. A `Marker` waits for the samples of its time; the rest apply at once."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal

from msgspec import DecodeError, Meta, Struct, convert, json

from streamgaze.record.status import Mark
from streamgaze.record.validation import Eye, EyeMeasures, TargetMeasures
from streamgaze.record.variables import Variables, trailing_variables, variable_in
from streamgaze.settings.aois import Aoi
from streamgaze.settings.base import Coordinate

MAX_TARGETS = 200


class _Command(Struct, tag=True, forbid_unknown_fields=True, omit_defaults=True):
    time_s: float


class StartTrial(_Command):
    """Starts a trial, and ends the running one. Unnamed trials are numbered.

    Without a `stimulus` it shows the study's only one, if there is just one. The empty text says that it shows none.

    A trial is `resumed` if it began before the engine saw gaze. Part of a trial can look like another strategy, so it
    gets no label, and fires only triggers on data quality.

    `by` says who sent it. If that is not who started the running trial, then that trial was abandoned.

    The key frames of the study's moving AOIs count from `key_frames_after_s` after this start.
    """

    trial: str | None = None
    stimulus: str | None = None
    resumed: bool = False
    variables: Variables = {}
    aois: list[Aoi] = []
    by: str | None = None
    key_frames_after_s: float = 0.0


class EndTrial(_Command):
    """Ends the running trial, and adds these variables to it."""

    variables: Variables = {}
    by: str | None = None


class SetVariables(_Command):
    """Adds to the variables of the trial that runs at `time_s`, or changes them."""

    variables: Variables


class MarkTrial(_Command):
    """Says why the trial that runs at `time_s` doesn't count. Of several marks, the first is its status.

    `lifted` takes the mark off again, as when a task that seemed to have gone comes back.
    """

    status: Literal[Mark, "poor_data", "no_gaze"]
    lifted: bool = False


class SetParticipant(_Command):
    """Another participant starts a session, with no pooled scores, responses, noise level or drift.

    `session` names the session that starts, or the present one if that has neither a name nor a trial yet. Unnamed
    sessions are numbered. With `new_session`, one starts for the same participant too.

    Each of the session's trials starts with the `variables`. `arm_is_random` says that the service drew the one named
    `arm`. The triggers' chances are drawn from the `seed`.
    """

    participant: str | None = None
    session: str | None = None
    new_session: bool = False
    variables: Variables = {}
    arm_is_random: bool = False
    seed: int | None = None


class SetAois(_Command):
    """Adds or moves AOIs by name until the trial ends; `replace` drops the others. Between trials, for the next.

    Those set just before a start also belong to the trial that starts.
    """

    aois: list[Aoi]
    replace: bool = False


class AwaitFixation(_Command):
    """Sent as the wait for a fixation in this AOI ends. If a trial starts next, the AOI takes none of its dwell."""

    aoi: str


class Respond(_Command):
    """A yes/no answer, and whether the right one was yes."""

    signal: bool
    response: bool


class CheckDrift(_Command):
    """The participant looked at this point for the `duration_s` before `time_s`."""

    x_px: float
    y_px: float
    duration_s: float = 0.5
    correct: bool = False


class Confirm(_Command):
    """The task has shown what the trigger's latest firing asked for."""

    name: str


class StartValidation(_Command):
    """`targets` is a count, or their positions in pixels. `correct` corrects gaze afterwards, if that helps."""

    targets: int | list[tuple[Coordinate, Coordinate]] = 9
    correct: bool = False

    def __post_init__(self) -> None:
        targets = self.targets
        if not (0 < len(targets) <= MAX_TARGETS if isinstance(targets, list) else targets in (1, 5, 9, 13)):
            raise ValueError(f"targets is 1, 5, 9 or 13, or a list of 1 to {MAX_TARGETS} positions in pixels")


class MeasureTarget(_Command):
    """The running validation's target at this point was shown until `time_s`."""

    x_px: Coordinate
    y_px: Coordinate


class EndValidation(_Command):
    """Ends the running validation, if any. With targets left to show, it fails."""


class ReportValidation(_Command):
    """A validation that the tracker's own software made. `problem` says why it fails whatever its figures."""

    eyes: dict[Eye, EyeMeasures]
    targets: list[TargetMeasures] = []
    problem: str | None = None


class Note(_Command):
    """Keeps this text in the recording."""

    text: str


class Idle(_Command):
    """Time has reached `time_s` without samples."""


class Lag(_Command):
    """The service's clock reads `time_s`, and the newest of the samples that follow is `lag_s` old."""

    lag_s: float


class ClockMoved(_Command):
    """The stream's stamps turned out to be `by_s` ahead of the clock that earlier commands were stamped on."""

    by_s: float


class Finish(_Command):
    """Ends the fixation in progress and interrupts the trial, whatever its `time_s`. Time may then start again."""


class Cut(_Command):
    """A `Finish` that waits for the samples before it. A replay puts one where its recording's clock restarts."""


class EndSession(_Command):
    """Ends a recording where the next session's begins. Commands stamped later are that session's, and are dropped."""


class SentTriggers(_Command):
    """From the first of these on, no rule fires. These firings, as dicts of events, come at their stamps instead."""

    triggers: list[dict[str, Any]]


class ExcludeTrial(_Command):
    """Leaves a finished trial of the present session out, for this reason. None takes that back.

    `trial` is its name in tables. This can't be sent as an LSL marker.
    """

    session: str
    trial: str
    reason: Annotated[str, Meta(pattern=r"\S", max_length=1000)] | None


class History(_Command):
    """What the participant did in earlier sessions, which is put before what they have done in this one.

    `pooled` has the numbers of each pooled trial, by the digest of the model that gave them. `responses` are the
    counts of hits, misses, false alarms and correct rejections, and `recent` says which of the latest were right.

    After a restart of the service in the middle of a sitting, it also has the `correction` of gaze that was in force
    (gains and shifts of x and y), and the `accuracy_problem` and `validation_deg` of the last validation.
    """

    pooled: dict[str, list[list[float]]] = {}
    responses: tuple[int, int, int, int] = (0, 0, 0, 0)
    recent: list[bool] = []
    firings: dict[str, int] = {}
    correction: tuple[float, float, float, float] | None = None
    accuracy_problem: str | None = None
    validation_deg: float | None = None


class ReplaceAois(_Command):
    """Later trials use these AOIs in place of the study's. Only between trials, and not as an LSL marker."""

    aois: list[Aoi]


_OfTrial = StartTrial | EndTrial | SetVariables | MarkTrial | SetAois | AwaitFixation
ValidationCommand = StartValidation | MeasureTarget | EndValidation | ReportValidation
Marker = _OfTrial | ValidationCommand | SetParticipant | Confirm | Respond | CheckDrift | Note | Cut
Command = Marker | Idle | Lag | ClockMoved | Finish | EndSession | SentTriggers | History | ReplaceAois | ExcludeTrial


def parse_marker(text: str, time_s: float, codes: Mapping[int, str] = {}) -> Marker:
    """Read `start_trial TRIAL [STIMULUS]`, `end_trial`, a command as JSON, or a number that `codes` turns into one.

    `NAME=VALUE` pairs may follow either word, or `set_variables`. `trigger_shown NAME` confirms a trigger.
    Anything else is kept as a note.
    """
    with suppress(ValueError):
        text = codes.get(int(text), text)
    words, variables = trailing_variables(text)
    word, *rest = words.split(maxsplit=2) or [""]
    if word.lower() == "start_trial":
        trial, stimulus, *_ = [*rest, None, None]
        return StartTrial(time_s, trial, stimulus, variables=variables)
    if word.lower() == "end_trial":
        return EndTrial(time_s, variables)
    if word.lower() == "trigger_shown" and rest:
        return Confirm(time_s, " ".join(rest))
    if variables := variables if words.lower() == "set_variables" else variable_in(text):
        return SetVariables(time_s, variables)
    try:
        return convert({**json.decode(text, type=dict), "time_s": time_s}, Marker)
    except (DecodeError, RecursionError):
        return Note(time_s, text)
