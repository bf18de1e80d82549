"""Uploads that wait for their form to be sent again, since a browser empties a refused form's file box."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from uuid import UUID, uuid4

from jobs.conf import conf


def keep(user_id: int, content: bytes) -> UUID:
    path = path_of(user_id, key := uuid4())
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return key


def path_of(user_id: int, key: UUID) -> Path:
    return conf.home / "drafts" / f"{user_id}-{key}"


def prune(before: datetime) -> None:
    for path in conf.home.glob("drafts/*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < before.timestamp():
                path.unlink()
