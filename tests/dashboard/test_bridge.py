"""What the WebSocket passes on, mostly with a bare socket in the service's place."""

import asyncio
from contextlib import suppress

import aiohttp
import pytest
import zmq
from support.cable import cable_to
from support.dashboard_runs import dashboard
from support.lsl_rig import Rig

from streamgaze.client.launch import free_address
from streamgaze.protocol import VERSION


@pytest.fixture(scope="module")
def ends():
    with zmq.Context() as context, context.socket(zmq.ROUTER) as service:
        service.router_mandatory, service.linger, service.sndhwm = 1, 0, 10
        service.rcvtimeo, service.sndtimeo = 30_000, 500
        service.bind(address := free_address())
        with dashboard("--address", address) as site:
            yield service, site


def talk(ends, query, conversation):
    service, site = ends

    async def run():
        async with aiohttp.ClientSession() as session, session.ws_connect(site.socket_url + query) as page:
            await page.send_str("hello")
            while (frames := service.recv_multipart())[1] != b"hello":
                pass
            await conversation(page, lambda text: service.send_multipart([frames[0], text.encode()]))

    asyncio.run(run())


@pytest.mark.parametrize("query", ["", "?unhurried=1"])
def test_a_message_of_any_length_arrives_whole(ends, query):
    async def conversation(page, send):
        for text in ["a" * size for size in (1, 125, 126, 127, 65_535, 65_536, 1_000_000)] + ["é" * 63]:
            send(text)
            assert await page.receive_str(timeout=30) == text

    talk(ends, query, conversation)


@pytest.mark.parametrize("query", ["", "?unhurried=1"])
def test_a_page_that_stops_reading_fills_the_services_queue_and_then_gets_everything_in_order(ends, query):
    async def conversation(page, send):
        sent = 0
        with suppress(zmq.Again):
            while sent < 20_000:
                send(f"{sent:10000}")
                sent += 1
        assert sent < 20_000
        assert [int(await page.receive_str(timeout=30)) for _ in range(sent)] == list(range(sent))

    talk(ends, query, conversation)


def test_a_burst_from_the_page_reaches_the_service_in_order(ends):
    async def conversation(page, _send):
        for number in range(500):
            await page.send_str(str(number))
        requests = filter(bytes.isdigit, iter(lambda: ends[0].recv_multipart()[1], None))
        assert [int(next(requests)) for _ in range(500)] == list(range(500))

    talk(ends, "", conversation)


@pytest.mark.parametrize("query", ["", "?unhurried=1"])
def test_a_page_is_greeted_again_when_its_connection_died_without_closing(tmp_path, query):
    async def greeted(page):
        while (await page.receive_json(timeout=30))["type"] != "Greeting":
            pass
        await page.send_json({"type": "Hello", "version": VERSION})
        while (await page.receive_json(timeout=30))["type"] != "Welcome":
            pass

    async def run(site, cable):
        async with aiohttp.ClientSession() as session, session.ws_connect(site.socket_url + query) as page:
            await greeted(page)
            cable.cut()
            await greeted(page)
            return await page.receive_json(timeout=30)

    with Rig(tmp_path) as rig:
        rig.start()
        cable = rig.enter_context(cable_to(rig.address))
        site = rig.enter_context(dashboard("--address", cable.address))
        assert asyncio.run(run(site, cable))["station"] == "main"
