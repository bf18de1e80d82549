"""A repository's tools: one that checks it out into the workspace, and one that pushes what has changed."""

import re
from dataclasses import asdict
from typing import Annotated

from pydantic import AfterValidator, Field

from agents.catalog import TryLater
from agents.runtime.replay import replay_for
from agents.schemas import JUST_TEXT
from agents.services.git import checkouts, pushes
from agents.services.git.diffs import diff_of
from agents.services.git.forges import forge_of
from agents.services.git.kind import Git
from agents.services.git.mirror import Mirror, Refs
from agents.services.git.snapshots import Snapshot
from agents.tools.registry import Call, Output, Pin, Preview
from agents.tools.services import expose_to, said_by, verb
from jobs.models import Run, Service
from jobs.runs import exposure
from jobs.schemas import Text
from jobs.threads import uncancelled
from jobs.worker.database import query

NAME = re.compile(r"\w[\w.+-]*(/\w[\w.+-]*)*")
RESERVED = re.compile(r"\.\.|\.$|\.lock(/|$)|^(refs|heads|tags|remotes|origin)/|^(\w+_)?HEAD$|^[0-9a-f]{40}$")


def _branch_name(name: str) -> str:
    if not NAME.fullmatch(name) or RESERVED.search(name):
        raise ValueError("Give a plain name for a branch, such as fix/tax-rate")
    return name


Branch = Annotated[str, Field(max_length=200), AfterValidator(_branch_name), JUST_TEXT]
Message = Annotated[
    Text,
    Field(max_length=20_000, description="A title, a blank line, and why."),
    AfterValidator(str.strip),
]
Ref = Annotated[
    Annotated[str, Field(max_length=250), JUST_TEXT] | None,
    Field(description="A branch, tag or commit, if not the default."),
]


@verb(Git, effect="local", repeatable=True, files="write", exposes=False, activity="Checking out {service}")
async def checkout(service: Service, call: Call, ref: Ref = None) -> Output:
    """Check out the git repository {service} into the folder {service}, or update it and keep your work."""
    expose_to(service, call)  # files, names and a server's errors are all a stranger's text
    mirror, run, asked = Mirror(service), call.attempt.run, [service.pk, ref]
    refs = await mirror.update(service.timeout * 0.9)
    rehearsed = await query(_rehearsed_commit, run, asked) if run.dry_run else None
    await call.attempt.write(exposure.expose, call.provenance.mark, call.conversation.workspace)
    async with mirror.held():
        at = await checkouts.position_of(mirror, refs, ref or refs.default)
        if rehearsed and rehearsed != at.commit and await mirror.is_on(at.target, rehearsed):
            at = checkouts.Position(rehearsed, at.target, is_branch=False)
        report = await checkouts.check_out(mirror, call, at)
    done = f"{service} is checked out in the folder {service}. git works there, but cannot fetch or push."
    details = said_by(service, call, f"It is at {ref or refs.default}. {report.strip()}")
    return Output(f"{done}\n{details}", {"checkout": asked, "commit": at.commit})


def _rehearsed_commit(run: Run, asked: list[int | str | None]) -> str | None:
    """A rehearsal gets the files that the rehearsed run got, and not today's."""
    replay = replay_for(run)
    facts = (
        each.answers or {} for results in (replay.results.values() if replay else ()) for each in results
    )
    return next((each["commit"] for each in facts if each.get("checkout") == asked), None)


async def _pin(service: Service, call: Call, branch: str, message: str) -> Pin:
    expose_to(service, call)
    mirror = Mirror(service)
    refs = await _latest_refs(mirror)
    async with mirror.held():
        snapshot, pack = await checkouts.take_snapshot(mirror, call)
        await pushes.is_pushed(mirror, refs, snapshot, branch)
        async with snapshot.opened(mirror, pack) as view:
            diff = await diff_of(view, snapshot)
    if not call.attempt.run.dry_run:
        await uncancelled(snapshot.keep, service, pack)
    shown = {"diff": diff.text, "summary": diff.summary, "notes": diff.notes, "default": refs.default}
    return Pin({"snapshot": asdict(snapshot), **shown}, diff.warnings)


async def _latest_refs(mirror: Mirror) -> Refs:
    """A push can be proposed while the server is down."""
    try:
        return await mirror.update(mirror.service.timeout / 3)
    except TryLater:
        if refs := await mirror.refs():
            return refs
        raise


def _preview(service: Service, call: Call, branch: str, message: str) -> Preview:
    facts, forge = call.pin.facts, forge_of(service)
    snapshot = Snapshot(**facts["snapshot"])
    pushes.refuse_default(branch, facts["default"], snapshot.target)
    fields = [
        ("Repository", service.base_url),
        ("New branch", f"{branch}, from {snapshot.target} at {snapshot.base[:12]}"),
        *([("Pull request", f"into {snapshot.target}, on {forge.label}")] if forge else []),
        ("Author", f"{service.options.author_name} <{service.options.author_email}>"),
        ("Changes", facts["summary"]),
        ("Message", message),
    ]
    deed = "Open a pull request in" if forge else "Push a branch to"
    title = message.partition("\n")[0][:100]
    return Preview(f"{deed} {service}: {title}", facts["diff"], "diff", fields, warnings=facts["notes"])


@verb(
    Git,
    effect="mutate",
    pin=_pin,
    preview=_preview,
    changes=lambda given: [str(given.get("branch"))],
    files="read",
    exposes=False,
    activity="Pushing {branch} to {service}",
)
async def push(service: Service, call: Call, branch: Branch, message: Message) -> str:
    """Push the folder {service} as it is now, as one commit on a new branch, with a pull request if it can.

    Ignored files and caches need `git add -f`.
    """
    expose_to(service, call)
    return await pushes.push(Mirror(service), call, Snapshot(**call.pin.facts["snapshot"]), branch, message)
