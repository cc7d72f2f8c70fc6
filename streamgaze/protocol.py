"""The messages between the service and its clients, for those who write a client of their own.

Connect a ZeroMQ `DEALER` socket to the service, or a WebSocket to the dashboard's `/ws`. Each message is one frame with
one JSON object, whose `type` names it. Ignore the fields and types that you don't know. The protocol's version, now 1,
changes only when a client that does so would break. A session can start like this:

```json
{"type": "Hello", "version": 1}
{"type": "Do", "id": 1, "command": {"type": "StartTrial", "trial": "7", "stimulus": "matrix-7"}}
```

Every message from the service has the `station`, and `clock_s`, the service's monotonic clock as it was sent. A request
may have 2 MB. A larger or malformed one gets an error, and above 8 MB the connection is cut. A service takes 1,000
clients. Beyond loopback, the key is the service's CURVE public key in hexadecimal, and a client may use any key pair of
its own.

ZeroMQ reconnects without telling you. So after a second of silence, send an empty frame each second. A connection can
also die without closing, so try a second one too, and change over if only that is answered. Over a WebSocket, the
dashboard does both for you. When a `Greeting` comes, say `Hello` with the last `run` and the next event's number, and
send again whatever has had no `Reply`. If the `Welcome` has another `run`, the service has restarted. Tell it the
participant, the trial and the AOIs again, with `resumed` in that `StartTrial`. Give those commands rising ids below
zero, so that they never undo what was set since the restart.

A WebSocket's address takes `?key=` for the dashboard's key, and `?service=N` to pick among its services, from 0. A page
that only watches should add `?unhurried=1`. Its messages then come up to 25 ms later, and its browser doesn't compete
with the task.

Every client is sent each `TriggerWithheld`, so that the events' numbers have no gap. A task's client must drop it.
"""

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
    """A client's first message, which is answered by a `Welcome`, or by a `Reply` with an error.

    Attributes:
        version: The protocol's version.
        client: Any text of up to 64 characters that is this client's alone. With it, a `Do` whose `id` is no greater
            than the last is acknowledged and not done again. It is the `started_by` of the client's trials.
        station: Which station to follow. If this names no valid one, the reply's `value` lists them.
        run: The run of the service that `since` counts in. With another run than the present one, `since` counts as 0.
        since: The number of the first event wanted; without it, events start now. Without the present `run`, it reaches
            back only to the start of the current participant's session.
        gaze_hz: How many `Gaze` messages to send a second, up to 200.
        experimenter: This client is no task. It may end any trial, and its own trials outlast its connection.
        samples: Send every sample too, in `SampleBlock` messages.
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
    """A command without its `time_s`. It is answered by a `Reply` with the command's time stamp.

    `clock_s` says when it happened on the service's clock, up to 10 minutes ago or 10 s ahead; the default is its
    arrival. An `id` below zero repeats, for a restarted service, what the last one knew. The reply to an `EndTrial` has
    the trial's `started_by` as its `value`.
    """

    id: int
    command: dict[str, Any]
    clock_s: float | None = None


class Ask(_Request, omit_defaults=True):
    """A question, which is answered in the `value` of a `Reply`.

    `"trials"` asks for the session's finished trials, and `"trial"` for the one that `trial` names. With `trial`,
    `"aois"` gives those that the finished trial ended with. `model` names a reference model, if there are several.
    `stimulus` is a scanpath's, if it is not the running trial's.
    """

    id: int
    what: Literal["progress", "aois", "study", "missed_places", "expert_scanpath", "trials", "trial"]
    trial: str | None = None  # which of the session's, by its name in tables
    model: str | None = None
    stimulus: str | None = None


class Bye(_Request):
    """The client is leaving. There is no answer."""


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
    """A station's heartbeat, sent four times a second. `time_s` is the present on the clock of the events.

    `samples` counts those that the engine took. `lost_samples` counts those that were missing from the source's
    counter, were refused for their stamps, or came too late. `eyes` is given if the source is connected and tells where
    the eyes are. `accuracy_problem` says why the latest validation or drift check failed, if it did.
    """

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
    """Events, each with its `type`, numbered from `first`. A number that no message covers was missed."""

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

    In JSON it is a list of its fields, in order.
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
    """The answer to `Ask("trial")`: the events to draw it from.

    The latest 50,000 events are kept. An older trial has only its start and its result, and `is_whole` is false.
    """

    events: list[AnyEvent]
    aois: list[Aoi] | None
    is_whole: bool = True
