"""A worker's lease: one row, renewed by a heartbeat, that vouches for every run that it holds."""

import asyncio
import math
import time
import uuid
from datetime import timedelta

from django.db.models import Expression
from django.db.models.functions import Now

from jobs.conf import conf
from jobs.models import Worker
from jobs.models.worker import process_name


class Lease:
    def __init__(self) -> None:
        self.seconds: float = conf.lease_seconds
        self.heartbeat_seconds = self.seconds / 3
        self.worker_id = uuid.uuid4()
        self.draining = False
        self._registered = False
        self._renewed_at = self._confirmed_at = -math.inf
        self._contact_since = math.inf

    @property
    def valid(self) -> bool:
        return time.monotonic() < self._renewed_at + self.seconds

    @property
    def may_reap(self) -> bool:
        """Whether the database has answered for long enough that lapsed leases cannot be an outage."""
        return self._in_contact and time.monotonic() - self._contact_since >= 2 * self.heartbeat_seconds

    @property
    def _in_contact(self) -> bool:
        return time.monotonic() - self._confirmed_at < 1.5 * self.heartbeat_seconds

    async def wait_until_valid(self) -> None:
        while not self.valid:  # noqa: ASYNC110  it lapses by the clock, which sets no event
            await asyncio.sleep(0.1)

    def renew(self) -> None:
        """Extend the row. If it has been reaped, its runs are lost: carry on as a new worker."""
        if self._registered and Worker.objects.filter(pk=self.worker_id).update(expires_at=self._expiry()):
            return
        self._renewed_at, self._registered, self.worker_id = -math.inf, False, uuid.uuid4()
        Worker.objects.create(pk=self.worker_id, name=process_name(), expires_at=self._expiry())
        self._registered = True

    def confirm(self, renewed_at: float) -> None:
        """Treat the lease as valid from `renewed_at`, the moment at which its last renewal began."""
        if not self._in_contact or self._contact_since == math.inf:
            self._contact_since = time.monotonic()
        self._renewed_at, self._confirmed_at = renewed_at, time.monotonic()

    def lose_contact(self) -> None:
        self._contact_since = math.inf

    def surrender(self) -> None:
        Worker.objects.filter(pk=self.worker_id).delete()

    def _expiry(self) -> Expression:
        return Now() + timedelta(seconds=self.seconds)
