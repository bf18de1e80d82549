"""In the driver for live pages: holding back the requests that could change something, unless allowed."""

import contextlib
from collections.abc import Sequence
from typing import Any

from playwright.async_api import BrowserContext, Error, Route, WebSocketRoute

from jobs.text.addresses import is_on_all, parse

MOST_NAMED = 3
# What a page sends while it is being left passes no route, so it is not told that it is.
NO_GOODBYE = """for (const type of ["pagehide", "unload", "beforeunload", "visibilitychange"])
    addEventListener(type, (event) => event.stopImmediatePropagation(), true)"""


class Changes:
    """A rule holds from one action to the next, so a script gains nothing by waiting."""

    def __init__(self) -> None:
        self.hosts: Sequence[Sequence[str]] = ()
        self.is_loading = self.has_sent = False
        self.held: list[str] = []

    async def watch(self, context: BrowserContext) -> None:
        await context.add_init_script(NO_GOODBYE)
        await context.route("**", self._request)
        await context.route_web_socket(lambda _: True, self._socket)

    def allow(self, hosts: Sequence[Sequence[str]], is_loading: bool) -> None:
        """A page that has only been opened may also fetch its content by POST, but may not submit a form."""
        self.hosts, self.is_loading, self.has_sent, self.held = hosts, is_loading, False, []

    def report(self) -> dict[str, Any]:
        held, self.held = self.held, []
        return {"held": held, "has_sent": self.has_sent}

    def _lets_through(self, what: str, url: str, is_form: bool = False) -> bool:
        if is_on_all(self.hosts, url) or (self.is_loading and not is_form):
            self.has_sent = True
            return True
        named = f"{what} to {address.host[:100] if (address := parse(url)) else 'a server'}"
        self.held = list(dict.fromkeys([*self.held, named]))[:MOST_NAMED]
        return False

    async def _request(self, route: Route) -> None:
        request = route.request
        is_form, method = request.is_navigation_request(), request.method
        with contextlib.suppress(Error):  # its page may have closed
            if method in ("GET", "HEAD") or self._lets_through(method[:10], request.url, is_form):
                await route.continue_()
            elif is_form:
                await route.fulfill(status=204)  # which leaves the page as it is
            else:
                await route.abort("blockedbyclient")

    def _socket(self, socket: WebSocketRoute) -> None:
        server = socket.connect_to_server()

        def pass_on(message: str | bytes) -> None:
            if self._lets_through("a WebSocket message", socket.url):
                server.send(message)

        socket.on_message(pass_on)
