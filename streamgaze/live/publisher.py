"""The service's ZeroMQ socket: every client gets its own pace, and none can hold up the engine."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import perf_counter

import msgspec
import zmq

from streamgaze import DEFAULT_ADDRESS, protocol
from streamgaze.errors import ServiceError
from streamgaze.events import Event
from streamgaze.live.access import needs_key, secret_key

_NOW, _MORE = int(zmq.NOBLOCK), int(zmq.NOBLOCK | zmq.SNDMORE)
_PER_ROUND = 200  # messages to or from one client, before gaze has its turn again
_MAX_UNREAD_REPLIES = 1000
_MAX_UNSENT_BLOCKS = 120_000  # a minute of samples at 2000 Hz; clients that are behind share them
encode = msgspec.json.Encoder().encode


@dataclass(eq=False)
class Subscriber:
    """`backlog` holds the events that didn't fit in the socket. When it overflows, their numbers show the gap.

    `blocks` does the same for samples, and is None for a client that wants none.
    """

    route: bytes
    client: str
    channel: "Channel"
    gaze_every_s: float
    backlog: deque[bytes]
    is_experimenter: bool = False
    replies: deque[bytes] = field(default_factory=lambda: deque(maxlen=_MAX_UNREAD_REPLIES))
    gaze_due_s: float = 0.0
    blocks: deque[bytes] | None = None

    def had_gaze(self, clock_s: float) -> None:
        """It keeps its own beat through any pause, so that the clients of many stations aren't all due at once."""
        self.gaze_due_s += self.gaze_every_s * max((clock_s - self.gaze_due_s) // self.gaze_every_s, 1)

    def want_samples(self) -> None:
        self.blocks = deque(maxlen=_MAX_UNSENT_BLOCKS)


class Publisher:
    def __init__(self, address: str) -> None:
        # A second service would take an ipc address from the first, unseen. No client could find a random port.
        if not address.startswith("tcp://") or address.endswith(":*"):
            raise ServiceError(f"Can't listen on {address}. Write it like {DEFAULT_ADDRESS}.")
        self.subscribers: dict[bytes, Subscriber] = {}
        self._context = zmq.Context()
        socket = self._socket = self._context.socket(zmq.ROUTER)
        self._send = super(zmq.Socket, socket).send  # past pyzmq's wrapper in Python, which we have no use for
        self._watched = [(socket, int(zmq.POLLIN))]
        socket.router_mandatory = 1
        socket.maxmsgsize = 4 * protocol.MAX_REQUEST_BYTES  # beyond this a client is cut off unread
        socket.rcvhwm = 100
        socket.zap_domain = b"streamgaze"  # refuses ZeroMQ's oldest framing, which a web page's POST could imitate
        try:
            if needs_key(address):
                socket.curve_secretkey, socket.curve_server = secret_key(), True
            socket.bind(address.replace("//localhost:", "//127.0.0.1:"))
        except zmq.ZMQError as error:
            self.close()
            advice = "Stop the service that has it, or give another --address"
            advice = advice if error.errno == zmq.EADDRINUSE else f"Write it like {DEFAULT_ADDRESS}"
            raise ServiceError(f"Can't listen on {address}: {zmq.strerror(error.errno or 0)}. {advice}.") from error

    def close(self) -> None:
        self._socket.close(linger=500)
        self._context.term()

    def wait(self, timeout_s: float) -> bool:
        """Whether a request has come."""
        return bool(zmq.zmq_poll(self._watched, round(1000 * timeout_s)))

    def requests(self) -> Iterator[tuple[bytes, bytes]]:
        for _ in range(_PER_ROUND):
            if not self.wait(0):
                return
            frames = self._socket.recv_multipart()
            yield frames[0], frames[-1]

    def subscribe(self, subscriber: Subscriber) -> None:
        self.unsubscribe(subscriber.route)
        self.subscribers[subscriber.route] = subscriber
        tasks_first = sorted([*subscriber.channel.subscribers, subscriber], key=lambda each: each.is_experimenter)
        subscriber.channel.subscribers = tasks_first

    def unsubscribe(self, route: bytes) -> None:
        if gone := self.subscribers.pop(route, None):
            gone.channel.subscribers = [other for other in gone.channel.subscribers if other is not gone]

    def send(self, route: bytes, frame: bytes) -> bool:
        """False if the client's queue is full, or it has gone."""
        try:
            self._send(route, _MORE)
            self._send(frame, _NOW)
        except zmq.Again:
            return False
        except zmq.ZMQError:
            self.unsubscribe(route)
            return False
        return True

    def reply(self, route: bytes, message: protocol.Message) -> None:
        frame, subscriber = encode(message), self.subscribers.get(route)
        if ((subscriber and subscriber.replies) or not self.send(route, frame)) and subscriber:
            subscriber.replies.append(frame)

    def catch_up(self) -> None:
        for subscriber in [s for s in self.subscribers.values() if s.backlog or s.replies or s.blocks]:
            for queue in filter(None, (subscriber.replies, subscriber.backlog, subscriber.blocks)):
                for _ in range(min(len(queue), _PER_ROUND)):
                    if not self.send(subscriber.route, queue[0]):
                        break
                    queue.popleft()


class Channel:
    """One station's numbered events, with the latest kept for clients that come late or fall behind."""

    def __init__(self, publisher: Publisher, station: str, kept_bytes: int) -> None:
        self.station = station
        self.subscribers: list[Subscriber] = []
        self._publisher = publisher
        self._next = 0
        self._history_first = 0
        self._kept: deque[tuple[int, bytes]] = deque()
        self._room_bytes = kept_bytes

    def publish(self, events: list[Event]) -> None:
        frame = encode(protocol.Events(self.station, perf_counter(), self._next, events))
        for subscriber in self.subscribers:
            if subscriber.backlog or not self._publisher.send(subscriber.route, frame):
                subscriber.backlog.append(frame)
        self._kept.append((self._next, frame))
        self._next += len(events)
        self._room_bytes -= len(frame)
        while self._room_bytes < 0 and len(self._kept) > 1:
            oldest = self._kept.popleft()[1]
            self._room_bytes += len(oldest)
            for subscriber in self.subscribers:
                if subscriber.backlog and subscriber.backlog[0] is oldest:
                    subscriber.backlog.popleft()

    def publish_samples(self, first: int, samples: list[protocol.Sample]) -> bool:
        """False if nobody wants them any more."""
        frame, is_wanted = encode(protocol.SampleBlock(self.station, perf_counter(), first, samples)), False
        for subscriber in self.subscribers:
            if (blocks := subscriber.blocks) is not None:
                is_wanted = True
                if blocks or not self._publisher.send(subscriber.route, frame):
                    blocks.append(frame)
        return is_wanted

    def send(self, message: protocol.Message, subscribers: list[Subscriber]) -> None:
        """Send what the next message of its kind replaces, to those who are up to date."""
        frame = encode(message)
        for subscriber in subscribers:
            if not subscriber.backlog:
                self._publisher.send(subscriber.route, frame)

    def begin_history(self) -> None:
        """The events so far are another participant's. Only a client that was there and fell behind still gets them."""
        self._history_first = self._next

    def since(self, number: int | None, is_new: bool = False) -> tuple[int, deque[bytes]]:
        """The kept messages from an event's number on, and the number that they really start with."""
        least = self._history_first if is_new else 0
        wanted = [] if number is None else [entry for entry in self._kept if entry[0] >= max(number, least)]
        return wanted[0][0] if wanted else self._next, deque(frame for _, frame in wanted)
