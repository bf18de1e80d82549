"""Watching a branch's commits."""

from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import Any

from pydantic import Field

from agents.services.git.mirror import Mirror, Refs
from agents.services.watching import calling
from jobs.models.sources import FIRST_ITEMS, Found, Item, ServiceOptions, Source, SourceError, Watched, source
from jobs.text.storable import storable

MOST_COMMITS = 1000  # in one look. The next takes up the rest
REMEMBERED = 200  # of the branch's commits, since the mirror may lose its old head after a force push
LONGEST_MESSAGE, MOST_FILES = 4000, 50
FORMAT = "%x00%H%x00%P%x00%an <%ae>%x00%cI%x00%B"  # no commit's text can hold a NUL


class Options(ServiceOptions):
    branch: str = Field("", max_length=250, description="By default, the repository's default branch.")


@source
class Commits(Source):
    """The cursor has the `head` that has been dealt with, and commits whose history is `known`."""

    service_kind = "git"
    schema = Options

    async def look(self, watched: Watched, cursor: Any) -> Found:
        mirror = Mirror(watched.service)
        async with calling(watched.service):
            if cursor and _tip(watched, await mirror.remote_refs())[1] == cursor["head"]:
                return Found()
            branch, head = _tip(watched, await mirror.update(watched.service.timeout * 0.9))
            async with mirror.held():
                return await _news(mirror, branch, head, cursor)


def _tip(watched: Watched, refs: Refs) -> tuple[str, str]:
    if (branch := watched.options.branch or refs.default) not in refs.branches:
        raise SourceError(f"{watched.service} has no branch {branch}.")
    return branch, refs.branches[branch]


async def _news(mirror: Mirror, branch: str, head: str, cursor: Any) -> Found:
    facts: dict[str, Any] = {"branch": branch}
    if cursor:
        known = _lines([f"^{each}" for each in cursor["known"]])
        listed = await mirror.git(
            "rev-list", "--topo-order", "--ignore-missing", head, "--stdin", stdin=known
        )
        if not await mirror.is_on(branch, cursor["head"]):
            facts["force_pushed"] = True
    else:
        listed = await mirror.git("rev-list", "--topo-order", f"--max-count={FIRST_ITEMS}", head)
    new = listed.split()[::-1]
    items = await _described(mirror, taken := new[:MOST_COMMITS], facts)
    if len(taken) < len(new):
        return Found(items, cursor | {"known": cursor["known"] + taken[-REMEMBERED:]})
    line = await mirror.git("rev-list", "--first-parent", f"--max-count={REMEMBERED}", head)
    return Found(items, {"head": head, "known": line.split()})


async def _described(mirror: Mirror, commits: Sequence[str], facts: dict[str, Any]) -> list[Item]:
    if not commits:
        return []
    files = "--name-only", "--no-renames", "--diff-merges=first-parent"
    log = await mirror.git(
        "log", "--no-walk=unsorted", "-z", f"--format={FORMAT}", *files, "--stdin", stdin=_lines(commits)
    )
    return list(_items_in(log, facts))


def _items_in(log: str, facts: dict[str, Any]) -> Iterator[Item]:
    """Each commit has its five fields, and then its files up to an empty part."""
    parts = iter(log.split("\0")[1:])
    while fields := list(islice(parts, 5)):
        id, parents, author, date, message = fields
        files = [each.removeprefix("\n")[:500] for each in takewhile(bool, parts)]
        data = {"commit": id, **facts, "author": author[:200], "date": date}
        data |= {"message": message.strip()[:LONGEST_MESSAGE], "changed": files[:MOST_FILES]}
        if len(files) > MOST_FILES:
            data["more_changed"] = len(files) - MOST_FILES
        if " " in parents:
            data["merges"] = parents.split()[1:]
        subject = message.strip().partition("\n")[0]
        yield Item(id, storable(f"{id[:12]} {subject[:150]}"), storable(data))


def _lines(words: Sequence[str]) -> bytes:
    return "".join(f"{each}\n" for each in words).encode()
