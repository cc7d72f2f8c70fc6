"""Who the web server answers, and what a bad message costs."""

import asyncio
import contextlib
import http.client
import json
import shutil
import sys

import aiohttp
import pytest
from click.testing import CliRunner
from support.dashboard_runs import append, dashboard

from streamgaze import protocol
from streamgaze._util.subprocesses import stop
from streamgaze.cli import main
from streamgaze.client.launch import free_address, serve
from streamgaze.fixtures import MATRICES

LISTED = "http://localhost:8000"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
HELLO = json.dumps({"type": "Hello", "version": protocol.VERSION, "gaze_hz": 0})


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    study = shutil.copytree(MATRICES, tmp_path_factory.mktemp("access") / "study") / "study.toml"
    study.write_text(study.read_text().replace("[stimuli]", '[stimuli]\nsecret = "study.toml"'))
    append(study, '[service]\norigins = ["HTTP://LocalHost:8000/"]')
    address = free_address()
    with dashboard("--address", address, "--study", study) as site, serve(study, address=address, record=False) as task:
        site.task = task
        yield site


def get(site, path, method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", site.port, timeout=30)
    connection.request(method, path, headers=(UPGRADE if path.startswith("/ws") else {}) | headers)
    response = connection.getresponse()
    response.text = "" if response.status == 101 else response.read().decode()
    connection.close()
    return response


@pytest.mark.parametrize("path", ["/", "/setup", "/aois", "/picture?stimulus=matrix", "/ws", "/streamgaze.js"])
def test_a_foreign_host_header_is_refused(site, path):
    for host in ("lab.example", f"127.0.0.1.lab.example:{site.port}", "localhost.lab.example", ""):
        assert get(site, path, Host=host).status == 403
    for host in (f"localhost:{site.port}", f"127.0.0.1:{site.port}", f"[::1]:{site.port}"):
        assert get(site, path, Host=host).status in (200, 101)


@pytest.mark.parametrize("origin", ["http://lab.example", "http://localhost:8001", "https://localhost:8000", "null"])
def test_a_page_from_an_unlisted_origin_cannot_connect_and_the_experimenter_is_told(site, origin):
    assert [get(site, path, Origin=origin).status for path in ("/ws", "/picture", "/streamgaze.js")] == [403] * 3
    assert site.said().count(f"A page from {origin!r} was refused") == 1


def test_a_listed_origin_gets_what_a_task_needs_and_cannot_touch_the_aoi_file(site):
    assert get(site, "/ws", Origin=LISTED).status == 101
    assert get(site, "/streamgaze.js", Origin=LISTED).headers["Access-Control-Allow-Origin"] == LISTED
    assert get(site, "/aois", Origin=LISTED).status == get(site, "/aois", "PUT", Origin=LISTED).status == 403


def test_only_the_pictures_that_the_study_names_are_served(site):
    assert get(site, "/picture?stimulus=matrix").text == (MATRICES / "matrix.svg").read_bytes().decode()
    for name in ("secret", "study.toml", "aois.csv", "../study/study.toml", "%00"):
        assert get(site, f"/picture?stimulus={name}").text == ""
    for path in ("/study.toml", "/static/../server.py", "/static/..%2Fserver.py", "/ws?service=1", "/ws?service=-1"):
        assert get(site, path).status == 404


def test_a_bad_message_gets_an_error_and_harms_no_one(site):
    bad = ["{", "[]", '{"type": "Nope"}', "[" * 100_000, " " * (protocol.MAX_REQUEST_BYTES + 1), b"\xff\xfe"]

    async def next_of(socket, kind):
        while (message := await socket.receive_json(timeout=30))["type"] != kind:
            pass
        return message

    async def talk():
        async with aiohttp.ClientSession() as session:
            rude, polite = [await session.ws_connect(site.socket_url) for _ in range(2)]
            await polite.send_str(HELLO)
            await next_of(polite, "Welcome")
            for frame in bad:
                await (rude.send_bytes if isinstance(frame, bytes) else rude.send_str)(frame)
                assert (await next_of(rude, "Reply"))["error"]
            await rude.send_str(HELLO)
            await next_of(rude, "Welcome")
            with contextlib.suppress(ConnectionError):
                await rude.send_str(" " * (5 * protocol.MAX_REQUEST_BYTES))
            async for _ in rude:  # ends as the server closes it
                pass
            site.task.note("still here")
            assert (await next_of(polite, "Events"))["events"][0]["text"] == "still here"

    asyncio.run(talk())


@pytest.mark.skipif(sys.platform != "linux", reason="it relies on how Linux reads 127.1, and on XDG_CONFIG_HOME")
def test_listening_further_needs_the_key_for_everything_but_our_own_code(tmp_path):
    # This spelling isn't known as loopback, so a key is demanded, and yet nothing opens to the network.
    arguments = "--host", "127.1", "--address", free_address(), "--study", MATRICES / "study.toml"
    with dashboard(*arguments, env={"XDG_CONFIG_HOME": str(tmp_path)}) as site:
        key = site.url.partition("?key=")[2]
        assert len(key) == 32
        for path in ("/?", "/setup?", "/aois?", "/picture?stimulus=matrix&", "/ws?"):
            assert [get(site, path + given).status for given in ("", "key=", "key=%C3%A9", f"key={key}0")] == [403] * 4
            assert get(site, f"{path}key={key}").status in (200, 101)
        assert get(site, f"/?key={key}", Host="lab.example").status == 403
        assert get(site, "/static/main.js").status == 200


def test_it_stops_cleanly_with_a_socket_open():
    with dashboard("--address", free_address()) as site:
        connection = http.client.HTTPConnection("127.0.0.1", site.port)
        connection.request("GET", "/ws", headers=UPGRADE)
        assert connection.getresponse().status == 101
        stop(site.process)
        connection.close()
        assert site.process.returncode == 0
        assert len(site.said().splitlines()) == 1


def test_bad_options_name_the_way_out(site, study):
    def error_of(*arguments):
        result = CliRunner().invoke(main, ["dashboard", *map(str, arguments)])
        assert result.exit_code and isinstance(result.exception, SystemExit)
        return result.output

    assert "give another --port" in error_of("--address", free_address(), "--port", site.port)
    assert "Write it like tcp://" in error_of("--address", "5590")
    assert "not a key" in error_of("--address", f"abc@{free_address()}")
    append(study, '[service]\norigins = ["*"]')
    assert "no wildcard" in error_of("--address", free_address(), "--study", study)
