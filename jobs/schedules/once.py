from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime


@dataclass(frozen=True)
class Once:
    at: datetime

    def __str__(self) -> str:
        return f"Once, at {self.at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"

    def ticks(self, after: datetime) -> Iterator[datetime]:
        if self.at > after:
            yield self.at
