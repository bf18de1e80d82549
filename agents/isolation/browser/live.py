"""A browser for live pages. It has no logins, and lasts no longer than the attempt that opened it."""

from collections.abc import Sequence
from typing import Any

from yarl import URL

from agents.catalog import ToolError
from agents.isolation.browser.browser import Action, Browser, CutOff
from agents.isolation.scratch import Scratch
from jobs.conf import conf
from jobs.processes.proxy import Proxy
from jobs.worker.attempt import Attempt

SECONDS = 60
LOST = (
    "No page is open. A page is lost when its run ends, waits or is taken over by another worker. "
    "Open it again with browser_open."
)
REOPENED = "The browser had been closed while it was idle, so the page was loaded afresh."
NOT_REPEATED = "Nothing was clicked, because bringing the page back to where it was would repeat a change."
HELD, SENT = "held", "sent"  # of a step: it caused a request other than GET, which was held back or sent


class PageProxy(Proxy):
    """A public page must not send requests to NIGHTCREW_PRIVATE_HOSTS. Only one that is on them may."""

    is_page_listed = False

    def turn_to(self, address: str) -> None:
        url = URL(address)
        self.is_page_listed = (url.raw_host, url.port) in conf.private_hosts
        self.reached.clear()  # the limit on hosts is for each page

    def reaches_private(self, url: URL) -> bool:
        return self.is_page_listed


class LiveBrowser(Browser):
    def __init__(self, attempt: Attempt) -> None:
        self.proxy, self.url = PageProxy(attempt, host_lists=(), secrets=()), ""
        self.steps: list[Action] = []  # the clicks and the typing since the page was loaded
        self.only_reads = attempt.run.dry_run
        super().__init__(Scratch(attempt.run.pk), self.proxy)

    def is_at(self, url: str, steps: list[Action]) -> bool:
        return self._driver is not None and (self.url, self.steps) == (url, steps)

    async def perform(self, action: Action, hosts: Sequence[Sequence[str]] = ()) -> dict[str, Any]:
        """Return the driver's answer, with a `remark` for the model. Raise NoBrowser or a ToolError.

        A request other than GET that a click or typing causes is sent only if each list has its host.
        """
        is_opening, remark = action["do"] == "open", ""
        if not (self.url or is_opening):
            raise ToolError(LOST)
        try:
            async with self._in_use():
                if self._driver is None:
                    await self._open()
                    if not is_opening:
                        remark, _ = REOPENED, await self._load(self.url, hosts)
                if is_opening:
                    answer = await self._load(action["url"], hosts, action.get("steps", ()))
                else:
                    answer = await self._act(action, hosts)
        except CutOff as error:
            self.url = ""
            raise ToolError(str(error)) from None
        remarks = remark, self.proxy.report.strip(), _about_held(action, answer["held"])
        remark, self.url = " ".join(filter(None, remarks)), answer["url"]
        self.proxy.problems.clear()
        if "mistake" in answer:
            raise ToolError(f"{answer['mistake']} {remark}".strip())
        return answer | {"remark": remark}

    async def _act(self, action: Action, hosts: Sequence[Sequence[str]]) -> dict[str, Any]:
        if action["do"] not in ("click", "type"):
            return await self._ask(action, SECONDS)
        answer = await self._ask(action | {"hosts": hosts, "only_reads": self.only_reads}, SECONDS)
        if answer["url"] != self.url:
            self.steps = []
        elif "mistake" not in answer:
            is_sent = answer["has_sent"] and (action["do"] == "click" or action["submit"])
            self.steps.append(action | ({SENT: True} if is_sent else {HELD: True} if answer["held"] else {}))
        return answer

    async def _load(
        self, url: str, hosts: Sequence[Sequence[str]], steps: Sequence[Action] = ()
    ) -> dict[str, Any]:
        """Open the page, and repeat these steps with nothing sent."""
        if any(SENT in each for each in steps):
            raise ToolError(NOT_REPEATED)
        if self.url:  # the last page goes first, so that it cannot use what the next may reach
            await self._ask({"do": "leave"}, SECONDS)
        self.proxy.turn_to(url)
        rules = {"hosts": hosts, "only_reads": self.only_reads}
        answer, self.steps = await self._ask({"do": "open", "url": url, **rules}, SECONDS), []
        for step in steps:
            if "mistake" in answer:
                break
            again = {name: each for name, each in step.items() if name != HELD}
            answer = await self._ask(again | rules | {"only_reads": True}, SECONDS) | {
                "held": [],
                "leads_to": "",
            }
            self.steps.append(step)
        return answer


def _about_held(action: Action, held: list[str]) -> str:
    if not held:
        return ""
    advice = " If the click is meant to do that, make it again with send." if action["do"] == "click" else ""
    return f"Held back, as a change that nobody has approved: {', '.join(held)}.{advice}"
