"""The work of the `notification` job. Its services cannot tell a repeat from a new message."""

import asyncio
import logging
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from smtplib import SMTPServerDisconnected

from jobs import extras
from jobs.files.attachments import own_until, paths_for
from jobs.files.lookup import workspace_of
from jobs.kinds.delivery import Delivered, DeliveryInput, look_up
from jobs.kinds.notices import notice
from jobs.kinds.notifications.outlets import MOST_CHARACTERS, Part, Send, outlets_at
from jobs.kinds.notifications.reports import Defang, File, Report, files_at
from jobs.kinds.parts import Unconfirmed, send_parts
from jobs.models import NotificationTarget, Run
from jobs.outcomes import Failed
from jobs.text.excerpts import head_and_tail
from jobs.text.markup import tree_of
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

logger = logging.getLogger(__name__)

GOOD_NEWS = ("run.succeeded", "question.opened", "task.recovered")

# Apprise blocks. In asyncio's few threads, a service that hangs would hold up every run of the worker.
_threads = ThreadPoolExecutor(256, "notification")
_apprise = threading.local()  # `error` is what Apprise last caught in this thread


async def send_notice(
    attempt: Attempt, input: DeliveryInput, defanger_of: Callable[[Run], Defang]
) -> Delivered:
    destination, run = await query(look_up, attempt.run.principal, input)
    if (target := destination.target) is None:
        raise Failed("input", "The destination has no target.")
    extras.require("notifications")
    in_thread = partial(asyncio.get_running_loop().run_in_executor, _threads)
    message = await query(notice, input.type, destination.task, run, input.question)
    # A delegate may have read what the task's own run has not yet heard of.
    author = await query(Run.objects.filter(pk=(input.question or {}).get("run", run.pk)).first) or run
    defang = await query(defanger_of, author)
    # Parsing can take seconds, so it is kept out of the database's few threads.
    paths = await in_thread(paths_for, head_and_tail(message.report, MOST_CHARACTERS), [run])
    files: list[File] = []
    if paths:
        workspace = await query(workspace_of, run)
        files = await in_thread(files_at, workspace, paths, await query(own_until, run, workspace))
    parts: list[Part] = []
    for outlet in await in_thread(outlets_at, target.url, input.type in GOOD_NEWS):
        tree = await in_thread(tree_of, head_and_tail(message.report, outlet.length))
        report = Report(message, outlet.length, defang, files, outlet.carried(files), tree, paths)
        parts += await in_thread(await query(outlet.compose, report))
    if not parts:
        raise Failed("delivery", f"Apprise cannot send to {target}. The worker's log says why.")

    async def send(number: int, part: Part) -> None:
        for way in filter(None, [part.send, part.instead]):
            if await in_thread(_arrives, way):
                return
        which = f" with part {number} of {len(parts)}" if len(parts) > 1 else ""
        raise Failed("delivery", f"Apprise could not reach {target}{which}. The worker's log says why.")

    try:
        await send_parts(attempt, [partial(send, *each) for each in enumerate(parts, 1)])
    except Unconfirmed:
        raise Failed("delivery", f"{target} did not answer. It may have arrived.") from None
    return Delivered(to=target.name)


def send_test(target: NotificationTarget) -> None:
    """Send a short message now. A failure names only the type of its error, which may quote the address."""
    extras.require("notifications")
    message = {"title": "Nightcrew", "body": f"This is a test of the target {target}."}
    if not (outlets := outlets_at(target.url, is_good_news=True)):
        raise Failed("delivery", f"Apprise cannot send to {target}. The server's log says why.")
    try:
        if all(_arrives(partial(each.service.notify, **message)) for each in outlets):
            return
    except Unconfirmed:
        raise Failed("delivery", f"{target} did not answer. It may have arrived.") from None
    cause = f" ({type(_apprise.error).__name__})" if _apprise.error else ""
    raise Failed("delivery", f"Apprise could not reach {target}{cause}. The server's log says why.")


def _arrives(send: Send) -> bool:
    """Send one part. Exceptions are only logged, since they may quote the target's secret address."""
    _apprise.error = None
    try:
        if send():
            return True
    except Exception as error:
        logger.exception("Apprise raised")
        _apprise.error = error
    if _went_unanswered(_apprise.error):
        raise Unconfirmed
    return False


def _note_error(record: logging.LogRecord) -> bool:
    """Apprise returns only False, but it logs a warning while it handles the exception."""
    _apprise.error = sys.exception() or getattr(_apprise, "error", None)
    return True


logging.getLogger("apprise").addFilter(_note_error)


def _went_unanswered(error: BaseException | None) -> bool:
    """Whether a connection was made, and then timed out or broke."""
    from urllib3.exceptions import ProtocolError, ReadTimeoutError  # which comes with Apprise

    return error is not None and (
        isinstance(error, ReadTimeoutError | ProtocolError | SMTPServerDisconnected)
        or _went_unanswered(error.__context__)
    )
