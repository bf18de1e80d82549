"""A service's OpenAPI description: fetched, indexed, kept for an hour, and searched."""

import asyncio
import json
import re
import sqlite3
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from weakref import WeakValueDictionary

import aiohttp
from django.contrib.auth.models import User
from yarl import URL

from agents import fulltext
from agents.catalog import ToolError
from agents.isolation.readers import Unreadable, run_reader
from agents.services.connecting import Unanswered, session_to
from agents.services.http import client
from agents.services.http.answers import read_answer
from agents.services.http.effects import effect_of
from agents.services.http.masks import spellings_of
from agents.services.http.openapi import Operation
from agents.services.http.paths import path_within
from jobs.models import Service
from jobs.text.storable import storable

MAX_BYTES, KEPT_SECONDS, MAX_KEPT = 50_000_000, 3600, 16
DETAILED, LISTED, DETAILS_LENGTH, ALL_DETAILS_LENGTH = 3, 10, 3000, 5000
PARSE_SECONDS = 60
PLACEHOLDER = re.compile(r"\{[^{}]*\}")

Key = tuple[int, str, str, int | None]


@dataclass(frozen=True)
class Description:
    operations: list[Operation]
    index: bytes  # a serialized SQLite database, so that any thread can search it
    expires: float


_kept: dict[Key, Description] = {}
_locks: WeakValueDictionary[Key, asyncio.Lock] = WeakValueDictionary()


def _key(service: Service, user: User) -> Key:
    """What a service describes may depend on who is logged in."""
    return service.pk, service.base_url, service.options.openapi, user.pk if service.oauth else None


async def description_of(service: Service, user: User) -> Description:
    key = _key(service, user)
    async with _locks.setdefault(key, asyncio.Lock()):
        kept = _kept.get(key)
        return kept if kept and kept.expires > time.monotonic() else await load_description(service, user)


async def load_description(service: Service, user: User) -> Description:
    """It is parsed in a process of its own, since megabytes of YAML would hold up the worker for seconds."""
    try:
        given = (await _fetch(service, user)).encode(errors="replace")
        places = service.options.openapi, service.base_url
        listed = await run_reader("agents.services.http.openapi", *places, given=given, seconds=PARSE_SECONDS)
    except Unreadable as reason:
        raise ToolError(f"The OpenAPI description of {service} {reason}.") from None
    description, key = await asyncio.to_thread(_indexed, listed), _key(service, user)
    _kept.pop(key, None)
    _kept[key] = description
    for oldest in list(_kept)[:-MAX_KEPT]:
        _kept.pop(oldest, None)
    return description


async def _fetch(service: Service, user: User) -> str:
    """The service's key goes only to an address under its base URL."""
    address = service.options.openapi
    try:
        if (path := path_within(service, address)) is not None:
            answer = await client.call(service, user, client.Request("GET", path, longest_text=MAX_BYTES))
        else:
            async with session_to(service, URL(address)) as session, session.get(address) as response:
                answer = await read_answer(response, spellings_of(service.secrets.items()), MAX_BYTES)
    except Unanswered as error:
        raise Unreadable(f"cannot be fetched. {str(error).removesuffix('.')}") from None
    except aiohttp.ClientError as error:
        raise Unreadable(f"cannot be fetched: {type(error).__name__}") from None
    if answer.status != 200:
        is_keyless = path is None and answer.status in (401, 403)
        advice = ". The key is sent only under the base URL" if is_keyless else ""
        raise Unreadable(f"cannot be fetched: its address answered HTTP {answer.status}{advice}")
    if answer.remark:
        raise Unreadable(f"is not a whole text of up to {MAX_BYTES // 10**6} MB")
    return answer.text


def _indexed(listed: bytes) -> Description:
    operations = [Operation(*each) for each in storable(json.loads(listed))]
    with closing(sqlite3.connect(":memory:")) as index:
        fulltext.fill(index, ((_title_of(each), each.keywords) for each in operations))
        index.commit()
        return Description(operations, index.serialize(), time.monotonic() + KEPT_SECONDS)


def _title_of(operation: Operation) -> str:
    return f"{operation.summary} {PLACEHOLDER.sub('', operation.path).replace('/', ' ')}"


def _ranked(description: Description, query: str) -> list[Operation]:
    """Prefer those with the most of the words, and then the plainest.

    BM25 gives next to no weight to common words, and here "list" and "issue" matter most.
    """
    scores, operations = defaultdict[int, float](float), description.operations
    with closing(sqlite3.connect(":memory:")) as index:
        index.deserialize(description.index)
        for word in set(fulltext.terms(query)):
            anywhere = fulltext.best(index, word, len(operations))
            in_titles = set(fulltext.best(index, word, len(operations), "title"))
            for number in anywhere:
                scores[number] += (1 if number in in_titles else 0.7) * (1 + 1 / len(anywhere) ** 0.5)
    for number in scores:
        scores[number] -= 0.03 * len(_title_of(operations[number]).split())
    return [operations[number] for number in sorted(scores, key=scores.__getitem__, reverse=True)[:LISTED]]


def search(service: Service, description: Description, query: str) -> str:
    """Give the best operations in detail, and a line for each of the next."""
    named = [
        each for each in description.operations if query.strip() in (each.path, f"{each.method} {each.path}")
    ]
    if not (found := list(dict.fromkeys([*named, *_ranked(description, query)]))[:LISTED]):
        topics = dict.fromkeys(each.path.split("/")[1] for each in description.operations)
        return f"No operation fits. Its paths begin with: {', '.join(list(topics)[:100])}"
    parts, room = ["* marks what is required. Ask for a METHOD /path to get its details."], ALL_DETAILS_LENGTH
    for rank, each in enumerate(found):
        details = each.details if len(each.details) <= DETAILS_LENGTH else f"{each.details[:DETAILS_LENGTH]}…"
        details = details if rank < (len(named) or DETAILED) and len(details) <= room else ""
        room -= len(details)
        lines = [
            f"{each.method} {each.path}: {each.summary}{_remark_on(service, each)}",
            *details.splitlines(),
        ]
        parts.append("\n  ".join(lines))
    return "\n".join(parts)


def _remark_on(service: Service, operation: Operation) -> str:
    reads = effect_of(service, operation.method, operation.path) == "read"
    if reads == (operation.method == "GET"):
        return ""
    return " [only reads]" if reads else " [a change: use send]"


def summary_of(service: Service, user: User, method: str, path: str) -> str:
    """Return what the description calls this request, if this process has it at hand."""
    kept, steps = _kept.get(_key(service, user)), path.partition("?")[0].split("/")
    fitting = [
        each
        for each in (kept.operations if kept else ())
        if each.method == method
        and len(template := each.path.split("/")) == len(steps)
        and all(own == step or PLACEHOLDER.fullmatch(own) for own, step in zip(template, steps, strict=True))
    ]
    return min(fitting, key=lambda each: each.path.count("{")).summary if fitting else ""
