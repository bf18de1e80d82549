"""A copy of a repository's branches and tags in the data folder, which all runs and workers share.

It holds only what the server has sent, so it can be deleted at any time, and is not backed up.
"""

import asyncio
import fcntl
import hashlib
import re
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from django.db import transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver

from agents.catalog import NoEffect, TryLater
from agents.services.git.program import GitFailed, git
from agents.services.git.remote import TooLarge
from jobs.conf import conf
from jobs.models import Service
from jobs.threads import uncancelled

HEADS, TAGS = "refs/heads/", "refs/tags/"
LISTED = re.compile(r"^([0-9a-f]{40})\trefs/(heads|tags)/([^\n^]+)$", re.MULTILINE)
DEFAULT = re.compile(r"^ref: refs/heads/(.+)\tHEAD$", re.MULTILINE)
POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Refs:
    default: str  # the branch
    branches: dict[str, str]  # each one's commit
    tags: dict[str, str]


def _refs_in(listing: str) -> Refs:
    found: dict[str, dict[str, str]] = {"heads": {}, "tags": {}}
    for id, sort, name in LISTED.findall(listing):
        found[sort][name] = id
    default = DEFAULT.search(listing)
    return Refs(default[1] if default else "", found["heads"], found["tags"])


class Mirror:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.path = _folder_of(service) / f"{hashlib.sha256(service.base_url.encode()).hexdigest()[:16]}.git"
        self.variables = {"GIT_DIR": str(self.path)}

    async def git(self, *arguments: str, stdin: bytes = b"") -> str:
        return await git(self.variables, *arguments, stdin=stdin)

    async def git_online(self, *arguments: str, used: int = 0) -> str:
        """Run a command that reaches the server, as `origin`. The mirror has `used` bytes already."""
        from agents.services.git._relay import Relay

        return await Relay(self.service, conf.workspace_bytes - used).run(self.variables, *arguments)

    async def remote_refs(self) -> Refs:
        """Ask the server for its branches and tags. This stores nothing."""
        refs = _refs_in(await self.git_online("ls-remote", "--symref", "origin"))
        if refs.default not in refs.branches:
            raise NoEffect(f"{self.service} has no default branch. Push a first commit to it yourself.")
        return refs

    async def refs(self) -> Refs | None:
        """The branches and tags as last fetched, or None if they never were."""
        with suppress(GitFailed):
            default = (await self.git("symbolic-ref", "HEAD")).strip()
            listing = await self.git("for-each-ref", "--format=%(objectname)\t%(refname)")
            refs = _refs_in(f"ref: {default}\tHEAD\n{listing}")
            return refs if refs.default in refs.branches else None
        return None

    async def update(self, seconds: float) -> Refs:
        """Fetch what is new."""
        try:
            async with asyncio.timeout(seconds):
                if (wanted := await self.remote_refs()) == await self.refs():
                    return wanted
                async with self._locked(fcntl.LOCK_EX):
                    await self._fetch(wanted.default)
                    return await self.refs() or wanted
        except TimeoutError:
            advice = "If it is large, raise the service's timeout."
            raise TryLater(f"{self.service} could not be fetched in {seconds:g} s. {advice}") from None

    @asynccontextmanager
    async def held(self) -> AsyncIterator["Mirror"]:
        """Keep it from changing, while it is read."""
        async with self._locked(fcntl.LOCK_SH):
            yield self

    async def commit_named(self, name: str) -> str | None:
        with suppress(GitFailed):
            found = await self.git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
            return found.strip()
        return None

    async def branches_with(self, commit: str) -> list[str]:
        with suppress(GitFailed):
            listing = await self.git(
                "for-each-ref", "--format=%(refname:lstrip=2)", "--contains", commit, HEADS
            )
            return listing.split("\n")[:-1]
        return []

    async def is_on(self, branch: str, commit: str) -> bool:
        with suppress(GitFailed):
            await self.git("merge-base", "--is-ancestor", commit, HEADS + branch)
            return True
        return False

    async def _fetch(self, default: str) -> None:
        used = await uncancelled(self._tidy)
        await self.git("init", "--quiet", "--bare", "--template=")
        options = "--quiet", "--prune", "--no-write-fetch-head", "--no-auto-gc"
        try:
            await self.git_online(
                "fetch", *options, "origin", *(f"+{each}*:{each}*" for each in (HEADS, TAGS)), used=used
            )
        except TooLarge:
            await uncancelled(
                shutil.rmtree, self.path
            )  # it may be full of history that the server has dropped
            raise
        await self.git("symbolic-ref", "HEAD", HEADS + default)
        await self.git("-c", "gc.autoDetach=false", "gc", "--auto", "--quiet")

    def _tidy(self) -> int:
        """Delete the mirrors of earlier addresses, and what a killed git has left. Return this one's size."""
        for other in set(self.path.parent.glob("*.git")) - {self.path}:
            shutil.rmtree(other)
        for left in [*self.path.rglob("*.lock"), *self.path.glob("objects/*/tmp_*")]:
            left.unlink()
        (self.path / "info").mkdir(parents=True, exist_ok=True)
        # This outranks the repository's own attributes, which could call a text binary and so hide its diff.
        (self.path / "info/attributes").write_text("* !diff\n")
        return sum(each.stat().st_size for each in self.path.rglob("*"))

    @asynccontextmanager
    async def _locked(self, how: int) -> AsyncIterator[None]:
        """The lock is polled, so that a wait can be cancelled and takes no thread."""
        with await asyncio.to_thread(self._open_lock) as file:
            while not await uncancelled(_try_lock, file, how):  # noqa: ASYNC110
                await asyncio.sleep(POLL_SECONDS)
            yield

    def _open_lock(self) -> IO[str]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return (self.path.parent / "lock").open("a+")


def _try_lock(file: IO[str], how: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(file, how | fcntl.LOCK_NB)
        return True
    return False


def _folder_of(service: Service) -> Path:
    return conf.home / "mirrors" / str(service.pk)


@receiver(post_delete, sender=Service)
def delete_mirror(instance: Service, **_: Any) -> None:
    transaction.on_commit(partial(shutil.rmtree, _folder_of(instance), ignore_errors=True))
