import math
import time
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout

from jobs.db.outages import Overloaded

QUEUE_SECONDS = 60


class DatabaseWrapper(base.DatabaseWrapper):
    """Queues for a pool that is busy, and gives up soon on one that cannot connect.

    It drops all pooled connections once one is dead. The pool's own check sleeps after finding each.
    """

    answered_at = -math.inf  # when any of the process's threads last got a working connection

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if not self.pool:
            return super().get_new_connection(conn_params)
        connection = self._wait_for_connection(conn_params)
        try:
            self.pool.check_connection(connection)
        except psycopg.Error:
            self.pool.putconn(connection)
            self.pool.drain()
            return self._wait_for_connection(conn_params)
        DatabaseWrapper.answered_at = time.monotonic()
        return connection

    def _wait_for_connection(self, conn_params: dict[str, Any]) -> Any:
        """The pool's own timeout is short, so that an outage shows soon. A burst of requests outlasts it."""
        pool: Any = self.pool
        asked_at = time.monotonic()
        try:
            return super().get_new_connection(conn_params)
        except PoolTimeout:
            if DatabaseWrapper.answered_at < asked_at and pool.get_stats()["pool_size"] < pool.max_size:
                raise
        try:
            return pool.getconn(QUEUE_SECONDS)
        except PoolTimeout:
            raise Overloaded(f"No database connection came free within {QUEUE_SECONDS} s.") from None
