"""The messages between the service and its clients: one JSON object each. docs/protocol.md describes them."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Union

from msgspec import Meta, Raw, Struct

from streamgaze.events import Event, PupilSize, TrialEvent, TrialResult
from streamgaze.settings.aois import Aoi

VERSION = 1
KEY_VARIABLE = "STREAMGAZE_KEY"
MAX_REQUEST_BYTES = 2_000_000
MAX_COMMAND_AGE_S, MAX_COMMAND_LEAD_S = 600.0, 10.0  # beyond these, a stamp is on some other clock
HEALTH_EVERY_S = 0.25

if TYPE_CHECKING:
    AnyEvent = Event
else:
    _KINDS = (*Event.__subclasses__(), *TrialEvent.__subclasses__())
    AnyEvent = Union[tuple(kind for kind in _KINDS if kind is not TrialEvent)]  # noqa: UP007 (a computed union)


class _Request(Struct, tag=True, forbid_unknown_fields=True):
    pass


class Hello(_Request):
    """`since` is the number of the first event wanted; without it, events start now. It counts within one `run`.

    The `experimenter` is no task: it may end any trial, and its own trials outlast its connection.
    """

    version: int
    client: Annotated[str, Meta(max_length=64)] = ""
    station: str | None = None
    run: str | None = None
    since: Annotated[int, Meta(ge=0)] | None = None
    gaze_hz: Annotated[float, Meta(ge=0, le=200)] = 60.0
    experimenter: bool = False
    samples: bool = False  # whether to send every sample too


class Do(_Request):
    """A command without its `time_s`. It is stamped `clock_s` on the service's clock, or else on arrival.

    An `id` below zero repeats, for a restarted service, what the last one knew.
    """

    id: int
    command: dict[str, Any]
    clock_s: float | None = None


class Ask(_Request, omit_defaults=True):
    """`model` names a reference model, if there are several. `stimulus` is a scanpath's, if not the running trial's."""

    id: int
    what: Literal["progress", "aois", "study", "missed_places", "expert_scanpath", "trials", "trial"]
    trial: str | None = None  # which of the session's, by its name in tables
    model: str | None = None
    stimulus: str | None = None


class Bye(_Request):
    pass


Request = Hello | Do | Ask | Bye


class _Message(Struct, tag=True, gc=False):
    """`clock_s` is the service's own clock, by which a client can tell a message's age."""

    station: str
    clock_s: float


class Greeting(_Message):
    """Answers a new connection's empty probe: the service doesn't know this client, which should say `Hello`."""

    version: int


class EyePositions(Struct, frozen=True):
    """Each eye's (x, y, z) in the tracker's own axes, and their distance from the screen. None is lost, or not told."""

    left_mm: tuple[float, float, float] | None
    right_mm: tuple[float, float, float] | None
    distance_mm: float | None


class Health(_Message):
    """A station's heartbeat. `time_s` is the present on the clock of the events."""

    time_s: float
    state: Literal["waiting", "connected", "stalled", "stopped"]
    message: str
    stream: str | None
    samples: int
    lost_samples: int
    lag_s: float | None
    recording: str | None
    recording_error: str | None
    participant: str | None
    trial: str | None
    stimulus: str | None
    eyes: EyePositions | None = None  # in the latest sample, if the source is connected and tells them
    session: str | None = None
    accuracy_problem: str | None = None  # why the participant's latest validation or drift check failed, if it did


class Welcome(_Message):
    """`run` names this run of the service, and `first` is the number of the next event that will be sent."""

    run: str
    stations: list[str]
    first: int
    health: Health
    triggers: list[str] | None = None


class Events(_Message):
    """Events numbered from `first`, without gaps."""

    first: int
    events: list[AnyEvent]


class Gaze(_Message):
    """The latest usable sample, taken at `clock_s`. `aoi` and `fixation_s` are those of the fixation in progress.

    During a pursuit, they are the AOI that gaze is in, and how long it has been following there.
    """

    time_s: float
    x_px: float
    y_px: float
    aoi: str | None
    fixation_s: float | None
    pupil: PupilSize | None = None


class Sample(Struct, array_like=True, gc=False):
    """One sample of the tracker's, unsmoothed. What is lost, or what the tracker doesn't give, is None.

    `x_px`, `y_px` and `pupil` are of both eyes together. A source with one position or one pupil gives it as the left.
    """

    time_s: float
    x_px: float | None
    y_px: float | None
    left_x_px: float | None
    left_y_px: float | None
    right_x_px: float | None
    right_y_px: float | None
    pupil: float | None
    left_pupil: float | None
    right_pupil: float | None
    distance_mm: float | None


class SampleBlock(_Message):
    """Samples numbered from `first`, without gaps, sent as soon as the engine has taken them."""

    first: int
    samples: list[Sample]


class Reply(_Message):
    """Answers the request `id`; None stands for a `Hello` or an unreadable one. `time_s` is a command's stamp."""

    id: int | None
    error: str | None = None
    time_s: float | None = None
    value: Raw = Raw(b"null")


Message = Greeting | Health | Welcome | Events | Gaze | SampleBlock | Reply


class ModelSummary(Struct):
    kind: str
    labels: list[str]
    reliable: bool


class StudySummary(Struct):
    """The answer to `Ask("study")`. `aois` are those of the study's files, for all stimuli."""

    size_px: tuple[float, float] | None
    aois: list[Aoi]
    models: dict[str, ModelSummary]
    triggers: list[str]
    threshold: float


class TrialSummary(Struct):
    """One of the answer to `Ask("trials")`. Its result has no AOIs, transitions or reasons; `excluded` is a reason."""

    result: TrialResult
    fired: int
    excluded: str | None


class TrialDetail(Struct):
    """The answer to `Ask("trial")`: the events to draw it from. An old one may have only its start and its result."""

    events: list[AnyEvent]
    aois: list[Aoi] | None
    is_whole: bool = True
