"""Listening to the channels. Each is held by one worker, for as long as that worker's lease lasts."""

import asyncio
import logging
from contextlib import aclosing
from typing import Any, NamedTuple
from uuid import UUID

from celery.signals import worker_ready
from django.core.exceptions import ValidationError
from django.db.models import Exists

from jobs.models import Restore, Worker
from jobs.outcomes import Failed
from jobs.schemas import reason_of
from jobs.worker.database import query
from jobs.worker.executor import sweep
from jobs.worker.executor.pool import Pool
from jobs.worker.lease import Lease
from project.channels.inbox import ChannelInbox
from project.channels.messengers.base import Rejected, Unavailable
from project.channels.progress import show_progress
from project.models import Channel, Listener

logger = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE = 1, 30


class Setup(NamedTuple):
    """When any of this changes, the channel is connected afresh."""

    id: int
    base_url: str
    sealed_secrets: str


@worker_ready.connect
def start(sender: Any, **_: Any) -> None:
    if isinstance(sender.pool, Pool):
        sender.pool.host.submit(keep_listening(sender.pool.host.lease))


async def keep_listening(lease: Lease) -> None:
    listening: dict[Setup, asyncio.Task[None]] = {}
    while not lease.draining:
        try:
            held = await query(_take_channels, lease.worker_id) if lease.valid else set()
        except Exception:
            logger.exception("Could not look for channels")
            held = set()
        for setup in [each for each, task in listening.items() if each not in held or task.done()]:
            listening.pop(setup).cancel()
        listening |= {setup: asyncio.create_task(_listen(setup.id)) for setup in held - listening.keys()}
        await asyncio.sleep(sweep.interval())
    for task in listening.values():
        task.cancel()
    await query(Listener.objects.filter(worker=lease.worker_id).update, worker=None)


def _take_channels(worker_id: UUID) -> set[Setup]:
    """Take those that no live worker holds, and return all that this one now does."""
    enabled = Channel.objects.filter(~Exists(Restore.objects.all()), enabled=True)
    holders = dict(enabled.values_list("pk", "listener__worker"))
    if not holders:
        return set()
    if others := [pk for pk, holder in holders.items() if holder != worker_id]:
        alive = set(Worker.alive().values_list("pk", flat=True))
        for pk in (each for each in others if holders[each] not in alive):
            Listener.objects.get_or_create(channel_id=pk)
            Listener.objects.filter(channel=pk, worker=holders[pk]).update(
                worker=worker_id, problem="It is connecting."
            )
    held = enabled.filter(listener__worker=worker_id).values_list("pk", "base_url", "sealed_secrets_json")
    return {Setup(*each) for each in held}


async def _listen(channel_id: int) -> None:
    listener = await query(Listener.objects.select_related("channel").get, channel=channel_id)
    inbox, pause = ChannelInbox(listener.channel, listener.cursor), FIRST_PAUSE
    while True:
        asked = 0.0
        try:
            await _connect(inbox)
        except* (Unavailable, Rejected, Failed, ValidationError) as group:
            error = group.exceptions[0]
            problem = reason_of(error)
            asked = getattr(error, "seconds", 0)
            logger.warning("The channel %s is not listening: %s", inbox.channel, problem)
        except* Exception:
            problem = "It broke off with a fault. The worker's log has it."
            logger.exception("The channel %s broke off", inbox.channel)
        await inbox.note(problem=problem)
        pause, inbox.is_connected = (
            FIRST_PAUSE if inbox.is_connected else min(2 * pause, LONGEST_PAUSE),
            False,
        )
        await asyncio.sleep(max(pause, asked))


async def _connect(inbox: ChannelInbox) -> None:
    async with (
        aclosing(await asyncio.to_thread(inbox.channel.connect)) as messenger,
        asyncio.TaskGroup() as both,
    ):
        both.create_task(show_progress(inbox.channel, messenger))
        both.create_task(messenger.listen(inbox))
