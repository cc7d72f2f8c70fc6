"""Which requests the web server answers."""

import hmac
import socket
from collections.abc import Callable, Iterable
from contextlib import suppress

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from streamgaze.errors import StudyError
from streamgaze.live.access import is_loopback, secret_key

SOCKET_PATH = "/ws"
CLIENT_PATHS = tuple(
    f"/streamgaze{part}.js" for part in ("", "-feedback", "-link", "-samples", "-trial", "-validation")
)
PICTURE_PATH = "/picture"
_MAX_LOGGED_ORIGINS = 20


class Guard:
    """Pages from `origins` may use the client, the pictures and the WebSocket. The rest is for our own page."""

    def __init__(self, host: str, origins: Iterable[str], log: Callable[[str], None]) -> None:
        # HTTP shows this key to the network, so it must not give away the service's own.
        self.key = None if is_loopback(host) else hmac.new(secret_key(), b"web", "sha256").hexdigest()[:32]
        machine = socket.gethostname().lower()
        self._names = {host.lower(), machine, f"{machine}.local"} if self.key else set()
        self._origins = {_origin(origin) for origin in origins}
        self._log = log
        self._logged: set[str] = set()

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self._is_our_host(request):
            raise web.HTTPForbidden(text="This server has another name. Use the address that it printed.")
        origin = request.headers.get("Origin")
        if origin not in (None, f"http://{request.host}"):
            if request.path not in (SOCKET_PATH, *CLIENT_PATHS, PICTURE_PATH):
                raise web.HTTPForbidden(text="Only the dashboard's own page may ask for this.")
            if origin not in self._origins:
                raise self._refusal(origin)
        is_code = request.path in CLIENT_PATHS or request.path.startswith("/static/")
        if self.key and not is_code and not hmac.compare_digest(ascii(request.query.get("key")), ascii(self.key)):
            raise web.HTTPForbidden(text="The key is missing or wrong. Use the whole address that was printed.")
        response = await handler(request)
        if request.path != SOCKET_PATH:
            response.headers.update({"Vary": "Origin"} | ({"Access-Control-Allow-Origin": origin} if origin else {}))
        return response

    def _is_our_host(self, request: web.Request) -> bool:
        """A foreign site can point a name of its own at this machine, but it can't change the Host header."""
        name = request.headers.get("Host", "").lower()
        name = name[1:].partition("]")[0] if name.startswith("[") else name.partition(":")[0]
        reached_at = request.get_extra_info("sockname", [None])[0]
        return is_loopback(name) or name in self._names or name == reached_at

    def _refusal(self, origin: str) -> web.HTTPForbidden:
        message = f"A page from {origin[:200]!a} was refused. If it is your task, list it in [service] origins."
        # A browser hides the reason from the page, so the experimenter must hear it here.
        if message not in self._logged and len(self._logged) < _MAX_LOGGED_ORIGINS:
            self._logged.add(message)
            self._log(message)
        return web.HTTPForbidden(text=message)


def _origin(text: str) -> str:
    """The origin in the form that a browser sends it."""
    with suppress(ValueError):
        url = URL(text.strip())
        if url.scheme in ("http", "https") and url.host and "*" not in url.host:
            return str(url.origin())
    raise StudyError(f'[service] origins has {text!r}. Write each like "http://localhost:8000", with no wildcard.')
