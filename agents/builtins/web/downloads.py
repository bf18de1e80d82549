"""Downloading an address as a text, a document or an image. The run keeps it, to read it in parts."""

import asyncio
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import aclosing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO
from urllib.parse import urljoin

import aiohttp

from agents.isolation.browser.browser import NoBrowser
from agents.isolation.browser.live import LiveBrowser
from agents.isolation.html.types import Extract, Span
from agents.isolation.images import Image, as_image
from agents.isolation.office import is_office
from agents.isolation.pdf.document import Document, is_pdf
from agents.isolation.readers import Unreadable, run_reader, text_of_office
from agents.isolation.scratch import Scratch
from agents.tools.registry import Call, ToolError
from jobs.network import Download, FetchError, answer_from, download_of, read_capped
from jobs.text.addresses import addresses_in
from jobs.threads import uncancelled
from jobs.worker.attempt import Attempt

MAX_DOCUMENT_BYTES = 100_000_000
TIMEOUT = aiohttp.ClientTimeout(total=120, connect=30, sock_read=30)
EXTRACTOR_SECONDS = 30
MAX_REFRESHES = 3

# In Markdown, JSON and XML. Those of HTML have been made absolute already.
RELATIVE = re.compile(
    r"""\]\((?!https?:)([^()\s]{1,500})\)|"([/?][^"\s]{1,500})"|href="(?!https?:)([^"\s]{1,500})\""""
)


class NoAnswer(ToolError):
    """A fetch failed, and the message contains nothing that the server wrote."""


@dataclass(frozen=True)
class Resource:
    url: str  # after redirects
    title: str = ""
    text: str = ""
    cut_short: bool = False
    document: Document | None = None
    image: Image | None = None
    pager: Sequence[str] = ()  # links to its other pages, which are often in a menu that is left out
    anchors: dict[str, int] = field(default_factory=dict)
    remark: str = ""
    article: Sequence[Span] = ()
    dates: str = ""

    def facts(self, asked: str) -> dict[str, Any]:
        """Return the record of what was opened, to store with a tool's result."""
        facts = {"page": {"url": self.url, "title": self.title or self.url}, "asked": asked}
        return facts | {"pdf": True} if self.document else facts


async def retrieve(scratch: Scratch, url: str, afresh: bool, attempt: Attempt | None = None) -> Resource:
    """With an attempt, a page that is empty without its scripts is opened in a browser."""
    async with scratch.lock(url := _without_fragment(url)):
        if not afresh and (known := await recall(scratch, url)):
            return known
        try:
            resource = await _get(scratch, url, attempt)
            for name in set() if resource.image else {url, resource.url}:
                await remember(scratch, name, resource)
        except FetchError as error:
            raise (NoAnswer if error.is_plain else ToolError)(str(error)) from None
        except Unreadable as reason:
            raise ToolError(f"{url} {reason}.") from None
    return resource


def is_kept(call: Call, url: str) -> bool:
    return Scratch(call.attempt.run.pk).about(_without_fragment(url), ".json").exists()


def _without_fragment(url: str) -> str:
    return url.strip().partition("#")[0]


async def remember(scratch: Scratch, source: str, resource: Resource) -> Resource:
    record = vars(resource) | {"document": resource.document and resource.document.path.name}
    await scratch.write(scratch.about(source, ".json"), json.dumps(record).encode())
    return resource


async def recall(scratch: Scratch, source: str) -> Resource | None:
    def load() -> Resource | None:
        try:
            record = json.loads(scratch.about(source, ".json").read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        name = record.pop("document")
        return replace(Resource(**record), document=name and Document.load(scratch, name))

    return await asyncio.to_thread(load)


async def _get(scratch: Scratch, url: str, attempt: Attempt | None) -> Resource:
    for refreshes in range(MAX_REFRESHES + 1):
        async with scratch.draft() as draft:
            try:
                download = await _download(url, draft)
            except FetchError as error:
                raise FetchError(str(error), is_plain=error.is_plain and not refreshes) from None
            if is_pdf(download.body):
                document = await Document.take_in(scratch, draft)
                return Resource(download.url, document.title, document=document)
            if is_office(download.body):
                await uncancelled(draft.seek, 0)
                return Resource(download.url, text=await text_of_office(draft))
        if not download.cut_short and (image := as_image(download.body)):
            return Resource(download.url, image=image)
        found = await _extract(download)
        if found.needs_scripts and attempt:
            return await _rendered(attempt, _as_resource(download, found))
        if not (url := found.refresh):
            return _as_resource(download, found)
    raise Unreadable(f"forwards to another page more than {MAX_REFRESHES} times")


async def _download(url: str, draft: BinaryIO) -> Download:
    """Return the start of the body. A document is useless in part, so all of it is written to `draft`."""
    async with answer_from(url, TIMEOUT) as answer:
        chunk = start = await read_capped(answer)
        while (is_pdf(start) or is_office(start)) and chunk:
            await uncancelled(draft.write, chunk)
            if draft.tell() > MAX_DOCUMENT_BYTES:
                raise Unreadable(f"is larger than {MAX_DOCUMENT_BYTES // 10**6} MB")
            chunk = await read_capped(answer)
        return download_of(answer, start)


async def _extract(download: Download) -> Extract:
    about = download.url, download.content_type, download.charset or ""
    output = await run_reader(
        "agents.isolation.html.extractor", *about, given=download.body, seconds=EXTRACTOR_SECONDS
    )
    return Extract(**json.loads(output))


def _as_resource(download: Download, found: Extract) -> Resource:
    cut_short = download.cut_short or found.cut_short
    return Resource(
        download.url,
        found.title,
        found.text,
        cut_short,
        pager=found.pager,
        anchors=found.anchors,
        article=found.article,
        dates=found.dates,
    )


async def _rendered(attempt: Attempt, bare: Resource) -> Resource:
    """Return the page as its scripts leave it or, if they cannot be run, the little that it has without."""
    try:
        async with aclosing(LiveBrowser(attempt)) as browser:
            await browser.perform({"do": "open", "url": bare.url})
            view = await browser.perform({"do": "markup"})
        page = Download(view["url"], "text/html", "utf-8", view["text"].encode(errors="replace"), False)
        if (resource := _as_resource(page, await _extract(page))).text:
            return resource
        problem = "has no readable text, even once its JavaScript has run"
    except (NoBrowser, ToolError) as error:
        problem = f"needs JavaScript, which could not be run. {str(error).rstrip('.')}"
    if not bare.text:
        raise Unreadable(problem)
    return replace(bare, remark=f"This may not be all: the page {problem}.")


@contextmanager
def exposing(call: Call, url: str) -> Iterator[None]:
    """Mark the call as exposed to the page, even on an error, unless the error quotes nothing from it."""
    try:
        yield
    except ToolError as error:
        if not isinstance(error, NoAnswer):
            call.expose(f"the page {url}")
        raise
    call.expose(f"the page {url}")


def links_from(text: str, url: str) -> list[str]:
    links = addresses_in([text, text.replace("\\/", "/").replace("&amp;", "&")])
    for groups in RELATIVE.findall(text):
        with suppress(ValueError):
            links.append(urljoin(url, "".join(groups)))
    return links
