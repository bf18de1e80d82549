"""The files that a run sees: its workspace and, read-only, its collections and its skills' folders."""

import asyncio
import posixpath
import shutil
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from django.db.models import Max, Q

from agents.catalog import ToolError
from agents.conversations.exposure import agents_over
from agents.conversations.knowledge import SKILLS, loaded_skills
from agents.isolation.scratch import Scratch
from agents.models import Collection, Conversation, SkillFile
from jobs.files.workspace import MOUNT_POINT, Workspace
from jobs.models import Run, Upload
from jobs.runs import exposure
from jobs.text.storable import storable
from jobs.threads import uncancelled
from jobs.worker.database import query

COLLECTIONS = "/collections"


@dataclass(frozen=True)
class Folder:
    files: Workspace
    at: str = ""  # what its paths begin with, such as "/collections/handbook/"
    collection: Collection | None = None

    def mark_of(self, paths: Iterable[str]) -> exposure.Mark | None:
        """A collection's file is a stranger's, unless each upload to its path is trusted."""
        if not (self.collection and (paths := sorted(map(storable, set(paths))))):
            return None
        found = list(
            Upload.objects.filter(workspace=self.files.id, path__in=paths).values_list("path", "trusted")
        )
        trusted = {path for path, _ in found} - {path for path, is_trusted in found if not is_trusted}
        return next(
            (exposure.new_mark(f"the upload {self.at}{each}") for each in paths if each not in trusted), None
        )


@dataclass(frozen=True)
class SkillCopy(Workspace):
    """A skill's files, which the database holds, laid out in a run's scratch folder."""

    scratch: Scratch

    @property
    def folder(self) -> Path:
        return self.scratch.root / "skill-files"

    def lay_out(self, files: Iterable[tuple[str, bytes]]) -> None:
        draft = SkillCopy(uuid.uuid4(), self.scratch)
        for path, content in files:
            draft.write(path, content, if_room=False)
        shutil.move(draft.made(), self.root)


def is_read_only(path: str) -> bool:
    return path.startswith("/") and _plain(path).startswith((f"{COLLECTIONS}/", f"{SKILLS}/"))


def _plain(path: str) -> str:
    return f"{posixpath.normpath(path)}/"


def collections_for(conversation: Conversation) -> list[Collection]:
    """Those that its agent and every agent above it list. A group gets only shared ones."""
    names = [set(agent.collections) for agent in agents_over(conversation)]
    user_id = None if conversation.in_group else conversation.owner_id
    return Collection.listed(set.intersection(*names) if names else (), user_id)


def folder_of(collection: Collection) -> Folder:
    return Folder(collection.files, f"{COLLECTIONS}/{collection}/", collection)


async def read_only_folders(run: Run, conversation: Conversation) -> list[Folder]:
    collections = await query(collections_for, conversation)
    return [*map(folder_of, collections), *await _skills(Scratch(run.pk), conversation)]


def mark_for_command(run: Run, workspace: Workspace, collections: list[Collection]) -> None:
    """A command may read any of their files, and copy them to the workspace."""
    mark = exposure.mark_of(*(exposure.uploads_of(each.pk) for each in collections))
    exposure.expose(mark, run.pk, workspace.id)


def collections_of_job(run: Run, asked: list[str]) -> list[Collection]:
    """Those of the conversation whose model sent it, or else those that it asks for."""
    sender = _sender_of(run) if run.parent_id else None
    return collections_for(sender) if sender else Collection.listed(asked, run.principal_id)


def _sender_of(run: Run) -> Conversation | None:
    return Conversation.objects.filter(steerers__run=run).first()


async def folders_of_job(run: Run) -> list[Folder]:
    """A job sees those of the conversation that it works for or, with none, its user's collections."""
    if sender := await query(_sender_of, run):
        return await read_only_folders(run, sender)
    names = Collection.objects.filter(Q(owner=run.principal_id) | Q(owner=None)).values_list(
        "name", flat=True
    )
    return list(map(folder_of, await query(Collection.listed, names, run.principal_id)))


async def _skills(scratch: Scratch, conversation: Conversation) -> list[Folder]:
    if not conversation.loaded.get("skills"):
        return []
    # Replacing a skill's files makes new rows, so the newest one's id stands for them all.
    skills = loaded_skills(conversation).annotate(newest=Max("files__pk")).exclude(newest=None)
    folders = []
    for skill in await query(lambda: list(skills)):
        copy = SkillCopy(uuid.UUID(int=skill.newest), scratch)
        async with scratch.lock(str(copy.id)):
            if not await asyncio.to_thread(copy.root.exists):
                await uncancelled(copy.lay_out, await query(_contents_of, skill.pk))
        folders.append(Folder(copy, f"{SKILLS}/{skill}/"))
    return folders


def _contents_of(skill: int) -> list[tuple[str, bytes]]:
    files = SkillFile.objects.filter(skill=skill).values_list("path", "content")
    return [(path, bytes(content)) for path, content in files]


def within(folders: Sequence[Folder], path: str) -> list[tuple[Folder, str]]:
    """Return the folders that are in or around this one, each with what its paths there begin with."""
    if is_read_only(path):
        asked = _plain(path)
        found = [
            each for each in folders if each.at and (asked.startswith(each.at) or each.at.startswith(asked))
        ]
        if not found:
            given = ", ".join(each.at for each in folders if each.at) or "none"
            raise ToolError(
                f"{path} is in no collection or skill that you have been given. You have: {given}"
            )
        return [(each, asked[len(each.at) :]) for each in found]
    steps = [step for step in path.removeprefix(MOUNT_POINT).split("/") if step not in ("", ".")]
    under = "".join(f"{step}/" for step in steps)
    return [(each, under) for each in folders if not each.at or path.strip() in ("", ".", "/")]


async def locate(run: Run, conversation: Conversation, path: str) -> tuple[Folder, str]:
    """Return the folder that a file's path leads to, and the path within that."""
    if not is_read_only(path):
        return Folder(conversation.files), path
    return await locate_among(await read_only_folders(run, conversation), path)


async def locate_among(folders: Sequence[Folder], path: str) -> tuple[Folder, str]:
    folder, under = within(folders, path)[0]
    inner = under.removesuffix("/")
    if not await asyncio.to_thread(posixpath.isfile, folder.files.root / inner):
        raise ToolError(f"There is no file {path}. list_files shows those in {folder.at}")
    return folder, inner
