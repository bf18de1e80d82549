"""Watching the rows of a query."""

import asyncio
from typing import Any

from django.core.exceptions import PermissionDenied

from agents.services.sql import client
from agents.services.sql.tools import Statement
from agents.services.watching import MOST_RECORDS, Key, calling, items_of
from jobs.models.sources import Found, ServiceOptions, Source, SourceError, Watched, source


class Options(ServiceOptions):
    query: Statement
    key: Key


@source
class Rows(Source):
    """Each look reads all the rows. A highest key would miss a row whose transaction commits late."""

    service_kind = "sql"
    schema = Options

    def check(self, watched: Watched) -> None:
        needed = watched.service.driver.permission(watched.service)
        if needed and not watched.principal.has_perm(needed):
            raise PermissionDenied(f"To watch {watched.service} takes the permission {needed}.")

    async def look(self, watched: Watched, cursor: Any) -> Found:
        key = watched.options.key
        async with calling(watched.service):
            result = await client.read(
                watched.service, watched.principal, watched.options.query, MOST_RECORDS
            )
        columns = result.columns
        if missing := [each for each in key if each not in columns]:
            raise SourceError(
                f"The query has no column {missing[0]} for its key. It has: {', '.join(columns)}."
            )
        if repeated := [each for each in columns if columns.count(each) > 1]:
            raise SourceError(f"The query has two columns that are named {repeated[0]}. Rename one with AS.")
        if result.has_more:
            advice = "Narrow it, as to the rows of the last few days."
            raise SourceError(f"The query gives more than {MOST_RECORDS:,} rows. {advice}")
        rows = [dict(zip(columns, each, strict=True)) for each in result.rows]
        return Found(await asyncio.to_thread(items_of, rows, key, "row"))
