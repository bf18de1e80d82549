"""A repository's folder in a workspace. The model can alter all of it, so only the sandbox works there."""

import os
import re
import shlex
import signal
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from agents.catalog import ToolError
from agents.services.git.mirror import HEADS, TAGS, Mirror, Refs
from agents.services.git.snapshots import Snapshot
from agents.tools.registry import Call
from jobs.conf import conf
from jobs.files.workspace import MAX_FILE_BYTES, FileError, TooLarge
from jobs.processes.sandbox import Sandbox
from jobs.processes.shell import run_confined
from jobs.threads import uncancelled

SCRIPTS = Path(__file__).with_name("scripts")
SNAPSHOT = re.compile(r"^(\S+) ([0-9a-f]{40}) ([0-9a-f]{40})\n\Z", re.MULTILINE)
FILE_TOO_LARGE = 128 + signal.SIGXFSZ


class OverLimit(ToolError):
    pass


@dataclass(frozen=True)
class Position:
    commit: str
    target: str  # the branch that a change made here is meant for
    is_branch: bool  # it is that branch's latest commit, and was asked for as such


async def position_of(mirror: Mirror, refs: Refs, ref: str) -> Position:
    """Find a branch, a tag or a commit."""
    if (branch := ref.removeprefix(HEADS)) in refs.branches:
        return Position(refs.branches[branch], branch, is_branch=True)
    name = refs.tags.get(ref.removeprefix(TAGS)) or (ref if re.fullmatch("[0-9a-fA-F]{4,40}", ref) else "")
    if not (name and (commit := await mirror.commit_named(name))):
        some = ", ".join(sorted(refs.branches, key=lambda each: each != refs.default)[:20])
        raise ToolError(f"{mirror.service} has no branch, tag or commit {ref}. Its branches include: {some}")
    holders = await mirror.branches_with(commit)
    return Position(commit, holders[0] if holders and refs.default not in holders else refs.default, False)


async def check_out(mirror: Mirror, call: Call, at: Position) -> str:
    """Return a report on the folder, for the model."""
    service, options = mirror.service, mirror.service.options
    where = at.commit, at.target, at.target if at.is_branch else ""
    author = options.author_name, options.author_email
    is_new = not await uncancelled(os.path.lexists, call.conversation.files.root / service.name)
    try:
        async with _draft(call) as draft:
            return await _run(mirror, call, "checkout.sh", draft, *where, service.base_url, *author)
    except OverLimit:
        if is_new:  # or it would leave the workspace too full for anything else
            await _remove(call, service.name)
        raise


async def take_snapshot(mirror: Mirror, call: Call) -> tuple[Snapshot, bytes]:
    """Return what the folder holds, with its pack. A command can forge both, so the caller checks them."""
    async with _draft(call) as draft:
        if not (found := SNAPSHOT.search(await _run(mirror, call, "snapshot.sh", draft))):
            raise ToolError(f"The folder {mirror.service} could not be read.")
        try:
            return Snapshot(*found.groups()), await uncancelled(call.conversation.files.read, draft)
        except TooLarge:
            raise ToolError(f"A push may have {MAX_FILE_BYTES // 10**6} MB at most, compressed.") from None


@asynccontextmanager
async def _draft(call: Call) -> AsyncIterator[str]:
    """Yield a free name in the workspace, and afterwards remove what has it."""
    name = f".{uuid.uuid4().hex}.draft"
    try:
        yield name
    finally:
        await _remove(call, name)


async def _remove(call: Call, name: str) -> None:
    with suppress(FileError):
        await uncancelled(call.conversation.files.remove, name)


async def _run(mirror: Mirror, call: Call, script: str, *arguments: str) -> str:
    folders = {"/run/git": SCRIPTS, "/run/mirror": mirror.path}
    scripts, source = map(str, folders.values()) if conf.sandbox == "none" else folders
    command = shlex.join(["sh", f"{scripts}/{script}", source, mirror.service.name, *arguments])
    sandbox = Sandbox(call.conversation.files, read_only=folders)
    ended = await run_confined(call.attempt, command, sandbox, mirror.service.timeout, bare=True)
    if ended.code == "limit" or ended.exit_code == FILE_TOO_LARGE:
        excess = ended.excess or f"a file of more than {conf.workspace_bytes / 10**6:g} MB"
        raise OverLimit(f"git was stopped for {excess}.")
    if ended.code:
        raise ToolError((ended.code == "exit" and ended.stdout.strip()) or f"git {ended.failure}")
    return ended.stdout
