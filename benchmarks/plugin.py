"""A job that tells the time at which it ended, and a Celery task to time django-celery-beat's own rows by."""

import asyncio
import time

from celery import shared_task

from jobs.registry import job
from jobs.schemas import Schema
from jobs.worker.attempt import Attempt


class Moment(Schema):
    at: float = 0


@job("stamp", resumable=True)
async def stamp(attempt: Attempt, input: Moment) -> Moment:
    await asyncio.sleep(input.at)
    return Moment(at=time.time())


@shared_task(name="nothing")
def nothing():
    pass
