"""The web server: the page, the study's pictures and AOIs, and the WebSocket."""

import asyncio
import signal
import socket
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
from aiohttp import web

from streamgaze import protocol
from streamgaze.commands import ExcludeTrial
from streamgaze.dashboard.guard import CLIENT_PATHS, PICTURE_PATH, SOCKET_PATH, Guard
from streamgaze.dashboard.recorded import RecordedTrials
from streamgaze.dashboard.sources import LiveSource, Source
from streamgaze.dashboard.stimuli import MAX_PICTURE_BYTES
from streamgaze.errors import ServiceError, StreamgazeError
from streamgaze.formats.pictures import PICTURE_TYPES

MAX_SOCKETS = 240  # each takes two of the 512 that Windows can wait on
_STATIC = Path(__file__).with_name("static")
# Windows takes types from its registry, where .js is often plain text, which browsers refuse as a module.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_NO_SCRIPTS = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:"


class _Routes:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._files = {path.name: path for path in _STATIC.iterdir() if path.suffix in _TYPES}
        self._sockets = 0

    async def static(self, request: web.Request) -> web.StreamResponse:
        if (path := self._files.get(request.rel_url.name or "index.html")) is None:
            raise web.HTTPNotFound
        return web.FileResponse(path, headers=_HEADERS | {"Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8"})

    async def setup(self, request: web.Request) -> web.Response:
        return _json(self._source.setup())

    async def picture(self, request: web.Request) -> web.StreamResponse:
        """Asked for by its stimulus, never by a path."""
        picture = self._source.picture(request.query.get("stimulus"))
        if not (picture and picture.box):
            return web.Response(status=204, headers=_HEADERS)
        headers = {"Content-Type": PICTURE_TYPES[picture.path.suffix.lower()], "Content-Security-Policy": _NO_SCRIPTS}
        return web.FileResponse(picture.path, headers=_HEADERS | headers)

    async def placement(self, request: web.Request) -> web.Response:
        picture = self._source.picture(request.query.get("stimulus"))
        return _json({"box": picture and picture.box, "problem": picture and picture.problem})

    async def aois(self, request: web.Request) -> web.Response:
        return await _answer(self._live().edit, await request.read() if request.method == "PUT" else None)

    async def stimuli(self, request: web.Request) -> web.Response:
        if (request.content_length or 0) > MAX_PICTURE_BYTES:
            raise web.HTTPConflict(text=f"A picture may take {MAX_PICTURE_BYTES // 10**6} MB. Save it smaller.")
        content = await request.clone(client_max_size=MAX_PICTURE_BYTES + 1).read()
        name, file = request.query.get("name", ""), request.query.get("file", "")
        return await _answer(self._live().add_stimulus, name, Path(file).suffix, content)

    async def trials(self, request: web.Request) -> web.Response:
        recorded = self._recorded(request)
        return await _answer(lambda: recorded().summaries())

    async def trial(self, request: web.Request) -> web.Response:
        recorded, query = self._recorded(request), request.query
        key = query.get("participant"), query.get("session", ""), query.get("trial", "")
        return await _answer(lambda: recorded(with_current=True).detail(key))

    async def exclude(self, request: web.Request) -> web.Response:
        recorded = self._recorded(request)
        try:
            command = msgspec.json.decode(await request.read(), type=ExcludeTrial)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            raise web.HTTPConflict(text=f"That is no exclusion: {error}.", headers=_HEADERS) from error
        return await _answer(lambda: recorded().exclude(command))

    async def socket(self, request: web.Request) -> web.WebSocketResponse:
        if self._sockets >= MAX_SOCKETS:
            raise web.HTTPServiceUnavailable(text=f"{MAX_SOCKETS} sockets are open already. Close some pages.")
        service = self._service(request)
        page = web.WebSocketResponse(max_msg_size=4 * protocol.MAX_REQUEST_BYTES, compress=False)
        self._sockets += 1
        try:
            await page.prepare(request)
            await self._source.talk(page, request, service)
        finally:
            self._sockets -= 1
        return page

    def _service(self, request: web.Request) -> int:
        service = request.query.get("service", "0")
        if service not in map(str, range(len(self._source.setup().services))):
            raise web.HTTPNotFound(text="There is no service of that number.")
        return int(service)

    def _recorded(self, request: web.Request) -> Callable[..., RecordedTrials]:
        return partial(self._source.recorded, self._service(request), request.query.get("station"))

    def _live(self) -> LiveSource:
        if not isinstance(self._source, LiveSource):
            raise web.HTTPNotFound
        return self._source


async def _answer(work: Callable[..., object], *arguments: object) -> web.Response:
    """Do work that blocks in a thread. If it is refused, the page gets the reason."""
    try:
        return _json(await asyncio.to_thread(work, *arguments))
    except StreamgazeError as error:
        raise web.HTTPConflict(text=str(error), headers=_HEADERS) from error


def _json(value: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type="application/json", headers=_HEADERS)


def serve(source: Source, host: str, port: int, announce: Callable[[str], None], log: Callable[[str], None]) -> None:
    """Serve until Ctrl-C. `announce` gets the page's address, with its key if it needs one."""
    guard, routes = Guard(host, source.study.settings.service.origins, log), _Routes(source)
    app = web.Application(middlewares=[guard.check], client_max_size=4 * protocol.MAX_REQUEST_BYTES)
    app.router.add_get("/", routes.static)
    app.router.add_get("/static/{name}", routes.static)
    app.router.add_routes(web.get(path, routes.static) for path in CLIENT_PATHS)
    app.router.add_get("/setup", routes.setup)
    app.router.add_get(PICTURE_PATH, routes.picture)
    app.router.add_get("/placement", routes.placement)
    app.router.add_post("/stimuli", routes.stimuli)
    app.router.add_get("/trials", routes.trials)
    app.router.add_post("/trials", routes.exclude)
    app.router.add_get("/trial", routes.trial)
    app.router.add_get("/aois", routes.aois)
    app.router.add_put("/aois", routes.aois)
    app.router.add_get(SOCKET_PATH, routes.socket)
    stops: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: stops.append(number))

    async def run() -> None:
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, host, port).start()
        except (OSError, UnicodeError) as error:
            raise ServiceError(
                f"The dashboard can't listen on {host}, port {port}: {error}. "
                "Stop the dashboard that has the port, or give another --port or --host."
            ) from error
        name = socket.gethostname() if host in ("0.0.0.0", "::", "") else f"[{host}]" if ":" in host else host
        announce(f"http://{name}:{runner.addresses[0][1]}/" + (f"?key={guard.key}" if guard.key else ""))
        while not stops:
            await asyncio.sleep(0.1)  # on Windows, and from a parent, Ctrl-C wakes no sleeping loop
        await runner.cleanup()

    loop = asyncio.SelectorEventLoop()  # Windows's default loop can't wait on ZeroMQ
    try:
        loop.run_until_complete(run())
    finally:
        loop.close()
