"""The delivery jobs. They are registered here because they need the API's form of a run, and its agent."""

from agents.conversations.exposure import defanger_of
from jobs.kinds.delivery import (
    RETRIES,
    Delivered,
    DeliveryInput,
    check_repeat,
    noting_failure,
    pool_of_delivery,
    post_run,
)
from jobs.kinds.notifications.sending import send_notice
from jobs.registry import job
from jobs.worker.attempt import Attempt
from project.api.runs import RunSerializer


@job(
    "webhook",
    resumable=True,
    retries=RETRIES,
    pool=pool_of_delivery,
    exposes=False,
    internal=True,
    check=check_repeat,
)
async def post_webhook(attempt: Attempt, input: DeliveryInput) -> Delivered:
    return await noting_failure(attempt, input, post_run(attempt, input, lambda run: RunSerializer(run).data))


@job("notification", retries=RETRIES, pool=pool_of_delivery, exposes=False, internal=True, check=check_repeat)
async def notify(attempt: Attempt, input: DeliveryInput) -> Delivered:
    return await noting_failure(attempt, input, send_notice(attempt, input, defanger_of))
