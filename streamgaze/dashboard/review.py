"""A recording that answers the page as a service would, and also obeys `Play`."""

import asyncio
import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from math import inf
from time import perf_counter
from typing import Annotated

import msgspec
from aiohttp import WSMsgType, web
from msgspec import Meta, Struct

from streamgaze import protocol
from streamgaze.analysis.running import Run
from streamgaze.dashboard.chapters import Chapter
from streamgaze.dashboard.playhead import Playhead
from streamgaze.engine.queries import answer_to
from streamgaze.errors import ServiceError, StreamgazeError
from streamgaze.events import Event
from streamgaze.protocol import Ask, Events, Gaze, Greeting, Health, Hello, Reply, Welcome

_STATION = "review"
_TICK_S = 1 / 30


class Play(Struct, tag=True, forbid_unknown_fields=True):
    """Changes what it names. After a change of position, the review greets the page as a restarted service does."""

    id: int
    playing: bool | None = None
    speed: Annotated[float, Meta(ge=0.01, le=1000)] | None = None
    position_s: Annotated[float, Meta(ge=0)] | None = None


class Playback(Struct, tag=True):
    station: str
    clock_s: float
    playing: bool
    speed: float
    position_s: float


_decode = msgspec.json.Decoder(protocol.Request | Play).decode


class Review:
    """One page's own pass through the recording."""

    def __init__(
        self, page: web.WebSocketResponse, open_run: Callable[[], Run], chapters: list[Chapter], duration_s: float
    ) -> None:
        self._page, self._duration_s = page, duration_s
        self._rewound = lambda: Playhead(open_run(), chapters)
        self._playing, self._speed = True, 1.0
        self._welcomed = False
        self._next_event = 0
        self._ticked_s = self._health_due_s = -inf
        self._head: Playhead

    async def run(self) -> None:
        self._head = await asyncio.to_thread(self._rewound)
        with suppress(ConnectionError):
            await self._greet()
            while not self._page.closed:
                with suppress(asyncio.TimeoutError):
                    message = await self._page.receive(_TICK_S)
                    if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
                        return
                    await self._answer(message.data)
                if self._welcomed:
                    await self._tick()

    async def _answer(self, frame: str | bytes) -> None:
        request = None
        try:
            request = _decode(frame)
            if isinstance(request, Hello):
                await self._welcome()
            elif isinstance(request, Ask):
                head = self._head
                is_over = request.what == "progress" and head.is_ahead
                value = msgspec.Raw(b"null") if is_over else answer_to(request, head.engine, head.log, head.info)
                await self._send(Reply(_STATION, perf_counter(), request.id, value=value))
            elif isinstance(request, Play):
                await self._play(request)
            else:
                raise ServiceError("This is a recording, which takes no commands.")
        except (StreamgazeError, msgspec.DecodeError, RecursionError) as error:
            await self._send(Reply(_STATION, perf_counter(), getattr(request, "id", None), str(error)))

    async def _greet(self) -> None:
        self._welcomed = False
        await self._send(Greeting(_STATION, perf_counter(), protocol.VERSION))

    async def _welcome(self) -> None:
        await self._send(Welcome(_STATION, perf_counter(), os.urandom(8).hex(), [_STATION], 0, self._health()))
        self._welcomed, self._next_event, self._ticked_s = True, 0, perf_counter()
        await self._publish(self._head.history())

    async def _play(self, request: Play) -> None:
        self._playing = self._playing if request.playing is None else request.playing
        self._speed, self._health_due_s = request.speed or self._speed, -inf
        if request.position_s is not None:
            await asyncio.to_thread(self._seek, min(request.position_s, self._duration_s))
        await self._send(Reply(_STATION, perf_counter(), request.id))
        if request.position_s is not None:
            await self._greet()

    def _seek(self, position_s: float) -> None:
        if position_s < self._head.position_s:
            self._head = self._rewound()
        deque(self._head.advance(position_s), maxlen=0)

    async def _tick(self) -> None:
        head, now_s = self._head, perf_counter()
        passed_s, self._ticked_s = min(now_s - self._ticked_s, 0.25), now_s
        if self._playing:
            await self._publish(list(head.advance(min(head.position_s + passed_s * self._speed, self._duration_s))))
            self._playing = head.position_s < self._duration_s
            if not head.is_ahead and (latest := head.engine.latest_gaze()):
                fixation = head.engine.fixating()
                fixating = (fixation.aoi, fixation.duration_s) if fixation else (None, None)
                await self._send(Gaze(_STATION, now_s, *latest, *fixating))
        if now_s >= self._health_due_s:
            self._health_due_s = now_s + protocol.HEALTH_EVERY_S
            await self._send(Playback(_STATION, now_s, self._playing, self._speed, head.position_s))
            await self._send(self._health())

    def _health(self) -> Health:
        engine, info = self._head.engine, self._head.info
        is_running = info.status == "running"
        return Health(
            _STATION,
            perf_counter(),
            time_s=self._head.time_s,
            state="connected",
            message="",
            stream=None,
            samples=self._head.samples - engine.discarded,
            lost_samples=engine.discarded,
            lag_s=None,
            recording=None,
            recording_error=None,
            participant=info.participant,
            trial=info.trial if is_running else None,
            stimulus=info.stimulus if is_running else None,
        )

    async def _publish(self, events: list[Event]) -> None:
        if events:
            await self._send(Events(_STATION, perf_counter(), self._next_event, events))
            self._next_event += len(events)

    async def _send(self, message: Struct) -> None:
        await self._page.send_str(msgspec.json.encode(message).decode())
