"""The driver for live pages, which shows their accessibility tree. Their only way out is the proxy."""

import asyncio
import base64
import contextlib
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Browser, BrowserContext, Error, Locator, Page, Response

from agents.isolation.browser.changes import Changes
from agents.isolation.browser.policy import HEIGHT, WIDTH
from agents.isolation.browser.program import Mistake, drive, reason_of

LOAD_MS, ACTION_MS, QUIET_MS = 30_000, 5_000, 4_000
MAX_LENGTH, MAX_LINKS = 3_000_000, 2_000
CLICKABLE = ("link", "button", "tab", "menuitem", "checkbox", "radio", "switch", "option")
FIELDS: Any = ("textbox", "searchbox", "combobox", "spinbutton")
FORMS_TARGET = "(field) => new URL(field.form?.getAttribute('action') ?? '', document.baseURI).href"
LINKS = "() => [...document.links].map((link) => link.href)"
# The name of each button that posts a form, and where to. It only tells which clicks to ask about in advance.
FORMS = r"""() => [...document.querySelectorAll("button, input[type=submit], input[type=image]")]
    .filter((it) => it.form && it.type !== "button" && it.type !== "reset")
    .flatMap((it) => {
        const of = (name) => it.getAttribute(`form${name}`) ?? it.form.getAttribute(name) ?? "";
        const name = it.ariaLabel || it.textContent.trim() || it.alt || it.value || it.title || "Submit";
        const target = Object.assign(document.createElement("a"), { href: of("action") }).href;
        return of("method").toLowerCase() === "post" ? [[name.replace(/\s+/g, " "), target]] : [];
    })"""


class WebTab:
    context: BrowserContext

    def __init__(self, browser: Browser, proxy: str) -> None:
        self.browser, self.proxy, self.status = browser, proxy, 200
        self.changes = Changes()

    async def renew(self) -> None:
        """Only this context has the proxy, so Chromium's own services reach nothing."""
        context = await self.browser.new_context(
            viewport={"width": WIDTH, "height": HEIGHT},
            accept_downloads=False,
            service_workers="block",  # one would outlive its page
            proxy={"server": self.proxy, "bypass": "<-loopback>"},
        )
        context.set_default_timeout(ACTION_MS)
        context.on("response", self.note_status)
        await self.changes.watch(context)
        self.context = context
        await context.new_page()

    @property
    def page(self) -> Page:
        """The newest tab. A link may open one, and a popup may close itself."""
        if not self.context.pages:
            raise Mistake("The page has closed itself. Open it again.")
        return self.context.pages[-1]

    def note_status(self, response: Response) -> None:
        with contextlib.suppress(Error):  # a worker's request has no frame
            if response.request.is_navigation_request() and response.frame.parent_frame is None:
                self.status = response.status

    async def answer(self, do: str, **arguments: Any) -> dict[str, Any]:
        if "hosts" in arguments:
            page = None if do == "open" else self.context.pages[-1].url if self.context.pages else "closed"
            self.changes.allow(arguments.pop("hosts"), arguments.pop("only_reads"), page)
        try:
            view: dict[str, Any] = await getattr(self, do)(**arguments)
        except (Mistake, Error) as error:
            view = {"mistake": reason_of(error)}
        address = self.page.url if self.context.pages else ""
        is_lost = "mistake" in view and not address.startswith("http")  # as on Chromium's page of an error
        return view | {"url": "" if is_lost else address, "status": self.status} | self.changes.report()

    async def leave(self) -> dict[str, Any]:
        old = list(self.context.pages)
        await self.context.new_page()
        for page in old:
            await page.close()
        return {}

    async def open(self, url: str) -> dict[str, Any]:
        if not self.context.pages:
            await self.leave()
        await self.page.goto(url, wait_until="domcontentloaded", timeout=LOAD_MS)
        return await self.look()

    async def click(self, name: str, role: str | None, nth: int) -> dict[str, Any]:
        roles: Any = [role] if role else CLICKABLE
        by_role = [self.page.get_by_role(each, name=name, exact=True) for each in roles]
        await (await _found(name, nth, *by_role, self.page.get_by_text(name))).click()
        return await self.look()

    async def type(self, url: str, fields: dict[str, str], submit: bool, stay: bool) -> dict[str, Any]:
        for name, text in fields.items():
            ways = [self.page.get_by_role(each, name=name, exact=True) for each in FIELDS]
            ways += self.page.get_by_label(name, exact=True), self.page.get_by_placeholder(name, exact=True)
            unnamed = self.page.get_by_role("textbox").or_(self.page.get_by_role("searchbox"))
            field = await _found(name, 1, *(ways if name else [unnamed]))
            # It is the host that was approved, and a page can go elsewhere at any time.
            handle = await field.element_handle()
            if urlsplit(self.page.url)[:2] != urlsplit(url)[:2]:
                raise Mistake(f"The page has moved to {self.page.url}, so nothing more was typed.")
            target = await handle.evaluate(FORMS_TARGET) if stay else url
            if urlsplit(target).netloc != urlsplit(url).netloc:
                raise Mistake(f"Its form would send the text to {target[:300]}, so nothing more was typed.")
            is_list = await handle.evaluate("(field) => field.localName === 'select'")
            await (handle.select_option(text) if is_list else handle.fill(text))
        if submit:
            await handle.press("Enter")
        return await self.look()

    async def look(self) -> dict[str, Any]:
        await asyncio.sleep(0.3)  # for a script to begin its requests
        with contextlib.suppress(Error):  # some pages are never quiet
            await self.page.wait_for_load_state("networkidle", timeout=QUIET_MS)
        tree, links = await self.page.locator("body").aria_snapshot(), await self.page.evaluate(LINKS)
        return {
            "title": (await self.page.title())[:300],
            "text": tree[:MAX_LENGTH],
            "links": links[:MAX_LINKS],
            "forms": {
                str(name)[:200]: str(url)[:2000] for name, url in (await self.page.evaluate(FORMS))[:100]
            },
        }

    async def markup(self) -> dict[str, Any]:
        return {"text": (await self.page.content())[:MAX_LENGTH]}

    async def picture(self) -> dict[str, Any]:
        picture = await self.page.screenshot(type="jpeg", quality=70, timeout=LOAD_MS)
        return {"picture": base64.b64encode(picture).decode()}


async def _found(name: str, nth: int, *ways: Locator) -> Locator:
    for way in (each.filter(visible=True) for each in ways):
        if await way.count() >= nth:
            return way.nth(nth - 1)
    raise Mistake(f"Nothing that can be seen is named {name!r}{f', {nth} times' if nth > 1 else ''}.")


def main(proxy: str, *arguments: str) -> None:
    asyncio.run(drive(lambda browser: WebTab(browser, proxy), *arguments))
