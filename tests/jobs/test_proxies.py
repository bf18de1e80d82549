"""The proxy variables, against a stand-in for a proxy. The names under .invalid exist only for it."""

import asyncio
import threading
from contextlib import aclosing, suppress
from socketserver import StreamRequestHandler, TCPServer

import pytest

from agents.catalog import ToolError
from agents.services.http import client as http
from agents.services.http.descriptions import load_description
from jobs import network
from jobs.models import Service
from jobs.text.markup import Span
from project.channels.messengers.base import Place, Unavailable
from project.channels.messengers.services.slack import Slack
from project.channels.messengers.services.telegram import Telegram


@pytest.fixture
def asked(monkeypatch):
    """The first line of each request that the proxy gets. It refuses them all."""
    lines = []

    class Refuse(StreamRequestHandler):
        def handle(self):
            lines.append(self.rfile.readline().decode().rpartition(" ")[0])
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    with TCPServer(("127.0.0.1", 0), Refuse) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        for name in "http_proxy", "https_proxy":
            monkeypatch.setenv(name, f"127.0.0.1:{server.server_address[1]}")
        monkeypatch.setenv("no_proxy", "local:1,.inside")
        network.proxy_for.cache_clear()
        yield lines
        server.shutdown()
    network.proxy_for.cache_clear()


def test_the_variables_are_read_as_other_programs_read_them_but_not_for_this_machine(asked):
    hosts = "local:1", "a.inside", "localhost:2", "127.0.0.1", "[::1]:2", "local:2"
    assert [host for host in hosts if network.proxy_for(f"http://{host}/v1")] == ["local:2"]


def call(base_url):
    service = Service(base_url=base_url, timeout=5)
    return asyncio.run(http.call(service, None, http.Request("DELETE", "/issues/1")))


def test_a_service_is_called_through_the_proxy_and_a_refused_tunnel_has_sent_nothing(asked):
    assert call("http://tracker.invalid").status == 403
    with pytest.raises(http.Unanswered) as error:
        call("https://tracker.invalid")
    assert asked == ["DELETE http://tracker.invalid/issues/1", "CONNECT tracker.invalid:443"]
    assert (error.value.was_sent, "the proxy answered HTTP 403" in str(error.value)) == (False, True)


def test_a_services_description_is_fetched_through_the_proxy(asked):
    service = Service(base_url="https://tracker.invalid", settings={"openapi": "https://docs.invalid/a.json"})
    with pytest.raises(ToolError, match="the proxy answered HTTP 403"):
        asyncio.run(load_description(service, None))
    assert asked == ["CONNECT docs.invalid:443"]


@pytest.mark.parametrize("service", [Slack, Telegram])
def test_a_chat_service_is_reached_through_the_proxy(asked, service):
    async def send_and_download():
        async with aclosing(service({"token": "1:a"}, "https://chat.invalid")) as messenger:
            with suppress(Unavailable):
                await messenger.download("https://files.invalid/a", {})
            await messenger.send(Place("1"), [Span("Hi.")])

    with pytest.raises(Unavailable) as error:
        asyncio.run(send_and_download())
    assert asked == ["CONNECT files.invalid:443", "CONNECT chat.invalid:443"]
    assert not error.value.may_have_arrived
