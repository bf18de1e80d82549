"""In the driver for live pages: holding back the requests that could change something, unless allowed."""

import contextlib
from collections.abc import Sequence
from typing import Any

from playwright.async_api import BrowserContext, Error, Request, Route, WebSocketRoute

from jobs.text.addresses import MAX_LENGTH, is_on_all, parse

MOST_NAMED = 3
# What a page sends while it is being left passes no route, so it is not told that it is.
NO_GOODBYE = """for (const type of ["pagehide", "unload", "beforeunload", "visibilitychange"])
    addEventListener(type, (event) => event.stopImmediatePropagation(), true)"""


class Changes:
    """A rule holds from one action to the next, so a script gains nothing by waiting."""

    def __init__(self) -> None:
        self.hosts: Sequence[Sequence[str]] = ()
        self.only_reads, self.has_sent, self.leads_to = True, False, ""
        self.page: str | None = None
        self.held: list[str] = []

    async def watch(self, context: BrowserContext) -> None:
        await context.add_init_script(NO_GOODBYE)
        await context.route("**", self._request)
        await context.route_web_socket(lambda _: True, self._socket)

    def allow(self, hosts: Sequence[Sequence[str]], only_reads: bool, page: str | None) -> None:
        """`page` is the one that is acted on, or None if one is being opened.

        A page that has only been opened may also fetch its content by POST, but may not submit a form.
        """
        self.hosts, self.only_reads, self.page, self.has_sent, self.held = hosts, only_reads, page, False, []

    def report(self) -> dict[str, Any]:
        found = {"held": self.held, "has_sent": self.has_sent, "leads_to": self.leads_to}
        self.held, self.leads_to = [], ""
        return found

    def _lets_through(self, what: str, url: str, is_form: bool = False) -> bool:
        if not self.only_reads and (is_on_all(self.hosts, url) or not (self.page or is_form)):
            self.has_sent = True
            return True
        named = f"{what} to {f'{to.host}{to.path}'[:120] if (to := parse(url)) else 'a server'}"
        self.held = list(dict.fromkeys([*self.held, named]))[:MOST_NAMED]
        return False

    def _leaves_hosts(self, request: Request) -> bool:
        """Clicks on the `hosts` are not counted, so a link out of them is left to `browser_open`."""
        if not (self.page and is_on_all(self.hosts, self.page)) or is_on_all(self.hosts, request.url):
            return False
        with contextlib.suppress(Error):  # a new tab has no frame yet
            if request.frame.parent_frame:
                return False
        self.leads_to = request.url[:MAX_LENGTH]
        return True

    async def _request(self, route: Route) -> None:
        request = route.request
        is_navigation, method = request.is_navigation_request(), request.method
        if method in ("GET", "HEAD"):
            goes = not (is_navigation and self._leaves_hosts(request))
        else:
            goes = self._lets_through(method[:10], request.url, is_form=is_navigation)
        with contextlib.suppress(Error):  # its page may have closed
            if goes:
                await route.continue_()
            elif is_navigation:
                await route.fulfill(status=204)  # which leaves the page as it is
            else:
                await route.abort("blockedbyclient")

    def _socket(self, socket: WebSocketRoute) -> None:
        server = socket.connect_to_server()

        def pass_on(message: str | bytes) -> None:
            if self._lets_through("a WebSocket message", socket.url):
                server.send(message)

        socket.on_message(pass_on)
