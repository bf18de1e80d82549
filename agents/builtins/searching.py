"""The tools that search and list all the files that a run sees."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Annotated

from pydantic import Field

from agents.isolation.scratch import Scratch
from agents.search import collections
from agents.search.citations import shown
from agents.search.folders import Folder, is_read_only, read_only_folders, within
from agents.search.hits import Findings, Hit, search
from agents.search.index import Index
from agents.search.indexing import Backlog, Indexer
from agents.search.listing import visible_among
from agents.tools.registry import Call, Output, tool
from agents.tools.results import quoted
from jobs.files.workspace import Entry
from jobs.schemas import Text
from jobs.text.addresses import addresses_in
from jobs.worker import database

MAX_LISTED, MAX_NAMED = 300, 10
READING_SECONDS, WAITING_SECONDS, POLL_SECONDS = 60, 15, 0.1
CITING = "[Cite a passage as a link: [name](<path#page=3>) for a page, or [name](<path#L12>) for a line.]"

Query = Annotated[Text, Field(description='Key words. "Quotes" ask for an exact phrase.')]
Named = list[tuple[Folder, str]]  # files, each as its folder and its path there


async def _scope(call: Call, folder: str) -> Named:
    """Most runs have only their workspace, which takes no query."""
    may_have_more = any(each.collections for each in call.toolbox.agents) or call.conversation.loaded.get(
        "skills"
    )
    more = await read_only_folders(call.attempt.run, call.conversation) if may_have_more else []
    return within([Folder(call.conversation.files), *more], folder)


async def _expose(call: Call, files: Iterable[tuple[Folder, str]]) -> None:
    """A stranger may have chosen a file's name too."""
    files = [each for each in files if each[0].collection]
    for folder in dict.fromkeys(folder for folder, _ in files):
        paths = [path for each, path in files if each == folder]
        call.provenance.mark = call.provenance.mark or await database.query(folder.mark_of, paths)


@tool(effect="read", files="read", timeout=180, exposes=False, activity="Searching the files for {query}")
async def search_files(call: Call, query: Query, folder: str = "") -> Output:
    """Find passages in the workspace, collections and skills, PDFs included."""
    scope = await _scope(call, folder)
    pending = await _pending(call, scope)
    findings = await asyncio.to_thread(search, scope, query)
    if findings.stale:
        pending = await _pending(call, scope, findings.stale)
        findings = await asyncio.to_thread(search, scope, query)
    hits, unread = findings.hits, list(findings.problems)
    searched = [] if hits else await _shallowest_first(scope)
    named = [(each, entry.path) for each, entry in searched[:MAX_NAMED]]
    await _expose(call, [*(each[:2] for each in hits), *named, *pending[:MAX_NAMED], *unread[:MAX_NAMED]])
    if call.provenance.mark:  # no model writes to a collection
        given = [each.excerpt.text for each in hits if each.folder.collection]
        call.provenance.links += addresses_in(given, bare=True)
    text = "\n".join(map(_line_of, hits)) or _nothing_in(named, len(searched))
    folders = [each.folder for each in hits] + [each for each, _ in named]
    if any(call.provenance.mark or (call.files_mark and not each.at) for each in folders):
        text = quoted(text)
    places = [(each.folder.at + each.path, each.excerpt.page) for each in hits]
    return Output("\n".join([text, *_remarks(findings, pending)]), shown(places))


def _nothing_in(named: Named, count: int) -> str:
    """Names show the files' language and subject, and a few files can simply be read."""
    if not count:
        return "Nothing was found: there are no files."
    names = ", ".join(folder.at + path for folder, path in named)
    more = f", and {count - len(named):,} more" if count > len(named) else ""
    return f"Nothing was found. Try other words, or read a file: {names}{more}"


def _line_of(hit: Hit) -> str:
    excerpt = hit.excerpt
    place = f", page {excerpt.page}" if excerpt.page else f":{excerpt.line} (offset {excerpt.offset})"
    return f"{hit.folder.at}{hit.path}{place}: {excerpt.text}"


def _remarks(findings: Findings, pending: Named) -> list[str]:
    waiting = ", ".join(folder.at + path for folder, path in pending[:MAX_NAMED])
    unread = [f"{folder.at}{path}: {why}" for (folder, path), why in findings.problems.items()]
    remarks = {
        "[More passages match. Other words or a folder bring them up.]": findings.has_more,
        f"[{len(pending):,} are not indexed yet, and were left out, such as: {waiting}]": pending,
        f"[{len(unread):,} could not be searched whole, such as: {' '.join(unread[:MAX_NAMED])}]": unread,
        CITING: findings.hits,
    }
    return [remark for remark, applies in remarks.items() if applies]


async def _pending(call: Call, scope: Named, stale: Iterable[Folder] = ()) -> Named:
    """Bring the indexes up to date, as far as there is time. Return the files that are not in them."""
    left = await asyncio.gather(
        *(
            _await_index(call, each, each in stale) if each.collection else _index(call, each)
            for each, _ in scope
        )
    )
    return [
        (folder, path)
        for (folder, under), paths in zip(scope, left, strict=True)
        for path in paths
        if path.startswith(under)
    ]


async def _index(call: Call, folder: Folder) -> list[str]:
    indexer = Indexer(folder.files, Scratch(call.attempt.run.pk))
    with suppress(TimeoutError):
        await indexer.refresh(seconds=READING_SECONDS)
    return indexer.left


async def _await_index(call: Call, folder: Folder, is_stale: bool) -> list[str]:
    collection, deadline = folder.collection, time.monotonic() + WAITING_SECONDS
    assert collection
    resume = partial(collections.resume_indexing, collection, call.attempt.run.principal_id)
    if is_stale:
        await database.query(resume, has_changed=True)
    while time.monotonic() < deadline:
        state = await database.query(collections.state_of, collection)
        if str(state.version) == await asyncio.to_thread(Index(folder.files).version):
            return []
        if not await database.query(resume):
            break
        await asyncio.sleep(POLL_SECONDS)
    return (await asyncio.to_thread(Backlog.of, folder.files)).missing


@tool(effect="read", files="read", exposes=False, activity="Listing files")
async def list_files(call: Call, folder: str = "") -> str:
    """List files and their bytes: the workspace's, or a collection's or skill's."""
    scope = await _scope(call, folder)
    chosen = scope if is_read_only(folder) else scope[:1]
    found = await _shallowest_first(chosen)
    shallowest = found[:MAX_LISTED]
    await _expose(call, [(each, entry.path) for each, entry in shallowest])
    lines = sorted(f"{each.at}{entry.path}\t{entry.size}" for each, entry in shallowest) or [
        "There are no files."
    ]
    if len(found) > MAX_LISTED:
        lines.append(f"[{len(found) - MAX_LISTED:,} more are left out. Name a folder.]")
    if others := [each.at for each, _ in scope[len(chosen) :]]:
        lines.append(f"[You can also list these read-only folders: {', '.join(others)}]")
    return "\n".join(lines)


async def _shallowest_first(scope: Named) -> list[tuple[Folder, Entry]]:
    found = [
        (each, entry) for each, under in scope for entry in await asyncio.to_thread(_entries, each, under)
    ]
    return sorted(found, key=lambda each: each[1].path.count("/"))


def _entries(folder: Folder, under: str) -> list[Entry]:
    """Clutter is listed only if the folder that is asked for has nothing else."""
    entries = folder.files.files()
    inside = [each for each in entries if each.path.startswith(under)]
    kept = [each for each in visible_among(entries, folder.files) if each.path.startswith(under)]
    return kept or (inside if under else [])
