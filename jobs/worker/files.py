"""Giving a run a copy of another workspace's files."""

import asyncio
from collections.abc import Sequence

from jobs.conf import conf
from jobs.files import uploads
from jobs.files.lookup import workspace_of
from jobs.files.workspace import FileError, NoSuchFile, Workspace
from jobs.outcomes import Failed
from jobs.worker.attempt import Attempt
from jobs.worker.database import query


async def copy_files(attempt: Attempt, source: Workspace, paths: Sequence[str] = ()) -> None:
    """Copy them, or only those at `paths`, and their mark, over the run's own."""
    own = await query(workspace_of, attempt.run)
    if own.id == source.id:
        return
    await attempt.write(uploads.copy, source, own)
    if await asyncio.to_thread(own.size) > conf.workspace_bytes:
        raise Failed("limit", "The files could not be copied, since the workspace is full.")
    try:
        for path in paths:
            await asyncio.to_thread(source.copy_path_to, own, path)
        if not paths:
            await asyncio.to_thread(source.copy_to, own)
    except NoSuchFile as error:
        raise Failed("gone", f"A file that it was to get is missing. {error}") from None
    except FileError as error:
        raise Failed("limit", f"The files could not be copied. {error}") from None
