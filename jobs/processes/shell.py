"""Running a shell command in the sandbox for a run."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied

from jobs.conf import conf
from jobs.outcomes import Failed
from jobs.processes.environment import Environment, given_to
from jobs.processes.output import Recorder
from jobs.processes.programs import Confinement, Ended, launch, turn_to_run, under_warden
from jobs.processes.proxy import OPENING, Proxy
from jobs.processes.sandbox import VARIABLES, Sandbox, script_for
from jobs.rights import HOST_PERMISSION, NETWORK_PERMISSION
from jobs.runs.exposure import Spread
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

OUTPUT_LENGTH = 8_000


def require_right(principal: User, network: bool = False) -> None:
    if conf.sandbox == "none" and not principal.has_perm(HOST_PERMISSION):
        raise PermissionDenied(
            f"There is no sandbox here, so a command needs the permission {HOST_PERMISSION}."
        )
    if network and not principal.has_perm(NETWORK_PERMISSION):
        raise PermissionDenied(f"A command with the network needs the permission {NETWORK_PERMISSION}.")


def can_be_dry(network: bool) -> bool:
    return conf.sandbox != "none" and not network


async def run_confined(
    attempt: Attempt, command: str, sandbox: Sandbox, timeout: float, *, bare: bool = False
) -> Ended:
    """Run a shell command in the sandbox. A `bare` one gets none of the run's variables and secrets.

    It can read and write any of the workspace's files, so the run and the workspace share their marks.
    The result's `stdout` has both of the command's streams, and `stderr` has the sandbox's own errors.
    """
    if attempt.run.dry_run and not can_be_dry(sandbox.network):
        raise Failed("input", "A dry run cannot run a command with the network, or outside the sandbox.")
    await query(require_right, attempt.run.principal, sandbox.network)
    await asyncio.to_thread(sandbox.prepare)
    given = Environment({}, []) if bare else await query(given_to, attempt.run)
    recorder = Recorder(attempt, given.secrets, length=OUTPUT_LENGTH)
    proxy = Proxy(attempt, sandbox.host_lists, given.secrets, sandbox.registries)
    has_proxy = sandbox.network and conf.sandbox != "none"
    script = script_for(command, (proxy.variables() if has_proxy else {}) | given.variables)
    confinement = Confinement(
        partial(_watch, sandbox, recorder), Spread.between(attempt.run, sandbox.workspace.id)
    )
    async with turn_to_run(attempt), AsyncExitStack() as stack:
        mounts = await stack.enter_async_context(proxy.serving()) if has_proxy else []
        line, folder = under_warden(
            sandbox.command_line(mounts), str(sandbox.workspace.root), VARIABLES["PATH"], timeout
        )
        shown, script = ["sh", "-c", command], OPENING + script if has_proxy else script
        ended = await launch(recorder, line, shown, folder, VARIABLES, script, timeout, confinement)
    excess = ended.excess or await asyncio.to_thread(sandbox.overflow)
    return replace(ended, stdout=ended.stdout + proxy.report, excess=excess)


async def _watch(sandbox: Sandbox, recorder: Recorder, pid: int) -> str:
    checks = [lambda: sandbox.excess(pid, recorder.size), sandbox.overflow]
    watchers = [asyncio.create_task(_until_found(check)) for check in checks]
    try:
        return await next(asyncio.as_completed(watchers))
    finally:
        for watcher in watchers:
            watcher.cancel()


async def _until_found(check: Callable[[], str]) -> str:
    """Poll `check` until it reports something: five times a second, or less often if it is slow."""
    pause = 0.0
    while True:
        await asyncio.sleep(min(max(0.2, pause), 10))
        began = time.monotonic()
        if found := await asyncio.to_thread(check):
            return found
        pause = 20 * (time.monotonic() - began)
