"""What the sources of all kinds of service share: their errors, and records that are told apart by a key."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from agents.catalog import ToolError
from jobs.models import Service
from jobs.models.sources import Item, SourceError
from jobs.text.storable import storable

MOST_RECORDS = 10_000  # in one look
LONGEST_ERROR = 1000  # characters
TITLES = ("title", "subject", "name", "summary")

Key = Annotated[
    list[Annotated[str, Field(min_length=1, max_length=200)]],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    Field(min_length=1, max_length=10, description="The field, or fields, that tell one item from another."),
]


@asynccontextmanager
async def calling(service: Service) -> AsyncIterator[None]:
    """Keep to the service's timeout, and turn its client's errors into a source's."""
    try:
        async with asyncio.timeout(service.timeout):
            yield
    except TimeoutError:
        raise SourceError(f"{service} was not read within its timeout of {service.timeout} s.") from None
    except ToolError as error:
        raise SourceError(storable(" ".join(str(error).split()))[:LONGEST_ERROR]) from None


def items_of(records: Sequence[Mapping[str, Any]], key: Sequence[str], noun: str) -> list[Item]:
    """Raise a SourceError unless each record has a key of its own. Otherwise one could hide another."""
    items, named = dict[str, Item](), " and ".join(key)
    for record in map(storable, records):
        values = [_part_of_key(record, name, noun) for name in key]
        identity, shown = json.dumps(values, ensure_ascii=False), ", ".join(values)[:100]
        if identity in items:
            raise SourceError(f"Two {noun}s have the same {named}: {shown}. Choose a key that is unique.")
        words = next((record[each] for each in TITLES if isinstance(record.get(each), str)), "")
        items[identity] = Item(
            identity, " ".join(f"{named} {shown}: {words[:100]}".split()).rstrip(":"), record
        )
    return list(items.values())


def value_at(record: Any, name: str) -> Any:
    """Return a field, or one within it, as for `fields.number`. None if there is no such field."""
    if not isinstance(record, Mapping):
        return None
    outer, _, inner = name.partition(".")
    return record[name] if name in record else value_at(record.get(outer), inner)


def _part_of_key(record: Mapping[str, Any], name: str, noun: str) -> str:
    if (value := value_at(record, name)) is not None:
        return value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    if name in record:
        raise SourceError(f"The key {name} is null in one of the {noun}s. Choose one that is always set.")
    raise SourceError(
        f"The key {name} is missing from one of the {noun}s, which has: {', '.join(record)[:300]}."
    )
