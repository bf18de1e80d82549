"""The SDK's store, in the database. The SDK builds its lock for refreshing on `compare_and_set`."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from mcp.client.oauth import StoreKey

from jobs.models import McpGrant, OAuthFlow
from jobs.models.oauth import OAuthRecord, Resource, column_of
from jobs.outcomes import Failed

InThread = Callable[[Callable[[], Any]], Awaitable[Any]]


@dataclass
class Store:
    """It reaches the values of one user, and one MCP server or service."""

    resource: Resource
    user_id: int | None
    in_thread: InThread

    async def get(self, key: StoreKey, /) -> str | None:
        value: str | None = await self.in_thread(lambda: _value_of(self._rows(key).first()))
        return value

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        return bool(await self.in_thread(partial(self._swap, key, expected, value, ttl)))

    def _rows(self, key: StoreKey) -> QuerySet[Any]:
        own = {**column_of(self.resource), "user": self.user_id}
        if key.kind == "tokens":
            return McpGrant.objects.filter(**own)
        return OAuthFlow.objects.filter(**own, key=str(key), expires_at__gt=timezone.now())

    def _swap(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None) -> bool:
        if _value_of(stored := self._rows(key).first()) != expected:
            return False
        columns: dict[str, Any] = {"sealed_value": _sealed(value or "")}
        if key.kind != "tokens":
            columns |= {"key": str(key), "expires_at": timezone.now() + timedelta(seconds=ttl or 86_400)}
        if stored is None:
            return self._insert(self._rows(key).model, columns)
        # No two seals are alike, so this finds the row only if nobody has written it since.
        unchanged = self._rows(key).filter(sealed_value=stored.sealed_value)
        return bool(unchanged.delete()[0] if value is None else unchanged.update(**columns))

    def _insert(self, model: Any, columns: dict[str, Any]) -> bool:
        OAuthFlow.objects.filter(expires_at__lte=timezone.now()).delete()
        try:
            with transaction.atomic():
                model.objects.create(**column_of(self.resource), user_id=self.user_id, **columns)
        except IntegrityError:
            return False
        return True


def _sealed(value: str) -> str:
    record = McpGrant()
    record.value = value
    return record.sealed_value


def _value_of(record: OAuthRecord | None) -> str | None:
    try:
        return record.value if record else None
    except Failed:  # sealed under a secret key that is gone. Connecting again replaces it
        return None
