"""The `webhook` job. It is registered here because it posts a run as the API shows it."""

from jobs.kinds.delivery import RETRIES, Delivered, DeliveryInput, check_repeat, place_needed, post_run
from jobs.registry import job
from jobs.worker.attempt import Attempt
from project.api.runs import RunSerializer


@job("webhook", resumable=True, retries=RETRIES, needs=place_needed, check=check_repeat)
async def post_webhook(attempt: Attempt, input: DeliveryInput) -> Delivered:
    return await post_run(attempt, input, lambda run: RunSerializer(run).data)
