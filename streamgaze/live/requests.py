"""Answering clients. A bad request gets an error, and changes nothing."""

import os
from math import inf
from time import perf_counter

import msgspec

from streamgaze import commands, protocol
from streamgaze._util.lsl import local_clock
from streamgaze.engine.queries import answer_to
from streamgaze.errors import ServiceError, StreamgazeError
from streamgaze.live.intake import Intake
from streamgaze.live.publisher import Publisher, Subscriber, encode
from streamgaze.live.station import Station
from streamgaze.protocol import Ask, Bye, Do, Health, Hello, Reply
from streamgaze.record.status import EXPERIMENTER
from streamgaze.settings.parsing import choices

MAX_CLIENTS = 1000
_SAME_MOMENT_S = 0.02
_ANONYMOUS = "anonymous-"  # such a client may repeat its ids
_Allowed = commands.Marker | commands.ReplaceAois | commands.ExcludeTrial


class Requests:
    def __init__(self, publisher: Publisher, intakes: dict[str, Intake]) -> None:
        self._publisher, self._intakes = publisher, intakes
        self._run = os.urandom(8).hex()
        self._done: dict[str, Reply] = {}  # each client's last command: one sent again must not be done again
        self._decode = msgspec.json.Decoder(protocol.Request).decode

    def answer_all(self) -> None:
        for route, frame in self._publisher.requests():
            subscriber = self._publisher.subscribers.get(route)
            name = subscriber.channel.station if subscriber else next(iter(self._intakes))
            request = None
            try:
                if not frame:
                    self._greet(route, subscriber)
                    continue
                if len(frame) > protocol.MAX_REQUEST_BYTES:
                    raise ServiceError(f"A request may take {protocol.MAX_REQUEST_BYTES:,} bytes. Split it.")
                request = self._decode(frame)
                self._answer(route, subscriber, request)
            except (StreamgazeError, msgspec.DecodeError, RecursionError, UnicodeError) as error:
                cause = str(error) if isinstance(error, StreamgazeError) else f"The request is malformed: {error}."
                self._publisher.reply(route, Reply(name, perf_counter(), getattr(request, "id", None), cause))

    def _answer(self, route: bytes, subscriber: Subscriber | None, request: protocol.Request) -> None:
        if isinstance(request, Hello):
            self._welcome(route, request)
        elif isinstance(request, Bye):
            self._publisher.unsubscribe(route)
        elif subscriber is None:
            self._greet(route, subscriber)
            raise ServiceError("Say Hello first.")
        else:
            station = self._intakes[subscriber.channel.station].station
            if isinstance(request, Ask):
                value = answer_to(request, station.engine, station.trials, station.engine.info)
                reply = Reply(station.name, perf_counter(), request.id, value=value)
            else:
                reply = self._do(station, subscriber, request)
            self._publisher.reply(route, reply)

    def _greet(self, route: bytes, subscriber: Subscriber | None) -> None:
        if subscriber is None:
            self._publisher.reply(route, protocol.Greeting(next(iter(self._intakes)), perf_counter(), protocol.VERSION))

    def _welcome(self, route: bytes, hello: Hello) -> None:
        names = list(self._intakes)
        if hello.version != protocol.VERSION:
            raise ServiceError(
                f"The service speaks protocol {protocol.VERSION}, and this client {hello.version}. "
                "Install the same streamgaze on both sides."
            )
        if len(self._publisher.subscribers) >= MAX_CLIENTS:
            raise ServiceError(f"The service has {MAX_CLIENTS} clients already. Close some.")
        # With several stations, a task that names none could end up steering someone else's trials.
        name = hello.station or (names[0] if len(names) == 1 else "")
        if name not in self._intakes:
            fault = f"There is no station {name!r}." if name else "The service has several stations: name one."
            reply = Reply(
                names[0], perf_counter(), None, f"{fault} {choices(name, names)}", None, msgspec.Raw(encode(names))
            )
            return self._publisher.reply(route, reply)
        intake = self._intakes[name]
        channel = intake.station.channel
        first, backlog = channel.since(hello.since if hello.run in (None, self._run) else 0, hello.run != self._run)
        client = hello.client or _ANONYMOUS + os.urandom(8).hex()
        gaze_every_s = 1 / hello.gaze_hz if hello.gaze_hz else inf
        subscriber = Subscriber(route, client, channel, gaze_every_s, backlog, hello.experimenter)
        subscriber.gaze_due_s = perf_counter() if hello.gaze_hz else inf
        self._publisher.subscribe(subscriber)
        if hello.samples:
            subscriber.want_samples()
            intake.station.send_every_sample()
        triggers = list(intake.station.engine.study.settings.triggers)
        welcome = protocol.Welcome(name, perf_counter(), self._run, names, first, health_of(intake), triggers)
        self._publisher.reply(route, welcome)
        if not hello.experimenter:
            intake.station.tasks.client_joins(client, returned=hello.run not in (None, self._run))

    def _do(self, station: Station, subscriber: Subscriber, request: Do) -> Reply:
        client = subscriber.client
        if (last := self._done.get(client)) and last.id is not None and request.id <= last.id:
            return Reply(station.name, perf_counter(), request.id, time_s=last.time_s, value=last.value)
        ago_s = 0.0 if request.clock_s is None else perf_counter() - request.clock_s
        if not -protocol.MAX_COMMAND_LEAD_S < ago_s < protocol.MAX_COMMAND_AGE_S:
            raise ServiceError(
                f"The command is stamped {ago_s:.0f} s ago. Give at_s on time.perf_counter, or leave it out."
            )
        time_s = station.clock.now_s(local_clock() - ago_s)
        # Converting between clocks is not exact, and must not swap two commands of one screen flip.
        if last and last.time_s is not None and 0 < last.time_s - time_s < _SAME_MOMENT_S * station.clock.speed:
            time_s = last.time_s
        command = msgspec.convert(request.command | {"time_s": time_s}, _Allowed)
        sender = EXPERIMENTER if subscriber.is_experimenter else client
        starter = station.tasks.obey(command, sender, restoring=request.id < 0)
        reply = Reply(station.name, perf_counter(), request.id, time_s=time_s)
        if isinstance(command, commands.EndTrial):  # so that the client can tell this trial's result from others
            reply.value = msgspec.Raw(encode(starter))
        if not client.startswith(_ANONYMOUS):
            self._done.pop(client, None)
            self._done[client] = reply
            if len(self._done) > 2 * MAX_CLIENTS:
                del self._done[next(iter(self._done))]
        return reply


def health_of(intake: Intake) -> Health:
    station = intake.station
    engine, info = station.engine, station.engine.info
    return Health(
        station.name,
        perf_counter(),
        time_s=station.now_s(),
        state=intake.state,  # type: ignore[arg-type]
        message=intake.message,
        stream=intake.inlet.description.name if intake.inlet else None,
        samples=station.samples_taken,
        lost_samples=intake.losses.count + engine.discarded + station.too_late,
        lag_s=intake.lag_s if intake.state == "connected" else None,
        recording=str(station.writer.path) if station.writer else None,
        recording_error=station.recording_error,
        participant=engine.info_at(inf).participant,  # at once, so that every client can tell a restarted service
        trial=info.trial,
        stimulus=info.stimulus,
        eyes=intake.eye_positions(),
        session=info.session,
        accuracy_problem=station.accuracy.problem,
    )
