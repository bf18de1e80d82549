"""Conversations' workspaces, and who may use one."""

from itertools import count
from pathlib import PurePath
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet, Subquery
from django.db.models.functions import Coalesce

from agents.models import Assignment, Conversation, Message
from jobs.db.rows import bare
from jobs.db.statements import prepared
from jobs.files import uploads
from jobs.files.logs import log_path
from jobs.files.lookup import finders, workspace_of
from jobs.files.workspace import Readable, Workspace
from jobs.models import Run, Task
from jobs.processes.sandbox import Sandbox
from jobs.rights import may_act_as
from jobs.runs import exposure

LOGS_SHOWN = 100


def may_use(user: User, workspace: Workspace) -> bool:
    """Whether the user may use it. A task's folder needs the right to edit the task, not just see a run."""
    tasks = Task.objects.filter(pk=workspace.id).only("owner", "run_as")
    return all(may_act_as(user, each) for task in tasks for each in (task.owner, task.principal))


def permitted(user: User, workspace: Workspace) -> Workspace:
    """Return the workspace, or raise PermissionDenied if the user may not use it."""
    if not may_use(user, workspace):
        raise PermissionDenied("These files are a task's, and only those who may edit it can use them.")
    return workspace


def _of_conversation(run: Run) -> UUID | None:
    folders = Assignment.objects.filter(run=run).values_list("speaks_in__workspace", "steers__workspace")
    folder: UUID | None = next((own or steered for own, steered in folders), None)
    if folder or not (run.thread and run.task) or run.task.keep_workspace:
        return folder
    continued = Conversation.objects.filter(task=run.task, lane=run.lane, owner=run.principal_id)
    return continued.values_list("workspace", flat=True).first()


finders.append(_of_conversation)


@prepared
def _latest_commands(run: Any, principal: Any) -> QuerySet[Run, Any]:
    own = Assignment.objects.filter(run=run).values(id=Coalesce("speaks_in__workspace", "steers__workspace"))
    commands = commands_in(Subquery(own)).filter(principal=principal)
    return commands.values_list("pk", "assignment__steers__workspace")[:LOGS_SHOWN]


def sandbox_for(run: Run, network: bool = False) -> Sandbox:
    """Return a sandbox with the run's workspace, and the logs of the user's latest commands there."""
    rows = _latest_commands(run.pk, run.principal_id).run()
    logs = [log_path(bare(Run, {"id": pk})) for pk, _ in rows if pk != run.pk]
    return Sandbox(Workspace(rows[0][1]) if rows else workspace_of(run), logs, network)


def commands_in(workspace: UUID | Subquery) -> QuerySet[Run]:
    return Run.objects.filter(kind="shell", assignment__steers__workspace=workspace).order_by("-created_at")


def store_upload(
    conversation: Conversation, name: str, content: bytes | Readable, trusted: bool = False
) -> str:
    """Save an upload under a name that no file or earlier message uses: a.txt, a-2.txt and so on."""
    messages = Message.objects.filter(conversation=conversation.pk).exclude(files=[])
    linked = {path for paths in messages.values_list("files", flat=True) for path in paths}
    file, workspace = PurePath(name), conversation.files
    paths = (f"uploads/{file.stem}{f'-{number}' if number > 1 else ''}{file.suffix}" for number in count(1))
    path = next(each for each in paths if each not in linked and workspace.reserve(each))
    try:
        uploads.store(workspace, path, content, trusted)
    except Exception:
        workspace.remove(path)
        raise
    return path


def mark_of_attachments(files: Workspace, attachments: list[str]) -> exposure.Mark | None:
    """A message shows its pictures and its files' names, so they are read before any file is opened."""
    if any(each.startswith("data:") for each in attachments):
        return exposure.new_mark("an attached picture")
    is_trusted = all(uploads.trusted(files, path).run() for path in attachments)
    return None if is_trusted else exposure.mark_of_files(files.id)
