"""Pushing a snapshot to a new branch, and opening its pull request. A second try does only what is left."""

import re
from contextlib import suppress

from agents.catalog import NoEffect, OutcomeUnknown, ToolError
from agents.services.git.forges import forge_of
from agents.services.git.mirror import HEADS, Mirror, Refs
from agents.services.git.program import GitFailed
from agents.services.git.remote import InDoubt
from agents.services.git.snapshots import Snapshot
from agents.tools.registry import Call
from agents.tools.services import MAY_HAVE_ACTED
from jobs.threads import uncancelled

REJECTED = re.compile(r"^!\t.*\t(\[(?:remote )?rejected\].*)$", re.MULTILINE)


def refuse_default(branch: str, *defaults: str) -> None:
    """Some servers ignore case."""
    if branch.lower() in map(str.lower, defaults):
        raise NoEffect(f"Nothing is pushed to {branch} itself. Name a new branch.")


async def is_pushed(mirror: Mirror, refs: Refs, snapshot: Snapshot, branch: str) -> bool:
    """Whether the branch has this change already. If the name is taken in any other way, refuse it."""
    refuse_default(branch, refs.default, snapshot.target)
    if branch in refs.branches and await snapshot.is_at(mirror, branch):
        return True
    if branch in refs.branches or branch in refs.tags:
        raise NoEffect(f"{mirror.service} has a branch or a tag {branch} already. Name a new branch.")
    return False


async def push(mirror: Mirror, call: Call, snapshot: Snapshot, branch: str, message: str) -> str:
    service = mirror.service
    refs = await mirror.update(service.timeout / 2)
    if was_pushed := await is_pushed(mirror, refs, snapshot, branch):
        commit = refs.branches[branch]
        await call.before_sending()
    else:
        commit = await _push(mirror, call, snapshot, branch, message)
    done = f"Commit {commit[:12]} is on the new branch {branch} of {service}."
    if not (forge := forge_of(service)):
        return done
    try:
        found = await forge.find(branch, commit) if was_pushed else None
        return f"{done} Its pull request is {found or await forge.open(branch, snapshot.target, message)}"
    except NoEffect as error:
        state = "may not have been" if isinstance(error, InDoubt) else "was not"
        problem = f"{done} Its pull request {state} opened, and a retry does only that. {error}"
        if call.attempt.run.kind != "action":
            raise (OutcomeUnknown if isinstance(error, InDoubt) else ToolError)(problem) from None
        error.args = (problem,)  # as the same sort of error, so that the action waits or can be retried
        raise


async def _push(mirror: Mirror, call: Call, snapshot: Snapshot, branch: str, message: str) -> str:
    service, ref = mirror.service, HEADS + branch
    author = (
        "-c",
        f"user.name={service.options.author_name}",
        "-c",
        f"user.email={service.options.author_email}",
    )
    pack = await uncancelled(snapshot.pack, service)
    async with mirror.held(), snapshot.opened(mirror, pack) as view:
        made = await view.git(
            *author, "commit-tree", "-p", snapshot.base, snapshot.tree, stdin=f"{message}\n".encode()
        )
        commit = made.strip()
        await call.before_sending()
        try:
            # An empty lease overwrites nothing: the server makes the branch only if it has none of that name.
            await view.git_online(
                "push", "--porcelain", f"--force-with-lease={ref}:", "origin", f"{commit}:{ref}"
            )
            return commit
        except (GitFailed, InDoubt) as error:
            if rejected := isinstance(error, GitFailed) and REJECTED.search(error.output):
                why = rejected[1].replace("stale info", "the branch exists already")
                said = [
                    each.strip()
                    for each in str(error).partition(": ")[2].split("\n")
                    if each.startswith("remote:")
                ]
                raise NoEffect("\n".join([f"{service} refused the push: {why}", *said])) from None
            doubt = error
    with suppress(ToolError):
        if (await mirror.remote_refs()).branches.get(branch) == commit:
            return commit
    raise OutcomeUnknown(f"The push got no clear answer. {MAY_HAVE_ACTED} {doubt}")
