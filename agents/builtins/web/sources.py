"""Feeds and pages, as sources that a task can watch."""

import asyncio
import hashlib
import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any
from uuid import uuid4

from django.utils import timezone
from django.utils.text import Truncator
from pydantic import AfterValidator, BeforeValidator, Field

from agents.builtins.web.downloads import EXTRACTOR_SECONDS
from agents.isolation.readers import Unreadable, run_reader
from jobs.models.sources import Found, Item, Source, SourceError, Watched, WatchOptions, source
from jobs.network import TIMEOUT, answer_from, read_capped, validate_public_url, validators_of
from jobs.schemas import field_errors
from jobs.tasks.watching.looks import asking
from jobs.text.excerpts import head_and_tail

FIRST_TEXT = 20_000  # characters, of a page that there is nothing yet to compare with
SHORT_SUMMARY = 200  # characters, so that a day of several feeds fits in one run
ENTRY = re.compile(rb"<(item|entry)[\s>]")

Address = Annotated[str, Field(max_length=1000)]
Entry = dict[str, Any]


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"Is not a regular expression: {error}") from None
    return text


def _selector(text: str) -> str:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("").css(text)
    except SelectolaxError:
        raise ValueError("Is not a CSS selector") from None
    return text


class FeedOptions(WatchOptions):
    feed: Address = Field(description="The address of an RSS or Atom feed.")


class FeedsOptions(WatchOptions):
    feeds: list[Address] = Field(min_length=1, max_length=20, description="The addresses of several feeds.")


class PageOptions(WatchOptions):
    page: Address = Field(description="The address of a page.")
    select: Annotated[str, Field(min_length=1, max_length=500), AfterValidator(_selector)] | None = Field(
        None, description="A CSS selector. Only what it picks is compared."
    )
    ignore: Annotated[
        list[Annotated[str, Field(min_length=1, max_length=500), AfterValidator(_pattern)]],
        Field(max_length=50),
        BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    ] = Field([], description="Regular expressions. A line that one is found in is left out.")


def is_on_the_web(watch: object) -> bool:
    """Whether a task's `watch` reads only what anyone could."""
    return (
        isinstance(watch, dict)
        and "service" not in watch
        and not watch.keys().isdisjoint(["feed", "feeds", "page"])
    )


class WebSource(Source):
    private = False

    def check(self, watched: Watched) -> None:
        with field_errors("watch", self.name):
            validate_public_url(getattr(watched.options, self.name))

    def compared(self, body: bytes) -> bytes:
        """The part of a download that must differ for it to be parsed again."""
        return body

    async def read(self, watched: Watched, cursor: Any, **asked: Any) -> tuple[Any, dict[str, Any]]:
        """Return what the reader finds, or None if the download is as before, and the next cursor."""
        url, cursor = getattr(watched.options, self.name), cursor or {}
        async with answer_from(url, TIMEOUT, cursor.get("validators")) as answer:
            if answer.status == 304:
                return None, cursor
            body = await read_capped(answer)
        digest = hashlib.sha256(self.compared(body)).hexdigest()
        moved = cursor | {"validators": validators_of(answer), "digest": digest}
        if digest == cursor.get("digest"):
            return None, moved
        about = self.name, str(answer.url), answer.content_type, answer.charset or ""
        given = json.dumps(asked).encode() + b"\n" + body
        try:
            output = await run_reader(
                "agents.isolation.html.watched", *about, given=given, seconds=EXTRACTOR_SECONDS
            )
        except Unreadable as reason:
            raise SourceError(f"{url} {reason}.") from None
        return json.loads(output), moved


@source
class Feed(WebSource):
    name, schema = "feed", FeedOptions

    def compared(self, body: bytes) -> bytes:
        """From the first entry to the last. What is around them often holds the time of the request."""
        if (first := ENTRY.search(body)) and (end := body.rfind(b"</" + first[1])) > first.start():
            return body[first.start() : None if ENTRY.search(body, end) else end]
        return body

    async def look(self, watched: Watched, cursor: Any) -> Found:
        entries, moved = await self.read(watched, cursor)
        if entries is None:
            return Found(cursor=moved)
        keys, moved["keys"] = _keys_of(entries, moved.get("keys", {}))
        items = [
            Item(
                key,
                entry.get("title") or entry.get("link", ""),
                {k: v for k, v in entry.items() if k != "id"},
            )
            for key, entry in zip(keys, entries, strict=True)
        ]
        return Found(items, moved)


@source
class Feeds(Source):
    """A feed that cannot be read holds up no other. It is an item itself, once a day."""

    name, label, schema, private = "feeds", "Several feeds", FeedsOptions, False
    per_run = 100

    def check(self, watched: Watched) -> None:
        with field_errors("watch", self.name):
            for url in watched.options.feeds:
                validate_public_url(url)

    async def look(self, watched: Watched, cursor: Any) -> Found:
        cursors, faults = dict(cursor or {}), dict[str, str]()

        async def entries_of(url: str) -> list[Item]:
            try:
                async with asking():
                    found = await Feed().look(
                        replace(watched, options=FeedOptions(feed=url)), cursors.get(url)
                    )
            except SourceError as error:
                faults[url] = str(error)
                return []
            cursors[url] = found.cursor
            return [Item(_hash(url, each.key), each.title, _shortened(each.data)) for each in found.items]

        feeds = await asyncio.gather(*map(entries_of, dict.fromkeys(watched.options.feeds)))
        if len(faults) == len(feeds) or (faults and cursor is None):  # at first it is likely a wrong address
            raise SourceError(" ".join(faults.values()))
        # Feeds take turns from their newest ends, so that a first check has some of each.
        ages = [(age, each) for entries in feeds for age, each in enumerate(reversed(entries))]
        items = [each for _, each in sorted(ages, key=lambda pair: -pair[0])]
        today = timezone.now().date().isoformat()
        for url, fault in faults.items():
            items.append(Item(_hash(url, today), "A feed could not be read", {"feed": url, "error": fault}))
        return Found(items, cursors)


def _shortened(entry: Mapping[str, Any]) -> Entry:
    return {
        name: Truncator(each).chars(SHORT_SUMMARY) if name == "summary" else each
        for name, each in entry.items()
    }


def _keys_of(entries: list[Entry], known: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """Return each entry's key, and the keys by content, for the next look.

    Some feeds have no ids, some give every entry the same, and some make new ones each time.
    """
    contents = [_hash(*map(each.get, ("link", "title", "published", "summary"))) for each in entries]
    ids, copies = Counter(each.get("id") for each in entries), Counter(contents)

    def key_of(entry: Entry, content: str) -> str:
        if copies[content] == 1 and content in known:
            return known[content]
        if entry.get("id") and ids[entry["id"]] == 1:
            return _hash(entry["id"])
        is_dated = entry.get("published") and (entry.get("link") or entry.get("title"))
        return _hash(*map(entry.get, ("link", "title", "published"))) if is_dated else content

    keys = list(map(key_of, entries, contents))
    return keys, {content: key for content, key in zip(contents, keys, strict=True) if copies[content] == 1}


def _hash(*parts: str | None) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


@source
class Page(WebSource):
    name, schema = "page", PageOptions

    async def look(self, watched: Watched, cursor: Any) -> Found:
        options, before = watched.options, cursor and cursor["text"]
        page, moved = await self.read(
            watched, cursor, select=options.select, ignore=options.ignore, before=before
        )
        if page is None or (before and not page["diff"]):
            return Found(cursor=moved)
        content = {"diff": page["diff"]} if before else {"text": head_and_tail(page["text"], FIRST_TEXT)}
        data = {"url": options.page, "seen_at": f"{timezone.now():%Y-%m-%dT%H:%M:%SZ}", **content}
        title = "The page has changed" if before else "The page, as first seen"
        # Going back to an earlier text is news too. The cursor keeps a change from being seen twice.
        return Found([Item(uuid4().hex, title, data)], moved | {"text": page["text"]})
