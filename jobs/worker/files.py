"""Giving a run a copy of another workspace's files."""

import asyncio

from jobs.conf import conf
from jobs.files import uploads
from jobs.files.lookup import workspace_of
from jobs.files.workspace import FileError, Workspace
from jobs.outcomes import Failed
from jobs.worker.attempt import Attempt
from jobs.worker.database import query


async def copy_files(attempt: Attempt, source: Workspace) -> None:
    """Copy them, and their mark, over the run's own."""
    own = await query(workspace_of, attempt.run)
    if own.id == source.id:
        return
    await attempt.write(uploads.copy, source, own)
    if await asyncio.to_thread(own.size) > conf.workspace_bytes:
        raise Failed("limit", "The files could not be copied, since the workspace is full.")
    try:
        await asyncio.to_thread(source.copy_to, own)
    except FileError as error:
        raise Failed("limit", f"The files could not be copied. {error}") from None
