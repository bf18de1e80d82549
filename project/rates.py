"""Counting requests by the minute: in Redis, for all processes, or else in this process alone."""

import hashlib
import ipaddress
import logging
import math
import threading
import time
from collections import Counter
from functools import cache
from typing import TYPE_CHECKING

from django.http import HttpRequest

from jobs.conf import conf

if TYPE_CHECKING:
    from redis import Redis

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 0.25
REST_SECONDS = 5  # for which a Redis that has failed is left alone


class Tally:
    def __init__(self, redis_url: str) -> None:
        self.redis = _client(redis_url) if redis_url else None
        self.failed_at = -math.inf
        self.lock, self.minute, self.counts = threading.Lock(), 0, Counter[str]()

    def add(self, name: str, amount: int = 1) -> int:
        """Return the count for the present minute."""
        minute, key = this_minute(), hashlib.sha256(name.encode()).hexdigest()[:32]
        here = self._add_here(minute, key, amount)
        return max(here, self._add_in_redis(f"nightcrew.rate.{minute}.{key}", amount))

    def _add_here(self, minute: int, key: str, amount: int) -> int:
        with self.lock:
            if minute > self.minute:
                self.minute, self.counts = minute, Counter()
            self.counts[key] += amount
            return self.counts[key]

    def _add_in_redis(self, key: str, amount: int) -> int:
        if self.redis is None or time.monotonic() - self.failed_at < REST_SECONDS:
            return 0
        from redis import RedisError

        try:
            both = self.redis.pipeline()
            both.incrby(key, amount)
            both.expire(key, 120)
            return int(both.execute()[0])
        except (RedisError, OSError) as error:
            self.failed_at = time.monotonic()
            logger.warning("Redis is not answering, so this process counts requests alone: %r", error)
            return 0


def _client(url: str) -> "Redis":
    import redis  # slow, and not needed on one machine
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    timeouts = {"socket_timeout": PATIENCE_SECONDS, "socket_connect_timeout": PATIENCE_SECONDS}
    return redis.Redis.from_url(url, retry=Retry(NoBackoff(), 0), **timeouts)


@cache
def tally() -> Tally:
    return Tally(conf.redis_url)


def this_minute() -> int:
    return int(time.time() // 60)


def seconds_left() -> int:
    return 60 - int(time.time() % 60)


def address_of(request: HttpRequest) -> str:
    """The client's address. IPv6 is grouped by /64, since one client can use a whole block."""
    given = request.META.get("REMOTE_ADDR", "")
    try:
        address = ipaddress.IPv6Address(given)
    except ValueError:
        return str(given)
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
